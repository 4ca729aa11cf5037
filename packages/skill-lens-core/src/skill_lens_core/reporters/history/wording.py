"""The wording that the text and the page share."""

import time

from skill_lens_core.models.history import FailingCase, FlakyCase, History, Point, RunStamp, Series
from skill_lens_core.reporters.figures import format_usd, percent, points
from skill_lens_core.text import count

COLUMNS = ("Run", "When", "Commit", "Pass rate", "Score", "Cost/result", "Note")
NOTHING_YET = "The store has no history yet; run some evals."
_CURRENT_SECONDS = 30 * 86_400


def title(series: Series) -> str:
    details = [series.path if series.path != series.skill_name else "", series.suite]
    shown = ", ".join(filter(None, details))
    return f"{series.skill_name} ({shown})" if shown else series.skill_name


def target(series: Series) -> str:
    name = f"{series.runner}@{series.model}" if series.model else series.runner
    settings = [f"{key} {value}" for key, value in series.settings.items()]
    origin = [] if series.path else ["from earlier reports"]
    return ", ".join([name, *settings, *origin])


def failing_cases(history: History) -> list[tuple[Series, FailingCase]]:
    cases = [(series, case) for series in _current(history) for case in series.failing]
    return sorted(cases, key=lambda pair: -pair[1].since.run)


def flaky_cases(history: History) -> list[tuple[Series, FlakyCase]]:
    cases = [(series, case) for series in _current(history) for case in series.flaky]
    return sorted(cases, key=lambda pair: pair[1].flakiness, reverse=True)


def _current(history: History) -> list[Series]:
    """The series that are still run. A retired model's failures would otherwise show for ever."""
    latest = max((series.last_run for series in history.series), default=0.0)
    run_again = {series.skill_name for series in history.series if series.path}
    return [
        series
        for series in history.series
        if series.last_run >= latest - _CURRENT_SECONDS
        and (series.path or series.skill_name not in run_again)
    ]


def onset(series: Series, case: FailingCase) -> str:
    """When the case began to fail, and what had changed."""
    began = f"since {_run(case.since)}, {_when(case.since)}"
    if case.last_passed is None:
        return f"{began}; no pass is on record"
    text = f"{began}; last passed in {_run(case.last_passed)}"
    # What changed may have nothing to do with it.
    if any(flaky.case_name == case.case_name for flaky in series.flaky):
        return f"{text}; it is flaky"
    if case.changed:
        return f"{text}; the {' and the '.join(case.changed)} changed"
    if case.changed is not None:
        return f"{text}, with the same skill, case and settings"
    return text


def record(case: FlakyCase) -> str:
    return f"failed {case.failed} of {case.passed + case.failed} results with nothing changed"


def cells(point: Point) -> list[str]:
    """A point under `COLUMNS`. A partial one has no figures, which would read as a trend."""
    figures = ["-", "-", "-"]
    if point.whole:
        figures = [
            "-" if point.pass_rate is None else percent(point.pass_rate),
            "-" if point.score is None else percent(point.score),
            "unknown" if point.cost_usd is None else format_usd(point.cost_usd),
        ]
    return [str(point.run), _when(point), _commit(point) or "-", *figures, _note(point)]


def _note(point: Point) -> str:
    results = point.passed + point.failed + point.errored
    notes = []
    if not point.whole:
        scored = f"{point.cases:,} of {count(point.total_cases, 'case')}"
        notes.append(f"partial ({scored}): {point.passed:,} passed, {point.failed:,} failed")
    if point.change:
        notes.append(points(point.change))
    if point.errored:
        notes.append(f"{point.errored:,} errored")
    if point.new_results < results:
        notes.append(f"{results - point.new_results:,} of {results:,} reused")
    return "; ".join(notes)


def _when(stamp: RunStamp) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(stamp.created))


def _commit(stamp: RunStamp) -> str:
    return stamp.commit[:7] + ("+edits" if stamp.commit and stamp.dirty else "")


def _run(stamp: RunStamp) -> str:
    return f"run {stamp.run} ({_commit(stamp)})" if stamp.commit else f"run {stamp.run}"
