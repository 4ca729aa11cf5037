"""Play a case's prompts one at a time, and sum them into one result."""

from dataclasses import replace as evolve
from math import isfinite

from msgspec.structs import replace

from skill_lens_core.agent.calling import call
from skill_lens_core.agent.equipment import tools_for
from skill_lens_core.agent.limits import limit_passed
from skill_lens_core.agent.pacing import now
from skill_lens_core.agent.protocols import RunContext, Runner
from skill_lens_core.agent.scripts import Scripts
from skill_lens_core.agent.spend import CeilingReached, dollars
from skill_lens_core.agent.toolbox import Toolbox
from skill_lens_core.engine.plan import WorkItem
from skill_lens_core.errors import UserError
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.results import RunResult
from skill_lens_core.models.skill import Skill
from skill_lens_core.text import encodable


async def play(
    item: WorkItem, runner: Runner, context: RunContext, scripts: Scripts | None
) -> RunResult:
    case, total = item.case, None
    for index, prompt in enumerate(case.prompts):
        if index:
            context.meter.spend.check()
        if index and case.turns:
            context = evolve(context, tools=context.tools.carried_on(), earlier=total)
        else:
            tools = Toolbox(tools_for(item.skill, case, context, scripts))
            context = evolve(context, tools=tools, earlier=total, conversation={})
            prompt += case.input_listing
        total = _summed(total, await _run_one(runner, item.skill, _asking(case, prompt), context))
        if index + 1 < len(case.prompts):
            total = _stopped_if_over(case, total)
        if total.error is not None or total.stop_note:
            return _placed(total, index, case)
    assert total is not None
    return total


def _asking(case: EvalCase, prompt: str) -> EvalCase:
    if prompt == case.task:
        return case
    return case.model_copy(update={"task": prompt, "sessions": None, "turns": None})


async def _run_one(runner: Runner, skill: Skill, case: EvalCase, context: RunContext) -> RunResult:
    """The runner's result, with each figure either known or noted, and its cost charged."""
    meter = context.meter
    started, charged = now(), meter.charged
    try:
        result: RunResult = await call(runner.run, skill, case, context)
        if not isinstance(result, RunResult) or not isinstance(result.output, str):
            raise TypeError(f"run() must return a RunResult with text output, not {result!r:.80}")
        result = encodable(result)
    except (UserError, CeilingReached):
        raise
    except Exception as error:
        failure = f"{type(error).__name__}: {error}"
        result = RunResult(error=failure, tokens=0, cost_usd=meter.charged - charged)
    priced = result.cost_usd is not None and isfinite(result.cost_usd) and result.cost_usd >= 0
    cost = (result.cost_usd or 0.0) if priced else 0.0
    meter.charge_up_to(charged + cost + result.retry_cost_usd)
    return replace(
        result,
        cost_usd=cost,
        latency_ms=(now() - started) * 1000 if result.latency_ms is None else result.latency_ms,
        usage_note=result.usage_note or _unreported(result.tokens is None, "token usage"),
        cost_note=result.cost_note or _unreported(not priced, "cost"),
        triggered_by_prompt=[result.skill_triggered],
    )


def _unreported(unknown: bool, figure: str) -> str:
    return f"the runner reported no {figure}" if unknown else ""


def _summed(earlier: RunResult | None, last: RunResult) -> RunResult:
    if earlier is None:
        return last
    return replace(
        last,
        tool_calls=earlier.tool_calls + last.tool_calls,
        hooks=earlier.hooks + last.hooks,
        triggered_by_prompt=earlier.triggered_by_prompt + last.triggered_by_prompt,
        earlier_outputs=[*earlier.earlier_outputs, earlier.output],
        tokens=(earlier.tokens or 0) + (last.tokens or 0),
        cost_usd=dollars((earlier.cost_usd or 0.0) + (last.cost_usd or 0.0)),
        retry_cost_usd=earlier.retry_cost_usd + last.retry_cost_usd,
        latency_ms=(earlier.latency_ms or 0.0) + (last.latency_ms or 0.0),
        model=last.model or earlier.model,
        usage_note=earlier.usage_note or last.usage_note,
        cost_note=earlier.cost_note or last.cost_note,
    )


def _stopped_if_over(case: EvalCase, total: RunResult) -> RunResult:
    """A runner that cannot stop itself is at least given no further prompt."""
    stop = limit_passed(
        case, tokens=total.tokens or 0, cost_usd=total.cost_usd or 0.0, calls=len(total.tool_calls)
    )
    if stop is None or total.stop_note:
        return total
    return replace(total, stopped_by=stop.limit, stop_note=stop.note)


def _placed(total: RunResult, index: int, case: EvalCase) -> RunResult:
    if case.task is not None:
        return total
    place = f"prompt {index + 1} of {len(case.prompts)}"
    if total.error is not None:
        return replace(total, error=f"{place}: {total.error}")
    return replace(total, stop_note=f"{place}: {total.stop_note}")
