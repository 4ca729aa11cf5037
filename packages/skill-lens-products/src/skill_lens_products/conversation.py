"""One conversation with a product: its directories, its gateway and a launch for each prompt."""

import asyncio
import os
import secrets
import socket
from collections.abc import Container, Sequence
from contextlib import AsyncExitStack, aclosing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from skill_lens_core.plugin import User
from skill_lens_core.provisional import (
    LOOPBACK,
    EgressProxy,
    FileTree,
    McpServer,
    MockTool,
    Policy,
    ProcessResult,
    Refused,
    RunStop,
    SandboxView,
    ScratchDirectory,
    StopSignal,
    current_meter,
    run_supervised,
    why_incomplete,
)
from skill_lens_mcp_bridge import SERVER_NAME
from skill_lens_products.access import LoginAccess, RelayAccess
from skill_lens_products.gateway.mcp_proxy import McpProxy
from skill_lens_products.gateway.mocks import MockServer
from skill_lens_products.gateway.provider_tools import without_web_tools
from skill_lens_products.gateway.server import Gateway, Service
from skill_lens_products.hooks.asking import AskingService
from skill_lens_products.hooks.handler import HookHandler
from skill_lens_products.hooks.protocol import HookConfig
from skill_lens_products.hooks.service import hook_command
from skill_lens_products.installation import Installation
from skill_lens_products.launch_monitor import LaunchMonitor, RequestObserver, StopRule
from skill_lens_products.login_check import LoginCheck
from skill_lens_products.options import PROMPT
from skill_lens_products.placement import Placement
from skill_lens_products.process_output import output_tail
from skill_lens_products.product import LaunchContext, LaunchRecipe, RelayEndpoint
from skill_lens_products.spend import LaunchSpend, reported_spend
from skill_lens_products.trace import Json, Trace

# Loopback inside is private, so one port serves every run. It is below the ephemeral range.
_INSIDE_PORT = 29170
# JavaScript fires a longer timer at once.
_LONGEST_HOOK_SECONDS = 2**31 // 1000


@dataclass(frozen=True, slots=True)
class LaunchResult:
    """What came of one launch of a product."""

    trace: Trace
    """Its `output` is the whole answer, as far as the relay or the product tells."""
    spend: LaunchSpend
    error: str | None
    stop: RunStop | None
    seconds: float


