"""What a product can see: its directories, the toolchains, and a few variables."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from skill_lens_core.provisional import (
    BARE_PYTHON,
    CERTIFICATE_VARIABLES,
    PROXY_VARIABLES,
    SUPERVISOR_PATHS,
    MountPoints,
    Policy,
    Sandbox,
    base_variables,
    host_tool_paths,
)

PIPE_SCRIPT = str(Path(__file__).resolve().parent / "gateway" / "pipe.py")
PIPE_COMMAND = (*BARE_PYTHON, PIPE_SCRIPT)

PASSED_ON = (
    "PATH",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "TZ",
    "SHELL",
    "USER",
    "LOGNAME",
    "SYSTEMROOT",
    "COMSPEC",
    "PATHEXT",
    *CERTIFICATE_VARIABLES,
)
USERS_PROXIES = (*PROXY_VARIABLES, "ALL_PROXY", "NO_PROXY", "all_proxy", "no_proxy")


@dataclass(frozen=True, slots=True)
class Directories:
    """A conversation's directories, as the product names them."""

    workspace: str
    home: str
    temporary: str
    sources: dict[str, str]
    """The real path of each directory, by the path that the product sees."""


@dataclass(frozen=True, slots=True, kw_only=True)
class SandboxLayout:
    """The paths and variables that every launch of one product is given."""

    sandbox: Sandbox
    isolated: bool
    readable: tuple[str, ...]
    hidden: tuple[str, ...]
    variables: dict[str, str]
    cache: str
    reads_preferences: bool

    @classmethod
    def build(
        cls,
        executable: str,
        sandbox: Sandbox,
        *,
        isolated: bool,
        private: Sequence[str],
        read_paths: Iterable[str],
        passed: Iterable[str],
        withheld: Sequence[str],
        cache: str,
        reads_preferences: bool,
    ) -> "SandboxLayout":
        """Work out from this machine what the product may read and what is hidden from it."""
        readable = host_tool_paths(private, [executable, "rg"])
        readable += [*read_paths, *SUPERVISOR_PATHS, PIPE_SCRIPT]
        proxies = USERS_PROXIES if sandbox.backend == "none" else ()
        names = (*PASSED_ON, *proxies, *passed) if isolated else os.environ
        # A repository's history holds its eval files too, and the store holds answers.
        hidden = tuple(private)
        for directory in private:
            records = (os.path.join(directory, ".git"), os.path.join(directory, ".skill-lens"))
            hidden += tuple(filter(os.path.exists, records))
        policy = Policy(
            cwd="/", readable=tuple(dict.fromkeys(readable)), hidden=hidden
        ).simplified()
        return cls(
            sandbox=sandbox,
            isolated=isolated,
            readable=policy.readable,
            hidden=policy.hidden,
            variables={n: os.environ[n] for n in names if n in os.environ and n not in withheld},
            cache=cache,
            reads_preferences=reads_preferences,
        )

    @property
    def confined(self) -> bool:
        return self.sandbox.backend != "none"

    def directories(self, scratch: Path) -> Directories:
        """Make directories under `scratch`, for a launch that has no case.

        Where it can, every run gets the same paths, with no parent that could add a skill.
        """
        for name in ("work", "home", "tmp", "shm"):
            (scratch / name).mkdir()
        real = [str(scratch / "work"), str(scratch / "home"), str(scratch / "tmp")]
        if not self.sandbox.moves_paths:
            return Directories(real[0], real[1], real[2], dict(zip(real, real, strict=True)))
        mount_points = MountPoints.beside(self.readable)
        seen = [mount_points.workspace, mount_points.home, "/tmp"]
        sources = dict(zip(seen, real, strict=True)) | {"/dev/shm": str(scratch / "shm")}
        return Directories(seen[0], seen[1], seen[2], sources)

    def policy(
        self, directories: Directories, ports: Sequence[int] = (), *, fills_cache: bool = False
    ) -> Policy:
        """Return the sandbox's policy. Only a launch that `fills_cache` may write to the cache."""
        cache = (self.cache,) if self.cache and fills_cache else ()
        policy = Policy(
            cwd=directories.workspace,
            writable=(*directories.sources, *cache),
            sources=directories.sources,
            ports=tuple(ports),
        )
        return self.with_own_paths(policy, self.readable)

    def with_own_paths(self, policy: Policy, readable: Iterable[str]) -> Policy:
        """Return the policy with what the product may read, and what is hidden from it."""
        cache = (self.cache,) if self.cache else ()
        return replace(
            policy,
            readable=(*policy.readable, *readable, *cache),
            hidden=self.hidden,
            reads_preferences=self.reads_preferences,
        )

    def environment(self, directories: Directories, gateway_url: str = "") -> dict[str, str]:
        """Return the variables of a launch, before its recipe adds its own."""
        return self.variables | self.own_variables(directories, gateway_url)

    def own_variables(self, directories: Directories, gateway_url: str) -> dict[str, str]:
        """Return the variables that skill-lens chooses, as against those that it passes on."""
        env = {"PWD": directories.workspace}
        if self.isolated:
            env["HOME"] = directories.home
            if os.name == "nt":
                env |= dict.fromkeys(("USERPROFILE", "APPDATA", "LOCALAPPDATA"), directories.home)
            env |= base_variables(directories.temporary) | {
                "CLAUDE_CODE_TMPDIR": directories.temporary
            }
        if gateway_url and self.confined:
            env |= dict.fromkeys(PROXY_VARIABLES, gateway_url)
        elif gateway_url:
            direct = [self.variables.get("no_proxy") or self.variables.get("NO_PROXY"), "127.0.0.1"]
            env |= dict.fromkeys(("NO_PROXY", "no_proxy"), ",".join(filter(None, direct)))
        return env

    def cache_variable(self, name: str) -> dict[str, str]:
        return {name: self.cache} if self.cache else {}
