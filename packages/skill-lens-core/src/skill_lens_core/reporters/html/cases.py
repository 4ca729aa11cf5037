"""The data for each case: its row in the grid, and the detail that the row opens."""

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
from skill_lens_core.reporters.figures import age, duration, points, spend_text
from skill_lens_core.reporters.findings import findings
from skill_lens_core.text import count

View = dict[str, Any]
"""JSON data that the page's scripts lay out."""

_WHY_CHARACTERS = 240


@dataclass(slots=True)
class CaseRuns:
    """All that the page shows of one case on one runner."""

    pair: Pair
    prompts: list[str]
    confirmation_runs: list[Outcome] = field(default_factory=list)
    label: str = ""
    """`flaky`, `broken`, `improved` or `regressed`, if it is any of them."""


def gather_cases(report: RunReport) -> list[CaseRuns]:
    prompts = {(case.skill_name, case.case_name): case.prompts for case in report.cases}
    cases = {
        _row_key(pair): CaseRuns(pair, prompts.get((pair.skill_name, pair.case_name), []))
        for pair in pairs_in(report)
    }
    for label, records in _labels(report):
        for record in records:
            if case := cases.get(_row_key(record)):
                case.label = label
    if report.confirmation:
        for outcome in report.confirmation.outcomes:
            if case := cases.get(_row_key(outcome)):
                case.confirmation_runs.append(outcome)
    return list(cases.values())


def _labels(report: RunReport) -> Iterator[tuple[str, list[Any]]]:
    """Each label with the cases that have it. A later label outranks an earlier one."""
    yield "flaky", report.flaky_cases
    yield "broken", report.broken_cases
    for skill in report.skill_verdicts:
        yield "improved", skill.improved_cases
        yield "regressed", skill.regressed_cases


def _row_key(item: Any) -> tuple[str, str, str]:
    return item.skill_name, item.case_name, item.runner


def grid_row(case: CaseRuns) -> View:
    """A case's row. `change`, `cost` and `time` each hold a number to sort by, and its text."""
    pair, runs = case.pair, case.pair.treatment
    change = 0.0
    if not pair.exclusion_reason:
        change = float(pair.treatment.pass_rate - pair.control.pass_rate)
    cost = fmean([run.uncached_cost_usd for run in runs] or [0.0])
    latency = fmean([run.latency_ms for run in runs] or [0.0])
    passes_last = sorted([*runs, *case.confirmation_runs], key=lambda run: run.status == "passed")
    excerpts = (excerpt(run, ReportOptions()) for run in passes_last)
    first_excerpt = next(filter(None, excerpts), "")
    return {
        "skill": pair.skill_name,
        "case": pair.case_name,
        "runner": pair.runner,
        "label": case.label,
        **{arm: _statuses(arm_runs) for arm, arm_runs in pair.by_variant},
        "why": first_excerpt.partition("\n")[0][:_WHY_CHARACTERS],
        "change": [change, points(change) if change else ""],
        "cost": [cost, spend_text(cost, complete=not any(run.cost_note for run in runs))],
        "time": [latency, duration(latency)],
    }


def _statuses(runs: list[Outcome]) -> list[str]:
    return [run.status for run in runs]


def case_detail(case: CaseRuns) -> View:
    """A case's prompts and location, and each arm's planned and confirmation runs."""
    first = (case.pair.treatment + case.pair.control)[0]
    detail: View = {
        "prompts": case.prompts,
        "place": f"{first.file}:{first.line}" if first.file and first.line else first.file,
    }
    for arm, planned in case.pair.by_variant:
        detail[arm] = [_run_view(run) for run in planned]
        for run in case.confirmation_runs:
            if run.arm == arm:
                detail[arm].append(_run_view(run) | {"confirming": True})
    return detail


def _run_view(run: Outcome) -> View:
    """One run. Empty fields are left out, to keep the page small."""
    notes = list(run.notes)
    if run.workspace:
        notes.append(f"Workspace: {run.workspace}")
    view = {
        "status": run.status,
        "figures": " · ".join(filter(None, _figures(run))),
        "problems": list(filter(None, (run.error, run.stop_note))),
        "checks": list(findings(run)),
        "steps": list(_steps(run)),
        "denials": list(map(denial, run.denials)),
        "hooks": run.hooks,
        "files": run.files,
        "moreFiles": count(run.more_files, "more file") if run.more_files else None,
        "notes": notes,
    }
    return {key: value for key, value in view.items() if value}


def _figures(run: Outcome) -> Iterator[str]:
    yield run.model
    yield "tokens unknown" if run.usage_note else count(run.tokens, "token")
    yield "cost unknown" if run.cost_note else spend_text(run.cost_usd, complete=True)
    yield duration(run.latency_ms)
    if run.age_seconds is not None:
        yield f"reused, {age(run.age_seconds)} old"


def _steps(run: Outcome) -> Iterator[View]:
    """The transcript in order. A later prompt is named by its index, as the case holds its text."""
    start = 0
    for number, reply in enumerate(run.earlier_replies, 1):
        yield from _call_steps(run, start, start + reply.calls)
        yield {"reply": reply.output}
        yield {"prompt": number}
        start += reply.calls
    yield from _call_steps(run, start, len(run.tool_calls))
    if run.reasoning:
        yield {"remark": run.reasoning}
    if run.output or run.status != "errored":
        yield {"reply": run.output}


def _call_steps(run: Outcome, start: int, end: int) -> Iterator[View]:
    for index, call in enumerate(run.tool_calls[start:end], start):
        if remark := run.remarks.get(index):
            yield {"remark": remark}
        yield _call_view(call)


def _call_view(call: ToolCall) -> View:
    # Encoded here, since JavaScript would round a long integer.
    arguments = [
        (name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
        for name, value in call.arguments.items()
    ]
    view: View = {"tool": call.name, "arguments": arguments, "result": call.result}
    if call.agent:
        view["agent"] = call.agent
    if call.loads_skill:
        view["loads"] = call.loads_skill
    if not call.ran:
        view["withheld"] = True
    return view
