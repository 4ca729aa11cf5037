"""Pass one launch's model requests to the provider, and keep the account of them."""

import hmac
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from skill_lens_core.agent.chat import ProviderError, Reply
from skill_lens_core.agent.client import NO_USAGE, Answer
from skill_lens_core.agent.meter import current_meter
from skill_lens_core.agent.rejection import Rejected
from skill_lens_core.sandbox.process import Leash
from skill_lens_products.gateway.http import Peer, Request, end_to_end
from skill_lens_products.gateway.provider import KEY_HEADERS, Provider
from skill_lens_products.gateway.wires import CUT_SHORT, Json, Route, Tally, Wire, route_of
from skill_lens_products.trace import Spent

# Failures that the product sees and may retry itself. Left alone, some go on for minutes.
_MOST_FAILURES_IN_A_ROW = 4


@dataclass(frozen=True, slots=True)
class Sent:
    """A model request, as the product made it."""

    wire: Wire
    headers: dict[str, str]
    body: Json


class Relay:
    """`admit` sees each request before it is paid for, and may refuse it by pulling the leash."""

    def __init__(
        self,
        provider: Provider,
        token: str,
        leash: Leash,
        admit: Callable[[Sent], Awaitable[None]],
        overlay: Json,
    ) -> None:
        self.spent = Spent()
        self.failure = ""
        """Why the provider could not serve this launch."""
        self.fatal: Exception | None = None
        """To be raised once the product has ended: a refused key, or the spend ceiling."""
        self._provider, self._token, self._leash, self._admit = provider, token, leash, admit
        self._overlay = overlay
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
        try:
            return await self._pass_on(route, _Exchange(self._provider, request, peer, route), body)
        except _Abandoned:
            return None
        except ProviderError as error:
            return self._failed(error, peer, counts=not route.free)
        except Exception as error:
            self.fatal = self.fatal or error
            return self._leash.pull(str(error) or type(error).__name__)

    def _knows_token(self, request: Request) -> bool:
        shown = (request.headers.get(name, "").removeprefix("Bearer ") for name in KEY_HEADERS)
        return any(hmac.compare_digest(key.encode(), self._token.encode()) for key in shown)

    async def _pass_on(self, route: Route, exchange: "_Exchange", body: Json) -> None:
        if route.free:
            await exchange.send()
            return exchange.finish()
        await self._admit(Sent(route.wire, exchange.request.headers, body))
        if self._leash.reason:
            return None
        model, answer = route.model or str(body.get("model", "")), None
        self.spent.requests += 1
        try:
            answer = await self._provider.ask(model, exchange.request.body, exchange.send)
        finally:
            self._account(model, answer or self._cut_short(model, exchange.tally))
        exchange.finish()
        if (ending := exchange.tally.ending) in CUT_SHORT:
            raise ProviderError(f"the provider cut the model's reply short ({ending})")
        self.failure, self._failures_in_a_row = "", 0
        return None

    def _cut_short(self, model: str, tally: Tally) -> Answer | None:
        """A reply that broke off is paid for as far as it got."""
        if (usage := tally.usage) is None:
            return None
        cost = self._provider.cost(model, usage) or 0.0
        current_meter().charge(cost)
        return Answer(Reply(usage=usage, model=tally.model), cost, self._provider.unpriced(model))

    def _account(self, model: str, answer: Answer | None) -> None:
        if answer is None:
            return
        spent, usage = self.spent, answer.reply.usage
        spent.tokens += usage.input_tokens + usage.output_tokens if usage else 0
        spent.cost_usd += answer.cost_usd
        spent.usage_note = spent.usage_note or ("" if usage else NO_USAGE)
        spent.cost_note = spent.cost_note or answer.cost_note
        # Products ask smaller models on the side, and with shorter prompts.
        if (size := usage.input_tokens if usage else 0) >= self._largest_input:
            spent.model, self._largest_input = answer.reply.model or model, size

    def _failed(self, error: ProviderError, peer: Peer, *, counts: bool) -> None:
        if isinstance(error, Rejected) and not (counts and error.retryable):
            peer.answer(error.status or 502, error.body.encode())
        elif not counts and not peer.answering:
            peer.refuse(502, str(error))
        if counts:
            self._failures_in_a_row += 1
            hopeless = error.retryable or self._failures_in_a_row >= _MOST_FAILURES_IN_A_ROW
            if hopeless or not isinstance(error, Rejected):
                self.failure = str(error)
            if hopeless:
                self._leash.pull(self.failure)


class _Abandoned(Exception):
    """The product gave up on a request that was waiting its turn, so it is not sent."""


class _Exchange:
    """One reply on its way through. Its end is held back until it has been accounted for."""

    def __init__(self, provider: Provider, request: Request, peer: Peer, route: Route) -> None:
        self.request = request
        self.tally = Tally(route.wire)
        self._provider, self._peer, self._wire = provider, peer, route.wire
        self._headers: dict[str, str] = {}
        self._held = bytearray()

    async def send(self) -> Reply:
        if self._peer.answering:
            raise ProviderError("the provider's reply broke off")
        if self._peer.reader.at_eof() or self._peer.writer.is_closing():
            raise _Abandoned
        self.tally, self._held = Tally(self._wire), bytearray()
        async with self._provider.open(self.request) as response:
            self._headers = end_to_end(response.headers.raw)
            for name in ("content-encoding", "set-cookie"):
                self._headers.pop(name, None)
            streamed = "event-stream" in self._headers.get("content-type", "")
            async for chunk in response.aiter_bytes():
                self._held += chunk
                if streamed:
                    self.tally.feed(chunk)
                    if not self.tally.ending:
                        self._flush()
        if streamed:
            self.tally.feed(b"\n")
        else:
            self.tally.take(bytes(self._held))
        if streamed and not self.tally.ending:
            raise ProviderError("the provider's reply ended before it was complete")
        return Reply(usage=self.tally.usage, model=self.tally.model)

    def finish(self) -> None:
        self._flush()
        self._peer.end()

    def _flush(self) -> None:
        if not self._peer.answering:
            self._peer.begin(200, self._headers)
        self._peer.write(bytes(self._held))
        self._held.clear()
