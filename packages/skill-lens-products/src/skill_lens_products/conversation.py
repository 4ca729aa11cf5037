"""One conversation with a product: its home, its way out, and one launch for each prompt."""

import asyncio
import os
import secrets
import socket
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, aclosing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from skill_lens_core import UserError
from skill_lens_core.provisional import (
    BARE_PYTHON,
    CeilingReached,
    FileTree,
    MockTool,
    ProcessResult,
    Refused,
    ScratchDirectory,
    Stop,
    StopSignal,
    current_meter,
    now,
    run_supervised,
    why_incomplete,
)
from skill_lens_products.access import LoginAccess, RelayAccess
from skill_lens_products.gateway.egress import EgressProxy
from skill_lens_products.gateway.hosts import LOOPBACK
from skill_lens_products.gateway.mocks import MockServer
from skill_lens_products.gateway.model_request import ModelRequest
from skill_lens_products.gateway.relay import Relay
from skill_lens_products.gateway.server import Gateway
from skill_lens_products.hooks.handler import HookHandler
from skill_lens_products.hooks.protocol import HookConfig
from skill_lens_products.hooks.service import HookService, hook_command
from skill_lens_products.installation import Installation
from skill_lens_products.login_check import LoginCheck
from skill_lens_products.options import PROMPT
from skill_lens_products.process_output import output_tail
from skill_lens_products.product import LaunchContext, LaunchRecipe, RelayEndpoint
from skill_lens_products.sandbox_layout import PIPE_SCRIPT
from skill_lens_products.spend import LaunchSpend, reported_spend
from skill_lens_products.trace import Trace

# Loopback inside is private, so one port serves every run. It is below the ephemeral range.
_INSIDE_PORT = 29170
_POLL_SECONDS = 0.5
# JavaScript fires a longer timer at once.
_LONGEST_HOOK_SECONDS = 2**31 // 1000

StopRule = Callable[[LaunchSpend, Callable[[], Trace]], Stop | None]
"""Asked before each model request whether the launch should end, given what it has done."""
RequestObserver = Callable[[ModelRequest, Callable[[], Trace]], Awaitable[None]]
"""Shown each model request before the referee is asked."""


@dataclass(frozen=True, slots=True)
class LaunchResult:
    trace: Trace
    """Its `output` is the whole answer, as far as the relay or the product tells."""
    spend: LaunchSpend
    error: str | None
    stop: Stop | None
    seconds: float


