"""Line up two versions of a text, so that each changed line can be taken or left alone."""

from collections.abc import Container, Iterator
from difflib import SequenceMatcher
from itertools import product
from typing import NamedTuple

_MOST_PAIRS_COMPARED = 2_500


class Row(NamedTuple):
    """One line in both versions. None stands for a version that lacks it."""

    old: str | None
    new: str | None

    @property
    def is_changed(self) -> bool:
        return self.old != self.new

    @property
    def is_blank(self) -> bool:
        return not (self.old or "").strip() and not (self.new or "").strip()


def aligned(old: list[str], new: list[str]) -> list[Row]:
    """Every line of both versions, in order. A reworded line shares a row with what it was."""
    opcodes = SequenceMatcher(None, old, new).get_opcodes()
    in_both = set(old) & set(new)
    rows: list[Row] = []
    for tag, old_start, old_end, new_start, new_end in opcodes:
        before, after = old[old_start:old_end], new[new_start:new_end]
        if tag == "equal":
            rows += map(Row, before, after)
        else:
            rows += _changed_rows(before, after, in_both)
    return rows


def _changed_rows(old: list[str], new: list[str], in_both: Container[str]) -> Iterator[Row]:
    def reworded(lines: list[str]) -> dict[int, set[str]]:
        """The words of each line that is neither blank nor moved, by its index."""
        return {
            index: set(line.lower().split())
            for index, line in enumerate(lines)
            if line.strip() and line not in in_both
        }

    old_done = new_done = 0
    for old_index, new_index in _pairs(reworded(old), reworded(new)):
        yield from _unpaired(old[old_done:old_index], new[new_done:new_index])
        yield Row(old[old_index], new[new_index])
        old_done, new_done = old_index + 1, new_index + 1
    yield from _unpaired(old[old_done:], new[new_done:])


def _unpaired(old: list[str], new: list[str]) -> list[Row]:
    return [Row(line, None) for line in old] + [Row(None, line) for line in new]


def _pairs(old: dict[int, set[str]], new: dict[int, set[str]]) -> list[tuple[int, int]]:
    """Which old line became which new one: the two most alike, and so on to either side."""
    if len(old) == len(new) or not 0 < len(old) * len(new) <= _MOST_PAIRS_COMPARED:
        return list(zip(old, new, strict=False))

    def likeness(pair: tuple[int, int]) -> float:
        before, after = old[pair[0]], new[pair[1]]
        return len(before & after) / len(before | after)

    old_index, new_index = max(product(old, new), key=likeness)
    above = _pairs(
        {index: old[index] for index in old if index < old_index},
        {index: new[index] for index in new if index < new_index},
    )
    below = _pairs(
        {index: old[index] for index in old if index > old_index},
        {index: new[index] for index in new if index > new_index},
    )
    return [*above, (old_index, new_index), *below]
