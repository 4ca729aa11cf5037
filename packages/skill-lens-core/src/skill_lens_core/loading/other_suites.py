"""Give each skill the suites that lie apart from it or are another tool's, and name the rest."""

import os
import re
from collections import Counter
from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from skill_lens_core.errors import Problem, UserError
from skill_lens_core.loading.findings import Findings
from skill_lens_core.loading.formats.plugin_eval.layout import CASE_FILE, PROMPT_FILE
from skill_lens_core.loading.names import SUITE_BESIDE_A_SKILL, TRIGGER_SET
from skill_lens_core.loading.parsing.text import read_text
from skill_lens_core.loading.repository import edge_of
from skill_lens_core.loading.skill_index import SkillIndex
from skill_lens_core.loading.skills import SKILL_FILE, directory_name
from skill_lens_core.loading.suite_files import (
    OURS,
    TOOLS_READ,
    UNKNOWN,
    SuiteFinder,
    SuiteMap,
    tool_of,
)
from skill_lens_core.models.case import Blocker
from skill_lens_core.models.skill import Skill
from skill_lens_core.text import count, shorten

if TYPE_CHECKING:
    from skill_lens_core.loading.formats.foreign.translation import Translation

_MAP_IT = "map it to one under `suites` in the config"
_SKILL_NAME = re.compile(r'"skill_?name"\s*:\s*"([^"\\]+)"', re.I)


@dataclass
class Group:
    """Cases that offer several skills together. With no members, their skill was not found."""

    label: str
    directory: Path
    members: list[Skill]
    translations: "list[Translation]" = field(default_factory=list)


