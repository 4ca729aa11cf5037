"""The data for each case: its row in the grid, and the detail that the row opens."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from skill_lens_core.comparison.pairs import Pair, pairs_in
from skill_lens_core.models.blame import CaseBlame
from skill_lens_core.models.comparison import against_the_baseline
from skill_lens_core.models.coverage import CUT, Coverage
from skill_lens_core.models.report import RunReport
from skill_lens_core.models.results import BASELINE, CANDIDATE, CONTRACT, INTENT, Outcome, ToolCall
from skill_lens_core.plugin.report_options import ReportOptions
from skill_lens_core.reporters.blame import blame_by_row
from skill_lens_core.reporters.confirmed import ConfirmedFailure, confirmed_failures, excuses
from skill_lens_core.reporters.excerpt import denial, excerpt
from skill_lens_core.reporters.figures import age, duration, points, spend_text
from skill_lens_core.reporters.findings import findings
from skill_lens_core.reporters.rows import AS_THE_BASE_HAS_IT, RowKey, row_key
from skill_lens_core.text import count

View = dict[str, Any]
"""JSON data that the page's scripts lay out."""

_WHY_CHARACTERS = 240
_SIDE_OF_ARM = {CANDIDATE: CANDIDATE, CONTRACT: CANDIDATE, BASELINE: BASELINE, INTENT: BASELINE}
"""The column that shows a run: today's skills, or the earlier ones."""


@dataclass(slots=True)
class CaseRuns:
    """All that the page shows of one case on one runner."""

    pair: Pair
    prompts: list[str]
    confirmation_runs: list[Outcome] = field(default_factory=list)
    cut_runs: list[tuple[Outcome, str]] = field(default_factory=list)
    """The runs of a coverage search, each with what it lacked."""
    label: str = ""
    """What was found of the case, such as `flaky` or `regressed`. `rows.js` ranks by it."""
    confirmed: ConfirmedFailure | None = None
    blame: CaseBlame | None = None
    low_signal: list[str] = field(default_factory=list)
    """The names of the checks that passed without the skill too."""

    @property
    def why(self) -> str:
        """The first line of the excerpt of its first run that did not pass."""
        runs = [*self.pair.treatment, *self.confirmation_runs]
        runs.sort(key=lambda run: run.status == "passed")
        excerpts = (excerpt(run, ReportOptions()) for run in runs)
        return next(filter(None, excerpts), "").partition("\n")[0][:_WHY_CHARACTERS]

    @property
    def change(self) -> float:
        """The change in the pass rate of its planned runs, or 0 if it was not compared."""
        if self.pair.exclusion_reason:
            return 0.0
        return float(self.pair.treatment.pass_rate - self.pair.control.pass_rate)

    def confirming(self, side: str) -> list[Outcome]:
        return [run for run in self.confirmation_runs if _SIDE_OF_ARM.get(run.arm) == side]


def gather_cases(report: RunReport) -> list[CaseRuns]:
    """Today's cases, and then each of the base's that was removed or edited and now fails."""
    prompts = {(case.skill_name, case.case_name): case.prompts for case in report.cases}
    todays = {
        row_key(pair): CaseRuns(pair, prompts.get((pair.skill_name, pair.case_name), []))
        for pair in pairs_in(report)
    }
    former = _former_cases(report)
    for key, is_former, label in _labels(report):
        if case := (former if is_former else todays).get(key):
            case.label = label
    blamed = blame_by_row(report)
    for failure in confirmed_failures(report):
        key = row_key(failure.case)
        if case := (former if failure.kind == "loosened" else todays).get(key):
            case.confirmed, case.blame = failure, blamed.get(key)
    for flag in report.delta.low_signal if report.delta else ():
        if case := todays.get(row_key(flag)):
            case.low_signal.append(f"{flag.evaluator} {flag.check_id}")
    confirming = report.confirmation.outcomes if report.confirmation else []
    for outcome in confirming:
        key = row_key(outcome)
        is_former = outcome.arm == CONTRACT or (outcome.arm == BASELINE and key in former)
        if case := (former if is_former else todays).get(key):
            case.confirmation_runs.append(outcome)
    if report.coverage:
        _add_cut_runs(todays, report.coverage)
    return [*todays.values(), *(case for case in former.values() if case.label)]


def _add_cut_runs(cases: dict[RowKey, CaseRuns], coverage: Coverage) -> None:
    cuts = {(case.skill_name, case.case_name, case.runner): case.cuts for case in coverage.cases}
    for run in coverage.outcomes:
        lacked = cuts[row_key(run)][run.repeat_index] if run.arm == CUT else "the skill"
        cases[row_key(run)].cut_runs.append((run, lacked))


