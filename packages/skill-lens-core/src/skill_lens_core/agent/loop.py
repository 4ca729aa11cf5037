"""The one agent loop: ask the model, run the tools it calls, and stop at a limit."""

import json
from collections.abc import Awaitable, Callable
from contextlib import suppress

from skill_lens_core.agent.decision import TurnLimit, decided, triggered, turn_limit
from skill_lens_core.agent.invocation import arguments_of
from skill_lens_core.agent.limits import RunStop, limit_passed
from skill_lens_core.agent.manual_skills import manual_settings, not_offered_note
from skill_lens_core.agent.prompts import system_prompt
from skill_lens_core.llm.billing import NO_USAGE, PricedReply
from skill_lens_core.llm.chat import (
    ChatRequest,
    Message,
    Prompt,
    ProviderError,
    Reply,
    RequestedCall,
    ToolResults,
)
from skill_lens_core.llm.stop_reasons import why_incomplete
from skill_lens_core.metering.spend import round_usd
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.mocks import COMMAND_TOOL, NO_OUTPUT
from skill_lens_core.models.results import BLOCKED, RunResult
from skill_lens_core.models.skill import Skill
from skill_lens_core.plugin.protocols import RunContext
from skill_lens_core.text import well_formed, well_formed_json
from skill_lens_core.tools.toolbox import Arguments

_NO_SHELL = "the case needs a shell, and allow_shell is false"

Ask = Callable[[ChatRequest], Awaitable[PricedReply]]


