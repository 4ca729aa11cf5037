"""Name a run's targets with their models, and set their figures side by side."""

from skill_lens_core.models.report import RunnerDelta, RunReport, TargetInfo, TargetSummary
from skill_lens_core.reporters.figures import (
    duration,
    format_usd,
    percent,
    point_range,
    points,
    rate,
)

_CHANGE_HEADINGS = {"none": "Skill adds", "previous": "Change", "model": "Change"}
_UNKNOWN = "unknown"


def ran_on(report: RunReport) -> str:
    """Every target, each with its model and settings."""
    described = {target.name: _titled(target, report) for target in report.targets}
    return ", ".join(described.get(name, name) for name in report.runners)


def _titled(target: TargetInfo, report: RunReport) -> str:
    details = [] if target.name == target.runner or "@" in target.name else [target.runner]
    model = _model(target, report)
    if model and not target.name.endswith(f"@{model}"):
        details.append(model)
    details += _settings(target)
    return f"{target.name} ({', '.join(details)})" if details else target.name


def _model(target: TargetInfo, report: RunReport) -> str:
    """The model that was asked for or, where the runner chose, those that answered."""
    if target.model:
        return target.model
    answered = [one.answered_by for one in report.by_target if one.name == target.name]
    return ", ".join(model for models in answered for model in models if model != target.runner)


def _settings(target: TargetInfo) -> list[str]:
    return [f"{key} {value}" for key, value in target.settings.items() if key != "host"]


def model_and_settings(target: TargetInfo, report: RunReport) -> str:
    return ", ".join(filter(None, [_model(target, report), *_settings(target)]))


def baseline_in_words(report: RunReport) -> str:
    """What the candidate was compared with, such as `no skill`."""
    kind = report.delta.baseline_kind if report.delta else ""
    if kind == "none":
        return "no skill"
    baselines = [target for target in report.targets if target.baseline_of]
    models = " and ".join(dict.fromkeys(model_and_settings(one, report) for one in baselines))
    if kind == "model":
        return models or "the old model"
    return f"the earlier version on {models}" if models else "the earlier version"


def label(target: TargetInfo, report: RunReport) -> str:
    """A target's short name in a table or a plot."""
    if not target.baseline_of:
        return target.name
    return f"baseline of {target.baseline_of}" if len(report.runners) > 1 else "baseline"


def side_by_side(report: RunReport) -> list[tuple[TargetInfo, TargetSummary]]:
    """The targets that have runs, or none if there is nothing to set beside another."""
    described = {target.name: target for target in report.targets}
    played = [one for one in report.by_target if one.runs and one.name in described]
    return [(described[one.name], one) for one in played] if len(played) > 1 else []


def table(report: RunReport) -> list[list[str]]:
    """A heading and a row for each target, or nothing if there is only one."""
    if not (compared := side_by_side(report)):
        return []
    heading = ["Target", "Model", "Pass rate", "Score", "Cost/run", "Time/run"]
    changes = {}
    if report.delta:
        heading.append(_CHANGE_HEADINGS.get(report.delta.baseline_kind, "Change"))
        changes = {one.runner: _change(one) for one in report.delta.runners}
    rows = [heading]
    for target, summary in compared:
        row = [label(target, report), model_and_settings(target, report), *_figures(summary)]
        rows.append([*row, changes.get(target.name, "")] if report.delta else row)
    # A name such as `pydantic-ai@openai:gpt-6-luna` has said it already.
    if all(not model or name.endswith(f"@{model}") for name, model, *_ in rows[1:]):
        return [[name, *rest] for name, _, *rest in rows]
    return rows


def _figures(summary: TargetSummary) -> list[str]:
    score, cost, time = summary.mean_score, summary.mean_cost_usd, summary.mean_latency_ms
    errored = f", {summary.errored:,} errored" if summary.errored else ""
    return [
        rate(summary.pass_rate, summary.interval) + errored,
        _UNKNOWN if score is None else percent(score),
        _UNKNOWN if cost is None else format_usd(cost),
        _UNKNOWN if time is None else duration(time),
    ]


def _change(delta: RunnerDelta) -> str:
    if delta.caveat or not delta.comparable_cases:
        return "not compared"
    interval = point_range(delta.delta_interval).replace("95% interval ", "")
    return points(delta.pass_rate_delta) + interval
