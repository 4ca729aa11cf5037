"""Look skills up by the names and paths that eval files give."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from skill_lens_core.errors import UserError
from skill_lens_core.loading.discovery import list_directory
from skill_lens_core.loading.repository import parents_of
from skill_lens_core.loading.skills import SKILL_FILE, directory_name, read_skill
from skill_lens_core.models.skill import Skill


class SkillIndex:
    """Finds skills by name or path. It reads nothing until it is asked, as most runs never ask."""

    def __init__(self, skill_files: Iterable[Path]) -> None:
        self.real_path: Callable[[Path], str] = cache(os.path.realpath)
        self.read = cache(read_skill)
        """All of one loading shares these two, so that no file is resolved or parsed twice."""
        self._given = {self.real_path(file): file for file in skill_files}
        self._skills: dict[str, Skill | None] = {}
        self._siblings = cache(self._skills_in)
        self.named_by_path: dict[str, Skill] = {}
        """The skills that files point at, by name. A run's paths need not hold them."""

    def is_given(self, skill: Skill) -> bool:
        """Whether it lies under the run's paths."""
        return self.real_path(skill.path) in self._given

    def at(self, path: Path) -> Skill | None:
        """The skill that has this directory or this `SKILL.md`."""
        skill = self._skill(path if path.name == SKILL_FILE else path / SKILL_FILE)
        if skill:
            self.named_by_path.setdefault(skill.name, skill)
        return skill

    def around(self, file: Path) -> Skill | None:
        """The nearest of the run's skills that holds the file."""
        above = (os.path.join(parent, SKILL_FILE) for parent in parents_of(self.real_path(file)))
        return next((self._skill(self._given[one]) for one in above if one in self._given), None)

    def under(self, directory: Path) -> list[Skill]:
        return [*self._by_ancestor.get(os.path.realpath(directory), ())]

    def named(self, name: str, near: Path) -> Skill | None:
        """The nearest of the run's skills with this name or directory, or a sibling of `near`."""
        name = name.strip().lower()
        found = self._by_name.get(name, [])
        if not found and os.path.isfile(near / SKILL_FILE):
            found = self.beside(near, name)
        by_own_name = [skill for skill in found if skill.name.lower() == name]
        return nearest(by_own_name or found, near) if found else None

    def beside(self, directory: Path, name: str) -> list[Skill]:
        """The skills next to this directory that have this name or directory, in any case."""
        return self._siblings(Path(os.path.abspath(directory)).parent).get(name.lower(), [])

    @cached_property
    def _by_name(self) -> dict[str, list[Skill]]:
        return _by_their_names(self._all_given())

    @cached_property
    def _by_ancestor(self) -> dict[str, list[Skill]]:
        found: dict[str, list[Skill]] = {}
        for skill in self._all_given():
            for parent in parents_of(self.real_path(skill.path)):
                found.setdefault(parent, []).append(skill)
        return found

    def _all_given(self) -> Iterator[Skill]:
        return filter(None, map(self._skill, self._given.values()))

    def _skills_in(self, directory: Path) -> dict[str, list[Skill]]:
        files = []
        with suppress(UserError):
            files = [Path(entry, SKILL_FILE) for entry in list_directory(directory)]
        return _by_their_names(filter(None, map(self._skill, files)))

    def _skill(self, file: Path) -> Skill | None:
        try:
            real = self.real_path(file)
        except ValueError:
            return None
        if real not in self._skills:
            file = self._given.get(real, Path(os.path.normpath(file)))
            try:
                self._skills[real] = self.read(file)[0]
            except UserError:
                # Its own suite says what is wrong with it.
                broken = Skill(directory_name(file.parent), path=file)
                self._skills[real] = broken if real in self._given else None
        return self._skills[real]


def nearest(skills: Iterable[Skill], directory: Path) -> Skill:
    """The skill whose path shares the most with this directory."""
    here = os.path.abspath(directory)
    return max(skills, key=lambda one: len(os.path.commonpath([here, os.path.abspath(one.path)])))


def _by_their_names(skills: Iterable[Skill]) -> dict[str, list[Skill]]:
    found: dict[str, list[Skill]] = {}
    for skill in skills:
        for name in {skill.name.lower(), directory_name(skill.directory).lower()}:
            found.setdefault(name, []).append(skill)
    return found
