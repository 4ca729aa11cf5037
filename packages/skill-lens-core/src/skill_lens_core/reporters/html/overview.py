"""What the page says of the run as a whole."""

from collections.abc import Iterator

from skill_lens_core.models.report import RunReport
from skill_lens_core.reporters import wording
from skill_lens_core.reporters.html.cases import View
from skill_lens_core.reporters.html.skills import skill_rows
from skill_lens_core.reporters.notices import grouped
from skill_lens_core.text import count


def verdict(report: RunReport) -> str:
    said = "Gate passed" if report.gate.passed else "Gate failed"
    return f"{said} (scripted)" if report.scripted else said


def overview(report: RunReport) -> View:
    return {
        "passed": report.gate.passed,
        "verdict": verdict(report),
        "headline": report.headline,
        "reasons": [reason for reason in report.gate.reasons if reason not in report.headline],
        "scripted": report.scripted,
        "scope": f"{count(len(report.outcomes), 'run')} on {', '.join(report.runners)}",
        "severalRunners": len(report.runners) > 1,
        "baseline": report.delta.baseline_kind if report.delta else "",
        "facts": [wording.counts(report), *wording.comparison(report), *wording.totals(report)],
        "skills": skill_rows(report),
        "diffs": report.skill_diffs,
        "notes": [(heading, lines) for heading, lines in _notes(report) if lines],
    }


def _notes(report: RunReport) -> Iterator[tuple[str, list[str]]]:
    yield "Not run", wording.not_run(report)
    yield "Skipped", list(wording.skipped_notes(report))
    yield "Baseline", list(wording.baseline_notes(report))
    yield "Measurement", list(wording.measurement_notes(report))
    yield "Denied calls in passing runs", wording.denied_in_passing_runs(report)
    yield from wording.advice(report).items()
    yield "Setup", [*grouped(report.notices), *wording.setup_notes(report)]
