"""Split the edit of a skill into hunks, and write versions that have only some of them."""

import ast
import json
import os
import stat
import tomllib
import warnings
from codecs import BOM_UTF8
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from skill_lens_core.errors import UserError
from skill_lens_core.experiments.line_changes import Row, aligned
from skill_lens_core.loading.parsing.text import decode
from skill_lens_core.loading.skills import parse_skill
from skill_lens_core.models.blame import Change
from skill_lens_core.models.skill import Bundle, Skill

_PARSERS: dict[str, Callable[[str], object]] = {
    ".py": ast.parse,
    ".json": json.loads,
    ".toml": tomllib.loads,
}


@dataclass(frozen=True, slots=True, eq=False)
class Hunk:
    """One changed line with the blank lines beside it, or a change to a whole file."""

    file: Path
    line: int
    change: Change
    text: str = ""
    source: str = ""
    """The whole text that `text` is a line of, since a secret can span lines."""
    old_text: str = ""
    old_source: str = ""
    """The same two, as they were before a line was changed."""


class _File(NamedTuple):
    content: bytes
    is_executable: bool


class SkillEdit:
    """The hunks that lead from one version of a skill to another."""

    def __init__(self, old: Skill, new: Skill) -> None:
        self._old, self._new = old, new
        self._main = _FileEdit(new.path, _read(old.path), _read(new.path))
        self._others: dict[str, _FileEdit] = {}
        for name in sorted({*old.bundle.paths, *new.bundle.paths}):
            before = _read(old.source(name)) if name in old.bundle.paths else None
            after = _read(new.source(name)) if name in new.bundle.paths else None
            self._others[name] = _FileEdit(new.file(name), before, after)
        self.hunks = [hunk for file in (self._main, *self._others.values()) for hunk in file.hunks]
        now = self._parsed(set(self.hunks))
        if (now.frontmatter, now.instructions) != (new.frontmatter, new.instructions):
            raise UserError(f"{new.path} was edited during the run")

    def parses_with(self, taken: Container[Hunk]) -> bool:
        """Whether these hunks alone give a skill that is as well formed as both its versions."""
        try:
            mixed = self._parsed(taken)
        except UserError:
            return False
        if self._old.description and self._new.description and not mixed.description:
            return False
        return all(file.parses_with(taken) for file in self._others.values())

    def write(self, taken: Container[Hunk], parent: Path) -> Skill:
        """Write the skill with only these hunks into a folder in `parent`, and return it."""
        new = self._new
        depth = max((name.count("../") for name in self._others), default=0)
        directory = parent.joinpath(*Path(os.path.realpath(new.directory)).parts[1:][-depth - 1 :])
        path = directory / new.path.name
        self._main.write(taken, path)
        files: list[str] = []
        shared: list[str] = []
        for name, file in self._others.items():
            if file.write(taken, Path(os.path.normpath(directory / name))):
                (shared if name.startswith("../") else files).append(name)
        bundle = Bundle(tuple(files), shared=tuple(shared), origin=directory)
        skill = replace(self._parsed(taken), path=path, bundle=bundle, guards=new.guards)
        return replace(skill, plugin=new.plugin, place=new.place)

    def _parsed(self, taken: Container[Hunk]) -> Skill:
        file, path = self._main.version(taken), self._new.path
        assert file is not None
        skill, _ = parse_skill(decode(file.content, path), path)
        return skill


