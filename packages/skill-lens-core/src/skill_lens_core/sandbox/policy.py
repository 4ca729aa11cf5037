"""What a confined process may touch, apart from how an OS enforces it."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Access = Literal["read", "write", "hide"]

# Enough to start programs. The rest of /etc can hold credentials.
SYSTEM_PATHS = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"),
    *("/etc/alternatives", "/etc/ld.so.cache", "/etc/passwd", "/etc/group", "/etc/hosts"),
    *("/etc/nsswitch.conf", "/etc/localtime", "/etc/ssl/certs", "/etc/fonts", "/etc/mime.types"),
    *("/System", "/Library/Frameworks", "/Library/Developer", "/private/var/db/timezone"),
)


@dataclass(frozen=True, slots=True)
class Policy:
    """System directories are readable, and nothing else but what is listed. There is no network."""

    cwd: str
    writable: tuple[str, ...] = ()
    readable: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()
    """Kept out of sight even under a readable directory, as a project in /usr/src is."""

    def rules(self) -> list[tuple[str, Access]]:
        """Outermost first, so that a later rule overrides an earlier one."""
        readable = [path for path in (*SYSTEM_PATHS, *self.readable) if os.path.exists(path)]
        rules: dict[str, Access] = dict.fromkeys(readable, "read")
        rules |= dict.fromkeys(self.writable, "write")
        for path in sorted(self.hidden):
            nearest = next((str(p) for p in Path(path).parents if str(p) in rules), "")
            if rules.get(nearest) == "read" and os.path.exists(path):
                rules.setdefault(path, "hide")
        return sorted(rules.items(), key=lambda rule: Path(rule[0]).parts)


def installation_of(executable: str, private: Iterable[str]) -> list[str]:
    """What must be readable to start a program: its prefix, and that of each link on the way.

    A prefix that holds anything `private`, as that of ~/bin/tool does, is never opened.
    """
    home = Path.home()
    closed = [home / ".local" / "share", home / ".cargo" / "credentials.toml", *map(Path, private)]
    paths = []
    for file in _link_chain(Path(executable).absolute()):
        prefix = file.parent.parent if file.parent.name in ("bin", "shims") else file.parent
        opens_too_much = any(path.is_relative_to(prefix) for path in closed)
        paths += [str(file)] if opens_too_much else [str(prefix), os.path.realpath(prefix)]
    return list(dict.fromkeys(paths))


def _link_chain(file: Path) -> Iterator[Path]:
    yield file
    while file.is_symlink():
        file = Path(os.path.normpath(file.parent.resolve() / file.readlink()))
        yield file
