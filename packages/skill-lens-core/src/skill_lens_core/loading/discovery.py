"""Find the skills under a path."""

import os
from collections.abc import Container, Iterable, Iterator
from math import inf
from pathlib import Path
from typing import NamedTuple

from skill_lens_core.errors import Problem, UserError
from skill_lens_core.loading.names import SUITE_BESIDE_A_SKILL
from skill_lens_core.loading.skills import SKILL_FILE
from skill_lens_core.models.skill import WITHHELD_DIRECTORIES

PLUGIN_EVALS = ("evals", "evals.yaml")
"""With one of these in it, a directory of skills is a plugin."""
NOT_SEARCHED = WITHHELD_DIRECTORIES | {"site-packages", "bower_components", ".tox", ".nox"}
# Enough for a link to a folder of grouped skills, and no walk of the disk for a link to "/".
_LEVELS_BEHIND_A_LINK = 2

Listings = dict[Path, list[os.DirEntry[str]]]


class SearchResult(NamedTuple):
    skill_files: list[Path]
    """Every `SKILL.md`, mirrors included."""
    eval_directories: list[Path]
    """Each directory with `evals/` or a suite's file in it, whether or not it is a skill."""
    listed: Listings
    """All the entries of each directory that was searched."""


def find_skill_files(path: Path) -> list[Path]:
    """Each skill's `SKILL.md`, once, however many links lead to it."""
    return list(group_mirrors(search(path).skill_files))


def search(path: Path, skipped: Container[str] = ()) -> SearchResult:
    """Walk the directories under `path`. A `path` that is a file is taken for a `SKILL.md`.

    Nothing is found at or under the absolute paths in `skipped`, unless `path` itself lies there.
    """
    if not os.path.exists(path):
        raise UserError(Problem("no such file or directory", path))
    found = SearchResult(skill_files=[], eval_directories=[], listed={})
    if os.path.isdir(path):
        _walk(path, inf, found, skipped)
    else:
        found.skill_files.append(path)
    return found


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
        has_evals = any(os.path.exists(directory / name) for name in PLUGIN_EVALS)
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


def _walk(
    directory: Path, levels_left: float, found: SearchResult, skipped: Container[str]
) -> None:
    entries = found.listed[directory] = list_directory(directory)
    if skipped:
        entries = [entry for entry in entries if os.path.abspath(entry) not in skipped]
    if any(_may_hold_evals(entry.name) for entry in entries):
        found.eval_directories.append(directory)
    for entry in entries:
        if entry.name == SKILL_FILE and not os.path.isdir(entry):
            found.skill_files.append(directory / entry.name)
        elif levels_left > 0 and entry.name.lower() not in NOT_SEARCHED and _may_enter(entry):
            limit = _LEVELS_BEHIND_A_LINK if entry.is_symlink() else inf
            _walk(directory / entry.name, min(levels_left - 1, limit), found, skipped)


def _may_hold_evals(name: str) -> bool:
    return name.lower() == "evals" or SUITE_BESIDE_A_SKILL.fullmatch(name) is not None


def _may_enter(entry: os.DirEntry[str]) -> bool:
    # Repositories hold directories such as a database's, which only another user can list.
    is_directory = os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()
    return is_directory and os.access(entry, os.R_OK | os.X_OK)
