"""Lay a report out as the Agent Skills guide's workspaces, which skill-creator's viewer opens."""

import re
from collections import defaultdict
from collections.abc import Iterator

from skill_lens_core.comparison.pairs import Pair, pairs_in
from skill_lens_core.models.report import RunReport
from skill_lens_core.models.results import BASELINE, Outcome
from skill_lens_core.models.shelf import encodable_report
from skill_lens_core.reporters import benchmark_json
from skill_lens_core.reporters.json import printable
from skill_lens_core.text import count

Files = Iterator[tuple[str, bytes]]
"""Each relative path, made of safe segments, with its content."""

_MAX_NAME_BYTES = 100


def benchmark_workspaces(report: RunReport) -> Iterator[tuple[str, Files]]:
    """For each skill and runner, the name of its workspace and the files of one iteration."""
    report = encodable_report(report)
    prompts = {(case.skill_name, case.case_name): case.prompts for case in report.cases}
    by_skill = defaultdict(list)
    for pair in pairs_in(report):
        by_skill[pair.skill_name, pair.runner].append(pair)
    names = _FileNames()
    for (skill, runner), pairs in by_skill.items():
        name = names.claim(f"{skill}-{runner}" if len(report.runners) > 1 else skill)
        case_prompts = ["\n\n".join(prompts.get((skill, pair.case_name), ())) for pair in pairs]
        yield f"{name}-workspace", _iteration_files(report, pairs, case_prompts)


class _FileNames:
    """Hands out the names in one directory: safe, and distinct even if letter case is ignored."""

    def __init__(self, *reserved: str) -> None:
        self._uses = dict.fromkeys(reserved, 1)

    def claim(self, wanted: str) -> str:
        """A safe form of `wanted`, with a number before its extension if that is taken."""
        safe_name = _safe_name(wanted)
        stem, dot, extension = safe_name, "", ""
        if "." in safe_name:
            stem, dot, extension = safe_name.rpartition(".")
        name = safe_name
        while name.casefold() in self._uses:
            self._uses[safe_name.casefold()] += 1
            name = f"{stem}-{self._uses[safe_name.casefold()]}{dot}{extension}"
        self._uses[name.casefold()] = 1
        return name


def _safe_name(name: str) -> str:
    hyphenated = re.sub(r"[^\w.]+", "-", name)
    shortened = hyphenated.encode()[:_MAX_NAME_BYTES].decode(errors="ignore")
    return shortened.strip(".-") or "unnamed"


def _iteration_files(report: RunReport, pairs: list[Pair], prompts: list[str]) -> Files:
    arm_names = dict(benchmark_json.CONFIGURATIONS)
    if report.delta and report.delta.baseline_kind != "none":
        arm_names[BASELINE] = "old_skill"
    names = _FileNames()
    for number, (pair, prompt) in enumerate(zip(pairs, prompts, strict=True), 1):
        case_directory = f"eval-{names.claim(pair.case_name)}"
        metadata = _json({"eval_id": number, "eval_name": pair.case_name, "prompt": prompt})
        yield f"{case_directory}/eval_metadata.json", metadata
        for arm, runs in pair.by_variant:
            arm_directory = f"{case_directory}/{arm_names[arm]}"
            if runs and report.repeat > 1:
                # The viewer looks for it only one level above a run.
                yield f"{arm_directory}/eval_metadata.json", metadata
            for run in runs:
                run_directory = arm_directory
                if report.repeat > 1:
                    run_directory += f"/run-{run.repeat_index + 1}"
                yield from _run_files(run, run_directory)
    yield "benchmark.json", _json(benchmark_json.benchmark(report, pairs))


def _run_files(run: Outcome, directory: str) -> Files:
    yield f"{directory}/grading.json", _json(benchmark_json.grading(run))
    yield f"{directory}/timing.json", _json(benchmark_json.timing(run))
    for name, content in _output_files(run):
        yield f"{directory}/outputs/{name}", content


def _output_files(run: Outcome) -> Files:
    """The run's answer and the files that it wrote, flat, since viewers list no subdirectory."""
    # A `SKILL.md` here would be taken for a skill.
    names = _FileNames("response.md", "not-included.txt", "skill.md")
    yield "response.md", run.output.encode()
    not_included = []
    for file in run.files:
        content = file.image if file.text is None else file.text.encode()
        if content is None or file.is_cut:
            not_included.append(f"{file.path} ({file.kind}, {count(file.size, 'byte')})")
        else:
            yield names.claim(file.path), content
    if run.more_files:
        not_included.append(count(run.more_files, "more file"))
    if not_included:
        yield "not-included.txt", "".join(f"{line}\n" for line in not_included).encode()


def _json(value: object) -> bytes:
    return f"{printable(value)}\n".encode()
