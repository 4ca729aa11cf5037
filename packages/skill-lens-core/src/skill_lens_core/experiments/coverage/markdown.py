"""Split Markdown into passages, and write it again without some, leaving no sign of the cut."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

from skill_lens_core.models.coverage import PassageKind

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode as Node

_KINDS: dict[str, PassageKind] = {"fence": "code", "code_block": "code", "table": "table"}
_LISTS = ("bullet_list", "ordered_list")
# Such as `<rules>`. It holds passages, and taking it out with one would leave its partner alone.
_LONE_TAG = re.compile(r"\s*</?[A-Za-z][^<>]*>\s*")
_LEADS_IN = re.compile(r":[*_]*\s*\Z")
_NUMBER = re.compile(r"[ \t]*(?:#+ +(?:[A-Za-z]+ )?)?(\d{1,9})(?!\.?\d)")


@dataclass(frozen=True, slots=True)
class Block:
    """One passage. Lines count from 0."""

    kind: PassageKind
    lines: Sequence[int]


@dataclass(slots=True)
class _Section:
    level: int
    lines: list[int]
    """Its heading, and the horizontal rules in it."""
    first_block: int
    numbered: list[int] = field(default_factory=list)
    """The lines of the headings directly under it."""


class Document:
    """A text with its passages. A heading is none: it stays while anything under it does."""

    def __init__(self, text: str) -> None:
        self.lines = text.split("\n")
        self.blocks: list[Block] = []
        self._introductions: list[tuple[Sequence[int], range]] = []
        """Lines that go once all of these blocks have gone."""
        self._sequences: list[list[int]] = []
        """The lines of items or headings that may be numbered in turn."""
        self._nested: list[tuple[int, range, int]] = []
        """An item, the lines of a list inside it, and how much deeper that is indented."""
        self._read(_parse(self.lines))

    def without(self, cut: Collection[int]) -> str:
        """The text without the blocks at these indexes."""
        gone = {line for index in cut for line in self.blocks[index].lines}
        for introduction, blocks in self._introductions:
            if all(index in cut for index in blocks):
                gone.update(introduction)
        lines = list(self.lines)
        for item, inner, depth in self._nested:
            if item in cut:
                for number in inner:
                    lines[number] = re.sub(rf"^[ \t]{{0,{depth}}}", "", lines[number])
        for sequence in self._sequences:
            _renumber(lines, sequence, gone)
        return "\n".join(_kept(lines, gone))

    def _read(self, nodes: Sequence["Node"]) -> None:
        sections = [_Section(0, [], 0)]
        for before, node in zip([None, *nodes], nodes, strict=False):
            lead_in = self._lead_in(before)
            if node.type == "heading":
                level = int(node.tag[1])
                while sections[-1].level >= level:
                    self._close(sections.pop())
                sections[-1].numbered.append(_span(node).start)
                sections.append(_Section(level, self._lines_of(node), len(self.blocks)))
            elif node.type == "hr":
                sections[-1].lines += _span(node)
            elif node.type in _LISTS:
                first = len(self.blocks)
                self._read_list(node)
                if lead_in:
                    self._introductions.append((lead_in, range(first, len(self.blocks))))
            elif node.type in _KINDS and lead_in:
                lines = range(lead_in[0], self._lines_of(node)[-1] + 1)
                self.blocks[-1] = Block(_KINDS[node.type], lines)
            else:
                self.blocks.append(Block(_KINDS.get(node.type, "paragraph"), self._lines_of(node)))
        while sections:
            self._close(sections.pop())

    def _lead_in(self, node: "Node | None") -> Sequence[int]:
        """The lines of a paragraph that ends in a colon, which would dangle with nothing after."""
        if node and node.type == "paragraph" and _LEADS_IN.search(node.children[0].content):
            return self.blocks[-1].lines
        return ()

    def _close(self, section: _Section) -> None:
        self._sequences.append(section.numbered)
        blocks = range(section.first_block, len(self.blocks))
        if blocks:
            self._introductions.append((section.lines, blocks))
        elif section.level > 1:
            # With nothing under it, the heading is what it has to say.
            self.blocks.append(Block("heading", section.lines))

    def _read_list(self, node: "Node") -> None:
        self._sequences.append([_span(item).start for item in node.children])
        for item in node.children:
            start = _span(item).start
            lists = [one for one in item.children if one.type in _LISTS]
            lists = [one for one in lists if _span(one).start > start]
            inner = {line for one in lists for line in _span(one)}
            index = len(self.blocks)
            own = [line for line in self._lines_of(item) if line not in inner]
            self.blocks.append(Block("item", own))
            first = len(self.blocks)
            for one in lists:
                depth = _indent(self.lines[_span(one).start]) - _indent(self.lines[start])
                self._nested.append((index, _span(one), max(depth, 0)))
                self._read_list(one)
            if lists and _LEADS_IN.search(self.lines[own[-1]]):
                self._introductions.append((own, range(first, len(self.blocks))))

    def _lines_of(self, node: "Node") -> list[int]:
        """Without the blank lines and lone tags at its end."""
        lines = list(_span(node))
        while len(lines) > 1 and _is_outside_passages(self.lines[lines[-1]]):
            lines.pop()
        return lines


@cache
def _parser() -> "MarkdownIt":
    # Imported late, since most runs split no skill.
    from markdown_it import MarkdownIt

    # Skills use tags freely, and an HTML block would swallow the Markdown inside one.
    return MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline")


def _parse(lines: Sequence[str]) -> Sequence["Node"]:
    from markdown_it.tree import SyntaxTreeNode

    text = "\n".join("" if _is_outside_passages(line) else line for line in lines)
    return SyntaxTreeNode(_parser().parse(text)).children


def _is_outside_passages(line: str) -> bool:
    return not line.strip() or (bool(_LONE_TAG.fullmatch(line)) and "://" not in line)


def _span(node: "Node") -> range:
    assert node.map is not None
    return range(*node.map)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))


def _renumber(lines: list[str], sequence: Sequence[int], gone: Collection[int]) -> None:
    """Close the gaps in a sequence that counted up by one."""
    numbers = {line: found for line in sequence if (found := _NUMBER.match(lines[line]))}
    values = [int(found[1]) for found in numbers.values()]
    if not values or values != list(range(values[0], values[0] + len(values))):
        return
    kept = (line for line in numbers if line not in gone)
    for value, line in enumerate(kept, values[0]):
        found = numbers[line]
        if value != int(found[1]):
            lines[line] = f"{lines[line][: found.start(1)]}{value}{lines[line][found.end(1) :]}"


def _kept(lines: Sequence[str], gone: Collection[int]) -> list[str]:
    """The other lines, without the second blank line that a cut would leave."""
    kept: list[str] = []
    follows_a_cut = False
    for number, line in enumerate(lines):
        if number in gone:
            follows_a_cut = True
        elif line.strip() or not follows_a_cut or (kept and kept[-1].strip()):
            kept.append(line)
            follows_a_cut = False
    return kept
