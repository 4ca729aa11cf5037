"""A report as the workspaces of the Agent Skills guide, with what skill-creator's viewer adds."""

import re
from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean, stdev
from typing import Any

from skill_lens_core.comparison.pairs import Pair, pairs_in, pooled
from skill_lens_core.models.report import RunReport
from skill_lens_core.models.results import BASELINE, CANDIDATE, Outcome
from skill_lens_core.models.shelf import encodable_report
from skill_lens_core.reporters.findings import findings
from skill_lens_core.reporters.json import printable
from skill_lens_core.text import count

Files = Iterator[tuple[str, bytes]]
"""Each relative path, made of safe segments, with its content."""

_CONFIGURATIONS: dict[str, str] = {CANDIDATE: "with_skill", BASELINE: "without_skill"}
_NAME_BYTES = 100


def workspaces(report: RunReport) -> Iterator[tuple[str, Files]]:
    """For each skill and runner, the name of its workspace and the files of one iteration."""
    report, names, by_skill = encodable_report(report), _Names(), defaultdict(list)
    prompts = {(case.skill_name, case.case_name): case.prompts for case in report.cases}
    for pair in pairs_in(report):
        by_skill[pair.skill_name, pair.runner].append(pair)
    for (skill, runner), pairs in by_skill.items():
        name = names.claim(f"{skill}-{runner}" if len(report.runners) > 1 else skill)
        asked = ["\n\n".join(prompts.get((skill, pair.case_name), ())) for pair in pairs]
        yield f"{name}-workspace", _iteration(report, pairs, asked)


class _Names:
    """The entries of one directory: safe, and distinct even where letter case is ignored."""

    def __init__(self, *reserved: str) -> None:
        self._uses = dict.fromkeys(reserved, 1)

    def claim(self, wanted: str) -> str:
        plain = re.sub(r"[^\w.]+", "-", wanted).encode()[:_NAME_BYTES].decode(errors="ignore")
        name = first = plain.strip(".-") or "unnamed"
        stem, dot, extension = first.rpartition(".") if "." in first else (first, "", "")
        while name.casefold() in self._uses:
            self._uses[first.casefold()] += 1
            name = f"{stem}-{self._uses[first.casefold()]}{dot}{extension}"
        self._uses[name.casefold()] = 1
        return name


def _iteration(report: RunReport, pairs: list[Pair], prompts: list[str]) -> Files:
    names, is_previous = _Names(), report.delta and report.delta.baseline_kind != "none"
    directories = _CONFIGURATIONS | ({BASELINE: "old_skill"} if is_previous else {})
    for number, (pair, prompt) in enumerate(zip(pairs, prompts, strict=True), 1):
        case = f"eval-{names.claim(pair.case_name)}"
        about = _json({"eval_id": number, "eval_name": pair.case_name, "prompt": prompt})
        yield f"{case}/eval_metadata.json", about
        for arm, runs in pair.by_variant:
            place = f"{case}/{directories[arm]}"
            if runs and report.repeat > 1:
                # The viewer looks for it only one level above a run.
                yield f"{place}/eval_metadata.json", about
            for run in runs:
                own = f"{place}/run-{run.repeat_index + 1}" if report.repeat > 1 else place
                yield from ((f"{own}/{path}", data) for path, data in _run_files(run))
    yield "benchmark.json", _json(_benchmark(report, pairs))


def _run_files(run: Outcome) -> Files:
    graded, seconds = _expectations(run), run.latency_ms / 1000
    grading = {"assertion_results": graded, "expectations": graded, "summary": _tally(graded)}
    timing = {"total_tokens": _tokens(run), "duration_ms": round(run.latency_ms)}
    yield "grading.json", _json(grading)
    yield "timing.json", _json(timing | {"total_duration_seconds": seconds})
    yield from ((f"outputs/{name}", data) for name, data in _outputs(run))


