"""`path_restrict`: where a call says it will write, and what really changed."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

from skill_lens_core.guards.context import GuardContext, GuardVerdict
from skill_lens_core.models.guards import Guard

PATH_KEYS = ("path", "file_path", "filePath", "notebook_path", "absolute_path", "filename", "file")
PATCHED = re.compile(r"^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\s*$", re.M)
_MOST_LINKS = 8
_NOWHERE = "/nonexistent/workspace"

FileStamps = dict[str, tuple[int, int, int]]


def paths_named(arguments: Any) -> Iterator[str]:
    if isinstance(arguments, list):
        for entry in arguments:
            yield from paths_named(entry)
    elif isinstance(arguments, dict):
        named = [arguments[key] for key in PATH_KEYS if isinstance(arguments.get(key), str)]
        # Beside a path, text is a file's content, although it may look like a patch.
        yield from named or paths_named(list(arguments.values()))
    elif isinstance(arguments, str):
        yield from PATCHED.findall(arguments)


def check_call(guard: Guard, guard_context: GuardContext) -> GuardVerdict:
    if guard_context.call and guard_context.call.reads_skill and guard_context.call.kind == "read":
        return True, ""
    arguments = guard_context.call.arguments if guard_context.call else {}
    field = arguments.get(guard.spec.field or "")
    paths = [field] if isinstance(field, str) else list(paths_named(arguments))
    if not paths and guard_context.call and guard_context.call.kind != "shell":
        return False, "the call names no path that can be checked"
    for path in paths:
        resolved = resolve(path, guard_context)
        if resolved is None or not allows(guard, resolved):
            return False, f"{path!r} is {outside(guard)}"
    return True, ""


def outside(guard: Guard) -> str:
    return f"outside the allowed paths ({', '.join(guard.spec.allow or ['none'])})"


def resolve(path: str, guard_context: GuardContext) -> str | None:
    """The path inside the workspace, with `..` and links followed; None if it leads out."""
    root, path = guard_context.workspace or _NOWHERE, path.strip()
    if path.startswith("~") or "\0" in path:
        return None
    # A link that the agent made names the workspace as the agent sees it.
    for _ in range(_MOST_LINKS):
        if guard_context.mount and f"{path}/".startswith(f"{guard_context.mount}/"):
            path = root + path.removeprefix(guard_context.mount)
        path = os.path.realpath(os.path.join(root, path))
        if path.startswith(root + os.sep):
            return path[len(root) + 1 :].replace(os.sep, "/")
    return None


def allows(guard: Guard, path: str) -> bool:
    return any(_is_under(path.split("/"), entry.split("/")) for entry in guard.spec.allow or ())


def _is_under(segments: list[str], allowed: list[str]) -> bool:
    for depth, part in enumerate(allowed):
        if part == "**":
            rest = allowed[depth + 1 :]
            return any(_is_under(segments[n:], rest) for n in range(depth, len(segments)))
        if depth == len(segments):
            return False
        if segments[depth] != part and not fnmatchcase(segments[depth], part):
            return False
    return True


def file_stamps(root: str) -> FileStamps:
    """Each file and link. A change time cannot be set back, as a modification time can."""
    found, pending = {}, [""]
    while pending:
        prefix = pending.pop()
        with suppress(OSError):
            for entry in list(os.scandir(f"{root}/{prefix}")):
                if entry.is_dir(follow_symlinks=False) and os.access(entry, os.R_OK | os.X_OK):
                    pending.append(f"{prefix}{entry.name}/")
                    continue
                with suppress(OSError):
                    status = entry.stat(follow_symlinks=False)
                    found[prefix + entry.name] = status.st_ino, status.st_size, status.st_ctime_ns
    return found


def changes(before: FileStamps, after: FileStamps) -> list[str]:
    return sorted({path for path, _ in before.items() ^ after.items()})
