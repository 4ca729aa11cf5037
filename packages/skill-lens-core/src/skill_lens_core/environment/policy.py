"""What a confined process may touch, apart from how an OS enforces it."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple

from skill_lens_core.environment.variables import CERTIFICATE_VARIABLES

Access = Literal["read", "write", "hide"]

# Enough to start programs. The rest of /etc can hold credentials.
SYSTEM_PATHS = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"),
    *("/etc/alternatives", "/etc/ld.so.cache", "/etc/passwd", "/etc/group", "/etc/hosts"),
    *("/etc/nsswitch.conf", "/etc/localtime", "/etc/fonts", "/etc/mime.types", "/etc/os-release"),
    *("/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/pki/tls/certs", "/etc/pki/ca-trust"),
    *("/System", "/Library/Frameworks", "/Library/Developer", "/private/var/db/timezone"),
)
# Only these are opened beside a `bin`, since tools keep logins there too, as ~/.docker does.
_PARTS_OF_A_TOOLCHAIN = (
    *("bin", "lib", "lib64", "libexec", "include", "share", "pyvenv.cfg"),
    *("versions", "version", "installs", "plugins", "pyenv.d", "Cellar", "opt"),
)


@dataclass(frozen=True, slots=True)
class Policy:
    """The paths and ports that one process may use. System directories are always readable."""

    cwd: str
    writable: tuple[str, ...] = ()
    readable: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()
    """Kept out of sight even under a readable directory, as a project in /usr/src is."""
    sources: Mapping[str, str] = field(default_factory=dict)
    """The real directory behind a path, in a sandbox that `moves_paths`."""
    ports: tuple[int, ...] = ()
    """The loopback ports that lead out. There is no other network."""
    reads_preferences: bool = False
    """Whether macOS's preferences service answers. It can show any application's settings."""
    root: str | None = None
    """A directory that is `/`, and writable, in place of the system's directories."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """Set only once inside. They are untrusted: LD_PRELOAD would run code in the launcher."""
    measured: tuple[str, ...] | None = None
    """The directories whose size counts against the cap on disk, if not the writable ones."""
    inherited_bytes: int = 0
    """How much of that size was there before, and does not count."""

    def source_of(self, path: str) -> str:
        """The directory on this machine that appears as `path` in the sandbox."""
        return self.sources.get(path, path)

    def simplified(self) -> "Policy":
        """The same policy without the paths that need no rule. A large suite has thousands."""
        rules = dict(self.rules())
        readable = tuple(path for path in self.readable if path in rules)
        hidden = tuple(path for path, access in rules.items() if access == "hide")
        # A first run's store is made after this, and before any program starts.
        to_come = tuple(path for path in self.hidden if not os.path.exists(path))
        return replace(self, readable=readable, hidden=hidden + to_come)

    def rules(self) -> list[tuple[str, Access]]:
        """The access to each path, outermost first, so that a later rule overrides an earlier."""
        wanted = self.readable if self.root else (*SYSTEM_PATHS, *self.readable)
        existing = [path for path in wanted if os.path.exists(self.source_of(path))]
        real = {p: p if p in self.sources else os.path.realpath(p) for p in existing}
        hidden = set(self.hidden)
        readable = [p for p in real if real[p] not in hidden or os.path.isdir(p)]
        rules: dict[str, Access] = dict.fromkeys(readable, "read")
        rules |= dict.fromkeys(self.writable, "write")
        # A directory that is shown through a link shows what it holds under a second name.
        for link in readable:
            if real[link] != link:
                behind_link = [path for path in hidden if _under(path, real[link])]
                hidden.update(link + path.removeprefix(real[link]) for path in behind_link)
        for path in sorted(hidden):
            if rules.get(_nearest_parent(path, rules)) == "read" and os.path.exists(path):
                rules.setdefault(path, "hide")
        return sorted(rules.items(), key=lambda rule: rule[0].split("/"))


class HostPaths(NamedTuple):
    """What of this machine a shell can read, and what is hidden from it."""

    readable: tuple[str, ...]
    hidden: tuple[str, ...]


def _under(path: str, directory: str) -> bool:
    return path.startswith(directory.rstrip("/") + "/")


def _nearest_parent(path: str, among: Mapping[str, object]) -> str:
    """The innermost directory above `path` that is in `among`, or ""."""
    parent = os.path.dirname(path)
    while parent != path:
        if parent in among:
            return parent
        path, parent = parent, os.path.dirname(parent)
    return ""


def host_tool_paths(private: Sequence[str], more_programs: Sequence[str] = ()) -> list[str]:
    """What a shell must read of this machine: the toolchains on PATH, and its certificates."""
    readable = toolchains_on(os.environ.get("PATH", ""), private)
    for program in filter(None, map(shutil.which, ("node", "python3", *more_programs))):
        readable += installation_of(program, private)
    for path in filter(None, map(os.environ.get, CERTIFICATE_VARIABLES)):
        readable.append(os.path.abspath(path))
    return readable


def installation_of(executable: str, private: Iterable[str]) -> list[str]:
    """What must be readable to start a program: its prefix, and that of each link on the way.

    A prefix that holds anything `private`, as that of ~/bin/tool does, is never opened.
    """
    never_shown = _never_shown(private)
    paths = []
    for file in _link_chain(Path(executable).absolute()):
        prefix = str(_install_prefix(file))
        if _contains_any(prefix, never_shown):
            paths.append(str(file))
        else:
            paths += [prefix, os.path.realpath(prefix)]
    return list(dict.fromkeys(paths))


def toolchains_on(search_path: str, private: Iterable[str]) -> list[str]:
    """What must be readable to use the programs on a PATH."""
    never_shown = _never_shown(private)
    wanted = []
    for directory in map(Path, filter(os.path.isabs, search_path.split(os.pathsep))):
        wanted.append(directory)
        if "node_modules" in directory.parts:
            wanted.append(_install_prefix(directory))
        elif directory.name in ("bin", "shims") and _is_a_prefix(directory.parent, never_shown):
            wanted += [directory.parent / part for part in _PARTS_OF_A_TOOLCHAIN]
    names = []
    for path in wanted:
        names += [os.path.normpath(path), os.path.realpath(path)]
    return [
        p for p in dict.fromkeys(names) if os.path.exists(p) and not _contains_any(p, never_shown)
    ]


def _install_prefix(file: Path) -> Path:
    """The directory into which the program was installed."""
    if "node_modules" in file.parts:
        # npm may put a package's dependencies anywhere in the outermost one.
        return Path(*file.parts[: file.parts.index("node_modules") + 1])
    return file.parent.parent if file.parent.name in ("bin", "shims") else file.parent


def _never_shown(private: Iterable[str]) -> list[str]:
    """The private paths, and the places where tools keep their logins."""
    home = Path.home().resolve()
    return [str(home / ".local" / "share"), str(home / ".cargo" / "credentials.toml"), *private]


def _is_a_prefix(directory: Path, never_shown: list[str]) -> bool:
    return os.path.realpath(directory) not in ("/", *never_shown)


def _contains_any(directory: str, never_shown: list[str]) -> bool:
    real = os.path.realpath(directory)
    return any(path == real or _under(path, real) for path in never_shown)


def _link_chain(file: Path) -> Iterator[Path]:
    """The file, and each link's target in turn."""
    yield file
    while file.is_symlink():
        file = Path(os.path.normpath(file.parent.resolve() / file.readlink()))
        yield file
