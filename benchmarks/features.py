"""What each feature costs through the real command, on 100 skills and on 1,000."""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import stand_ins
from environments import OURS
from measure import Figures, timed
from work import write_skill

SKILLS, CASES_EACH = (100, 1000), 10
_DONE = {"assertions": [{"kind": "contains", "value": "done"}]}
_WRITTEN = {
    "workspace": {"files": {"orders.csv": "1041,20\n" * 100}},
    "assertions": [{"kind": "contains", "file": "out/report.md", "value": "20 EUR"}],
}
_GUARDS = [
    {"name": "stays-in-out", "check": "path_restrict", "allow": ["out/"]},
    {"name": "no-card-numbers", "check": "regex_deny", "pattern": r"\b(?:\d[ -]?){16}\b"},
]


def write_cases(skill: Path, keys: dict = _DONE, guards: list[dict] | None = None) -> None:
    cases = [{"name": f"order {n}", "task": f"Find {n}", **keys} for n in range(CASES_EACH)]
    write_skill(skill, json.dumps({"cases": cases}))
    if guards:
        (skill / "evals.yaml").write_text(json.dumps({"evals": guards}))


def _write_triggers(skill: Path) -> None:
    write_cases(skill)
    (skill / "evals").mkdir()
    prompts = [f"Task {n} for {skill.name}" for n in range(CASES_EACH)]
    (skill / "evals" / "triggers.json").write_text(json.dumps({"should_trigger": prompts}))


def _commit_then_edit_each(root: Path) -> None:
    """One commit adds all the skills, on the branch `start`. Then each gets a commit of its own."""

    def commit(branch: str, files: dict[Path, str]) -> str:
        changes = (
            f"M 644 inline {file.relative_to(root)}\ndata {len(text)}\n{text}\n"
            for file, text in files.items()
        )
        return f"commit refs/heads/{branch}\ncommitter b <b> 0 +0000\ndata 0\n{''.join(changes)}"

    files = {file: file.read_text() for file in root.glob("skills/*/*")}
    stream = [commit("start", files), "reset refs/heads/main\nfrom refs/heads/start\n"]
    for file in root.glob("skills/*/SKILL.md"):
        file.write_text(text := f"{files[file]}Be brief.\n")
        stream.append(commit("main", {file: text}))
    for command in ("init --quiet -b main", "fast-import --quiet", "reset --quiet"):
        given = "".join(stream).encode() * command.startswith("fast-import")
        subprocess.run(["git", *command.split()], cwd=root, input=given, check=True)


@dataclass(frozen=True)
class Feature:
    command: str
    write: Callable[[Path], None] = write_cases
    before: Callable[[Path], None] | None = None
    arms: int = 1
    twice: bool = False


_RUN = "skill-lens run skills --runner=instant"
_TRANSCRIPTS = "skill-lens run skills --runner=transcripts --min-pass-rate=0"
FEATURES = {
    "plain": Feature(_RUN),
    "no-store": Feature(f"{_RUN} --store="),
    "reused": Feature(_RUN, twice=True),
    "judge": Feature(
        f"{_RUN} --judge=instant", lambda s: write_cases(s, {"judge": {"rubric": ["Says done"]}})
    ),
    "workspace": Feature(_RUN, lambda skill: write_cases(skill, _WRITTEN)),
    "guards": Feature(_RUN, lambda skill: write_cases(skill, _WRITTEN, _GUARDS)),
    "baseline-none": Feature(f"{_RUN} --baseline=none", arms=2),
    "baseline-ref": Feature(f"{_RUN} --baseline-ref=start", before=_commit_then_edit_each, arms=2),
    "previous": Feature(f"{_RUN} --baseline=previous", before=_commit_then_edit_each, arms=2),
    "route": Feature("skill-lens route skills --runner=instant", _write_triggers),
    "pytest": Feature("pytest -q --skill-lens skills --skill-lens-runner=instant"),
    "console": Feature(_TRANSCRIPTS),
    **{
        name: Feature(f"{_TRANSCRIPTS} --{name}-output=report")
        for name in ("json", "junit", "markdown", "html", "benchmark")
    },
}


def measure(feature: Feature, skills: int, repeat: int = 1) -> Figures:
    with TemporaryDirectory() as name:
        root = Path(name)
        for number in range(skills):
            feature.write(root / "skills" / f"skill{number}")
        if feature.before:
            feature.before(root)
        program, *arguments = feature.command.split()
        variables = stand_ins.register(root)
        for _ in range(1 + feature.twice):
            figures = timed([str(OURS.with_name(program)), *arguments], root, **variables)
        _check(root, program, skills * CASES_EACH * feature.arms * repeat)
    return figures


def _check(root: Path, program: str, items: int) -> None:
    said = (root / "output.txt").read_text()
    if (f"{items} passed" if program == "pytest" else f"{items:,} runs on") not in said:
        sys.exit(f"{items:,} runs were expected:\n{said[:1000]}\n...\n{said[-1000:]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="FEATURE", help=f"of {', '.join(FEATURES)}")
    names = parser.parse_args().names or list(FEATURES)
    if unknown := [name for name in names if name not in FEATURES]:
        parser.error(f"no feature {unknown[0]!r}; use one of: {', '.join(FEATURES)}")
    print("| Feature | CPU, 100 skills | CPU, 1,000 skills | Growth | Peak RSS |")
    print("|---|--:|--:|--:|--:|")
    for name in names:
        usual, large = (measure(FEATURES[name], skills) for skills in SKILLS)
        seconds = f"{usual.cpu_seconds:.1f} s | {large.cpu_seconds:.1f} s"
        growth = large.cpu_seconds / usual.cpu_seconds
        print(f"| `{name}` | {seconds} | {growth:.1f} | {large.peak_mb:.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
