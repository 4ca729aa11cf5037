"""The OS sandbox: bubblewrap on Linux, sandbox-exec on macOS."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from skill_lens_core.environment import macos
from skill_lens_core.environment.files import Refused
from skill_lens_core.environment.policy import Policy
from skill_lens_core.errors import UserError
from skill_lens_core.models.setting_types import SandboxMode

_PR_SET_DUMPABLE = 4
_HOW_TO_GET_ONE = (
    "On Linux, install bubblewrap (`sudo apt-get install bubblewrap`). Ubuntu 23.10 and later "
    "also need `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0` or an AppArmor "
    "profile for bwrap, and a container must allow user namespaces"
)
# A program that may talk to a model also needs terminals for its shell, and to check certificates.
_SEATBELT_FOR_AGENTS = (
    "(allow pseudo-tty)",
    '(allow file-read* file-write* file-ioctl (literal "/dev/ptmx"))',
    '(allow file-read* file-write* (require-all (regex #"^/dev/ttys[0-9]+")'
    ' (extension "com.apple.sandbox.pty")))',
    '(allow mach-lookup (global-name "com.apple.trustd.agent"))',
)
_SEATBELT_FOR_PREFERENCES = (
    "(allow user-preference-read)",
    '(allow ipc-posix-shm-read* (ipc-posix-name-prefix "apple.cfprefs."))',
    '(allow mach-lookup (global-name "com.apple.cfprefsd.daemon"))',
    '(allow mach-lookup (global-name "com.apple.cfprefsd.agent"))',
    '(allow mach-lookup (local-name "com.apple.cfprefsd.agent"))',
)
# A rule for one operation outranks any later wildcard, so each rule names `file-read-data`.
_SEATBELT_VERBS = {
    "read": "allow file-read* file-read-data",
    "write": "allow file* file-read-data",
    "hide": "deny file-read-data",
}


@dataclass(frozen=True, slots=True)
class Sandbox:
    """The OS sandbox that was found on this machine, or the lack of one."""

    backend: Literal["bwrap", "sandbox-exec", "none"]
    detail: str
    executable: str = ""

    @property
    def moves_paths(self) -> bool:
        """Whether a directory can appear inside under another name."""
        return self.backend == "bwrap"

    @property
    def has_own_network(self) -> bool:
        """Whether loopback inside is apart from the machine's."""
        return self.backend == "bwrap"

    def wrap(self, argv: Sequence[str], policy: Policy) -> list[str]:
        """The command that runs `argv` under the policy."""
        if self.backend == "bwrap":
            return [self.executable, *bubblewrap_options(policy), "--", *argv]
        if self.backend == "sandbox-exec":
            return [self.executable, "-p", seatbelt_profile(policy), *argv]
        return list(argv)


def choose_sandbox(mode: SandboxMode, setting: str) -> Sandbox:
    """The sandbox to use. Raises UserError if one is required and none works.

    `setting` names the config key that holds `mode`.
    """
    if mode == "off":
        return Sandbox("none", f'not confined, because {setting} is "off"')
    sandbox = probe_sandbox()
    if sandbox.backend != "none":
        return sandbox
    if mode == "required":
        raise UserError(
            f"no working sandbox: {sandbox.detail}. {_HOW_TO_GET_ONE}. "
            f'To run without one, set {setting} = "off"'
        )
    return Sandbox("none", f"not confined, because {sandbox.detail}")


def probe_sandbox() -> Sandbox:
    """Find this system's sandbox, and check that it can start a shell."""
    backend: Literal["bwrap", "sandbox-exec"]
    backend = "sandbox-exec" if sys.platform == "darwin" else "bwrap"
    executable = shutil.which(backend)
    if executable is None:
        return Sandbox("none", f"{backend} is not on PATH")
    sandbox = Sandbox(backend, "no network; writes only to the workspace and scratch", executable)
    try:
        trial = sandbox.wrap(["/bin/sh", "-c", ":"], Policy(cwd="/"))
        done = subprocess.run(trial, capture_output=True, timeout=10, env={}, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        return Sandbox("none", f"{backend} did not start: {error}")
    if done.returncode:
        return Sandbox("none", f"{backend} failed: {done.stderr.decode(errors='replace').strip()}")
    return sandbox


def bubblewrap_options(policy: Policy) -> list[str]:
    options = ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    options += ["--proc", "/proc", "--dev", "/dev"]
    made_read_only = ["/dev", "/"]
    shown: list[str] = []
    for path, access in policy.rules():
        _check_mount_point(path, policy)
        if access == "hide" and os.path.isdir(path):
            options += ["--tmpfs", path]
            made_read_only.append(path)
            shown = [other for other in shown if not path.startswith(other + "/")]
        elif access == "hide":
            options += ["--ro-bind", os.devnull, path]
        elif access == "write":
            options += ["--bind", policy.source_of(path), path]
        elif not any(path.startswith(other + "/") for other in shown):
            options += ["--ro-bind", path, path]
            shown.append(path)
    for path in made_read_only:
        options += ["--remount-ro", path]
    return [*options, "--chdir", policy.cwd]


def _check_mount_point(path: str, policy: Policy) -> None:
    """Refuse a mount point where an earlier program has left a link."""
    for outer in policy.writable:
        if path.startswith(outer + "/"):
            point = os.path.realpath(policy.source_of(outer)) + path.removeprefix(outer)
            if os.path.realpath(point) != point:
                raise Refused(f"a link stands in the way of {path}")


def seatbelt_profile(policy: Policy) -> str:
    """The policy in the language of macOS's sandbox-exec."""
    lines = [
        "(version 1)",
        "(deny default)",
        "(allow process-fork process-exec sysctl-read file-read-metadata ipc-posix-sem)",
        "(allow signal process-info* (target same-sandbox))",
        '(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))',
        '(allow file-read* (literal "/" "/dev/random" "/dev/urandom" "/dev/zero"))',
        '(allow file-read* file-write-data (literal "/dev/null") (subpath "/dev/fd"))',
    ]
    system_rules = [(path, "read") for path in macos.readable_paths()]
    for path, access in [*system_rules, *policy.rules()]:
        lines.append(f"({_SEATBELT_VERBS[access]} (subpath {_seatbelt_string(path)}))")
    for port in policy.ports:
        lines.append(f'(allow network-outbound (remote ip "localhost:{port}"))')
    if policy.ports:
        lines += _SEATBELT_FOR_AGENTS
    if policy.reads_preferences:
        lines += _SEATBELT_FOR_PREFERENCES
    return "\n".join(lines)


def _seatbelt_string(path: str) -> str:
    return json.dumps(os.path.realpath(path), ensure_ascii=False)


def harden_this_process() -> str | None:
    """Stop a child from reading our keys through /proc. Returns a line for the report, if so."""
    if sys.platform != "linux":
        return None
    import ctypes

    failed = ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)
    return None if failed else "skill-lens is non-dumpable, so children cannot read its memory"
