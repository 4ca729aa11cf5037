"""One product on this machine, for one run: found, tried once, and shared by runner and judge."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit
from weakref import WeakValueDictionary

from skill_lens_core import Problem, Problems, Settings, UserError
from skill_lens_core.plugin import Preflight
from skill_lens_core.provisional import (
    EgressProxy,
    Host,
    ProcessLimits,
    Sandbox,
    ScratchDirectory,
    StopSignal,
    blame_setting,
    choose_sandbox,
    harden_this_process,
    run_supervised,
    runner_options,
)
from skill_lens_products.access import (
    LoginAccess,
    ModelAccess,
    RelayAccess,
    access_by_saved_login,
    find_access,
    how_to_get_access,
    secrets_among,
)
from skill_lens_products.gateway.provider import Provider
from skill_lens_products.launcher import launcher_of
from skill_lens_products.model_apis import ModelNeeded
from skill_lens_products.options import CliOptions, PresetOptions, ProductOptions, SavedLoginOptions
from skill_lens_products.process_output import output_tail
from skill_lens_products.product import Product, SavedLogin
from skill_lens_products.sandbox_layout import SandboxLayout
from skill_lens_products.skill_delivery import skills_of

_VERSION_SECONDS = 30.0
_INSTALLATIONS: "WeakValueDictionary[tuple[str, int], Installation]" = WeakValueDictionary()


@dataclass(frozen=True, slots=True, kw_only=True)
class PreparedProduct:
    """What preflight found and set up, which every launch of the product uses."""

    executable: str
    launcher: tuple[str, ...]
    """The command that starts it."""
    version: str = ""
    access: ModelAccess
    layout: SandboxLayout
    provider: Provider | None
    egress: EgressProxy


class Installation:
    """A product on this machine, with the options that the config gives it."""

    def __init__(self, product: Product, settings: Settings) -> None:
        self.product, self.settings = product, settings
        self.options = runner_options(settings, product.name, _options_class(product))
        self.model: str = getattr(self.options, "model", "")
        self.web_search: bool = getattr(self.options, "web_search", False)
        self.command = self.options.command or list(product.command)
        self.prepared: PreparedProduct | None = None
        self._cleanup = AsyncExitStack()

    @classmethod
    def of(cls, product: Product, settings: Settings) -> "Installation":
        """Return the one installation that a product's runner and judge share."""
        return _INSTALLATIONS.setdefault((product.name, id(settings)), cls(product, settings))

    @property
    def is_preset(self) -> bool:
        """Whether the command is the product's own program, whose flags are known.

        It is False for `cli`, and where `command` names another program.
        """
        return bool(self.product.command) and Path(self.command[0]).stem == self.product.command[0]

    @property
    def model_name(self) -> str:
        """The model's name as its provider knows it."""
        return self.model.partition("/")[2] if self.product.model_names_provider else self.model

    @property
    def withheld_tools(self) -> tuple[str, ...]:
        """The product's tools that its agent goes without, as they reach past `allow_hosts`."""
        return self.product.web_tools if self.is_preset and not self.web_search else ()

    @property
    def read_paths(self) -> list[str]:
        return [self._from_config(path) for path in self.options.read_paths]

    @property
    def limits(self) -> ProcessLimits:
        return ProcessLimits(
            timeout_seconds=self.options.timeout_seconds,
            max_output_bytes=self.options.max_output_bytes,
            max_disk_bytes=self.options.max_disk_bytes or self.settings.max_disk_bytes,
            max_memory_bytes=self.settings.max_memory_bytes,
            max_processes=self.settings.max_processes,
        )

    @property
    def provider_hosts(self) -> list[Host]:
        """The hosts of the product's maker and model, which an agent must not reach directly."""
        names = list(self.product.own_hosts)
        if isinstance(access := self.access, RelayAccess):
            urls = (access.base_url, access.api.default_base_url)
            names += [urlsplit(url).netloc for url in urls]
        elif isinstance(access, LoginAccess) and self.product.login:
            names += self.product.login.unneeded_hosts
        hosts = []
        for name in names:
            with suppress(ValueError):
                hosts.append(Host.parse(name))
        return hosts

    @property
    def access(self) -> ModelAccess:
        """How the product reaches its model.

        It is known before preflight too. A mistake that preflight will report reads as None here.
        """
        with suppress(ValueError):
            return self.prepared.access if self.prepared else self._find_access()
        return None

    def problem(self, message: str, *keys: str) -> Problem:
        """Return a problem that points at this product's table in the config, if it has one."""
        if self.product.name not in self.settings.runners:
            return Problem(f"{self.product.name}: {message}")
        return blame_setting(self.settings, ("runners", self.product.name, *keys), message)

    def unmet_requirements(self) -> Iterator[Problem]:
        """Yield what this machine or the config lacks for the product to run."""
        table = f"[runners.{self.product.name}]"
        isolated = self.settings.product_sandbox != "off"
        if not self.command:
            yield self.problem(f'needs `command = ["program", "{{prompt}}"]` under {table}')
        elif not self._executable():
            fix = (
                f"install it with `{self.product.install}`" if self.is_preset else "check `command`"
            )
            yield self.problem(f"{self.command[0]!r} is not on PATH; {fix}", "command")
        for program in self.product.needs:
            if not shutil.which(program):
                yield self.problem(f"needs {program!r} on PATH; install it")
        if isolated and not self.product.command and self.options.pass_env is None:
            yield self.problem(f"list the variables that it needs as `pass_env = []` under {table}")
        for path in self.read_paths:
            if not os.path.exists(path):
                yield self.problem(f"{path} does not exist", "read_paths")
        try:
            self._find_access()
        except ValueError as error:
            yield self.problem(str(error))

    async def prepare(self, run: Preflight) -> PreparedProduct:
        """Check the requirements, set up the sandbox and try the program, once for a run.

        It makes no model request. Raises UserError.
        """
        if self.prepared is None:
            problems = Problems(self.unmet_requirements())
            with problems.collect():
                sandbox = choose_sandbox(self.settings.product_sandbox, "product_sandbox")
            problems.raise_any()
            prepared = self._assemble(sandbox, run)
            self.prepared = replace(prepared, version=await self._version(prepared))
        return self.prepared

    def require_prepared(self) -> PreparedProduct:
        if self.prepared is None:
            raise RuntimeError("call preflight before using a product")
        return self.prepared

    async def aclose(self) -> None:
        self.prepared = None
        await self._cleanup.aclose()

    def _find_access(self) -> ModelAccess:
        """Return the access, or None if the product finds its own way. Raises ValueError."""
        if not self.is_preset:
            return None
        passed = secrets_among(self.options.pass_env or (), os.environ)
        real_home = self.settings.product_sandbox == "off" and not self.product.needs_credential
        has_own_way = passed or real_home
        try:
            access = find_access(self.product, self.model, os.environ)
        except ModelNeeded as error:
            if has_own_way:
                return None
            raise ValueError(f"{error}; set `model` under [runners.{self.product.name}]") from None
        if access is None and not real_home and self._saved_login:
            return access_by_saved_login(self.product, self.model, self._saved_login)
        if access is None and not has_own_way:
            fix = how_to_get_access(self.product, self.model, os.environ)
            raise ValueError(f"has no credential; {fix}")
        return access

    @cached_property
    def _saved_login(self) -> SavedLogin | None:
        """The login to copy, read once so that the tokens masked are those that went in."""
        login = self.product.login
        if login and login.read_saved and getattr(self.options, "copy_login", False):
            return login.read_saved(os.environ)
        return None

    def _assemble(self, sandbox: Sandbox, run: Preflight) -> PreparedProduct:
        access = self._find_access()
        executable = self._executable()
        provider = None
        if isinstance(access, RelayAccess):
            provider = Provider(access, self.settings)
            self._cleanup.push_async_callback(provider.aclose)
        isolated = self.settings.product_sandbox != "off"
        if isolated:
            harden_this_process()
        cache = ""
        if isolated and self.product.unpacks:
            cache = str(self._cleanup.enter_context(ScratchDirectory()))
        login_hosts = access.hosts if isinstance(access, LoginAccess) else ()
        skills = (os.path.realpath(skill.directory) for skill in skills_of(run.suites))
        layout = SandboxLayout.build(
            executable,
            sandbox,
            isolated=isolated,
            private=(*run.private_places, *skills, os.path.realpath(tempfile.gettempdir())),
            read_paths=self.read_paths,
            passed=[*(self.options.pass_env or ()), *_login_variable(access)],
            withheld=access.api.key_variables if isinstance(access, RelayAccess) else (),
            cache=cache,
            reads_preferences=self.is_preset and self.product.reads_preferences,
        )
        allowed = [Host.parse(host) for host in (*login_hosts, *self.options.allow_hosts)]
        return PreparedProduct(
            executable=executable,
            launcher=launcher_of(executable),
            access=access,
            layout=layout,
            provider=provider,
            egress=EgressProxy(allowed),
        )

    async def _version(self, prepared: PreparedProduct) -> str:
        """Run `--version` in the sandbox, which proves that it starts and fills the cache."""
        if not self.is_preset:
            return ""
        layout, stop_signal = prepared.layout, StopSignal()
        with ScratchDirectory() as scratch:
            directories = layout.directories(scratch)
            policy = layout.policy(directories, fills_cache=True)
            env = layout.environment(directories) | layout.cache_variable(self.product.unpacks)
            limits = ProcessLimits(
                timeout_seconds=_VERSION_SECONDS, max_output_bytes=10**5, max_disk_bytes=2 * 10**9
            )
            argv = [prepared.executable, "--version"]
            try:
                done = await run_supervised(
                    layout.sandbox, argv, policy, limits, env=env, stop_signal=stop_signal
                )
            except OSError as error:
                raise UserError(self.problem(f"could not be started: {error}")) from None
        if done.exit_code != 0:
            fix = "If it needs files that the sandbox hides, add them to `read_paths`"
            reason = stop_signal.reason or f"failed: {output_tail(done)}"
            raise UserError(self.problem(f"`{' '.join(argv)}` {reason}. {fix}"))
        found = re.search(r"\d+(\.\d+)+[\w+-]*", str(done.stdout))
        return found[0] if found else ""

    def _executable(self) -> str:
        name = self.command[0]
        found = shutil.which(self._from_config(name) if os.path.dirname(name) else name)
        return os.path.abspath(found) if found else ""

    def _from_config(self, path: str) -> str:
        """Resolve a path against the directory of the config file."""
        config = self.settings.config_path
        return os.path.abspath(Path(config.parent if config else "", os.path.expanduser(path)))


def _login_variable(access: ModelAccess) -> list[str]:
    return [access.source] if isinstance(access, LoginAccess) and not access.files else []


def _options_class(product: Product) -> type[ProductOptions]:
    if product.login and product.login.read_saved:
        return SavedLoginOptions
    return PresetOptions if product.command else CliOptions
