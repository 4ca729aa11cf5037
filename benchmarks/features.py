"""What each feature costs, as a command and in the library, at its usual size and at ten times."""

import argparse
import json
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import feature_inputs as inputs
import stand_ins
from environments import OURS
from feature_inputs import CASES_EACH
from measure import RUNS, Figures, medians, timed

_IN_LIBRARY = [sys.executable, str(Path(__file__).with_name("in_library.py"))]


def _skills(write: Callable[..., None] = inputs.write_cases, **how: object) -> Callable:
    def write_all(root: Path, skills: int) -> None:
        for number in range(skills):
            write(root / "skills" / f"skill{number}", **how)

    return write_all


def _edited_skills(root: Path, skills: int) -> None:
    _PLAIN_SKILLS(root, skills)
    inputs.commit_then_edit_each(root)


def runs_of(each: int) -> Callable[[int], str]:
    return lambda skills: f"{skills * each:,} runs on"


_PLAIN_SKILLS = _skills()
_ONE_VARIANT, _TWO_VARIANTS = runs_of(CASES_EACH), runs_of(2 * CASES_EACH)


@dataclass(frozen=True)
class Feature:
    options: dict = field(default_factory=dict)
    """The flags, under the library's names. The runner is `instant` unless they name another."""
    write: Callable[[Path, int], None] = _PLAIN_SKILLS
    says: Callable[[int], str] = _ONE_VARIANT
    """What the output must hold, to show that all the work was done."""
    command: str = "run"
    path: str = "skills"
    size: int = 100
    unit: str = "skills"
    after: "Feature | None" = None
    """An untimed run that comes first."""
    exit_code: int = 0
    in_library: bool = True


_TRANSCRIPTS = {"runner": "transcripts", "min_pass_rate": 0}
_ONE_SKILL = {"path": "skills/doors", "size": 20, "unit": "passages"}


def _listing(write: Callable[[Path], None]) -> Feature:
    def says(skills: int) -> str:
        return f"skill{skills - 1}\t{CASES_EACH} case"

    return Feature({"runner": []}, _skills(write), says, command="list", size=50)


FEATURES = {
    "plain": Feature(),
    "no-store": Feature({"store": ""}),
    "reused": Feature(after=Feature()),
    "judge": Feature({"judge": "instant"}, _skills(keys=inputs.JUDGED)),
    "workspace": Feature(write=_skills(keys=inputs.WRITTEN)),
    "guards": Feature(write=_skills(keys=inputs.WRITTEN, guards=inputs.GUARDS)),
    "baseline-none": Feature({"baseline": "none"}, says=_TWO_VARIANTS),
    "baseline-ref": Feature({"baseline_ref": "start"}, _edited_skills, _TWO_VARIANTS),
    "previous": Feature({"baseline": "previous"}, _edited_skills, _TWO_VARIANTS),
    "route": Feature(write=_skills(inputs.write_triggers), command="route"),
    "pytest": Feature(
        says=lambda skills: f"{skills * CASES_EACH} passed", command="pytest", in_library=False
    ),
    "console": Feature(_TRANSCRIPTS),
    **{
        name: Feature(_TRANSCRIPTS | {f"{name}_output": "report"}, in_library=False)
        for name in ("json", "junit", "markdown", "html", "benchmark")
    },
    "shell": Feature(write=_skills(keys=inputs.SHELL), size=2),
    "user": Feature({"judge": "instant"}, _skills(keys=inputs.ASKING)),
    "targets": Feature(
        {"runner": ["instant@a", "instant@b", "instant@c"]}, says=runs_of(3 * CASES_EACH), size=50
    ),
    "baseline-model": Feature({"model": "new", "baseline_model": "old"}, says=_TWO_VARIANTS),
    "failed": Feature(
        _TRANSCRIPTS | {"failed": True}, says=runs_of(1), after=Feature(_TRANSCRIPTS)
    ),
    "blame": Feature(
        {"baseline_ref": "start", "min_delta": 0},
        inputs.write_a_regression,
        lambda passages: "is broken by skills/doors/SKILL.md:9 ",
        exit_code=1,
        **_ONE_SKILL,
    ),
    "coverage": Feature(
        write=inputs.write_doors,
        says=lambda passages: f"{passages // 2} of {passages} passages",
        command="coverage",
        **_ONE_SKILL,
    ),
    "draft": Feature(
        {"drafter": "instant", "max_passages": 1000},
        partial(inputs.write_doors, with_cases=False),
        lambda passages: f"door {passages - 1}",
        command="draft",
        **_ONE_SKILL,
    ),
    "vally": Feature(write=_skills(inputs.write_vally), size=50),
    "waza": Feature(write=_skills(inputs.write_waza), size=50),
    "skillgrade": _listing(inputs.write_skillgrade),
    "tessl": _listing(inputs.write_tessl),
    "harbor": _listing(inputs.write_harbor),
}


def measure(feature: Feature, size: int, *, in_library: bool = False) -> Figures:
    with TemporaryDirectory() as name:
        root = Path(name)
        feature.write(root, size)
        variables = stand_ins.register(root)
        if feature.after:
            timed(_command_line(feature.after, in_library), root, **variables)
        figures = timed(_command_line(feature, in_library), root, feature.exit_code, **variables)
        if (expected := feature.says(size)) not in (said := (root / "output.txt").read_text()):
            sys.exit(f"{expected!r} was expected:\n{said[:1000]}\n...\n{said[-1000:]}")
    return figures


def _command_line(feature: Feature, in_library: bool) -> list[str]:
    options = {"runner": "instant"} | feature.options
    if in_library:
        return [*_IN_LIBRARY, feature.command, feature.path, json.dumps(options)]
    if feature.command == "pytest":
        flags = ["-q", "--skill-lens", "--skill-lens-runner=instant"]
        return [str(OURS.with_name("pytest")), *flags, feature.path]
    flags = []
    for name, given in options.items():
        flag = f"--{name.replace('_', '-')}"
        for value in given if isinstance(given, list) else [given]:
            flags.append(flag if value is True else f"{flag}={value}")
    return [str(OURS), feature.command, feature.path, *flags]


def _row(feature: Feature, runs: int) -> str:
    sizes = feature.size, 10 * feature.size
    ways = [False, True] if feature.in_library else [False]
    measures = [partial(measure, feature, size, in_library=way) for way in ways for size in sizes]
    usual, large, *library = medians(runs, *measures)
    cells = [
        f"{feature.size} {feature.unit}",
        *(f"{one.cpu_seconds:.1f} s" for one in (usual, large)),
        f"{large.cpu_seconds / usual.cpu_seconds:.1f}",
        f"{large.peak_mb:.0f} MB",
        *([f"{one.cpu_seconds:.1f} s" for one in library] or ["", ""]),
    ]
    return " | ".join(cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="FEATURE", help=f"of {', '.join(FEATURES)}")
    parser.add_argument("--runs", type=int, default=RUNS, help="the median run is shown")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in FEATURES]:
        parser.error(f"no feature {unknown[0]!r}; use one of: {', '.join(FEATURES)}")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    print(f"Each figure is the median of {options.runs}.\n")
    print("| Feature | Usual size | CPU | At ten times | Growth | Peak RSS ", end="")
    print("| Library | At ten times |\n|---|---|--:|--:|--:|--:|--:|--:|")
    for name in options.names or FEATURES:
        print(f"| `{name}` | {_row(FEATURES[name], options.runs)} |", flush=True)


if __name__ == "__main__":
    main()
