"""Follow one launch while it runs, and stop it when its stop rule says so."""

import asyncio
from collections.abc import Awaitable, Callable

from skill_lens_core import UserError
from skill_lens_core.provisional import CeilingReached, RunStop, StopSignal, now
from skill_lens_products.gateway.model_request import ModelRequest
from skill_lens_products.gateway.provider import Provider
from skill_lens_products.gateway.relay import Relay
from skill_lens_products.hooks.handler import HookHandler
from skill_lens_products.hooks.service import HookService
from skill_lens_products.product import Product
from skill_lens_products.spend import LaunchSpend
from skill_lens_products.trace import Json, Trace

_POLL_SECONDS = 0.5

StopRule = Callable[[LaunchSpend, Callable[[], Trace]], RunStop | None]
"""Decides before each model request whether the launch should end, given what it has done."""
RequestObserver = Callable[[ModelRequest, Callable[[], Trace]], Awaitable[None]]
"""Sees each model request before the stop rule is applied."""


class LaunchMonitor:
    """Holds the relay and the hook service of one launch, and applies its stop rule."""

    def __init__(
        self,
        product: Product,
        stop_rule: StopRule,
        observe: RequestObserver | None,
        hook_handler: HookHandler | None,
    ) -> None:
        self.stop_signal = StopSignal()
        self.stop: RunStop | None = None
        """Set if the stop rule ended the launch. A timeout or a fault sets only `stop_signal`."""
        self.seconds = 0.0
        self.relay: Relay | None = None
        self.hooks: HookService | None = None
        if hook_handler:
            self.hooks = HookService(hook_handler, self.stop_signal, self._current_trace)
        self._product = product
        self._stop_rule = stop_rule
        self._observe = observe
        self._started = now()

    def attach_relay(self, provider: Provider, token: str, amend: Callable[[Json], Json]) -> None:
        """Relay the launch's model requests, and apply the stop rule before each."""
        self.relay = Relay(
            provider, token, self.stop_signal, self._admit, amend, self._product.subagent
        )

    async def poll_trace(self) -> None:
        """Apply the stop rule at intervals, for a launch with no relay to count its requests."""
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            # The last reply in the trace is still under way.
            requests = len(self._current_trace().replies) - 1
            self._apply_stop_rule(LaunchSpend(requests=requests))

    async def finish(self) -> None:
        """Note the time once the product has exited, and wait for the replies still on the way."""
        self.seconds = now() - self._started
        if self.relay and (self.stop or not self.stop_signal.reason):
            await self.relay.drain()

    def raise_fatal_error(self) -> None:
        """Raise any error from the relay or the hooks that must end more than this launch."""
        if self.relay and self.relay.fatal_error:
            raise self.relay.fatal_error
        if self.hooks and isinstance(self.hooks.fault, UserError | CeilingReached):
            raise self.hooks.fault

    async def _admit(self, request: ModelRequest) -> None:
        assert self.relay is not None
        if self._observe:
            await self._observe(request, self._current_trace)
        if self.hooks:
            await self.hooks.check_untraced(request, self._product)
        self._apply_stop_rule(self.relay.spend)

    def _apply_stop_rule(self, spend: LaunchSpend) -> None:
        if self.stop_signal.reason:
            return
        self.stop = self._stop_rule(spend, self._current_trace)
        if self.stop:
            self.stop_signal.stop(self.stop.note or "had done enough")

    def _current_trace(self) -> Trace:
        return self._product.parse(bytes(self.stop_signal.stdout))
