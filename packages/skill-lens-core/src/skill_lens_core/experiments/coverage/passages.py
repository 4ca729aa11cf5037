"""The passages of one skill, and its versions that lack some of them."""

import os
import re
import shutil
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp

from skill_lens_core.environment.digests import digest_of
from skill_lens_core.errors import Problem, UserError
from skill_lens_core.experiments.coverage.markdown import Document
from skill_lens_core.loading.parsing.text import read_text
from skill_lens_core.models.coverage import PassageKind
from skill_lens_core.models.skill import Skill

_CHARACTERS_A_TOKEN = 4
_ALIKE_ENOUGH = 0.4
_FOLDERS_OF_PASSAGES = ("scripts/", "references/", "reference/")
_ITEM_MARKER = re.compile(r"\A\s*([-*+]|\d+[.)])\s")
_NAMES_THE_FILE = re.compile(r"(#!|# ).*\n?")
_EMPTY_BY_SUFFIX = {".json": "{}\n"}


@dataclass(frozen=True)
class Passage:
    """A paragraph, list item, table or code block of `SKILL.md`, or a whole file beside it."""

    kind: PassageKind
    text: str
    lines: Sequence[int]
    """In its file, counted from 1."""
    file: str = ""
    """Its path in the skill, or "" for `SKILL.md`."""
    is_a_title: bool = False
    """It is a heading with text under it. It may hold a rule, but most only name a section."""

    @property
    def tokens(self) -> int:
        return -(-len(self.text) // _CHARACTERS_A_TOKEN)

    def likeness(self, other: "Passage") -> float:
        """The share of their words that both have."""
        return len(self._words & other._words) / max(len(self._words | other._words), 1)

    @cached_property
    def _words(self) -> set[str]:
        return set(re.findall(r"\w+", self.text.casefold()))

    @cached_property
    def digest(self) -> str:
        """The same wherever it moves to, and however it is wrapped or numbered."""
        is_prose = self.kind in ("paragraph", "item")
        content = _ITEM_MARKER.sub("", self.text).split() if is_prose else self.text
        return digest_of(self.file, content)[:16]


class SplitSkill:
    """A skill as its passages. The frontmatter is none, since every version must have it."""

    def __init__(self, skill: Skill) -> None:
        self.skill = skill
        self.source = read_text(skill.path)
        body = self.source.removeprefix(skill.frontmatter)
        if body.strip() != skill.instructions:
            raise UserError(Problem("was edited during the run", skill.path))
        self._document = Document(body)
        first_line = skill.frontmatter.count("\n") + 1
        self.passages: list[Passage] = []
        for index, block in enumerate(self._document.blocks):
            text = "\n".join(self._document.lines[line] for line in block.lines)
            lines = [first_line + line for line in block.lines]
            is_a_title = index in self._document.headings
            self.passages.append(Passage(block.kind, text, lines, is_a_title=is_a_title))
        self.passages += _file_passages(skill)
        self._copies: Path | None = None

    def path_of(self, passage: Passage) -> Path:
        return self.skill.file(passage.file) if passage.file else self.skill.path

    def tidied(self, cut: Collection[int]) -> set[int]:
        """Nearly the same cut, but one that leaves no sign, such as a heading over nothing."""
        return self._document.tidied(cut)

    def without(self, cut: Collection[int], scratch: Path) -> Skill:
        """Write the skill without these passages into a new folder in `scratch`, and return it."""
        if not cut:
            return self.skill
        skill = self.skill
        directory = self._place_under(Path(mkdtemp(dir=scratch)))
        directory.mkdir(parents=True)
        body = self._document.without({one for one in cut if not self.passages[one].file})
        path = directory / skill.path.name
        path.write_text(skill.frontmatter + body, "utf-8")
        emptied = {self.passages[one].file: self.passages[one] for one in cut}
        for name in skill.bundle.paths:
            copy = self._copy_of(name, scratch)
            target = Path(os.path.normpath(directory / name))
            target.parent.mkdir(parents=True, exist_ok=True)
            if name in emptied:
                target.write_text(_emptied(emptied[name]), "utf-8")
                shutil.copymode(copy, target)
            else:
                target.hardlink_to(copy)
        bundle = replace(skill.bundle, origin=directory, link_targets=())
        return replace(skill, path=path, instructions=body.strip(), bundle=bundle)

    def _place_under(self, parent: Path) -> Path:
        """A directory of the skill's own name, deep enough for the files that it shares."""
        depth = max((name.count("../") for name in self.skill.bundle.shared), default=0)
        own = Path(os.path.realpath(self.skill.directory)).parts[1:]
        return parent.joinpath(*own[-depth - 1 :])

    def _copy_of(self, name: str, scratch: Path) -> Path:
        """A file is copied once, and every version links to that copy."""
        if self._copies is None:
            self._copies = self._place_under(Path(mkdtemp(dir=scratch)))
        copy = Path(os.path.normpath(self._copies / name))
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(self.skill.source(name), copy)
        return copy


def _file_passages(skill: Skill) -> Iterator[Passage]:
    """Its references and scripts, and any other text file that its instructions name."""
    for name in skill.bundle.files:
        if name.startswith(_FOLDERS_OF_PASSAGES) or Path(name).name in skill.instructions:
            # A picture or a very large file is no passage.
            with suppress(UserError):
                text = read_text(skill.source(name))
                lines = range(1, text.rstrip("\n").count("\n") + 2)
                passage = Passage("file", text, lines, name)
                if text.strip() and text != _emptied(passage):
                    yield passage


def _emptied(passage: Passage) -> str:
    """A file with only its title or its `#!` line. If it were gone, links to it would dangle."""
    suffix = Path(passage.file).suffix.lower()
    first = _NAMES_THE_FILE.match(passage.text)
    if first and (first[1] == "#!" or suffix == ".md"):
        return first[0]
    return _EMPTY_BY_SUFFIX.get(suffix, "")


def successors(
    before: Sequence[str], now: Sequence[str], likeness: Callable[[int, int], float] | None = None
) -> dict[int, int]:
    """Where each passage is now, given both versions' digests. One that was removed has no entry.

    Passages were edited if as many new ones stand in their place. With more or fewer there, each
    becomes the one that is most like it, if `likeness` can say, from 0 to 1.
    """
    places = {digest: place for place, digest in enumerate(now)}
    found = {old: places[digest] for old, digest in enumerate(before) if digest in places}
    known = set(before)
    for tag, *bounds in SequenceMatcher(None, before, now, autojunk=False).get_opcodes():
        olds, news = list(range(*bounds[:2])), list(range(*bounds[2:]))
        if tag != "equal":
            olds = [old for old in olds if old not in found]
            news = [new for new in news if now[new] not in known]
        if len(olds) == len(news):
            found.update(zip(olds, news, strict=True))
        elif likeness:
            for old in olds:
                alike, new = max(((likeness(old, new), new) for new in news), default=(0, 0))
                if alike >= _ALIKE_ENOUGH:
                    found[old] = new
                    news.remove(new)
    return found
