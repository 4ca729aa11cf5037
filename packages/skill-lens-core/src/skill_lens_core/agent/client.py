"""The path of every model request: paced, held under the ceiling, retried and priced."""

import asyncio
import random
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from skill_lens_core.agent.chat import (
    ChatModel,
    ChatRequest,
    Framework,
    ModelChoice,
    ProviderError,
    Reply,
    ToolResults,
    Usage,
)
from skill_lens_core.agent.meter import Meter, current_meter
from skill_lens_core.agent.pacing import now
from skill_lens_core.agent.prices import PriceList
from skill_lens_core.agent.spend import Spend
from skill_lens_core.errors import UserError
from skill_lens_core.models.settings import Settings

NO_USAGE = "the provider reported no token usage"
PATIENCE_SECONDS = 300.0
"""How long an endpoint may refuse every request with 429 before it counts as down."""
_LONGEST_BACKOFF_SECONDS = 60.0
# The first request gets this long alone, which is enough for a bad key to be refused once.
# On this machine there is no network or TLS handshake to wait for.
_HEAD_START_SECONDS, _LOCAL_HEAD_START_SECONDS = 0.3, 0.1
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_MOST_FALSE_STARTS = 5
_TYPICAL_REPLY_TOKENS = 400
_LONG_REPLY_TOKENS = 8_192


@dataclass(frozen=True, slots=True)
class Answer:
    reply: Reply
    cost_usd: float = 0.0
    cost_note: str = ""
    seconds: float = 0.0

    @property
    def model(self) -> str:
        return self.reply.model


