"""Play a case's prompts one at a time, and sum them into one result."""

from dataclasses import replace as evolve
from math import isfinite

from msgspec.structs import replace

from skill_lens_core.agent.decision import decided, triggered
from skill_lens_core.agent.invocation import invocation_in
from skill_lens_core.agent.toolset import tools_for
from skill_lens_core.cache.run_inputs import without_checks, without_guards
from skill_lens_core.environment.base import Environment
from skill_lens_core.errors import UserError, describe
from skill_lens_core.execution.commands import with_recorded_commands
from skill_lens_core.execution.simulated_user import SimulatedUser
from skill_lens_core.execution.totals import stopped_if_over_limit, summed
from skill_lens_core.metering.pacing import now
from skill_lens_core.metering.spend import CeilingReached, round_usd
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.results import PromptRun, RunResult, ToolCall
from skill_lens_core.models.skill import NO_SKILL, Skill
from skill_lens_core.planning.plan import WorkItem
from skill_lens_core.plugin.protocols import RunContext
from skill_lens_core.plugin.registration import Plugin
from skill_lens_core.text import encodable
from skill_lens_core.tools.toolbox import Toolbox


async def play_prompts(
    item: WorkItem,
    runner: Plugin,
    context: RunContext,
    environment: Environment,
    user: SimulatedUser | None = None,
) -> RunResult:
    """Run each of the item's prompts, until one errors or a limit is passed."""
    if user:
        context = evolve(context, user=user)
    case, player = item.case, _Player(item, runner, context, environment)
    for index in range(len(case.prompts)):
        if index > 0:
            context.meter.spend.check()
        total = await player.play(index, user)
        if index + 1 < len(case.prompts):
            total = stopped_if_over_limit(case, total)
        if total.error is not None or total.stop_note:
            total = _with_prompt_number(total, index, case)
            break
    faults = (server.fault for server in context.mcp_servers if server.fault)
    left_out = (server.left_out for server in context.mcp_servers if server.left_out)
    total = replace(
        total,
        handicap=total.handicap or next(faults, ""),
        fixed_handicap=total.fixed_handicap or next(left_out, ""),
    )
    return _with_the_users_part(total, user) if user else total


class _Player:
    """Plays the prompts of one item, and keeps their total."""

    _skill: Skill
    _case: EvalCase
    """These two are the current prompt's."""

    def __init__(
        self, item: WorkItem, runner: Plugin, context: RunContext, environment: Environment
    ) -> None:
        self._item, self._runner, self._environment = item, runner, environment
        self._context = context
        self._total: RunResult | None = None

    async def play(self, index: int, user: SimulatedUser | None) -> RunResult:
        """Play a written prompt and the user's answers after it. Returns the total so far."""
        case, guards = self._item.case, self._context.guards
        prompt = case.prompts[index]
        continues_conversation = index > 0 and case.turns is not None
        task = prompt if continues_conversation else prompt + case.input_listing
        self._skill, self._case, neighbours = _for_prompt(self._item, index, task)
        self._case = _without_served_mocks(self._case, self._context)
        forced = self._skill.name if self._case.mode == "loaded" else ""
        if user:
            user.begin(index, prompt)
        if continues_conversation:
            result = await self._next_turn(prompt, task, self._total)
        else:
            result = await self._first_turn(prompt, forced, neighbours)
        while user and (answer := await self._answer_of(user, result)):
            self._context.meter.spend.check()
            more = await self._next_turn(prompt, answer, summed(self._total, result))
            loaded = result.skill_triggered or more.skill_triggered
            result = replace(summed(result, more), skill_triggered=loaded)
        if user and user.error:
            result = replace(result, error=user.error)
        share = PromptRun(result.output, len(result.tool_calls), result.skill_triggered, forced)
        record = guards.record if guards else None
        self._total = summed(self._total, replace(result, prompts=[share], guards=record))
        return self._total

    async def _answer_of(self, user: SimulatedUser, result: RunResult) -> str:
        total = stopped_if_over_limit(self._item.case, summed(self._total, result))
        has_ended = total.error is not None or total.stop_note or user.failure
        if has_ended or decided(self._item.case, self._item.skill, result.tool_calls):
            return ""
        return await user.reply_to(result.output, len(total.tool_calls))

    async def _first_turn(
        self, prompt: str, forced: str, neighbours: tuple[Skill, ...]
    ) -> RunResult:
        context, skill = self._context, self._skill
        offered = tools_for(
            skill, self._case, neighbours, self._environment, context.cleanup, context.mcp_servers
        )
        tools = Toolbox(offered, context.guards)
        self._context = evolve(
            context, tools=tools, earlier=self._total, conversation={}, neighbours=neighbours
        )
        result = await self._turn(prompt, forced, self._case)
        if self._item.case.mode == "offered" and invocation_in(prompt, [skill]):
            return _with_a_load(result, skill, self._item)
        return result

    async def _next_turn(self, prompt: str, message: str, earlier: RunResult | None) -> RunResult:
        tools = self._context.tools.for_next_turn()
        self._context = evolve(self._context, tools=tools, earlier=earlier)
        return await self._turn(prompt, None, self._case.model_copy(update={"task": message}))

    async def _turn(self, prompt: str, forced: str | None, case: EvalCase) -> RunResult:
        guards = self._context.guards
        if guards:
            guards.begin(prompt, forced)
        result = await _run_one(self._runner, self._skill, case, self._context)
        result = with_recorded_commands(result, self._environment)
        if guards and result.error is None:
            await guards.end(result.output, result.tool_calls)
        return result


