"""Each case as a row of the grid, and as the view that it opens to."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from skill_lens_core.comparison.pairs import Pair, pairs_in
from skill_lens_core.models.report import RunReport
from skill_lens_core.models.results import Outcome, ToolCall
from skill_lens_core.plugin.report_options import ReportOptions
from skill_lens_core.reporters.excerpt import denial, excerpt
from skill_lens_core.reporters.figures import age, duration, points, spend
from skill_lens_core.reporters.findings import findings
from skill_lens_core.text import count

View = dict[str, Any]

_WHY_CHARACTERS = 240


@dataclass(slots=True)
class Case:
    pair: Pair
    prompts: list[str]
    confirming: list[Outcome] = field(default_factory=list)
    label: str = ""


def gather(report: RunReport) -> list[Case]:
    prompts = {(case.skill_name, case.case_name): case.prompts for case in report.cases}
    cases = {
        _key(pair): Case(pair, prompts.get((pair.skill_name, pair.case_name), []))
        for pair in pairs_in(report)
    }
    for label, records in _labels(report):
        for record in records:
            if case := cases.get(_key(record)):
                case.label = label
    for outcome in report.confirmation.outcomes if report.confirmation else ():
        if case := cases.get(_key(outcome)):
            case.confirming.append(outcome)
    return list(cases.values())


def _labels(report: RunReport) -> Iterator[tuple[str, list[Any]]]:
    """A later label outranks an earlier one."""
    yield "flaky", report.flaky_cases
    yield "broken", report.broken_cases
    for skill in report.confirmation.skills if report.confirmation else ():
        yield "improved", skill.improved_cases
        yield "regressed", skill.regressed_cases


def _key(item: Any) -> tuple[str, str, str]:
    return item.skill_name, item.case_name, item.runner


def grid_row(case: Case) -> View:
    pair, runs = case.pair, case.pair.treatment
    change = 0.0
    if not pair.exclusion_reason:
        change = float(pair.treatment.pass_rate - pair.control.pass_rate)
    cost = fmean([run.uncached_cost_usd for run in runs] or [0.0])
    latency = fmean([run.latency_ms for run in runs] or [0.0])
    excerpts = (excerpt(run, ReportOptions()) for run in (*runs, *case.confirming))
    return {
        "skill": pair.skill_name,
        "case": pair.case_name,
        "runner": pair.runner,
        "label": case.label,
        **{arm: [run.status for run in own] for arm, own in pair.by_variant},
        "why": next(filter(None, excerpts), "").partition("\n")[0][:_WHY_CHARACTERS],
        "change": [change, points(change) if change else ""],
        "cost": [cost, spend(cost, complete=not any(run.cost_note for run in runs))],
        "time": [latency, duration(latency)],
    }


def case_detail(case: Case) -> View:
    first = (case.pair.treatment + case.pair.control)[0]
    return {
        "prompts": case.prompts,
        "place": f"{first.file}:{first.line}" if first.file and first.line else first.file,
        **{
            arm: [
                *map(_run, planned),
                *(_run(run) | {"confirming": True} for run in case.confirming if run.arm == arm),
            ]
            for arm, planned in case.pair.by_variant
        },
    }


def _run(run: Outcome) -> View:
    view = {
        "status": run.status,
        "figures": " · ".join(filter(None, _figures(run))),
        "problems": list(filter(None, (run.error, run.stop_note))),
        "checks": list(findings(run)),
        "steps": list(_steps(run)),
        "denials": list(map(denial, run.denials)),
        "hooks": run.hooks,
        "files": run.files,
        "moreFiles": run.more_files and count(run.more_files, "more file"),
        "notes": [*run.notes, *([f"Workspace: {run.workspace}"] if run.workspace else [])],
    }
    return {key: value for key, value in view.items() if value}


def _figures(run: Outcome) -> Iterator[str]:
    yield run.model
    yield "tokens unknown" if run.usage_note else count(run.tokens, "token")
    yield "cost unknown" if run.cost_note else spend(run.cost_usd, complete=True)
    yield duration(run.latency_ms)
    yield "" if run.age_seconds is None else f"reused, {age(run.age_seconds)} old"


def _steps(run: Outcome) -> Iterator[View]:
    """The transcript in order. A later prompt is named by its index, as the case holds its text."""
    start = 0
    for number, reply in enumerate(run.earlier_replies, 1):
        yield from _calls(run, start, start + reply.calls)
        yield {"reply": reply.output}
        yield {"prompt": number}
        start += reply.calls
    yield from _calls(run, start, len(run.tool_calls))
    if run.reasoning:
        yield {"remark": run.reasoning}
    if run.output or run.status != "errored":
        yield {"reply": run.output}


def _calls(run: Outcome, start: int, end: int) -> Iterator[View]:
    for index, call in enumerate(run.tool_calls[start:end], start):
        if remark := run.remarks.get(index):
            yield {"remark": remark}
        yield _call(call)


def _call(call: ToolCall) -> View:
    # Spelt here, since JavaScript would round a long integer.
    arguments = [
        (name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
        for name, value in call.arguments.items()
    ]
    extras = {"agent": call.agent, "loads": call.loads_skill, "withheld": not call.ran}
    return {"tool": call.name, "arguments": arguments, "result": call.result} | {
        key: value for key, value in extras.items() if value
    }
