"""Tell from a shell command whether an overlay has refused to rename a directory."""

import posixpath
import re
from collections.abc import Callable, Iterator

from skill_lens_core.matching.shell import simple_commands

_CROSS_DEVICE = re.compile(r"[Cc]ross-device link|\bEXDEV\b")
_REDIRECTS_ERRORS = re.compile(r"2>|&>|>&|\|&")
_GIT_MV = re.compile(r"git mv (.*?)(?: (?:\d*[<>]|&>).*)?")


def reports_a_refused_rename(output: str) -> bool:
    """Whether the output has the error with which an overlay refuses."""
    return bool(_CROSS_DEVICE.search(output))


def may_hide_a_refused_rename(script: str, is_a_file: Callable[[str], bool]) -> bool:
    """Whether the script redirects errors, and gives `git mv` what may be a directory.

    A refusal leaves no other trace. Plain `mv` does not count, since it falls back on copying.
    """
    if "mv" not in script or not _REDIRECTS_ERRORS.search(script):
        return False
    return not all(map(is_a_file, _git_mv_sources(script)))


def _git_mv_sources(script: str) -> Iterator[str]:
    for command in simple_commands(script):
        if found := next(filter(None, map(_GIT_MV.fullmatch, command.spellings())), None):
            paths = [word for word in found[1].split() if not word.startswith("-")]
            yield from (posixpath.normpath(path.strip("'\"")) for path in paths[:-1])