def _outputs(run: Outcome) -> Files:
    """Flat, as viewers list no subdirectory. A `SKILL.md` here would be taken for a skill."""
    names, absent = _Names("response.md", "not-included.txt", "skill.md"), []
    yield "response.md", run.output.encode()
    for file in run.files:
        content = file.image if file.text is None else file.text.encode()
        if content is None or file.is_cut:
            absent.append(f"{file.path} ({file.kind}, {count(file.size, 'byte')})")
        else:
            yield names.claim(file.path), content
    if absent := absent + [count(run.more_files, "more file")] * bool(run.more_files):
        yield "not-included.txt", "\n".join([*absent, ""]).encode()


def _expectations(run: Outcome) -> list[dict[str, Any]]:
    graded = [(f.statement or f.name, f.status == "passed", f.evidence) for f in findings(run)]
    if unfinished := run.error or run.stop_note:
        graded.append(("The run finishes", False, unfinished))
    return [{"text": text, "passed": held, "evidence": why} for text, held, why in graded]


def _tally(graded: list[dict[str, Any]]) -> dict[str, float]:
    passed, total = sum(entry["passed"] for entry in graded), len(graded)
    rate = passed / max(total, 1)
    return {"passed": passed, "failed": total - passed, "total": total, "pass_rate": rate}


def _tokens(run: Outcome) -> int | None:
    return None if run.usage_note else run.tokens


def _result(run: Outcome) -> dict[str, Any]:
    return _tally(_expectations(run)) | {
        "time_seconds": run.latency_ms / 1000,
        "tokens": _tokens(run),
        "tool_calls": len(run.tool_calls),
        "errors": int(run.status == "errored"),
    }


def _benchmark(report: RunReport, pairs: list[Pair]) -> dict[str, Any]:
    runs = [(n, run) for n, pair in enumerate(pairs, 1) for run in pair.treatment + pair.control]
    return {
        "metadata": {
            "skill_name": pairs[0].skill_name,
            "executor_model": next((run.model for _, run in runs if run.model), pairs[0].runner),
            "evals_run": list(range(1, len(pairs) + 1)),
            "runs_per_configuration": report.repeat,
        },
        "runs": [
            {
                "eval_id": number,
                "eval_name": run.case_name,
                "configuration": _CONFIGURATIONS[run.arm],
                "run_number": run.repeat_index + 1,
                "result": _result(run),
                "expectations": _expectations(run),
                "notes": run.notes,
            }
            for number, run in runs
        ],
        "run_summary": _summary([pair for pair in pairs if not pair.exclusion_reason] or pairs),
        "notes": list(filter(None, _notes(report, [run for _, run in runs]))),
    }


def _summary(pairs: list[Pair]) -> dict[str, Any]:
    summary: dict[str, Any] = {}
    for configuration, runs in zip(_CONFIGURATIONS.values(), pooled(pairs), strict=True):
        if results := [_result(run) for run in runs.scored]:
            columns = {k: [r[k] for r in results] for k in ("pass_rate", "time_seconds", "tokens")}
            summary[configuration] = {k: _spread(v) for k, v in columns.items() if None not in v}
    if len(summary) == 2 and not pairs[0].exclusion_reason:
        new, old = summary.values()
        summary["delta"] = {k: round(new[k]["mean"] - old[k]["mean"], 4) for k in new if k in old}
    return summary


def _spread(values: list[float]) -> dict[str, float]:
    deviation = stdev(values) if len(values) > 1 else 0.0
    return {"mean": fmean(values), "stddev": deviation, "min": min(values), "max": max(values)}


def _notes(report: RunReport, runs: list[Outcome]) -> Iterator[str]:
    yield from (report.scripted, report.headline, *report.gate.reasons)
    if report.delta and report.delta.baseline_kind != "none":
        yield "without_skill stands for the skill's previous version."
    if errored := sum(run.status == "errored" for run in runs):
        yield f"run_summary leaves out {count(errored, 'errored run')}."


def _json(value: object) -> bytes:
    return f"{printable(value)}\n".encode()
