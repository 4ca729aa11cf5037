"""The one description of an environment's sandbox, for setup, shells, checks and products."""

import os
import re
import shlex
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from skill_lens_core.environment.confinement import Sandbox
from skill_lens_core.environment.copies import Directory, PrivateCopy
from skill_lens_core.environment.files import FileTree, Refused
from skill_lens_core.environment.policy import Policy
from skill_lens_core.environment.variables import base_variables
from skill_lens_core.environment.workspace import USUAL_MOUNT_POINT

_SUPPORT = "/run/skill-lens"
_CALLS = "/run/skill-lens-calls"
_MOST_CONFIG_BYTES = 1_000_000
_HOSTS = "127.0.0.1 localhost\n::1 localhost\n"
_USUAL_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_EXPANDED = re.compile(r"\$(?:(PATH|HOME|PWD)\b|\{(PATH|HOME|PWD)\})")
# Every file of a copy has a new inode, for which git would otherwise read them all again.
_GIT_CONFIG = """\
[user]
\tname = Agent
\temail = agent@example.com
[init]
\tdefaultBranch = main
[core]
\texcludesFile = ~/.config/git/ignore
\tcheckStat = minimal
\ttrustctime = false
[gc]
\tauto = 0
[safe]
\tdirectory = *
"""


@dataclass(frozen=True, slots=True)
class MountPoints:
    """Where the workspace and the home appear, in a sandbox that `moves_paths`."""

    workspace: str
    home: str

    @classmethod
    def beside(cls, readable: Iterable[str]) -> "MountPoints":
        """The usual ones, with a number added to one that holds something to be read."""
        taken = [f"{path}/" for path in readable]
        return cls(_unused(USUAL_MOUNT_POINT, taken), _unused("/home/agent", taken))


def _unused(path: str, taken: list[str]) -> str:
    candidate, number = path, 0
    while any(other.startswith(f"{candidate}/") for other in taken):
        number += 1
        candidate = f"{path}-{number}"
    return candidate


@dataclass(frozen=True, slots=True, kw_only=True)
class Contents:
    """What one sandbox is made of."""

    workspace: Directory
    home: PrivateCopy
    tmp: PrivateCopy | None = None
    """If it is unset, the sandbox gets an empty one."""
    mount_points: MountPoints
    root: Directory | None = None
    """An image's file system, in place of this machine's."""
    image_variables: Mapping[str, str] = field(default_factory=dict)
    case_variables: Mapping[str, str] = field(default_factory=dict)
    also_readable: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class SandboxView:
    """An environment as the programs in it see it. Extend `policy` with a program's own needs."""

    sandbox: Sandbox
    policy: Policy
    workspace: str
    home: str
    temporary: str
    support: str
    """A directory of our own files, which programs can only read."""
    calls: str
    """Where fake programs leave their calls."""
    temporary_lines: dict[str, str] = field(default_factory=dict)
    """What `append_temporarily` has put in the home, by path."""

    @property
    def search_path(self) -> str:
        return self.policy.variables["PATH"]

    def with_variables(self, variables: Mapping[str, str]) -> "SandboxView":
        policy = replace(self.policy, variables={**self.policy.variables, **variables})
        return replace(self, policy=policy)

    def append_in_home(self, path: str, text: str) -> None:
        """Add lines to a file in the home, unless setup has left something else in its place."""
        with suppress(Refused, OSError):
            file = Path(self._home_files.resolve(path))
            file.parent.mkdir(parents=True, exist_ok=True)
            if file.is_file() or not file.exists():
                with file.open("a", encoding="utf-8") as opened:
                    opened.write(text)

    def append_temporarily(self, path: str, text: str) -> None:
        """Add lines to a file in the home, until `remove_temporary_lines`."""
        self.append_in_home(path, text)
        self.temporary_lines[path] = text

    def remove_temporary_lines(self) -> None:
        """Leave in each such file only what setup and the agent wrote."""
        for path, text in self.temporary_lines.items():
            with suppress(Refused, OSError):
                file = Path(self._home_files.regular_file(path))
                content = self._home_files.read_bytes(path, _MOST_CONFIG_BYTES)
                if rest := content.replace(text.encode(), b"", 1):
                    file.write_bytes(rest)
                else:
                    file.unlink()

    def keep_path_in_login_shells(self) -> None:
        """An image's /etc/profile sets PATH afresh, and some products start login shells."""
        line = f"\nexport PATH={shlex.quote(self.search_path)}:$PATH\n"
        self.append_temporarily(".profile", line)

    @property
    def _home_files(self) -> FileTree:
        return FileTree(self.policy.source_of(self.home))


def make_view(contents: Contents, sandbox: Sandbox, scratch: Path) -> SandboxView:
    """Lay out a sandbox, with its temporary directories under `scratch`."""
    own = {name: str(scratch / name) for name in ("tmp", "shm", "calls", "support")}
    for directory in own.values():
        os.mkdir(directory)
    if contents.tmp:
        own["tmp"] = contents.tmp.path
    real = [contents.workspace.path, contents.home.path, own["tmp"], own["calls"], own["support"]]
    seen = real
    if sandbox.moves_paths:
        seen = [contents.mount_points.workspace, contents.mount_points.home, "/tmp"]
        seen += [_CALLS, _SUPPORT]
    sources = dict(zip(seen, real, strict=True))
    workspace, home, temporary, calls, support = seen
    writable = [workspace, home, temporary, calls]
    readable = [support, *contents.also_readable]
    if sandbox.moves_paths:
        sources["/dev/shm"] = own["shm"]
        writable.append("/dev/shm")
    directories = [contents.workspace, contents.home]
    if contents.root:
        directories.append(contents.root)
        (scratch / "hosts").write_text(_HOSTS)
        sources["/etc/hosts"] = str(scratch / "hosts")
        readable.append("/etc/hosts")
    policy = Policy(
        cwd=workspace,
        writable=tuple(writable),
        readable=tuple(readable),
        sources=sources,
        root=contents.root.path if contents.root else None,
        variables=_variables(contents, workspace, home, temporary),
        measured=(*(one.on_disk for one in directories), own["tmp"], own["shm"], own["calls"]),
        inherited_bytes=sum(one.inherited_bytes for one in directories),
    )
    view = SandboxView(
        sandbox=sandbox,
        policy=policy,
        workspace=workspace,
        home=home,
        temporary=temporary,
        support=support,
        calls=calls,
    )
    if not os.path.lexists(f"{contents.home.path}/.gitconfig"):
        view.append_in_home(".gitconfig", _GIT_CONFIG)
    return view


def put_our_git_config_first(home: str) -> None:
    """Give git an identity even in a home that came with a config, whose own lines still win."""
    with suppress(Refused):
        file = Path(FileTree(home).regular_file(".gitconfig"))
        file.write_bytes(_GIT_CONFIG.encode() + file.read_bytes())


def _variables(contents: Contents, workspace: str, home: str, temporary: str) -> dict[str, str]:
    """PATH, an image's variables and the case's, in which $PATH, $HOME and $PWD are filled in."""
    if contents.root:
        variables = {"PATH": _USUAL_PATH, **contents.image_variables}
        variables.pop("HOME", None)
    else:
        usual = os.environ.get("PATH", os.defpath)
        variables = {"PATH": base_variables(temporary).get("PATH", usual)}
    known = {"PATH": variables["PATH"], "HOME": home, "PWD": workspace}
    for name, value in contents.case_variables.items():
        variables[name] = _EXPANDED.sub(lambda found: known[found[1] or found[2]], value)
    return variables
