"""Pass one launch's model requests to the provider, and keep the account of them."""

import asyncio
import hmac
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from urllib.parse import urlsplit

from skill_lens_core.model_adapter import ProviderError, Rejected
from skill_lens_core.provisional import NO_USAGE, Answer, StopSignal, why_incomplete
from skill_lens_products.gateway.exchange import Abandoned, Exchange
from skill_lens_products.gateway.http import Peer, Request
from skill_lens_products.gateway.provider import KEY_HEADERS, Provider
from skill_lens_products.gateway.replies import Replies
from skill_lens_products.gateway.sent import Sent
from skill_lens_products.gateway.wires import Json, Route, route_of
from skill_lens_products.trace import Message, Spent

# Failures that the product sees and may retry itself. Left alone, some go on for minutes.
_MOST_FAILURES_IN_A_ROW = 4
_LONGEST_DRAIN_SECONDS = 60.0


class Relay:
    """`admit` sees each request before it is paid for, and may stop the product instead."""

    def __init__(
        self,
        provider: Provider,
        token: str,
        stop_signal: StopSignal,
        admit: Callable[[Sent], Awaitable[None]],
        overlay: Json,
        subagent: Callable[[dict[str, str], Json], str],
    ) -> None:
        self.spent = Spent()
        self.replies = Replies()
        self.failure = ""
        """Why the provider could not serve this launch."""
        self.fatal: Exception | None = None
        """To be raised once the product has ended: a refused key, or the spend ceiling."""
        self._provider, self._token, self._stop_signal, self._admit = (
            provider,
            token,
            stop_signal,
            admit,
        )
        self._overlay, self._subagent = overlay, subagent
        self._unanswered: dict[Exchange, asyncio.Event] = {}
        self._failures_in_a_row = self._largest_input = 0

    async def serve(self, request: Request, peer: Peer) -> None:
        route = route_of(urlsplit(request.target).path)
        if route is None or request.method != "POST":
            return peer.refuse(404, "only model requests are relayed")
        if not self._knows_token(request):
            return peer.refuse(401, "this is not the key of this run")
        try:
            body = {**json.loads(request.body.decode()), **self._overlay}
        except (ValueError, TypeError, RecursionError):
            return peer.refuse(400, "a model request is one JSON object")
        if self._overlay:
            request = replace(request, body=json.dumps(body).encode())
        exchange = Exchange(self._provider, request, peer, route.wire)
        self._unanswered[exchange] = asyncio.Event()
        try:
            return await self._pass_on(route, exchange, Sent(route.wire, request.headers, body))
        except Abandoned:
            return None
        except ProviderError as error:
            return self._failed(error, peer, counts=not route.free)
        except Exception as error:
            self.fatal = self.fatal or error
            return self._stop_signal.stop(str(error) or type(error).__name__)
        finally:
            self._unanswered.pop(exchange).set()

    async def drain(self) -> None:
        """Wait for the replies that are on their way, which would else be charged as lost."""
        sent = [ended for exchange, ended in self._unanswered.items() if exchange.is_with_provider]
        with suppress(TimeoutError):
            async with asyncio.timeout(_LONGEST_DRAIN_SECONDS):
                for ended in sent:
                    await ended.wait()

    def _knows_token(self, request: Request) -> bool:
        shown = (request.headers.get(name, "").removeprefix("Bearer ") for name in KEY_HEADERS)
        return any(hmac.compare_digest(key.encode(), self._token.encode()) for key in shown)

    async def _pass_on(self, route: Route, exchange: Exchange, sent: Sent) -> None:
        if route.free:
            await exchange.send()
            return exchange.finish()
        await self._admit(sent)
        if self._stop_signal.reason:
            return None
        model = route.model or str(sent.body.get("model", ""))
        self.spent.requests += 1
        try:
            answer = await self._provider.ask(model, sent, exchange.request.body, exchange.send)
        except ProviderError as error:
            self._keep(sent, exchange.tally.messages, str(error))
            raise
        self._account(model, answer)
        self._keep(sent, exchange.tally.messages, why_incomplete(exchange.tally.ending))
        self._failures_in_a_row = 0
        return exchange.finish()

    def _keep(self, sent: Sent, messages: list[Message], fault: str) -> None:
        with suppress(LookupError, TypeError, AttributeError):
            if self._subagent(sent.headers, sent.body):
                return
        self.replies.add(sent, messages, fault)

    def _account(self, model: str, answer: Answer) -> None:
        spent, usage = self.spent, answer.reply.usage
        spent.tokens += usage.input_tokens + usage.output_tokens if usage else 0
        spent.cost_usd += answer.cost_usd
        spent.cache_savings_usd += answer.cache_savings_usd
        spent.usage_note = spent.usage_note or ("" if usage else NO_USAGE)
        spent.cost_note = spent.cost_note or answer.cost_note
        # Products ask smaller models on the side, and with shorter prompts.
        if (size := usage.input_tokens if usage else 0) >= self._largest_input:
            spent.model, spent.requested_model = answer.reply.model or model, model
            self._largest_input = size

    def _failed(self, error: ProviderError, peer: Peer, *, counts: bool) -> None:
        if isinstance(error, Rejected) and not (counts and error.retryable) and not peer.answering:
            peer.answer(error.status or 502, error.body.encode())
        elif not counts and not peer.answering:
            peer.refuse(502, str(error))
        if counts:
            self._failures_in_a_row += 1
            is_hopeless = error.retryable or self._failures_in_a_row >= _MOST_FAILURES_IN_A_ROW
            if is_hopeless and not self._stop_signal.reason:
                self.failure = str(error)
                self._stop_signal.stop(self.failure)
