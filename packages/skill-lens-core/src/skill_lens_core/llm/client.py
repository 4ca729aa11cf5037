"""The path of every model request: paced, held under the ceiling, retried and priced."""

import asyncio
import random
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from skill_lens_core.errors import UserError
from skill_lens_core.llm.billing import Billing, PricedReply
from skill_lens_core.llm.chat import (
    ChatModel,
    ChatRequest,
    Framework,
    ModelChoice,
    ProviderError,
    Reply,
)
from skill_lens_core.llm.defaults import Default, refused_defaults
from skill_lens_core.llm.prompt_cache import PromptCacheGate
from skill_lens_core.llm.stop_reasons import why_incomplete
from skill_lens_core.metering.meter import Meter, current_meter
from skill_lens_core.metering.pacing import now
from skill_lens_core.models.settings import Settings

PATIENCE_SECONDS = 300.0
"""How long an endpoint may refuse every request with 429 before it counts as down."""
_LONGEST_BACKOFF_SECONDS = 60.0
# The first request gets this long alone, which is enough for a bad key to be refused once.
# On this machine there is no network or TLS handshake to wait for.
_HEAD_START_SECONDS, _LOCAL_HEAD_START_SECONDS = 0.3, 0.1
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
# So many requests may find no such server or model before the rest are not tried.
_MOST_FALSE_STARTS = 5


