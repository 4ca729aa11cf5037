"""Routing in words and tables, worst first. Raw text: each reporter escapes it for its medium."""

from collections.abc import Iterator

from skill_lens_core.models.routing import Cell, Routing, Share, SkillRouting
from skill_lens_core.reporters.figures import percent
from skill_lens_core.text import count

NONE = "none"
WHOLE_MATRIX_UP_TO = 8
"""Skills; past that, only the worst pairs are shown."""

Table = list[list[str]]
"""The first row is the heading."""


def sentences(routing: Routing, most: int) -> Iterator[str]:
    yield from (shift.sentence for shift in routing.shifts[:most])
    if routing.shifts[most:]:
        yield f"… and {count(len(routing.shifts) - most, 'more such move')}"
    for cell in routing.detours[: max(most - len(routing.shifts), 1)]:
        detour = f"`{cell.chosen}` loaded first on a prompt meant for `{cell.skill}`"
        yield f"In {count(cell.runs, 'run')}, {detour}, which then loaded too."
    for control in routing.controls:
        if control.fired and any(cell.should_trigger for cell in routing.matrix):
            found = "a control skill did, so the descriptions are at fault and not the detector"
            yield f"No skill loaded under {control.runner}; {found}."
    if routing.listed:
        yield "The skills do not fit a tool each, so a model runner gets a list and one tool."


def tables(routing: Routing, most: int) -> list[Table]:
    """Those that have any rows."""
    matrix = whole_matrix(routing) if len(routing.catalogue) <= WHOLE_MATRIX_UP_TO else []
    return [t for t in (skills_table(routing, most), matrix, worst_pairs(routing, most)) if t[1:]]


def skills_table(routing: Routing, most: int) -> Table:
    measured = [s for s in routing.skills if s.recall.total or s.precision.total]
    measured.sort(key=_mistakes, reverse=True)
    rows = [
        [skill.name, _share(skill.recall), _share(skill.precision)] for skill in measured[:most]
    ]
    if rest := measured[most:]:
        faultless = sum(not _mistakes(skill) for skill in rest)
        rows.append([f"… {len(rest):,} more, {faultless:,} with no mistake", "", ""])
    return [["Skill", "Recall", "Precision"], *rows]


def worst_pairs(routing: Routing, most: int) -> Table:
    wrong = sorted((cell for cell in routing.matrix if cell.is_wrong), key=lambda cell: -cell.runs)
    rows = [
        [row_name(c), c.chosen or NONE, str(c.runs), " ".join(c.example.split())]
        for c in wrong[:most]
    ]
    if rest := wrong[most:]:
        rows.append([f"… {count(len(rest), 'more pair')}", "", str(sum(c.runs for c in rest)), ""])
    return [["Meant for", "Went to", "Runs", "Such as"], *rows] if rows else []


def whole_matrix(routing: Routing) -> Table:
    columns = [*routing.catalogue, None]
    rows: dict[str, dict[str | None, int]] = {}
    for cell in sorted(routing.matrix, key=lambda cell: not cell.should_trigger):
        rows.setdefault(row_name(cell), {})[cell.chosen] = cell.runs
    body = [
        [name, *(str(runs.get(column, "·")) for column in columns)] for name, runs in rows.items()
    ]
    return [["Meant for ↓, went to →", *routing.catalogue, NONE], *body]


def aligned(table: Table, width: int = 100) -> Iterator[str]:
    """Columns of plain text; the last is cut to fit."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        line = "  ".join(cell.ljust(size) for cell, size in zip(row, widths, strict=True)).rstrip()
        room = max(width, sum(widths[:-1]) + 2 * len(widths) + 24)
        yield line if len(line) <= room else f"{line[: room - 1]}…"


def row_name(cell: Cell) -> str:
    return cell.skill if cell.should_trigger else f"not {cell.skill}"


def _mistakes(skill: SkillRouting) -> int:
    return sum(share.total - share.hits for share in (skill.recall, skill.precision))


def _share(share: Share) -> str:
    if not share.total:
        return "no prompt"
    interval = f"{percent(share.low)} to {percent(share.high)}"
    return f"{percent(share.hits / share.total)} ({share.hits}/{share.total}; {interval})"
