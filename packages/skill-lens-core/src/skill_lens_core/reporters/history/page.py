"""The history as one self-contained page, with the run report's styles and security policy."""

from skill_lens_core.models.history import History, Point, Series
from skill_lens_core.reporters.figures import format_usd, percent, points
from skill_lens_core.reporters.history import wording
from skill_lens_core.reporters.html.page import page
from skill_lens_core.text import count


def as_html(history: History) -> str:
    failing, flaky = wording.failing_cases(history), wording.flaky_cases(history)
    skills = {(series.skill_name, series.path) for series in history.series}
    headline = f"{count(len(skills), 'skill')}; {count(len(failing), 'failing case')}"
    headline = f"{headline}, {len(flaky):,} flaky" if skills else wording.NOTHING_YET
    data = {
        "headline": headline,
        "columns": wording.COLUMNS,
        "series": [_series(series) for series in history.series],
        "failing": [_case(one, case.case_name, wording.onset(one, case)) for one, case in failing],
        "flaky": [_case(one, case.case_name, wording.record(case)) for one, case in flaky],
        "notices": history.notices,
    }
    pieces = page(
        title="History",
        summary=headline,
        scripts=["history.js"],
        styles=["history.css"],
        overview=data,
    )
    return "".join(pieces)


def _case(series: Series, name: str, detail: str) -> dict[str, str]:
    place = f"{wording.title(series)} on {wording.target(series)}"
    return {"name": name, "place": place, "detail": detail}


def _series(series: Series) -> dict[str, object]:
    whole = [point for point in series.points if point.whole]
    change = whole[-1].change if whole else None
    earlier = count(series.earlier_points, "earlier run")
    return {
        "title": wording.title(series),
        "target": wording.target(series),
        "change": change or 0,
        "changeText": points(change) if change else "",
        "runs": [_label(point) for point in whole],
        "charts": [
            _rate_chart("Pass rate", [point.pass_rate for point in whole]),
            _rate_chart("Score", [point.score for point in whole]),
            _cost_chart([point.cost_usd for point in whole]),
        ],
        "rows": [wording.cells(point) for point in reversed(series.points)],
        "earlier": f"The store has {earlier}; --last N shows more."
        if series.earlier_points
        else "",
    }


def _label(point: Point) -> dict[str, str]:
    run, when, commit, *_ = wording.cells(point)
    return {"short": f"run {run}", "long": f"Run {run}, {when}, commit {commit}"}


def _rate_chart(name: str, rates: list[float | None]) -> dict[str, object]:
    texts = ["unknown" if rate is None else percent(rate) for rate in rates]
    return {"name": name, "top": "100%", "heights": rates, "texts": texts}


def _cost_chart(costs: list[float | None]) -> dict[str, object]:
    highest = max(filter(None, costs), default=0.0)
    return {
        "name": "Cost per result",
        "top": format_usd(highest) if highest else "",
        "heights": [cost and cost / highest for cost in costs],
        "texts": ["unknown" if cost is None else format_usd(cost) for cost in costs],
    }
