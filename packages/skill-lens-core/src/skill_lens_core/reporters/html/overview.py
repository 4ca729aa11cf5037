"""What the page says of the run as a whole."""

from collections.abc import Iterator

from skill_lens_core.models.report import RunReport
from skill_lens_core.models.routing import Routing
from skill_lens_core.reporters import change, coverage, routing, usage, verdicts, wording
from skill_lens_core.reporters.html.cases import View
from skill_lens_core.reporters.html.coverage import coverage_view
from skill_lens_core.reporters.html.skills import skill_rows
from skill_lens_core.reporters.html.targets import targets_view
from skill_lens_core.reporters.notices import grouped_notices
from skill_lens_core.reporters.targets import ran_on
from skill_lens_core.text import count

_WHOLE_MATRIX_UP_TO = 24
_MAX_ROWS = 200


def verdict(report: RunReport) -> str:
    text = f"Gate {report.gate.word}"
    return f"{text} (scripted)" if report.scripted else text


def overview(report: RunReport) -> View:
    targets = targets_view(report)
    # The table of targets has their models.
    played_on = ", ".join(report.runners) if targets else ran_on(report)
    return {
        "passed": report.gate.passed,
        "verdict": verdict(report),
        "headline": report.headline,
        "reasons": [reason for reason in report.gate.reasons if reason not in report.headline],
        "scripted": report.scripted,
        "scope": f"{count(len(report.all_outcomes), 'run')} on {played_on}",
        "severalRunners": len(report.runners) > 1,
        "baseline": _baseline_kind(report),
        "facts": [wording.counts(report), *wording.comparison(report), *usage.totals(report)],
        "targets": targets,
        "skills": skill_rows(report),
        "diffs": report.skill_diffs,
        "routing": _routing(report.routing) if report.routing else None,
        "coverage": coverage_view(report.coverage) if report.coverage else None,
        "notes": [(heading, lines) for heading, lines in _notes(report) if lines],
    }


def _baseline_kind(report: RunReport) -> str:
    if report.delta:
        return report.delta.baseline_kind
    return "previous" if report.change and report.change.outcomes else ""


def _routing(figures: Routing) -> View:
    """A small catalogue gets its whole confusion matrix, and a large one only its worst pairs."""
    view: View = {
        "sentences": list(routing.sentences(figures, _MAX_ROWS)),
        "skills": routing.skills_table(figures, _MAX_ROWS),
    }
    if len(figures.catalogue) > _WHOLE_MATRIX_UP_TO:
        return view | {"pairs": routing.worst_pairs(figures, _MAX_ROWS), "matrix": [], "wrong": []}
    columns = [*figures.catalogue, None]
    wrong = [
        (routing.row_name(cell), columns.index(cell.chosen) + 1, cell.example)
        for cell in figures.matrix
        if cell.is_wrong and cell.chosen in columns
    ]
    return view | {"pairs": [], "matrix": routing.whole_matrix(figures), "wrong": wrong}


def _notes(report: RunReport) -> Iterator[tuple[str, list[str]]]:
    if report.coverage:
        yield from coverage.case_lists(report.coverage).items()
    yield "Confirmation", list(verdicts.confirmation(report))
    yield from verdicts.changed_cases(report).items()
    yield change.HOW_TO_ACCEPT, change.trailer_lines(report)
    yield from change.eval_changes(report).items()
    yield "Reliability", list(verdicts.reliability(report))
    yield "Not run", wording.not_run(report)
    yield "Skipped", list(wording.skipped_notes(report))
    yield "Baseline", list(wording.baseline_notes(report))
    yield "Measurement", list(wording.measurement_notes(report))
    yield "Denied calls in passing runs", wording.denied_in_passing_runs(report)
    yield from wording.advice(report).items()
    yield "Setup", [*grouped_notices(report.notices), *wording.setup_notes(report)]
