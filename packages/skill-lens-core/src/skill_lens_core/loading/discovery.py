"""Find the skills under a path."""

import os
from collections.abc import Iterable, Iterator
from math import inf
from pathlib import Path

from skill_lens_core.errors import Problem, UserError
from skill_lens_core.loading.bundle import WITHHELD_DIRECTORIES
from skill_lens_core.loading.skills import SKILL_FILE

_NOT_SEARCHED = WITHHELD_DIRECTORIES | {"site-packages", "bower_components", ".tox", ".nox"}
# Enough for a link to a folder of grouped skills, and no walk of the disk for a link to "/".
_LEVELS_BEHIND_A_LINK = 2


def find_skill_files(path: Path) -> list[Path]:
    """Each skill's `SKILL.md`, once, however many links lead to it."""
    return list(group_mirrors(search(path)))


def search(path: Path) -> list[Path]:
    """Every `SKILL.md` under `path`, mirrors included; or `path` itself if it is a file."""
    if os.path.isdir(path):
        return list(_walk(path, inf))
    if os.path.exists(path):
        return [path]
    raise UserError(Problem("no such file or directory", path))


def group_mirrors(files: Iterable[Path]) -> dict[Path, list[Path]]:
    """For each real skill, its `SKILL.md` and all the directories that show it."""
    by_real_path: dict[str, list[Path]] = {}
    for file in files:
        by_real_path.setdefault(os.path.realpath(file), []).append(file)
    groups = {}
    for real, mirrors in by_real_path.items():
        original = _original(real, mirrors)
        groups[original] = list(dict.fromkeys(file.parent for file in (original, *mirrors)))
    return groups


def plugin_directories(root: Path, skill_files: list[Path]) -> Iterator[tuple[Path, list[Path]]]:
    """Each directory of skills that has evals of its own, with the skills under it."""
    members: dict[Path, list[Path]] = {}
    for file in skill_files:
        if file == root:
            continue
        for parent in file.relative_to(root).parents[1:]:
            members.setdefault(root / parent, []).append(file)
    for directory, files in members.items():
        has_evals = any(os.path.exists(directory / name) for name in ("evals", "evals.yaml"))
        if has_evals and not os.path.lexists(directory / SKILL_FILE):
            yield directory, files


def list_directory(directory: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(directory) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except OSError as error:
        raise UserError(Problem(f"cannot be listed: {error.strerror}", directory)) from None


def _original(real: str, mirrors: list[Path]) -> Path:
    for file in mirrors:
        if os.path.abspath(file) == real:
            return file
    for file in mirrors:
        if not file.is_symlink():
            return file
    # A link to another skill's SKILL.md is that skill, whose files lie beside the target.
    return Path(real) if os.path.basename(real) == SKILL_FILE else mirrors[0]


def _walk(directory: Path, levels_left: float) -> Iterator[Path]:
    for entry in list_directory(directory):
        if entry.name == SKILL_FILE and not os.path.isdir(entry):
            yield directory / entry.name
        elif levels_left > 0 and entry.name.lower() not in _NOT_SEARCHED and _may_enter(entry):
            limit = _LEVELS_BEHIND_A_LINK if entry.is_symlink() else inf
            yield from _walk(directory / entry.name, min(levels_left - 1, limit))


def _may_enter(entry: os.DirEntry[str]) -> bool:
    # Repositories hold directories such as a database's, which only another user can list.
    is_directory = os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()
    return is_directory and os.access(entry, os.R_OK | os.X_OK)
