"""The one agent loop: ask the model, run the tools it calls, and stop at a limit."""

import json
from collections.abc import Awaitable, Callable
from contextlib import suppress

from skill_lens_core.agent.decision import TurnLimit, decided, triggered, turn_limit
from skill_lens_core.agent.limits import Stop, limit_passed
from skill_lens_core.agent.prompts import system_prompt
from skill_lens_core.llm.chat import (
    ChatRequest,
    Message,
    Prompt,
    ProviderError,
    Reply,
    RequestedCall,
    ToolResults,
)
from skill_lens_core.llm.client import NO_USAGE, Answer
from skill_lens_core.llm.stop_reasons import why_incomplete
from skill_lens_core.metering.spend import dollars
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.results import RunResult
from skill_lens_core.models.skill import Skill
from skill_lens_core.plugin.protocols import RunContext
from skill_lens_core.text import well_formed, well_formed_json
from skill_lens_core.tools.toolbox import Arguments

Ask = Callable[[ChatRequest], Awaitable[Answer]]
_NO_CONTENT = "(no output)"
"""Stands in for a tool's empty result, since Anthropic refuses an empty block."""


class Conversation:
    def __init__(self, ask: Ask, skill: Skill, case: EvalCase, context: RunContext) -> None:
        self._ask = ask
        self._skill, self._case, self._context = skill, case, context
        self._messages: list[Message] = context.conversation.setdefault("messages", [])
        self._messages.append(Prompt(case.task or ""))
        self._answers: list[Answer] = []
        self._remarks: dict[int, str] = {}
        self._tokens = 0
        self._cost = 0.0
        self._cache_savings = 0.0
        self._seconds = 0.0
        self._turn_limit = TurnLimit()
        self._charged_before = _charged_to_the_runner(context)

    async def run(self) -> RunResult:
        try:
            return self._result(await self._until_done(), None)
        except ProviderError as error:
            return self._result(None, str(error))

    async def _until_done(self) -> Stop | None:
        system, tools = (
            system_prompt(self._skill, self._case, self._context.neighbours),
            self._context.tools.specs,
        )
        most = self._context.settings.max_requests
        for turn in range(1, most + 1):
            reply = self._record(await self._ask(ChatRequest(system, tuple(self._messages), tools)))
            if reply.cut_by:
                # A check such as `not_contains` would hold on an answer that was never given.
                raise ProviderError(why_incomplete(reply.stop_reason))
            if not reply.calls:
                stop, guards = self._limit_passed(pending_calls=0), self._context.guards
                if stop or not guards or not (objection := await guards.at_stop(reply.text)):
                    return stop
                self._messages.append(Prompt(objection))
                continue
            self._remarks[len(self._context.tools.calls)] = reply.text
            stop = await self._run_calls(reply)
            calls = self._context.tools.calls
            if stop or decided(self._case, self._skill, calls):
                return stop
            if (limit := turn_limit(self._case, turn, calls)) is not None:
                self._turn_limit = limit
                return None
        return Stop("max_requests", f"stopped while still calling tools, at max_requests of {most}")

    def _record(self, answer: Answer) -> Reply:
        self._answers.append(answer)
        # Providers refuse a history that holds an empty message.
        if answer.reply.calls or answer.reply.text.strip():
            self._messages.append(answer.reply)
        if usage := answer.reply.usage:
            self._tokens += usage.input_tokens + usage.output_tokens
        self._cost += answer.cost_usd
        self._cache_savings += answer.cache_savings_usd
        self._seconds += answer.seconds
        return answer.reply

    async def _run_calls(self, reply: Reply) -> Stop | None:
        tools, results, stop = self._context.tools, [], None
        for call in reply.calls:
            name, arguments = well_formed(call.name), _arguments(call)
            if stop := stop or self._limit_passed(pending_calls=1):
                tools.record(name, arguments, f"not run: {stop.note}")
            else:
                result = await tools.call(name, arguments)
                results.append((call, result if result.strip() else _NO_CONTENT))
        self._messages.append(ToolResults(results))
        return stop

    def _limit_passed(self, pending_calls: int) -> Stop | None:
        earlier = self._context.earlier or _NOTHING_YET
        return limit_passed(
            self._case,
            tokens=(earlier.tokens or 0) + self._tokens,
            cost_usd=(earlier.uncached_cost_usd or 0.0) + self._cost + self._cache_savings,
            calls=len(earlier.tool_calls) + len(self._context.tools.calls) + pending_calls,
        )

    def _result(self, stop: Stop | None, error: str | None) -> RunResult:
        last = self._answers[-1].reply if self._answers else Reply()
        calls = self._context.tools.calls
        charged = _charged_to_the_runner(self._context) - self._charged_before
        return RunResult(
            output=last.text,
            error=error or self._turn_limit.error,
            notes=[self._turn_limit.note] if self._turn_limit.note else [],
            tool_calls=calls,
            remarks=self._remarks,
            skill_triggered=triggered(self._skill, calls),
            tokens=self._tokens,
            cost_usd=dollars(self._cost),
            cache_savings_usd=dollars(self._cache_savings),
            retry_cost_usd=dollars(max(0.0, charged - self._cost)),
            latency_ms=(self._seconds + self._context.tools.seconds) * 1000,
            model=last.model,
            usage_note=NO_USAGE if any(a.reply.usage is None for a in self._answers) else "",
            cost_note=next((a.cost_note for a in self._answers if a.cost_note), ""),
            stopped_by=stop.limit if stop else "",
            stop_note=stop.note if stop else "",
        )


_NOTHING_YET = RunResult()


def _charged_to_the_runner(context: RunContext) -> float:
    return context.meter.charged - (context.guards.record.cost_usd if context.guards else 0.0)


def _arguments(call: RequestedCall) -> Arguments:
    sent = call.arguments
    with suppress(ValueError, RecursionError):
        parsed = json.loads(sent.strip() or "{}") if isinstance(sent, str) else sent
        if isinstance(parsed, dict):
            cleaned: Arguments = well_formed_json(parsed)
            return cleaned
    return {"_raw": well_formed(sent) if isinstance(sent, str) else "(nested too deep to read)"}