class Conversation:
    def __init__(
        self,
        installation: Installation,
        cleanup: AsyncExitStack,
        login_check: LoginCheck,
        *,
        workspace: str | None = None,
        tools: Sequence[MockTool] = (),
        judging: bool = False,
    ) -> None:
        if installation.prepared is None:
            raise RuntimeError("call preflight before using a product")
        self._installation, self._prepared = installation, installation.prepared
        self._product, self._layout = installation.product, installation.prepared.layout
        scratch = cleanup.enter_context(ScratchDirectory())
        self.directories, self._sealed_directory = (
            self._layout.directories(scratch, workspace),
            scratch / "hooks",
        )
        self.hook_handler: HookHandler | None = None
        """Set before the first prompt, to give the product hooks."""
        self.mocks = MockServer(tools) if tools else None
        self.relayed = self._prepared.provider is not None
        self.egress = EgressProxy(self._prepared.egress.allowed, self._prepared.egress)
        self._judging, self._login_check = judging, login_check
        self._token = secrets.token_hex(16)
        self._listener = None
        if not self._layout.sandbox.has_own_network:
            self._listener = cleanup.enter_context(socket.create_server((LOOPBACK, 0)))
        self._port = self._listener.getsockname()[1] if self._listener else _INSIDE_PORT
        self._previous_trace: Trace | None = None

    async def ask(
        self, prompt: str, stop_rule: StopRule, observe: RequestObserver | None = None
    ) -> LaunchResult:
        """Raises UserError if the credential is refused, and CeilingReached."""
        current_meter().keep_slot()
        stop_signal, stop, started, seconds = StopSignal(), None, now(), 0.0

        def consult(spend: LaunchSpend) -> None:
            nonlocal stop
            if not stop_signal.reason and (
                stop := stop_rule(spend, lambda: self._current_trace(stop_signal))
            ):
                stop_signal.stop(stop.note or "had done enough")

        async def admit(model_request: ModelRequest) -> None:
            assert relay is not None
            if observe:
                await observe(model_request, lambda: self._current_trace(stop_signal))
            if hooks:
                await hooks.check_untraced(model_request, self._product)
            consult(relay.spend)

        async def wind_up() -> None:
            nonlocal seconds
            seconds = now() - started
            if relay and (stop or not stop_signal.reason):
                await relay.drain()

        provider, subagent = self._prepared.provider, self._product.subagent
        overlay = self._product.judge_request if self._judging else {}
        relay = (
            Relay(provider, self._token, stop_signal, admit, overlay, subagent)
            if provider
            else None
        )
        hooks = (
            HookService(self.hook_handler, stop_signal, lambda: self._current_trace(stop_signal))
            if self.hook_handler
            else None
        )
        sent_back = self._times_sent_back()
        try:
            finished = await self._launch(prompt, relay, hooks, stop_signal, consult, wind_up)
        except (OSError, ValueError, Refused) as fault:
            return LaunchResult(
                Trace(), LaunchSpend(), f"{self._name} could not be started: {fault}", None, 0
            )
        trace = self._product.parse(bytes(finished.stdout.data) + self._usage_line())
        if relay and relay.fatal_error:
            raise relay.fatal_error
        if hooks and isinstance(hooks.fault, UserError | CeilingReached):
            raise hooks.fault
        if self._times_sent_back() > sent_back:
            # Codex's trace does not show where a stop check turned a reply down.
            trace.keep_last_message()
        if relay:
            spend = relay.spend
            answer, incomplete = relay.replies.final(trace.output)
            error = relay.failure or ("" if stop_signal.reason else incomplete)
            if not stop:
                trace.output = answer
        else:
            self._login_check.check(self._name, trace)
            spend = reported_spend(self._product, trace, self._previous_trace)
            error = "" if trace.error else why_incomplete(trace.stop_reason)
        self._previous_trace = trace
        failure = None if stop else error or self._error(finished, stop_signal, trace)
        return LaunchResult(trace, spend, failure, stop, seconds)

    @property
    def _name(self) -> str:
        return self._product.name

    async def _launch(
        self,
        prompt: str,
        relay: Relay | None,
        hooks: HookService | None,
        stop_signal: StopSignal,
        consult: Callable[[LaunchSpend], None],
        wind_up: Callable[[], Awaitable[None]],
    ) -> ProcessResult:
        launch, egress = self._recipe(), self.egress
        if self._previous_trace is None:
            self._write_files(launch)
        services = {self._mock_service: self.mocks.serve} if self.mocks else {}
        services |= {self._hook_service: hooks.serve} if hooks else {}
        policy = self._layout.policy(self.directories, [self._port, *egress.loopback_ports])
        if launch.sealed:
            policy = replace(policy, readable=(*policy.readable, str(self._sealed_directory)))
        env = self._layout.environment(self.directories, self._url)
        env |= self._layout.cache_variable(self._product.unpacks) | launch.env
        command, options = self._installation.command, self._installation.options
        argv = [self._prepared.executable, *(prompt if a == PROMPT else a for a in command[1:])]
        async with aclosing(Gateway(self._port, relay, egress, services)) as gateway:
            if self._listener:
                gateway.listen(self._port, self._listener.dup())
            poller = None if relay else asyncio.create_task(self._poll(stop_signal, consult))
            try:
                finished = await run_supervised(
                    self._layout.sandbox,
                    [*argv, *launch.args, *options.args, *launch.last_args],
                    policy,
                    self._installation.limits,
                    env=env,
                    stdin=b"" if options.command else prompt.encode(),
                    stop_signal=stop_signal,
                    port_forwarder=gateway.port_forwarder,
                )
            finally:
                if poller:
                    poller.cancel()
            await wind_up()
        return finished

    def _recipe(self) -> LaunchRecipe:
        if not self._installation.is_preset:
            return LaunchRecipe([])
        access, relay = self._prepared.access, None
        if isinstance(access, RelayAccess):
            relay = RelayEndpoint(self._url, self._token, access.key_variable, access.is_own_server)
        context = LaunchContext(
            model=self._installation.model,
            relay=relay,
            logged_in=isinstance(access, LoginAccess),
            environment=os.environ,
            home=self.directories.home,
            confined=self._layout.confined,
            mocks=[*BARE_PYTHON, PIPE_SCRIPT, str(self._port), self._mock_service]
            if self.mocks
            else [],
            hook=self._hook() if self.hook_handler else None,
            judging=self._judging,
            resume=self._previous_trace.session if self._previous_trace else "",
        )
        launch = self._product.launch(context)
        login_files = access.files if isinstance(access, LoginAccess) else {}
        return replace(launch, files={**launch.files, **login_files})

    @property
    def _url(self) -> str:
        return f"http://{LOOPBACK}:{self._port}"

    @property
    def _mock_service(self) -> str:
        return f"mocks-{self._token}"

    @property
    def _hook_service(self) -> str:
        return f"hooks-{self._token}"

    def _hook(self) -> HookConfig:
        seconds = min(self._installation.options.timeout_seconds + 60, _LONGEST_HOOK_SECONDS)
        return HookConfig(
            hook_command(self._port, self._hook_service), int(seconds), str(self._sealed_directory)
        )

    def _write_files(self, launch: LaunchRecipe) -> None:
        """Only before the first launch, while no agent can have left a link in the home."""
        home = Path(self.directories.sources[self.directories.home])
        for directory, files in ((home, launch.files), (self._sealed_directory, launch.sealed)):
            for name, text in files.items():
                (directory / name).parent.mkdir(parents=True, exist_ok=True)
                (directory / name).write_text(text, encoding="utf-8")

    async def _poll(self, stop_signal: StopSignal, consult: Callable[[LaunchSpend], None]) -> None:
        """With no relay to count requests, the trace has to tell. Its last reply is under way."""
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            consult(LaunchSpend(requests=len(self._current_trace(stop_signal).replies) - 1))

    def _times_sent_back(self) -> int:
        tallies = self.hook_handler.monitor.record.tallies.values() if self.hook_handler else ()
        return sum(tally.sent_back for tally in tallies)

    def _current_trace(self, stop_signal: StopSignal) -> Trace:
        return self._product.parse(bytes(stop_signal.stdout))

    def _usage_line(self) -> bytes:
        if self._product.usage_file and not self.relayed:
            with suppress(Refused):
                home = FileTree(self.directories.sources[self.directories.home])
                return b"\n" + home.read_bytes(self._product.usage_file, 2**20).replace(b"\n", b"")
        return b""

    def _error(self, finished: ProcessResult, stop_signal: StopSignal, trace: Trace) -> str | None:
        if stop_signal.reason:
            return f"{self._name} {stop_signal.reason}"
        if trace.error:
            return f"{self._name} failed: {trace.error}"
        if finished.exit_code != 0:
            return f"{self._name} exited with {finished.exit_code}: {output_tail(finished)}"
        if not trace.finished:
            return f"{self._name} ended before its trace did: {output_tail(finished)}"
        return None