class Conversation:
    """Launches a product once for each prompt, in the same home and session."""

    def __init__(
        self,
        installation: Installation,
        cleanup: AsyncExitStack,
        login_check: LoginCheck,
        *,
        view: SandboxView | None = None,
        tools: Sequence[MockTool] = (),
        servers: Sequence[McpServer] = (),
        user: User | None = None,
        judging: bool = False,
    ) -> None:
        """With no `view` of a case's environment, it runs in empty directories."""
        self._installation = installation
        self._prepared = installation.require_prepared()
        self._product = installation.product
        self._layout = self._prepared.layout
        scratch = cleanup.enter_context(ScratchDirectory())
        if view:
            self._placement = Placement.in_view(installation, view)
        else:
            self._placement = Placement.in_scratch(self._prepared, scratch)
        self.directories = self._placement.directories
        self._sealed_directory = scratch / "hooks"
        self.hook_handler: HookHandler | None = None
        """Set before the first prompt, to give the product hooks."""
        self.plugins: dict[str, str] = {}
        """The directory of each plugin to install, by name."""
        self.hidden_skills: Sequence[str] = ()
        self.hidden_tools: Sequence[str] = ()
        self.more_args: Sequence[str] = ()
        self.mocks = MockServer(tools) if tools else None
        self.proxies = [McpProxy(server) for server in servers]
        self._user = user
        self.relayed = self._prepared.provider is not None
        self.egress = EgressProxy(self._prepared.egress.allowed, self._prepared.egress)
        self._judging, self._login_check = judging, login_check
        self._may_search = installation.web_search and not judging
        self._token = secrets.token_hex(16)
        self._listener = None
        if not self._layout.sandbox.has_own_network:
            self._listener = cleanup.enter_context(socket.create_server((LOOPBACK, 0)))
        self._port = self._listener.getsockname()[1] if self._listener else _INSIDE_PORT
        self._previous_trace: Trace | None = None

    async def ask(
        self, prompt: str, stop_rule: StopRule, observe: RequestObserver | None = None
    ) -> LaunchResult:
        """Launch the product with a prompt, and wait until it ends or `stop_rule` stops it.

        Raises UserError if the credential is refused, and CeilingReached.
        """
        current_meter().keep_slot()
        monitor = LaunchMonitor(self._product, stop_rule, observe, self.hook_handler)
        if provider := self._prepared.provider:
            monitor.attach_relay(provider, self._token, self._amended)
        sent_back_before = self._times_sent_back()
        try:
            process = await self._launch(prompt, monitor)
        except (OSError, ValueError, Refused) as fault:
            error = f"{self._name} could not be started: {fault}"
            return LaunchResult(Trace(), LaunchSpend(), error, stop=None, seconds=0)
        trace = self._product.parse(bytes(process.stdout.data) + self._usage_line())
        monitor.raise_fatal_error()
        if self._times_sent_back() > sent_back_before:
            # Codex's trace does not show where a stop check turned a reply down.
            trace.keep_last_message()
        return self._result(process, trace, monitor)

    def _amended(self, body: Json) -> Json:
        """Return a model request as the relay sends it on. The agent can make its own, too."""
        return (body if self._may_search else without_web_tools(body)) | self._request_fields()

    def _request_fields(self) -> Json:
        """Return the fields that the relay lays over each model request."""
        if self._judging:
            return self._product.judge_request
        tier = self._installation.settings.service_tier
        return {"service_tier": tier} if tier else {}

    def _result(self, process: ProcessResult, trace: Trace, monitor: LaunchMonitor) -> LaunchResult:
        """Take the answer and the spend from the relay if there is one, and else from the trace."""
        error: str | None = None
        if relay := monitor.relay:
            spend = relay.spend
            answer = relay.replies.final(trace.output)
            if relay.failure:
                error = relay.failure
            elif not monitor.stop_signal.reason:
                error = answer.fault
            if not monitor.stop:
                trace.output = answer.text
        else:
            self._login_check.check(self._name, trace)
            spend = reported_spend(self._product, trace, self._previous_trace)
            if not trace.error:
                error = why_incomplete(trace.stop_reason)
        self._previous_trace = trace
        if monitor.stop:
            error = None
        elif not error:
            error = self._error(process, monitor.stop_signal, trace)
        return LaunchResult(trace, spend, error, monitor.stop, monitor.seconds)

    @property
    def _name(self) -> str:
        return self._product.name

    async def _launch(self, prompt: str, monitor: LaunchMonitor) -> ProcessResult:
        recipe = self._recipe()
        if self._previous_trace is None:
            self._write_files(recipe)
        services = dict(self._mcp_services().values())
        if self._user and (tool := self._product.asking_tool):
            services[self._asking_service] = AskingService(
                tool, self._user, monitor.stop_signal
            ).serve
        if monitor.hooks:
            services[self._hook_service] = monitor.hooks.serve
        own = self._layout.own_variables(self.directories, self._url)
        own |= self._layout.cache_variable(self._product.unpacks) | recipe.env
        policy = self._policy(recipe, own)
        env = self._placement.outer_variables(self._layout.variables | own)
        async with aclosing(Gateway(self._port, monitor.relay, self.egress, services)) as gateway:
            if self._listener:
                gateway.listen(self._port, self._listener.dup())
            poller = None if monitor.relay else asyncio.create_task(monitor.poll_trace())
            try:
                process = await run_supervised(
                    self._layout.sandbox,
                    self._argv(prompt, recipe),
                    policy,
                    self._installation.limits,
                    env=env,
                    stdin=b"" if self._installation.options.command else prompt.encode(),
                    stop_signal=monitor.stop_signal,
                    port_forwarder=gateway.port_forwarder,
                )
            finally:
                if poller:
                    poller.cancel()
            await monitor.finish()
        return process

    def _policy(self, recipe: LaunchRecipe, own_variables: Container[str]) -> Policy:
        """Return the launch's policy, in which a case cannot set the variables that we do."""
        policy = self._placement.policy
        sealed = (str(self._sealed_directory),) if recipe.sealed else ()
        variables = {
            name: value
            for name, value in policy.variables.items()
            if name == "PATH" or name not in own_variables
        }
        return replace(
            policy,
            readable=(*policy.readable, *sealed),
            ports=(self._port, *self.egress.loopback_ports),
            variables=variables,
        )

    def _argv(self, prompt: str, recipe: LaunchRecipe) -> list[str]:
        args = [prompt if arg == PROMPT else arg for arg in self._installation.command[1:]]
        args += [*recipe.args, *self.more_args, *self._installation.options.args, *recipe.last_args]
        return [*self._placement.launcher, *args]

    def _recipe(self) -> LaunchRecipe:
        if not self._installation.is_preset:
            return LaunchRecipe([])
        access, relay = self._prepared.access, None
        if isinstance(access, RelayAccess):
            relay = RelayEndpoint(self._url, self._token, access.key_variable, access.is_own_server)
        context = LaunchContext(
            model=self._installation.model,
            reasoning_effort="" if self._judging else self._installation.settings.reasoning_effort,
            relay=relay,
            logged_in=isinstance(access, LoginAccess),
            environment=os.environ,
            home=self.directories.home,
            confined=self._layout.confined,
            sealed_directory=str(self._sealed_directory),
            case_variables=self._placement.policy.variables,
            pass_env=self._installation.options.pass_env or (),
            mcp_servers={
                name: [*self._placement.pipe, str(self._port), address]
                for name, (address, _) in self._mcp_services().items()
            },
            asking_hook=self._hook(self._asking_service) if self._user else None,
            plugins=list(self.plugins.values()),
            hidden_tools=self.hidden_tools,
            hidden_skills=self.hidden_skills,
            hook=self._hook(self._hook_service) if self.hook_handler else None,
            web_search=self._may_search,
            judging=self._judging,
            resume=self._previous_trace.session if self._previous_trace else "",
        )
        launch = self._product.launch(context)
        login_files = access.files if isinstance(access, LoginAccess) else {}
        return replace(launch, files={**launch.files, **login_files})

    @property
    def _url(self) -> str:
        return f"http://{LOOPBACK}:{self._port}"

    def _mcp_services(self) -> dict[str, tuple[str, Service]]:
        """Return the address and the service of each MCP server, by the server's name."""
        services: dict[str, tuple[str, Service]] = {}
        if self.mocks:
            services[SERVER_NAME] = f"mocks-{self._token}", self.mocks.serve
        for number, proxy in enumerate(self.proxies):
            services[proxy.server.name] = f"mcp-{number}-{self._token}", proxy.serve
        return services

    @property
    def _asking_service(self) -> str:
        return f"asking-{self._token}"

    @property
    def _hook_service(self) -> str:
        return f"hooks-{self._token}"

    def _hook(self, service: str) -> HookConfig:
        seconds = min(self._installation.options.timeout_seconds + 60, _LONGEST_HOOK_SECONDS)
        command = hook_command(self._port, service, self._placement.pipe)
        return HookConfig(command, int(seconds), str(self._sealed_directory))

    def _write_files(self, launch: LaunchRecipe) -> None:
        """Write the recipe's files. Raises Refused if setup has left a link out of the home.

        This is safe only before the first launch, while no agent can be running.
        """
        home = self.directories.sources[self.directories.home]
        for directory, files in ((home, launch.files), (self._sealed_directory, launch.sealed)):
            for name, text in files.items():
                file = Path(FileTree(directory).resolve(name))
                file.parent.mkdir(parents=True, exist_ok=True)
                # Setup may have left a pipe there, which nothing would ever read.
                file.unlink(missing_ok=True)
                file.write_text(text, encoding="utf-8")

    def _times_sent_back(self) -> int:
        """Count the replies that a stop check has turned down in this conversation."""
        if self.hook_handler is None:
            return 0
        return sum(tally.sent_back for tally in self.hook_handler.monitor.record.tallies.values())

    def _usage_line(self) -> bytes:
        """Return the product's usage file as a last line for its trace, if one is needed."""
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
