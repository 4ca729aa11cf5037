"""What a product can see: its directories, the toolchains, and a few variables."""

import os
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from skill_lens_core.provisional import (
    SUPERVISOR_PATHS,
    Policy,
    Sandbox,
    base_variables,
    installation_of,
    toolchains_on,
)

PIPE_SCRIPT = str(Path(__file__).resolve().parent / "gateway" / "pipe.py")

_CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS")
PASSED_ON = (
    *("PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "SHELL", "USER", "LOGNAME"),
    *("SYSTEMROOT", "COMSPEC", "PATHEXT", *_CERTIFICATES),
)
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy")
USERS_PROXIES = (*_PROXIES, "ALL_PROXY", "NO_PROXY", "all_proxy", "no_proxy")


@dataclass(frozen=True, slots=True)
class Directories:
    """A conversation's directories, as the product names them."""

    workspace: str
    home: str
    temporary: str
    sources: dict[str, str]


@dataclass(frozen=True, slots=True, kw_only=True)
class SandboxLayout:
    sandbox: Sandbox
    isolated: bool
    readable: tuple[str, ...]
    hidden: tuple[str, ...]
    variables: dict[str, str]
    cache: str
    reads_preferences: bool

    @classmethod
    def layout(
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
        programs = filter(None, (executable, *map(shutil.which, ("node", "python3", "rg"))))
        readable = (
            *toolchains_on(os.environ.get("PATH", ""), private),
            *(path for program in programs for path in installation_of(program, private)),
            *(os.path.abspath(path) for path in map(os.environ.get, _CERTIFICATES) if path),
            *read_paths,
            *SUPERVISOR_PATHS,
            PIPE_SCRIPT,
        )
        proxies = USERS_PROXIES if sandbox.backend == "none" else ()
        names = (*PASSED_ON, *proxies, *passed) if isolated else os.environ
        # A repository's history holds its eval files too, and the store holds answers.
        records = (
            os.path.join(place, name) for place in private for name in (".git", ".skill-lens")
        )
        hidden = (*private, *filter(os.path.exists, records))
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

    def directories(self, scratch: Path, workspace: str | None) -> Directories:
        """Where it can, every run gets the same paths, with no parent that could add a skill."""
        for name in ("work", "home", "tmp", "shm"):
            (scratch / name).mkdir()
        real = [workspace or str(scratch / "work"), str(scratch / "home"), str(scratch / "tmp")]
        if not self.sandbox.moves_paths:
            return Directories(real[0], real[1], real[2], dict(zip(real, real, strict=True)))
        seen = [self._unused_path("/workspace"), self._unused_path("/home/agent"), "/tmp"]
        sources = dict(zip(seen, real, strict=True)) | {"/dev/shm": str(scratch / "shm")}
        return Directories(seen[0], seen[1], seen[2], sources)

    def policy(
        self, directories: Directories, ports: Sequence[int] = (), *, fills_cache: bool = False
    ) -> Policy:
        cache = (self.cache,) if self.cache else ()
        return Policy(
            cwd=directories.workspace,
            writable=(*directories.sources, *(cache if fills_cache else ())),
            readable=(*self.readable, *cache),
            hidden=self.hidden,
            sources=directories.sources,
            ports=tuple(ports),
            reads_preferences=self.reads_preferences,
        )

    def environment(self, directories: Directories, gateway_url: str = "") -> dict[str, str]:
        env = self.variables | {"PWD": directories.workspace}
        if self.isolated:
            homes = ("HOME", *(("USERPROFILE", "APPDATA", "LOCALAPPDATA") * (os.name == "nt")))
            env |= dict.fromkeys(homes, directories.home)
            env |= base_variables(directories.temporary) | {
                "CLAUDE_CODE_TMPDIR": directories.temporary
            }
        if gateway_url and self.confined:
            env |= dict.fromkeys(_PROXIES, gateway_url)
        elif gateway_url:
            direct = [env.get("no_proxy") or env.get("NO_PROXY"), "127.0.0.1"]
            env |= dict.fromkeys(("NO_PROXY", "no_proxy"), ",".join(filter(None, direct)))
        return env

    def cache_variable(self, name: str) -> dict[str, str]:
        return {name: self.cache} if self.cache else {}

    def _unused_path(self, path: str) -> str:
        """The user's own tools may be under /workspace, and must not be mounted in the agent's."""
        names = (f"{path}-{number}" if number else path for number in count())
        return next(n for n in names if not any(f"{p}/".startswith(f"{n}/") for p in self.readable))
