"""Pass one launch's model requests to the provider, and keep the account of them."""

import asyncio
import hmac
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from urllib.parse import urlsplit

from skill_lens_core.model_adapter import ProviderError, Rejected
from skill_lens_core.provisional import (
    NO_USAGE,
    ClientConnection,
    PricedReply,
    Request,
    StopSignal,
    why_incomplete,
)
from skill_lens_products.gateway.exchange import Exchange, RequestAbandoned
from skill_lens_products.gateway.model_request import ModelRequest
from skill_lens_products.gateway.provider import KEY_HEADERS, Provider
from skill_lens_products.gateway.reply_log import ReplyLog
from skill_lens_products.gateway.wires import Route, route_of
from skill_lens_products.spend import LaunchSpend
from skill_lens_products.trace import Json, Message

# Failures that the product sees and may retry itself. Left alone, some go on for minutes.
_MOST_FAILURES_IN_A_ROW = 4
_LONGEST_DRAIN_SECONDS = 60.0


class Relay:
    """Forwards one launch's model requests to the provider, and adds up their spend.

    `admit` sees each request before it is paid for, and may refuse it through the stop signal.
    `amend` gives the body to send in its place.
    """

    def __init__(
        self,
        provider: Provider,
        token: str,
        stop_signal: StopSignal,
        admit: Callable[[ModelRequest], Awaitable[None]],
        amend: Callable[[Json], Json],
        subagent: Callable[[dict[str, str], Json], str],
    ) -> None:
        self.spend = LaunchSpend()
        self.replies = ReplyLog()
        self.failure = ""
        """Why the provider could not serve this launch."""
        self.fatal_error: Exception | None = None
        """To be raised once the product has ended: a refused key, or the spend ceiling."""
        self._provider = provider
        self._token = token
        self._stop_signal = stop_signal
        self._admit = admit
        self._amend = amend
        self._subagent = subagent
        self._in_flight: dict[Exchange, asyncio.Event] = {}
        self._failures_in_a_row = self._largest_input = 0

    async def serve(self, request: Request, connection: ClientConnection) -> None:
        """Answer one HTTP request from the product."""
        route = route_of(urlsplit(request.target).path)
        if route is None or request.method != "POST":
            return connection.refuse(404, "only model requests are relayed")
        if not self._has_token(request):
            return connection.refuse(401, "this is not the key of this run")
        try:
            sent = {**json.loads(request.body.decode())}
            body = self._amend(sent)
        except (ValueError, TypeError, RecursionError):
            return connection.refuse(400, "a model request is one JSON object")
        if body != sent:
            request = replace(request, body=json.dumps(body).encode())
        exchange = Exchange(self._provider, request, connection, route.wire)
        self._in_flight[exchange] = asyncio.Event()
        try:
            return await self._forward(
                route, exchange, ModelRequest(route.wire, request.headers, body)
            )
        except RequestAbandoned:
            return None
        except ProviderError as error:
            return self._handle_failure(error, connection, is_metered=not route.free)
        except Exception as error:
            self.fatal_error = self.fatal_error or error
            return self._stop_signal.stop(str(error) or type(error).__name__)
        finally:
            self._in_flight.pop(exchange).set()

    async def drain(self) -> None:
        """Wait for the replies that are on their way, which would else be charged as lost."""
        awaited = [
            ended for exchange, ended in self._in_flight.items() if exchange.is_with_provider
        ]
        with suppress(TimeoutError):
            async with asyncio.timeout(_LONGEST_DRAIN_SECONDS):
                for ended in awaited:
                    await ended.wait()

    def _has_token(self, request: Request) -> bool:
        shown = (request.headers.get(name, "").removeprefix("Bearer ") for name in KEY_HEADERS)
        return any(hmac.compare_digest(key.encode(), self._token.encode()) for key in shown)

    async def _forward(self, route: Route, exchange: Exchange, model_request: ModelRequest) -> None:
        if route.free:
            await exchange.send()
            return exchange.finish()
        await self._admit(model_request)
        if self._stop_signal.reason:
            return None
        model = route.model or str(model_request.body.get("model", ""))
        self.spend.requests += 1
        self.spend.efforts.add(model_request.reasoning_effort)
        try:
            answer = await self._provider.ask(
                model, model_request, exchange.request.body, exchange.send
            )
        except ProviderError as error:
            self._log_reply(model_request, exchange.reply_reader.messages, str(error))
            raise
        self._add_spend(model, answer)
        self._log_reply(
            model_request,
            exchange.reply_reader.messages,
            why_incomplete(exchange.reply_reader.ending),
        )
        self._failures_in_a_row = 0
        return exchange.finish()

    def _log_reply(self, model_request: ModelRequest, messages: list[Message], fault: str) -> None:
        with suppress(LookupError, TypeError, AttributeError):
            if self._subagent(model_request.headers, model_request.body):
                return
        self.replies.add(model_request, messages, fault)

    def _add_spend(self, model: str, answer: PricedReply) -> None:
        spend, usage = self.spend, answer.reply.usage
        if usage:
            spend.tokens += usage.input_tokens + usage.output_tokens
        elif not spend.usage_note:
            spend.usage_note = NO_USAGE
        spend.cost_usd += answer.cost_usd
        spend.cache_savings_usd += answer.cache_savings_usd
        spend.cost_note = spend.cost_note or answer.cost_note
        # Products ask smaller models on the side, and with shorter prompts.
        size = usage.input_tokens if usage else 0
        if size >= self._largest_input:
            spend.model, spend.requested_model = answer.reply.model or model, model
            self._largest_input = size

    def _handle_failure(
        self, error: ProviderError, connection: ClientConnection, *, is_metered: bool
    ) -> None:
        """Pass an error on to the product, and stop the launch if retrying is of no use."""
        if (
            isinstance(error, Rejected)
            and not (is_metered and error.retryable)
            and not connection.answering
        ):
            connection.answer(error.status or 502, error.body.encode())
        elif not is_metered and not connection.answering:
            connection.refuse(502, str(error))
        if is_metered:
            self._failures_in_a_row += 1
            # An error that can be retried gets here only once our own retries are used up.
            is_hopeless = error.retryable or self._failures_in_a_row >= _MOST_FAILURES_IN_A_ROW
            if is_hopeless and not self._stop_signal.reason:
                self.failure = str(error)
                self._stop_signal.stop(self.failure)
