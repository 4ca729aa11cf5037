"""What the page says of the run as a whole."""

from collections.abc import Iterator

from skill_lens_core.models.report import RunReport
from skill_lens_core.reporters import change, coverage, usage, verdicts, wording
from skill_lens_core.reporters.confirmed import confirmed_failures
from skill_lens_core.reporters.html.answers import REASONS_GIVEN
from skill_lens_core.reporters.html.cases import View
from skill_lens_core.reporters.html.coverage import coverage_view
from skill_lens_core.reporters.html.routing import routing_view
from skill_lens_core.reporters.html.skills import skill_rows
from skill_lens_core.reporters.html.targets import targets_view
from skill_lens_core.reporters.notices import grouped_notices
from skill_lens_core.reporters.targets import baseline_in_words, ran_on
from skill_lens_core.text import count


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
        "baseline": _baseline(report),
        "hasCosts": any(not run.cost_note for run in report.outcomes),
        "facts": [_counts(report), *wording.comparison(report), *usage.totals(report)],
        "targets": targets,
        "skills": skill_rows(report),
        "diffs": report.skill_diffs,
        "routing": routing_view(report, report.routing) if report.routing else None,
        "coverage": coverage_view(report.coverage) if report.coverage else None,
        "notes": [(heading, lines) for heading, lines in _notes(report) if lines],
    }


def _baseline(report: RunReport) -> str:
    """What the baseline was, or "" if there was none."""
    if report.delta and report.delta.baseline_kind == "none":
        return "without the skill"
    has_one = report.delta or (report.change and report.change.outcomes)
    return baseline_in_words(report) if has_one else ""


def _counts(report: RunReport) -> str:
    """The counts of runs, with which runs they are if the page has others too."""
    counts = wording.counts(report)
    if report.coverage:
        return f"With the whole skill: {counts}"
    has_others = 0 < report.summary.total < len(report.all_outcomes)
    return f"The candidate's planned runs: {counts}" if has_others else counts


def _notes(report: RunReport) -> Iterator[tuple[str, list[str]]]:
    if report.coverage:
        yield from coverage.case_lists(report.coverage).items()
    yield "Confirmation", list(verdicts.confirmation(report))
    failures = verdicts.changed_cases(report)
    improved = failures.pop("Improved")
    # The first screen tells a lone regression whole, unless it has too many causes to list.
    is_lone = [failure.kind for failure in confirmed_failures(report)] == ["regressed"]
    blamed = report.blame.cases if report.blame else []
    if not is_lone or any(len(case.hunks) > REASONS_GIVEN for case in blamed):
        yield from failures.items()
    yield change.HOW_TO_ACCEPT, change.trailer_lines(report)
    yield "Improved", improved
    yield from change.eval_changes(report).items()
    yield "Reliability", list(verdicts.reliability(report))
    yield "Not run", wording.not_run(report)
    yield "Skipped", list(wording.skipped_notes(report))
    yield "Baseline", list(wording.baseline_notes(report))
    yield "Measurement", list(wording.measurement_notes(report))
    yield "Denied calls in passing runs", wording.denied_in_passing_runs(report)
    yield from wording.advice(report).items()
    yield "Setup", [*grouped_notices(report.notices), *wording.setup_notes(report)]