class ModelClient:
    def __init__(self, framework: Framework, choice: ModelChoice, settings: Settings) -> None:
        self.choice = choice
        self._framework = framework
        self._settings = settings
        self._prices = PriceList(choice, settings.prices)
        self._model: ChatModel | None = None
        self._reset()

    def _reset(self) -> None:
        self._first_request: asyncio.Event | None = None
        self._ever_answered = False
        self._throttled_since: float | None = None
        self._refusal: UserError | None = None
        self._false_starts: list[str] = []

    @property
    def unreachable(self) -> str:
        """Set once the endpoint or the model is plainly wrong, so that no more is spent on it."""
        if self._ever_answered or len(self._false_starts) < _MOST_FALSE_STARTS:
            return ""
        return f"not tried, as {self.choice.model} has never answered: {self._false_starts[0]}"

    def missing(self) -> str:
        return self._framework.missing(self.choice)

    def unpriced(self) -> str:
        return self._prices.unknown_note if self._prices.cost(Usage(1, 1)) is None else ""

    async def fingerprint(self) -> Any:
        choice, prices = self.choice, self._settings.prices
        identify = getattr(self._framework, "identity", lambda _: None)
        if (identity := await asyncio.to_thread(identify, choice)) is None:
            return None
        # A stored cost was worked out at the configured price.
        price = repr(prices.get(choice.model) or prices.get(choice.name))
        return [identity, choice.model, choice.temperature, choice.max_output_tokens, price]

    def guess_cost(self, characters: int) -> float | None:
        return self._prices.cost(Usage(characters // 4, _TYPICAL_REPLY_TOKENS))

    def connect(self) -> ChatModel:
        self._model = self._model or self._framework.connect(self.choice)
        return self._model

    async def aclose(self) -> None:
        model, self._model = self._model, None
        self._reset()
        if model is not None:
            await model.aclose()

    async def ask(self, request: ChatRequest) -> Answer:
        """Raises ProviderError once retries are spent, and UserError if the key is refused."""
        if self._first_request is None:
            self._first_request = asyncio.Event()
        elif not self._first_request.is_set():
            is_local = urlsplit(self.choice.base_url).hostname in _THIS_MACHINE
            head_start = _LOCAL_HEAD_START_SECONDS if is_local else _HEAD_START_SECONDS
            with suppress(TimeoutError):
                # Not `wait_for`, which on Python 3.11 can swallow a cancellation.
                async with asyncio.timeout(head_start):
                    await self._first_request.wait()
            self._first_request.set()
        try:
            return await self._with_retries(request)
        except ProviderError as error:
            if error.status in (None, 404) and not self._ever_answered:
                self._false_starts.append(str(error))
            raise

    async def _with_retries(self, request: ChatRequest) -> Answer:
        meter, failures, waits = current_meter(), 0, 0
        while not self.unreachable:
            started = now()
            try:
                return await self._attempt(request, meter)
            except ProviderError as error:
                if error.status == 429 and error.retryable:
                    await self._wait_out_rate_limit(error, meter, started, waits)
                    waits += 1
                elif error.retryable and failures < self._settings.retries:
                    await meter.step_aside(self._delay(error, failures))
                    failures += 1
                else:
                    raise
        raise ProviderError(self.unreachable)

    async def _attempt(self, request: ChatRequest, meter: Meter) -> Answer:
        size = 0
        if meter.spend.ceiling:
            size = _size(request)
            expect_the_worst(meter.spend, self.choice, self._prices)
        async with meter.request(self.choice.model, size) as reservation:
            started = now()
            reply = await self._send(request)
            seconds = now() - started
            if reply.usage is None:
                cost, note = None, NO_USAGE
            else:
                cost = self._prices.cost(reply.usage, reply.model)
                note = self._prices.unknown_note if cost is None else ""
            reservation.cost = cost
        if reply.cut_by == "error":
            raise ProviderError("the provider failed in the middle of its reply", transient=True)
        return Answer(reply, cost or 0.0, note, seconds)

    async def _send(self, request: ChatRequest) -> Reply:
        if self._refusal:
            raise self._refusal
        try:
            async with asyncio.timeout(self.choice.timeout_seconds):
                reply = await self.connect().request(request)
        except TimeoutError:
            message = f"no reply within request_timeout_seconds ({self.choice.timeout_seconds:g})"
            raise ProviderError(message, transient=True) from None
        except ProviderError as error:
            if not error.ends_run:
                raise
            fix = "check the API key, its permissions and its credit"
            self._refusal = UserError(f"{self.choice.model} was refused; {fix}: {error}")
            raise self._refusal from None
        finally:
            if self._first_request:
                self._first_request.set()
        self._ever_answered, self._throttled_since = True, None
        return reply

    async def _wait_out_rate_limit(
        self, error: ProviderError, meter: Meter, started: float, waits: int
    ) -> None:
        """A 429 uses up no retry once the endpoint has shown that it serves this run."""
        meter.throttled(started)
        if self._throttled_since is None:
            self._throttled_since = now()
        if now() - self._throttled_since > PATIENCE_SECONDS:
            raise error
        if waits >= self._settings.retries and not self._ever_answered:
            await meter.step_aside(last=True)
            if not self._ever_answered:
                raise error
        # The slot is kept, since handing it on would only send another request into the limit.
        await asyncio.sleep(max(self._delay(error, waits), min(0.01 * waits, 1.0)))

    def _delay(self, error: ProviderError, earlier: int) -> float:
        if error.retry_after is None:
            doubled = self._settings.retry_backoff_seconds * 2.0 ** min(earlier, 30)
            return min(doubled, _LONGEST_BACKOFF_SECONDS) * random.uniform(1, 1.25)
        if error.retry_after > PATIENCE_SECONDS:
            raise ProviderError(f"asked to wait {error.retry_after:.0f} s, too long: {error}")
        return error.retry_after * random.uniform(1, 1.1)


def expect_the_worst(spend: Spend, choice: ModelChoice, prices: PriceList) -> None:
    """Until a request is answered, it counts as a long reply to a token for each 3 characters."""
    if not spend.requests.expects(choice.model):
        reply = prices.cost(Usage(0, choice.max_output_tokens or _LONG_REPLY_TOKENS)) or 0.0
        per_character = (prices.cost(Usage(1_000, 0)) or 0.0) / 3_000
        spend.requests.expect(choice.model, reply, per_character)


def _size(request: ChatRequest) -> int:
    return len(request.system) + sum(
        sum(len(text) for _, text in message.results)
        if isinstance(message, ToolResults)
        else len(message.text)
        for message in request.messages
    )