class ModelClient:
    """Sends one model's requests for a whole run, and remembers how its endpoint has answered."""

    def __init__(self, framework: Framework, choice: ModelChoice, settings: Settings) -> None:
        self.choice = choice
        self._framework = framework
        self._settings = settings
        self._model: ChatModel | None = None
        self._reset()

    def _reset(self) -> None:
        self._first_request: asyncio.Event | None = None
        self._ever_answered = False
        self._throttled_since: float | None = None
        self._refusal: UserError | None = None
        self._false_starts: list[str] = []
        self._refused_defaults: frozenset[Default] = frozenset()
        self._cache_gate = PromptCacheGate()
        self._in_flight: set[asyncio.Event] = set()
        self._billing = Billing(self.choice, self._settings.prices)

    @property
    def unreachable(self) -> str:
        """Why no more requests are sent, once the endpoint or the model is plainly wrong."""
        if self._ever_answered or len(self._false_starts) < _MOST_FALSE_STARTS:
            return ""
        return f"not tried, as {self.choice.model} has never answered: {self._false_starts[0]}"

    def missing(self) -> str:
        return self._framework.missing(self.choice)

    def unpriced(self) -> str:
        return self._billing.why_unpriced()

    async def fingerprint(self) -> Any:
        """What tells this model and its settings from others, or None if nothing does."""
        choice, prices = self.choice, self._settings.prices
        if (identity := await asyncio.to_thread(self._framework.identity, choice)) is None:
            return None
        # A stored cost was worked out at the configured price.
        configured = prices.get(choice.model) or prices.get(choice.name)
        price = configured and configured.model_dump(exclude_defaults=True)
        parts = [identity, choice.model, choice.temperature, choice.max_output_tokens, price]
        # Stores that predate these keep their results, as long as these are left unset.
        if choice.reasoning_effort or choice.service_tier:
            parts += [choice.reasoning_effort, choice.service_tier]
        return parts

    def guess_cost(self, characters: int) -> float | None:
        return self._billing.typical_cost(characters)

    def connect(self) -> ChatModel:
        self._model = self._model or self._framework.connect(self.choice)
        return self._model

    async def aclose(self) -> None:
        model, self._model = self._model, None
        self._reset()
        if model is not None:
            await model.aclose()

    async def ask(self, request: ChatRequest) -> PricedReply:
        """Send a request when its turn comes, with retries.

        Raises ProviderError once retries are spent, and UserError if the key is refused.
        """
        await self._wait_for_the_first_request()
        meter = current_meter()
        meter.provider_is_down = False
        try:
            async with self._cache_gate.turn(request.shared_prefix, meter):
                return await self._with_retries(request, meter)
        except ProviderError as error:
            meter.provider_is_down = error.retryable
            is_a_false_start = error.status in (None, 404) or error.may_be_the_key
            if is_a_false_start and not self._ever_answered:
                self._false_starts.append(str(error))
            raise

    async def _wait_for_the_first_request(self) -> None:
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

    async def _with_retries(self, request: ChatRequest, meter: Meter) -> PricedReply:
        failures, waits = 0, 0
        while not self.unreachable:
            started = now()
            if request.without != self._refused_defaults:
                request = replace(request, without=self._refused_defaults)
            try:
                return await self._attempt(request, meter)
            except ProviderError as error:
                sent = self.choice.defaults - request.without
                if refused := refused_defaults(error.status, str(error), sent):
                    self._refused_defaults |= refused
                elif error.status == 429 and error.retryable:
                    await self._wait_out_rate_limit(error, meter, started, waits)
                    waits += 1
                elif error.retryable and failures < self._settings.retries:
                    await meter.step_aside(self._delay(error, failures))
                    failures += 1
                else:
                    raise
        raise ProviderError(self.unreachable)

    async def _attempt(self, request: ChatRequest, meter: Meter) -> PricedReply:
        """Send the request once, under the ceiling, and charge it."""
        reserve = self._billing.reserve(request) if meter.spend.ceiling else None
        async with meter.request(self.choice.model, reserve) as reservation:
            if self._refusal:
                raise self._refusal
            started = now()
            try:
                reply = await self._send(request)
            except (ProviderError, asyncio.CancelledError) as failure:
                if not isinstance(failure, ProviderError) or failure.may_be_billed:
                    meter.charge(reserve or self._billing.likely_cost(request), lost_reply=True)
                raise
            answer = self._billing.priced(reply, now() - started)
            # A reply with no usage figures was billed all the same.
            reservation.cost = reserve if answer.cost_note else answer.cost_usd
        if reply.cut_by == "error":
            raise ProviderError(
                why_incomplete(reply.stop_reason), transient=True, may_be_billed=False
            )
        return answer

    async def _send(self, request: ChatRequest) -> Reply:
        """Send the request, and end the run if the refusal is about the key."""
        try:
            return await self._send_in_time(request)
        except ProviderError as error:
            if error.ends_run or (error.may_be_the_key and not await self._answers_others()):
                fix = "check the API key, its permissions and its credit"
                self._refusal = UserError(f"{self.choice.model} was refused; {fix}: {error}")
                raise self._refusal from None
            raise
        finally:
            if self._first_request:
                self._first_request.set()

    async def _send_in_time(self, request: ChatRequest) -> Reply:
        self._in_flight.add(ended := asyncio.Event())
        try:
            async with asyncio.timeout(self.choice.timeout_seconds):
                reply = await self.connect().request(request)
        except TimeoutError:
            message = f"no reply within request_timeout_seconds ({self.choice.timeout_seconds:g})"
            raise ProviderError(message, transient=True) from None
        finally:
            self._in_flight.discard(ended)
            ended.set()
        self._ever_answered, self._throttled_since = True, None
        return reply

    async def _answers_others(self) -> bool:
        """Whether the key has been accepted, in an earlier run or by requests on their way."""
        if current_meter().agent_has_answered:
            return True
        for ended in list(self._in_flight):
            if not self._ever_answered:
                await ended.wait()
        return self._ever_answered

    async def _wait_out_rate_limit(
        self, error: ProviderError, meter: Meter, started: float, waits: int
    ) -> None:
        """Slow down after a 429, which uses up no retry once the endpoint has ever answered."""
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
        """The seconds to wait after so many earlier waits: as asked, or else doubling."""
        if error.retry_after is None:
            doubled = self._settings.retry_backoff_seconds * 2.0 ** min(earlier, 30)
            return min(doubled, _LONGEST_BACKOFF_SECONDS) * random.uniform(1, 1.25)
        if error.retry_after > PATIENCE_SECONDS:
            raise ProviderError(f"asked to wait {error.retry_after:.0f} s, too long: {error}")
        return error.retry_after * random.uniform(1, 1.1)
