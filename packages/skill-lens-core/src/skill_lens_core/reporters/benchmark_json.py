"""The contents of the JSON files in a benchmark workspace."""

from collections.abc import Iterator
from statistics import fmean, stdev
from typing import Any

from skill_lens_core.comparison.pairs import Pair, pooled
from skill_lens_core.models.report import RunReport
from skill_lens_core.models.results import BASELINE, CANDIDATE, Outcome
from skill_lens_core.reporters.findings import findings
from skill_lens_core.reporters.targets import baseline_in_words
from skill_lens_core.text import count

Json = dict[str, Any]

CONFIGURATIONS: dict[str, str] = {CANDIDATE: "with_skill", BASELINE: "without_skill"}
"""The format's name for each arm."""


def grading(run: Outcome) -> Json:
    """`grading.json`: the checks of one run."""
    expectations = _expectations(run)
    return {
        "assertion_results": expectations,
        "expectations": expectations,
        "summary": _pass_counts(expectations),
    }


def timing(run: Outcome) -> Json:
    """`timing.json`: the tokens and time of one run."""
    return {
        "total_tokens": _tokens(run),
        "duration_ms": round(run.latency_ms),
        "total_duration_seconds": run.latency_ms / 1000,
    }


def benchmark(report: RunReport, pairs: list[Pair]) -> Json:
    """`benchmark.json`: every run of one skill on one runner, with each arm's statistics."""
    runs, entries = [], []
    for case_number, pair in enumerate(pairs, 1):
        for run in pair.treatment + pair.control:
            runs.append(run)
            entries.append(_run_entry(case_number, run))
    comparable = [pair for pair in pairs if not pair.exclusion_reason]
    return {
        "metadata": {
            "skill_name": pairs[0].skill_name,
            "executor_model": next((run.model for run in runs if run.model), pairs[0].runner),
            "evals_run": list(range(1, len(pairs) + 1)),
            "runs_per_configuration": report.repeat,
        },
        "runs": entries,
        "run_summary": _run_summary(comparable or pairs),
        "notes": [note for note in _notes(report, runs) if note],
    }


def _run_entry(case_number: int, run: Outcome) -> Json:
    return {
        "eval_id": case_number,
        "eval_name": run.case_name,
        "configuration": CONFIGURATIONS[run.arm],
        "run_number": run.repeat_index + 1,
        "result": _result(run),
        "expectations": _expectations(run),
        "notes": run.notes,
    }


def _expectations(run: Outcome) -> list[Json]:
    """Each check of the run, and a failed one more if the run did not finish."""
    expectations: list[Json] = [
        {
            "text": finding.statement or finding.name,
            "passed": finding.status == "passed",
            "evidence": finding.evidence,
        }
        for finding in findings(run)
    ]
    if reason := run.error or run.stop_note:
        expectations.append({"text": "The run finishes", "passed": False, "evidence": reason})
    return expectations


def _pass_counts(expectations: list[Json]) -> dict[str, float]:
    passed = sum(expectation["passed"] for expectation in expectations)
    total = len(expectations)
    rate = passed / max(total, 1)
    return {"passed": passed, "failed": total - passed, "total": total, "pass_rate": rate}


def _tokens(run: Outcome) -> int | None:
    return None if run.usage_note else run.tokens


def _result(run: Outcome) -> Json:
    return _pass_counts(_expectations(run)) | {
        "time_seconds": run.latency_ms / 1000,
        "tokens": _tokens(run),
        "tool_calls": len(run.tool_calls),
        "errors": int(run.status == "errored"),
    }


def _run_summary(pairs: list[Pair]) -> Json:
    """Each arm's statistics and, if the arms can be compared, the difference of their means."""
    summary: Json = {}
    for configuration, runs in zip(CONFIGURATIONS.values(), pooled(pairs), strict=True):
        if scored := runs.scored:
            summary[configuration] = _arm_statistics(scored)
    if len(summary) == 2 and not pairs[0].exclusion_reason:
        new, old = summary.values()
        summary["delta"] = {
            measure: round(new[measure]["mean"] - old[measure]["mean"], 4)
            for measure in new
            if measure in old
        }
    return summary


def _arm_statistics(runs: list[Outcome]) -> Json:
    """The spread of each measure that is known for every run."""
    results = [_result(run) for run in runs]
    statistics = {}
    for measure in ("pass_rate", "time_seconds", "tokens"):
        values = [result[measure] for result in results]
        if None not in values:
            statistics[measure] = _spread(values)
    return statistics


def _spread(values: list[float]) -> dict[str, float]:
    deviation = stdev(values) if len(values) > 1 else 0.0
    return {"mean": fmean(values), "stddev": deviation, "min": min(values), "max": max(values)}


def _notes(report: RunReport, runs: list[Outcome]) -> Iterator[str]:
    yield from (report.scripted, report.headline, *report.gate.reasons)
    if report.delta and report.delta.baseline_kind == "model":
        yield f"without_skill stands for the same skill on {baseline_in_words(report)}."
    elif report.delta and report.delta.baseline_kind != "none":
        yield "without_skill stands for the skill's previous version."
    if errored := sum(run.status == "errored" for run in runs):
        yield f"run_summary leaves out {count(errored, 'errored run')}."
