"""What a confined process may touch, apart from how an OS enforces it."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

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
    """System directories are readable, and nothing else but what is listed."""

    cwd: str
    writable: tuple[str, ...] = ()
    readable: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()
    """Kept out of sight even under a readable directory, as a project in /usr/src is."""
    sources: Mapping[str, str] = field(default_factory=dict)
    """The real directory behind a writable path, in a sandbox that `moves_paths`."""
    ports: tuple[int, ...] = ()
    """The loopback ports that lead out. There is no other network."""
    reads_preferences: bool = False
    """Whether macOS's preferences service answers. It can show any application's settings."""

    def source_of(self, path: str) -> str:
        return self.sources.get(path, path)

    def simplified(self) -> "Policy":
        """The same, without what needs no hiding: a large suite has thousands of such paths."""
        rules = dict(self.rules())
        readable = tuple(path for path in self.readable if path in rules)
        hidden = tuple(path for path, access in rules.items() if access == "hide")
        # A first run's store is made after this, and before any program starts.
        to_come = tuple(path for path in self.hidden if not os.path.exists(path))
        return replace(self, readable=readable, hidden=hidden + to_come)

    def rules(self) -> list[tuple[str, Access]]:
        """Outermost first, so that a later rule overrides an earlier one."""
        real = {
            p: os.path.realpath(p) for p in (*SYSTEM_PATHS, *self.readable) if os.path.exists(p)
        }
        hidden = set(self.hidden)
        readable = [p for p in real if real[p] not in hidden or os.path.isdir(p)]
        rules: dict[str, Access] = dict.fromkeys(readable, "read")
        rules |= dict.fromkeys(self.writable, "write")
        # A directory that is shown through a link shows what it holds under a second name.
        for link in (path for path in readable if real[path] != path):
            hidden |= {link + p.removeprefix(real[link]) for p in hidden if _under(p, real[link])}
        for path in sorted(hidden):
            if rules.get(_nearest(path, rules)) == "read" and os.path.exists(path):
                rules.setdefault(path, "hide")
        return sorted(rules.items(), key=lambda rule: rule[0].split("/"))


def _under(path: str, directory: str) -> bool:
    return path.startswith(directory.rstrip("/") + "/")


def _nearest(path: str, among: Mapping[str, object]) -> str:
    while path != (path := os.path.dirname(path)):
        if path in among:
            return path
    return ""


def installation_of(executable: str, private: Iterable[str]) -> list[str]:
    """What must be readable to start a program: its prefix, and that of each link on the way.

    A prefix that holds anything `private`, as that of ~/bin/tool does, is never opened.
    """
    closed = _closed(private)
    paths = []
    for file in _link_chain(Path(executable).absolute()):
        prefix = str(_prefix(file))
        paths += [str(file)] if _holds(prefix, closed) else [prefix, os.path.realpath(prefix)]
    return list(dict.fromkeys(paths))


def toolchains_on(search_path: str, private: Iterable[str]) -> list[str]:
    """What must be readable to use the programs on a PATH."""
    closed = _closed(private)
    wanted = []
    for directory in map(Path, filter(os.path.isabs, search_path.split(os.pathsep))):
        wanted.append(directory)
        if "node_modules" in directory.parts:
            wanted.append(_prefix(directory))
        elif directory.name in ("bin", "shims") and _is_a_prefix(directory.parent, closed):
            wanted += [directory.parent / part for part in _PARTS_OF_A_TOOLCHAIN]
    names = (name(path) for path in wanted for name in (os.path.normpath, os.path.realpath))
    return [p for p in dict.fromkeys(names) if os.path.exists(p) and not _holds(p, closed)]


def _prefix(file: Path) -> Path:
    if "node_modules" in file.parts:
        # npm may put a package's dependencies anywhere in the outermost one.
        return Path(*file.parts[: file.parts.index("node_modules") + 1])
    return file.parent.parent if file.parent.name in ("bin", "shims") else file.parent


def _closed(private: Iterable[str]) -> list[str]:
    home = Path.home().resolve()
    return [str(home / ".local" / "share"), str(home / ".cargo" / "credentials.toml"), *private]


def _is_a_prefix(directory: Path, closed: list[str]) -> bool:
    return os.path.realpath(directory) not in ("/", *closed)


def _holds(directory: str, closed: list[str]) -> bool:
    real = os.path.realpath(directory)
    return any(path == real or _under(path, real) for path in closed)


def _link_chain(file: Path) -> Iterator[Path]:
    yield file
    while file.is_symlink():
        file = Path(os.path.normpath(file.parent.resolve() / file.readlink()))
        yield file
