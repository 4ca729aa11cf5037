"""The targets side by side: their table, and the plot of cost against score."""

from skill_lens_core.models.report import RunReport
from skill_lens_core.reporters import targets
from skill_lens_core.reporters.figures import duration, format_usd, percent
from skill_lens_core.reporters.html.cases import View


def targets_view(report: RunReport) -> View | None:
    if not (table := targets.table(report)):
        return None
    return {"table": table, "plot": _plot(report)}


def _plot(report: RunReport) -> View | None:
    """Score against cost or, where fewer than two targets have a cost, against time."""
    summaries = [summary for _, summary in targets.side_by_side(report)]
    costs = [summary.mean_cost_usd for summary in summaries]
    by_cost = sum(cost is not None for cost in costs) > 1 and any(costs)
    measure, written = ("cost", format_usd) if by_cost else ("time", duration)
    amounts = costs if by_cost else [summary.mean_latency_ms for summary in summaries]
    points: list[View] = []
    unplotted = []
    for number, (target, summary) in enumerate(targets.side_by_side(report), 1):
        name, amount, score = targets.label(target, report), amounts[number - 1], summary.mean_score
        if amount is None or score is None:
            unplotted.append(f"{name} is left out, as its {measure} or its score is unknown.")
            continue
        figures = f"{percent(score)} at {written(amount)}"
        points.append({"number": number, "name": name, "x": amount, "y": score, "text": figures})
    reach = max((point["x"] for point in points), default=0.0)
    if not reach:
        return None
    return {
        "measure": measure,
        "points": points,
        "reach": reach,
        "ticks": [written(reach * share) for share in (0, 0.5, 1)],
        "unplotted": unplotted,
    }