class _FileEdit:
    """The hunks of one file. Every version of a text has the new version's line endings."""

    def __init__(self, path: Path, old: _File | None, new: _File | None) -> None:
        self._path, self._old, self._new = path, old, new
        self._rows: list[Row] = []
        self._hunk_of_row: dict[int, Hunk] = {}
        self._whole: Hunk | None = None
        self._mode: Hunk | None = None
        if old is None or new is None:
            self._whole = Hunk(path, 1, "file added" if new else "file removed")
        else:
            self._compare(old, new)
        hunks = [self._whole, self._mode, *self._hunk_of_row.values()]
        self.hunks = list(dict.fromkeys(filter(None, hunks)))

    def _compare(self, old: _File, new: _File) -> None:
        if old.is_executable != new.is_executable:
            self._mode = Hunk(self._path, 1, "mode changed")
        if old.content == new.content:
            return
        # No line would show that a file was saved differently, yet that can break a script.
        is_prose = self._path.suffix.lower() == ".md"
        if not is_prose and _way_saved(old.content) != _way_saved(new.content):
            self._whole = Hunk(self._path, 1, "file changed")
            return
        try:
            before, after = decode(old.content, self._path), decode(new.content, self._path)
        except UserError:
            self._whole = Hunk(self._path, 1, "file changed")
            return
        self._rows = aligned(_lines(before), _lines(after))
        self._hunk_of_row = _line_hunks(self._path, self._rows, before, after)

    def version(self, taken: Container[Hunk]) -> _File | None:
        """The file with only these hunks, or None if it then does not exist."""
        old, new = self._old, self._new
        if old is None or new is None:
            return new if self._whole in taken else old
        content = new.content
        if self._whole and self._whole not in taken:
            content = old.content
        elif any(hunk not in taken for hunk in self._hunk_of_row.values()):
            ending = "\r\n" if b"\r\n" in new.content else "\n"
            lines = [
                row.new if self._hunk_of_row.get(index) in taken else row.old
                for index, row in enumerate(self._rows)
            ]
            content = "".join(line + ending for line in lines if line is not None).encode()
        return _File(content, new.is_executable if self._mode in taken else old.is_executable)

    def parses_with(self, taken: Container[Hunk]) -> bool:
        if not self._hunk_of_row or self._parses(self.version(taken)):
            return True
        # If the edit itself broke the syntax, that may be the cause.
        return not (self._parses(self._old) and self._parses(self._new))

    def _parses(self, file: _File | None) -> bool:
        parse = _PARSERS.get(self._path.suffix)
        if parse is None or file is None:
            return True
        try:
            with warnings.catch_warnings(action="ignore"):
                parse(file.content.decode("utf-8-sig"))
        except (SyntaxError, ValueError):
            return False
        return True

    def write(self, taken: Container[Hunk], target: Path) -> bool:
        """Write the file with only these hunks, and return whether it then exists."""
        file = self.version(taken)
        if file is None:
            return False
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(file.content)
        target.chmod(0o755 if file.is_executable else 0o644)
        return True


def _read(path: Path) -> _File:
    return _File(path.read_bytes(), bool(path.stat().st_mode & stat.S_IXUSR))


def _way_saved(content: bytes) -> tuple[bool, bool, bool]:
    """Whether a file has a byte order mark, carriage returns, and a final newline."""
    return content.startswith(BOM_UTF8), b"\r" in content, content.endswith(b"\n")


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _line_hunks(path: Path, rows: Sequence[Row], before: str, after: str) -> dict[int, Hunk]:
    """The hunk of each changed row, by the row's index."""
    last_line = max(len(_lines(after)), 1)
    hunks, line = {}, 1
    for index, row in enumerate(rows):
        if row.new is None:
            hunks[index] = Hunk(path, min(line, last_line), "removed", row.old or "", before)
            continue
        if row.is_changed:
            change: Change = "added" if row.old is None else "changed"
            hunks[index] = Hunk(path, line, change, row.new, after, row.old or "", before)
        line += 1
    _join_moves(rows, hunks)
    _join_blank_lines(rows, hunks)
    return hunks


def _join_moves(rows: Sequence[Row], hunks: dict[int, Hunk]) -> None:
    """Make one hunk of a line that moved, or its removal alone would look like a cause."""
    changed = [index for index in hunks if not rows[index].is_blank]
    added = {rows[index].new: index for index in changed if rows[index].old is None}
    for index in changed:
        if rows[index].new is None and rows[index].old in added:
            arrival = added.pop(rows[index].old)
            hunks[index] = hunks[arrival] = replace(hunks[arrival], change="moved")


def _join_blank_lines(rows: Sequence[Row], hunks: dict[int, Hunk]) -> None:
    """Give each changed blank line to the changed line before it, or else the one after."""
    for is_changed, indexes in groupby(range(len(rows)), key=hunks.__contains__):
        if not is_changed:
            continue
        block = list(indexes)
        owner = next((index for index in block if not rows[index].is_blank), block[0])
        for index in block:
            if rows[index].is_blank:
                hunks[index] = hunks[owner]
            else:
                owner = index