class AgentLoop:
    """Plays one prompt to its end. The history of earlier turns is in the context."""

    def __init__(self, ask: Ask, skill: Skill, case: EvalCase, context: RunContext) -> None:
        self._ask = ask
        self._skill, self._case, self._context = skill, case, context
        self._messages: list[Message] = context.conversation.setdefault("messages", [])
        prompt = case.task or ""
        if not self._messages and case.mode == "loaded":
            prompt = arguments_of(prompt, skill) or prompt
        self._messages.append(Prompt(prompt))
        self._answers: list[PricedReply] = []
        self._remarks: dict[int, str] = {}
        self._tokens = 0
        self._cost = 0.0
        self._cache_savings = 0.0
        self._seconds = 0.0
        self._turn_limit = TurnLimit()
        self._charged_before = context.charged_to_the_runner

    async def run(self) -> RunResult:
        if self._case.needs_shell and not self._context.settings.allow_shell:
            return self._result(None, BLOCKED + _NO_SHELL)
        try:
            return self._result(await self._until_done(), None)
        except ProviderError as error:
            return self._result(None, str(error))

    async def _until_done(self) -> RunStop | None:
        """Ask and run tools in turn. Returns the limit that stopped the run, if one did."""
        case, tools = self._case, self._context.tools
        system = self._system_prompt()
        most = self._context.settings.max_requests
        for turn in range(1, most + 1):
            reply = await self._next_reply(ChatRequest(system, tuple(self._messages), tools.specs))
            if not reply.calls:
                if stop := self._limit_passed(pending_calls=0):
                    return stop
                if not (objection := await self._objection_to(reply)):
                    return None
                self._messages.append(Prompt(objection))
                continue
            if stop := await self._run_calls(reply):
                return stop
            if decided(case, self._skill, tools.calls):
                return None
            if (limit := turn_limit(case, turn, tools.calls)) is not None:
                self._turn_limit = limit
                return None
        return RunStop(
            "max_requests", f"stopped while still calling tools, at max_requests of {most}"
        )

    def _system_prompt(self) -> str:
        """It is made once for a conversation, as it holds the arguments of the first prompt."""
        case, context = self._case, self._context
        if "system" not in context.conversation:
            names = (spec.name for spec in context.tools.specs)
            has_shell = case.may_run_commands and COMMAND_TOOL in names
            parts = [system_prompt(self._skill, case, context.neighbours, has_shell=has_shell)]
            parts += [str(one.greeting.get("instructions") or "") for one in context.mcp_servers]
            context.conversation["system"] = "\n\n".join(filter(None, parts))
        return str(context.conversation["system"])

    async def _next_reply(self, request: ChatRequest) -> Reply:
        """Ask the model, and add its reply to the history and the totals."""
        answer = await self._ask(request)
        reply = answer.reply
        self._answers.append(answer)
        # Providers refuse a history that holds an empty message.
        if reply.calls or reply.text.strip():
            self._messages.append(reply)
        if reply.usage:
            self._tokens += reply.usage.input_tokens + reply.usage.output_tokens
        self._cost += answer.cost_usd
        self._cache_savings += answer.cache_savings_usd
        self._seconds += answer.seconds
        if reply.cut_by:
            # A check such as `not_contains` would hold on an answer that was never given.
            raise ProviderError(why_incomplete(reply.stop_reason))
        return reply

    async def _objection_to(self, reply: Reply) -> str:
        """Why a guard sends the agent back to work, or ""."""
        guards = self._context.guards
        return await guards.at_stop(reply.text) if guards else ""

    async def _run_calls(self, reply: Reply) -> RunStop | None:
        """Run the reply's calls in order. Those past a limit are recorded and not run."""
        tools = self._context.tools
        self._remarks[len(tools.calls)] = reply.text
        results, stop = [], None
        for call in reply.calls:
            name, arguments = well_formed(call.name), _arguments(call)
            stop = stop or self._limit_passed(pending_calls=1)
            if stop:
                tools.record(name, arguments, f"not run: {stop.note}")
            else:
                result = await tools.call(name, arguments)
                results.append((call, result if result.strip() else NO_OUTPUT))
        self._messages.append(ToolResults(results))
        return stop

    def _limit_passed(self, pending_calls: int) -> RunStop | None:
        earlier = self._context.earlier or _NOTHING_YET
        return limit_passed(
            self._case,
            tokens=(earlier.tokens or 0) + self._tokens,
            cost_usd=(earlier.uncached_cost_usd or 0.0) + self._cost + self._cache_savings,
            calls=len(earlier.tool_calls) + len(self._context.tools.calls) + pending_calls,
        )

    def _result(self, stop: RunStop | None, error: str | None) -> RunResult:
        last = self._answers[-1].reply if self._answers else Reply()
        calls = self._context.tools.calls
        charged = self._context.charged_to_the_runner - self._charged_before
        return RunResult(
            output=last.text,
            error=error or self._turn_limit.error,
            notes=self._notes(),
            tools_offered=self._context.tools.names_beside_skills,
            tool_calls=calls,
            remarks=self._remarks,
            skill_triggered=triggered(self._skill, calls),
            tokens=self._tokens,
            cost_usd=round_usd(self._cost),
            cache_savings_usd=round_usd(self._cache_savings),
            retry_cost_usd=round_usd(max(0.0, charged - self._cost)),
            latency_ms=(self._seconds + self._context.tools.seconds) * 1000,
            model=last.model,
            usage_note=NO_USAGE if any(a.reply.usage is None for a in self._answers) else "",
            cost_note=next((a.cost_note for a in self._answers if a.cost_note), ""),
            stopped_by=stop.limit if stop else "",
            stop_note=stop.note if stop else "",
        )

    def _notes(self) -> list[str]:
        notes = [self._turn_limit.note] if self._turn_limit.note else []
        if self._case.mode == "offered":
            notes += [not_offered_note(self._skill, one) for one in manual_settings(self._skill)]
        return notes


_NOTHING_YET = RunResult()


def _arguments(call: RequestedCall) -> Arguments:
    """The call's arguments as an object. Text that is not one goes under `_raw`."""
    sent = call.arguments
    with suppress(ValueError, RecursionError):
        parsed = json.loads(sent.strip() or "{}") if isinstance(sent, str) else sent
        if isinstance(parsed, dict):
            cleaned: Arguments = well_formed_json(parsed)
            return cleaned
    return {"_raw": well_formed(sent) if isinstance(sent, str) else "(nested too deep to read)"}