def _without_served_mocks(case: EvalCase, context: RunContext) -> EvalCase:
    if not context.mcp_servers:
        return case
    served = {name for server in context.mcp_servers for name in server.served_mocks}
    return case.model_copy(update={"tools": [one for one in case.tools if one.name not in served]})


def _with_the_users_part(total: RunResult, user: SimulatedUser) -> RunResult:
    if isinstance(user.failure, UserError | CeilingReached):
        raise user.failure
    return replace(
        total,
        exchanges=[*map(encodable, user.exchanges)],
        fixed_handicap=total.fixed_handicap or user.handicap,
        user_cost_usd=round_usd(user.cost_usd),
        cost_note=total.cost_note or user.cost_note,
        notes=list(dict.fromkeys([*total.notes, *user.notes])),
    )


def _load_of(skill: Skill) -> ToolCall:
    return ToolCall("Skill", {"skill": skill.name}, reads_skill=True, loads_skill=skill.name)


def _with_a_load(result: RunResult, skill: Skill, item: WorkItem) -> RunResult:
    """Record that the user started an offered skill by name, which leaves no call of its own."""
    calls = [_load_of(skill), *result.tool_calls]
    remarks = result.remarks and {index + 1: text for index, text in result.remarks.items()}
    return replace(
        result, tool_calls=calls, remarks=remarks, skill_triggered=triggered(item.skill, calls)
    )


def _for_prompt(item: WorkItem, index: int, task: str) -> tuple[Skill, EvalCase, tuple[Skill, ...]]:
    """One prompt as a case of its own, with the skill that it is for and those offered beside."""
    case = item.case
    if task != case.task:
        case = case.model_copy(update={"task": task, "sessions": None, "turns": None})
    name = item.case.routes.get(index) if item.case.sessions else None
    opening = item.case.prompts[0 if item.case.turns else index]
    if invocation := invocation_in(opening, (item.skill, *item.neighbours)):
        name = name or invocation.skill.name
    if name is None:
        return item.skill, case, item.neighbours
    everyone = [skill for skill in (item.skill, *item.neighbours) if not skill.absent]
    chosen = next((skill for skill in everyone if skill.name == name), NO_SKILL)
    others = tuple(skill for skill in everyone if skill is not chosen)
    if chosen.absent and item.skill.absent:
        chosen = item.skill
    update: dict[str, object] = {"mode": "loaded"}
    if decided(case, item.skill, [_load_of(chosen)]):
        update["max_turns"] = 1
    return chosen, case.model_copy(update=update), others


async def _run_one(runner: Plugin, skill: Skill, case: EvalCase, context: RunContext) -> RunResult:
    """Call the runner and charge its cost. A figure that it left unknown gets a note."""
    meter = context.meter
    started, charged = now(), meter.charged
    if runner.has_fingerprint:
        # Its results are reused, so it must not read what the store's key leaves out.
        skill, case = without_guards(skill), without_checks(case)
        if context.neighbours:
            context = evolve(context, neighbours=tuple(map(without_guards, context.neighbours)))
    try:
        result: RunResult = await runner.run(skill, case, context)
        if not isinstance(result, RunResult) or not isinstance(result.output, str):
            raise TypeError(f"run() must return a RunResult with text output, not {result!r:.80}")
        result = encodable(result)
    except (UserError, CeilingReached):
        raise
    except Exception as error:
        result = RunResult(error=describe(error), tokens=0, cost_usd=meter.charged - charged)
    priced = result.cost_usd is not None and isfinite(result.cost_usd) and result.cost_usd >= 0
    cost = (result.cost_usd or 0.0) if priced else 0.0
    meter.charge_up_to(charged + cost + result.retry_cost_usd)
    may_pass = result.error_is_transient or meter.provider_is_down
    return replace(
        result,
        error_is_transient=may_pass and result.error is not None,
        cost_usd=cost,
        latency_ms=(now() - started) * 1000 if result.latency_ms is None else result.latency_ms,
        usage_note=result.usage_note or _unreported(result.tokens is None, "token usage"),
        cost_note=result.cost_note or _unreported(not priced, "cost"),
    )


def _unreported(unknown: bool, figure: str) -> str:
    return f"the runner reported no {figure}" if unknown else ""


def _with_prompt_number(total: RunResult, index: int, case: EvalCase) -> RunResult:
    """Say in the error or the stop note which of several prompts it came from."""
    if case.task is not None:
        return total
    place = f"prompt {index + 1} of {len(case.prompts)}"
    if total.error is not None:
        return replace(total, error=f"{place}: {total.error}")
    return replace(total, stop_note=f"{place}: {total.stop_note}")