def _former_cases(report: RunReport) -> dict[RowKey, CaseRuns]:
    """The base's form of each case that the change removed or edited."""
    if not report.change:
        return {}
    comparisons = dict(zip(report.runners, against_the_baseline(report.runners), strict=True))
    cases: dict[RowKey, CaseRuns] = {}
    for run in report.change.outcomes:
        key = row_key(run)
        if key not in cases:
            name = f"{run.case_name} {AS_THE_BASE_HAS_IT}"
            cases[key] = CaseRuns(Pair(run.skill_name, name, comparisons[run.runner]), [])
        if run.arm == CONTRACT:
            cases[key].pair.treatment.append(run)
        elif run.arm == BASELINE:
            cases[key].pair.control.append(run)
    return cases


def _labels(report: RunReport) -> Iterator[tuple[RowKey, bool, str]]:
    """A case, whether it is the base's form, and its label. A later label outranks an earlier."""
    records = {"flaky": report.flaky_cases, "broken": report.broken_cases}
    records["improved"] = [case for skill in report.skill_verdicts for case in skill.improved_cases]
    for label, cases in records.items():
        yield from ((row_key(case), False, label) for case in cases)
    if report.change:
        yield from ((row_key(case), True, "intended") for case in report.change.intended)
        former = (case for case in report.change.accepted_failures if case.loosened)
        yield from ((row_key(case), True, "accepted") for case in former)
    for failure in confirmed_failures(report):
        label = "new and failing" if failure.kind == "new" else "regressed"
        yield row_key(failure.case), failure.kind == "loosened", label
    yield from ((key, False, excuse) for key, excuse in excuses(report).items())


def grid_row(case: CaseRuns) -> View:
    """A case's row. `change`, `cost` and `time` each hold a number to sort by, and its text."""
    pair, runs = case.pair, case.pair.treatment
    change = case.change
    cost = fmean([run.uncached_cost_usd for run in runs] or [0.0])
    latency = fmean([run.latency_ms for run in runs] or [0.0])
    row: View = {
        "skill": pair.skill_name,
        "case": pair.case_name,
        "runner": pair.runner,
        "label": case.label,
        **{arm: _statuses(arm_runs) for arm, arm_runs in pair.by_variant},
        "why": case.why,
        "change": [change, points(change) if change else ""],
        "cost": [cost, spend_text(cost, complete=not any(run.cost_note for run in runs))],
        "time": [latency, duration(latency)],
    }
    if case.confirmation_runs:
        sides = (CANDIDATE, BASELINE)
        row["confirming"] = {side: _statuses(case.confirming(side)) for side in sides}
    return row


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
        detail[arm] += [_run_view(run) | {"confirming": True} for run in case.confirming(arm)]
    if case.low_signal:
        detail["lowSignal"] = case.low_signal
    for run, lacked in case.cut_runs:
        number = run.repeat_index if run.arm == CUT else None
        detail[BASELINE].append(_run_view(run) | {"number": number, "lacked": lacked})
    return detail


def _run_view(run: Outcome) -> View:
    """One run. Empty fields are left out, to keep the page small."""
    notes = list(run.notes)
    if run.workspace:
        notes.append(f"Workspace: {run.workspace}")
    if run.shell_command:
        notes.append(f"Open a shell in it: {run.shell_command}")
    view = {
        "status": run.status,
        "figures": " · ".join(filter(None, _figures(run))),
        "problems": list(filter(None, (run.error, run.stop_note))),
        "checks": list(findings(run)),
        "quotations": [
            text for one in run.scores for check in one.checks for text in check.quotations
        ],
        "judged": run.shown_to_judge,
        "steps": list(_steps(run)),
        "denials": list(map(denial, run.denials)),
        "hooks": run.hooks,
        "commands": run.commands,
        "files": run.files,
        "removedFiles": run.removed_files,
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
        yield from _prompt_steps(run, number - 1, start, start + reply.calls)
        yield {"reply": reply.output}
        yield {"prompt": number}
        start += reply.calls
    yield from _prompt_steps(run, len(run.earlier_replies), start, len(run.tool_calls))
    if run.reasoning:
        yield {"remark": run.reasoning}
    if run.output or run.status != "errored":
        yield {"reply": run.output}


def _prompt_steps(run: Outcome, prompt: int, start: int, end: int) -> Iterator[View]:
    """The calls of one prompt, with the questions that the agent asked in text between them."""
    for exchange in run.exchanges:
        if exchange.prompt == prompt and exchange.calls_before is not None:
            yield from _call_steps(run, start, exchange.calls_before)
            yield {"reply": exchange.asked}
            yield {"user": exchange.said}
            start = exchange.calls_before
    yield from _call_steps(run, start, end)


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
