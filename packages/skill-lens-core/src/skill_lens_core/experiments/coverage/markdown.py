"""Split Markdown into passages, and write it again without some, leaving no sign of the cut."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from skill_lens_core.models.coverage import PassageKind

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode as Node

_KINDS: dict[str, PassageKind] = {"fence": "code", "code_block": "code", "table": "table"}
_LISTS = ("bullet_list", "ordered_list")
# Such as `<rules>`. It holds passages, and taking it out with one would leave its partner alone.
_LONE_TAG = re.compile(r"\s*</?[A-Za-z][\w-]*( [^<>]*=[^<>]*)?/?>\s*")
_LEADS_IN = re.compile(r":[*_]*\s*\Z")
_NUMBER = re.compile(r"[ \t]*(\d{1,9})")


@dataclass(frozen=True, slots=True)
class Block:
    """One passage. Lines count from 0."""

    kind: PassageKind
    lines: Sequence[int]


class Document:
    """A text as its blocks."""

    def __init__(self, text: str) -> None:
        self.lines = text.split("\n")
        self.blocks: list[Block] = []
        self.headings: dict[int, range] = {}
        """Each heading that has anything under it, with those blocks."""
        self._lead_ins: dict[int, range] = {}
        """Each block that ends in a colon, with the items that follow it."""
        self._sequences: list[list[int]] = []
        """The first line of each item of a list."""
        self._nested: list[tuple[int, range, int]] = []
        """An item, the lines of a list inside it, and how much deeper that is indented."""
        self._read(_parse(self.lines))

    def tidied(self, cut: Collection[int]) -> set[int]:
        """The cut, with a heading exactly if all under it is cut, and with no lead-in dangling."""
        tidy = set(cut) - self.headings.keys()
        for index, introduced in sorted((self.headings | self._lead_ins).items(), reverse=True):
            if tidy.issuperset(introduced):
                tidy.add(index)
        return tidy

    def without(self, cut: Collection[int]) -> str:
        """The text without the blocks at these indexes."""
        gone = {line for index in cut for line in self.blocks[index].lines}
        lines = list(self.lines)
        for item, inner, depth in self._nested:
            if item in cut:
                for number in inner:
                    lines[number] = re.sub(rf"^[ \t]{{0,{depth}}}", "", lines[number])
        for sequence in self._sequences:
            _renumber(lines, sequence, gone)
        return "\n".join(_kept(lines, gone))

    def _read(self, nodes: Sequence["Node"]) -> None:
        open_headings: list[tuple[int, int]] = []
        for before, node in zip([None, *nodes], nodes, strict=False):
            last = len(self.blocks) - 1
            if node.type == "heading":
                level = int(node.tag[1])
                while open_headings and open_headings[-1][0] >= level:
                    self._close(open_headings.pop()[1])
                open_headings.append((level, last + 1))
                self.blocks.append(Block("heading", self._lines_of(node)))
            elif node.type in _LISTS:
                self._read_list(node)
                if _leads_in(before):
                    self._lead_ins[last] = range(last + 1, len(self.blocks))
            elif node.type in _KINDS and _leads_in(before):
                lines = range(self.blocks[last].lines[0], self._lines_of(node)[-1] + 1)
                self.blocks[last] = Block(_KINDS[node.type], lines)
            elif node.type != "hr":
                self.blocks.append(Block(_KINDS.get(node.type, "paragraph"), self._lines_of(node)))
        for _, index in open_headings:
            self._close(index)

    def _close(self, heading: int) -> None:
        if under := range(heading + 1, len(self.blocks)):
            self.headings[heading] = under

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
                self._lead_ins[index] = range(first, len(self.blocks))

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


def _leads_in(node: "Node | None") -> bool:
    """Whether it is a paragraph that ends in a colon, which would dangle with nothing after it."""
    if node is None or node.type != "paragraph":
        return False
    return bool(_LEADS_IN.search(node.children[0].content))


def _is_outside_passages(line: str) -> bool:
    return not line.strip() or bool(_LONE_TAG.fullmatch(line))


def _span(node: "Node") -> range:
    assert node.map is not None
    return range(*node.map)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))


def _renumber(lines: list[str], sequence: Sequence[int], gone: Collection[int]) -> None:
    """Close the gaps in a list that counted up by one."""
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
    """The other lines, without the second blank line or horizontal rule that a cut would leave."""
    kept: list[str] = []
    follows_a_cut = False
    for number, line in enumerate(lines):
        is_a_second_rule = follows_a_cut and line == "---" and kept[-2:] in ([], ["---", ""])
        if number in gone or is_a_second_rule:
            follows_a_cut = True
        elif line.strip() or not follows_a_cut or (kept and kept[-1].strip()):
            kept.append(line)
            follows_a_cut = False
    return kept
