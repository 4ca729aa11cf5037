"""The history for a terminal."""

from collections.abc import Iterator

from skill_lens_core.models.history import History, Series
from skill_lens_core.reporters.escaping import one_line
from skill_lens_core.reporters.history.wording import (
    COLUMNS,
    NOTHING_YET,
    cells,
    failing_cases,
    flaky_cases,
    onset,
    record,
    target,
    title,
)
from skill_lens_core.reporters.tables import table_lines
from skill_lens_core.text import count

_FIGURE_COLUMNS = {"Run", "Pass rate", "Score", "Cost/result"}
_CASES_LISTED = 10


def as_text(history: History) -> str:
    lines = [] if history.series else [NOTHING_YET]
    for series in history.series:
        lines += [f"Skill {title(series)} on {target(series)}", *_table(series), ""]
    failing = failing_cases(history)
    lines += _section("Failing", [(one, case.case_name, onset(one, case)) for one, case in failing])
    flaky = flaky_cases(history)
    lines += _section("Flakiest", [(one, case.case_name, record(case)) for one, case in flaky])
    lines += (f"note: {notice}" for notice in history.notices)
    return "\n".join(map(one_line, lines)).rstrip("\n") + "\n"


def _table(series: Series) -> Iterator[str]:
    rows = [list(COLUMNS), *map(cells, series.points)]
    yield from (f"  {line}" for line in table_lines(rows, right_aligned=_FIGURE_COLUMNS))
    if series.earlier_points:
        yield f"  … and {count(series.earlier_points, 'earlier run')}; --last N shows more"


def _section(heading: str, cases: list[tuple[Series, str, str]]) -> Iterator[str]:
    if not cases:
        return
    yield f"{heading} ({len(cases):,}):"
    for series, name, detail in cases[:_CASES_LISTED]:
        yield f"  - {title(series)} :: {name}, on {target(series)}"
        yield f"      {detail}"
    if (hidden := len(cases) - _CASES_LISTED) > 0:
        yield f"  … and {count(hidden, 'more case')}; --format html lists them all"
    yield ""