class OtherSuites:
    """A skill's key is the real path of its `SKILL.md`."""

    def __init__(self, index: SkillIndex, findings: Findings, mapped: SuiteMap) -> None:
        self._index, self._findings = index, findings
        self._mapped = {Path(os.path.realpath(suite)): skill for suite, skill in mapped.items()}
        self.files: dict[str, list[Path]] = {}
        """By skill, the files in our own formats."""
        self.translations: dict[str, list[Translation]] = {}
        self.groups: dict[Path, Group] = {}
        self.claimed: set[str] = set()
        """The real paths that are dealt with here, which no other reader or agent gets."""
        self._unread: list[tuple[Path, str]] = []

    def find(self, roots: list[Path], finder: SuiteFinder) -> None:
        inside = [file for root in roots for file in finder.under(root)]
        beside = list(finder.beside(roots))
        for place, skill in self._mapped.items():
            if skill and not (place.exists() and self._index.at(skill)):
                missing = skill / SKILL_FILE if place.exists() else place
                self._findings.problems.append(Problem("is in `suites`, but missing", missing))
            beside += [place] if place.is_file() else finder.under(place)
        seen = set()
        for file, is_inside in (
            *((one, True) for one in inside),
            *((one, False) for one in beside),
        ):
            if (real := self._index.real_path(file)) not in seen and real not in self.claimed:
                seen.add(real)
                self._place(file, is_inside)

    def use_only(self, evals: Path, skills: list[Skill]) -> None:
        """Forget what was found. A case in `evals` is for the skill that it names, or for all."""
        self.files, self.translations, self.groups, self._unread = {}, {}, {}, []
        for file in [evals] if evals.is_file() else SuiteFinder().under(evals):
            if (tool := tool_of(file)) in TOOLS_READ:
                for translation in self._translations_in(file, tool):
                    named = self._named_by(translation)
                    for skill in [named] if named else skills:
                        self._add(translation, skill)

    def name_the_rest(self, dealt_with: Container[str]) -> None:
        alike: dict[tuple[Path, str], list[Path]] = {}
        for file, reason in self._unread:
            if not any(os.path.realpath(place) in dealt_with for place in (file, file.parent)):
                alike.setdefault((file.parent, reason), []).append(file)
        for (folder, reason), files in alike.items():
            names = shorten(", ".join(file.name for file in files), 300)
            self._findings.notice("unread", f"not read: {names}: {reason}", folder)

    def _place(self, file: Path, is_inside: bool) -> None:
        is_mapped, mapped_skill = self._mapping_of(file)
        tool = tool_of(file) or (OURS if is_mapped and file.resolve() in self._mapped else None)
        if is_mapped and mapped_skill is None:
            # A plugin eval's case is its whole folder.
            is_one_case = file.name in (PROMPT_FILE, CASE_FILE)
            self.claimed.add(os.path.realpath(file.parent if is_one_case else file))
        elif tool is None:
            return
        elif tool in TOOLS_READ:
            self._place_translations(file, tool, mapped_skill, is_inside)
        elif tool == OURS:
            self._place_our_own(file, mapped_skill, is_inside)
        elif is_inside or self._by_its_folder(file):
            if tool != UNKNOWN:
                self.claimed.add(os.path.realpath(file))
            self._unread.append((file, f"it is written for {tool}"))

    def _place_our_own(self, file: Path, skill: Skill | None, is_inside: bool) -> None:
        home = file.parent.parent if file.parent.name == "evals" else file.parent
        if skill is None and is_inside and os.path.isfile(home / SKILL_FILE):
            # The skill's own reader takes it, or names it.
            return
        if skill is None and self._index.around(file):
            self._unread.append((file, "a skill's own suites lie directly in its `evals/`"))
        elif skill is None and self._index.under(home):
            advice = f"it is for the skills in {home}; give that path, and keep it in `evals/`"
            self._unread.append((file, advice))
        elif skill or SUITE_BESIDE_A_SKILL.fullmatch(file.name) or TRIGGER_SET.fullmatch(file.name):
            if skill := skill or self._by_its_label(file) or self._by_its_folder(file):
                self.files.setdefault(self._index.real_path(skill.path), []).append(file)
            elif is_inside:
                self._unread.append((file, f"it names none of these skills; {_MAP_IT}"))
        elif is_inside:
            self._unread.append((file, f"it is not named as a suite is; {_MAP_IT}"))

    def _place_translations(
        self, file: Path, tool: str, mapped: Skill | None, is_inside: bool
    ) -> None:
        nearby = self._index.around(file) or self._by_its_folder(file)
        left_out: Counter[str] = Counter()
        for translation in self._translations_in(file, tool):
            reason = ""
            if skill := mapped or self._skill_of(translation, nearby):
                if self._index.is_given(skill):
                    self._add(translation, skill)
                elif is_inside:
                    reason = "its skill lies outside the paths given"
            elif (
                members := self._index.under(translation.skills_under)
                if translation.skills_under
                else []
            ):
                reason = self._add_to_all(translation, members, is_inside)
            elif is_inside and (
                translation.skill_name or translation.skill_paths or translation.is_unreadable
            ):
                self._add_without_a_skill(translation)
            elif is_inside:
                reason = f"it names no skill; {_MAP_IT}"
            if reason:
                left_out[reason] += 1
        for reason, cases in left_out.items():
            self._findings.notice("unread", f"{count(cases, 'case')} not read: {reason}", file)

    def _translations_in(self, file: Path, tool: str | None) -> "Iterator[Translation]":
        # Imported late: its models take longer to build than a small suite takes to load.
        from skill_lens_core.loading.formats.foreign.reading import read_translations

        self.claimed.add(os.path.realpath(file))
        for translation in read_translations(file, str(tool)):
            self.claimed.update(map(os.path.realpath, translation.sources))
            if translation.is_disabled:
                self._findings.notice(
                    "unread", f"{translation.name} is disabled", file, translation.line
                )
            else:
                yield translation

    def _add(self, translation: "Translation", skill: Skill) -> None:
        self.translations.setdefault(self._index.real_path(skill.path), []).append(translation)
        self._pass_on_notes(translation)

    def _add_to_all(self, translation: "Translation", members: list[Skill], is_inside: bool) -> str:
        """Returns why it cannot, if a path names only some of the skills that it is for."""
        assert translation.skills_under is not None
        if not is_inside:
            return f"it is for all the skills in {translation.skills_under}; give the path above it"
        if len(members) == 1:
            self._add(translation, members[0])
            return ""
        directory = Path(os.path.normpath(translation.skills_under))
        label = directory_name(translation.file.parent if directory.name == "skills" else directory)
        self.groups.setdefault(directory, Group(label, directory, members)).translations.append(
            translation
        )
        self._pass_on_notes(translation)
        return ""

    def _add_without_a_skill(self, translation: "Translation") -> None:
        """It is blocked, and not passed over, or renaming a skill would drop its suite."""
        if not translation.is_unreadable:
            name = translation.skill_name or os.path.normpath(translation.skill_paths[0])
            translation.blockers.insert(0, Blocker(f"its skill {name!r} was not found; {_MAP_IT}"))
        group = Group(directory_name(translation.file.parent), translation.file, [])
        self.groups.setdefault(translation.file, group).translations.append(translation)

    def _pass_on_notes(self, translation: "Translation") -> None:
        # A format that has a folder for each case says each thing once for them all.
        is_one_case = translation.file.suffix in (".json", ".toml")
        place = translation.file.parent.parent if is_one_case else translation.file
        for note in sorted(translation.notes):
            self._findings.notice("format", note, place)

    def _skill_of(self, translation: "Translation", nearby: Skill | None) -> Skill | None:
        if (
            translation.skills_under
            and not translation.skill_paths
            and self._index.under(translation.skills_under)
        ):
            # A skill that holds the file is the one that its tool would find first.
            around = self._index.around(translation.file)
            is_beside = around and around.directory.resolve() == translation.file.parent.resolve()
            return around if is_beside else None
        if named := self._named_by(translation, nearby):
            return named
        if nearby and translation.skill_name:
            translation.notes.add(
                f"no skill is named {translation.skill_name!r}, so it is run on {nearby.name!r}"
            )
        return nearby or self._required_by(translation)

    def _named_by(self, translation: "Translation", nearby: Skill | None = None) -> Skill | None:
        if listed := list(filter(None, map(self._index.at, translation.skill_paths))):
            return next(
                (skill for skill in listed if skill.name == translation.skill_name), listed[0]
            )
        near = nearby.directory if nearby else translation.file.parent
        return self._index.named(translation.skill_name, near) if translation.skill_name else None

    def _required_by(self, translation: "Translation") -> Skill | None:
        names = translation.skills_checked("required")
        is_unnamed = not (translation.skill_name or translation.skill_paths)
        return (
            self._index.named(names[0], translation.file.parent) if names and is_unnamed else None
        )

    def _by_its_label(self, file: Path) -> Skill | None:
        with suppress(UserError):
            if label := _SKILL_NAME.search(read_text(file)):
                return self._index.named(label[1], file)
        return None

    def _by_its_folder(self, file: Path) -> Skill | None:
        file = Path(os.path.abspath(file))
        edge = edge_of(file.parent, otherwise=Path(file.anchor))
        for folder in file.parents[:4]:
            if folder == edge or self._index.under(folder):
                break
            if skill := self._index.named(folder.name, file):
                return skill
        return None

    def _mapping_of(self, file: Path) -> tuple[bool, Skill | None]:
        if self._mapped:
            real = Path(os.path.realpath(file))
            for place in (real, *real.parents):
                if place in self._mapped:
                    skill = self._mapped[place]
                    return True, self._index.at(skill) if skill else None
        return False, None
