"""A measurement of judges, as text for a terminal."""

from collections.abc import Iterator

from skill_lens_core.models.judge_check import Disagreement, ErrorRate, JudgeFigures, JudgeReport
from skill_lens_core.reporters.escaping import one_line
from skill_lens_core.reporters.figures import percent, spend_text
from skill_lens_core.reporters.tables import table_lines
from skill_lens_core.text import count, shorten

_MOST_DISAGREEMENTS = 10
_CHARACTERS = 200


def render_judge_report(report: JudgeReport) -> str:
    lines = [*_table(report.judges)]
    lines += [f"{one.judge} gave no verdict: {one.error}" for one in report.judges if one.error]
    if disagreements := report.disagreements:
        shown = disagreements[:_MOST_DISAGREEMENTS]
        lines += ["", f"The worst {len(shown)} of {count(len(disagreements), 'disagreement')}:"]
        for disagreement in shown:
            lines += _disagreement(disagreement)
    return "\n".join(lines) + "\n"


def _table(judges: list[JudgeFigures]) -> Iterator[str]:
    """A column for each judge."""
    rows = [["", *(one_line(one.judge) for one in judges)]]
    rows.append(["False passes", *(_rate(one.false_passes) for one in judges)])
    controls = dict.fromkeys(kind for one in judges for kind in one.by_control)
    for kind in controls:
        rows.append([f"  {kind}", *(_rate(one.by_control.get(kind)) for one in judges)])
    if not controls:
        rows.append(["False fails", *(_rate(one.false_fails) for one in judges)])
    rows.append(["No verdict", *(f"{one.ungraded:,}" for one in judges)])
    rows.append(["Cost", *(spend_text(one.cost_usd, complete=not one.cost_note) for one in judges)])
    yield from table_lines(rows, gap=3)


def _rate(rate: ErrorRate | None) -> str:
    if rate is None or rate.interval is None:
        return "not measured"
    bounds = f"{percent(rate.interval.low)} to {percent(rate.interval.high)}"
    return f"{rate.wrong:,} of {rate.of:,}, {percent(rate.wrong / rate.of)} ({bounds})"


def _disagreement(one: Disagreement) -> Iterator[str]:
    kind, verb = ("False fail", "failed") if one.label else ("False pass", "passed")
    yield one_line(f"{kind}: {one.name}: {shorten(one.statement, _CHARACTERS)}")
    for judge, evidence in one.evidence.items():
        yield "    " + one_line(f"{judge} {verb} it: {shorten(evidence, _CHARACTERS)}")
