"""The routing figures as sentences and tables, worst first. Each reporter escapes them itself."""

from collections.abc import Iterator

from skill_lens_core.models.routing import Cell, Proportion, Routing, SkillRouting
from skill_lens_core.reporters.figures import percent
from skill_lens_core.reporters.tables import table_lines
from skill_lens_core.text import count

NONE = "none"
CORNER = "Meant for ↓, went to →"
WHOLE_MATRIX_UP_TO = 8
"""The most skills whose whole matrix is shown. Past that, only the worst pairs are."""
_MIN_LAST_COLUMN_CHARS = 24

Table = list[list[str]]
"""The first row is the heading."""


def sentences(routing: Routing, limit: int) -> Iterator[str]:
    """The prompts that moved, the detours, and notes on how routing was measured."""
    for shift in routing.shifts[:limit]:
        yield shift.sentence
    if len(routing.shifts) > limit:
        yield f"… and {count(len(routing.shifts) - limit, 'more such move')}"
    room_for_detours = max(limit - len(routing.shifts), 1)
    for cell in routing.detours[:room_for_detours]:
        detour = f"`{cell.chosen}` loaded first on a prompt meant for `{cell.skill}`"
        yield f"In {count(cell.runs, 'run')}, {detour}, which then loaded too."
    for control in routing.controls:
        if control.fired and any(cell.should_trigger for cell in routing.matrix):
            found = "a control skill did, so the descriptions are at fault and not the detector"
            yield f"No skill loaded under {control.runner}; {found}."
    if routing.listed:
        yield "The skills do not fit a tool each, so a model runner gets a list and one tool."


def tables(routing: Routing, limit: int) -> list[Table]:
    """The skills' table, the matrix and the worst pairs, less any that has no rows."""
    matrix = whole_matrix(routing) if len(routing.catalogue) <= WHOLE_MATRIX_UP_TO else []
    all_tables = (skills_table(routing, limit), matrix, worst_pairs(routing, limit))
    return [table for table in all_tables if len(table) > 1]


def skills_table(routing: Routing, limit: int) -> Table:
    """Each skill's recall and precision, the skill with most mistakes first."""
    measured = [s for s in routing.skills if s.recall.total or s.precision.total]
    measured.sort(key=_mistakes, reverse=True)
    rows = [
        [skill.name, _share_text(skill.recall), _share_text(skill.precision)]
        for skill in measured[:limit]
    ]
    if rest := measured[limit:]:
        faultless = sum(not _mistakes(skill) for skill in rest)
        rows.append([f"… {len(rest):,} more, {faultless:,} with no mistake", "", ""])
    return [["Skill", "Recall", "Precision"], *rows]


def worst_pairs(routing: Routing, limit: int) -> Table:
    """The wrong cells of the confusion matrix, each with an example prompt."""
    wrong = routing.wrong_cells
    rows = []
    for cell in wrong[:limit]:
        example = " ".join(cell.example.split())
        rows.append([row_name(cell), cell.chosen or NONE, str(cell.runs), example])
    if rest := wrong[limit:]:
        runs = sum(cell.runs for cell in rest)
        rows.append([f"… {count(len(rest), 'more pair')}", "", str(runs), ""])
    return [["Meant for", "Went to", "Runs", "Such as"], *rows] if rows else []


def whole_matrix(routing: Routing) -> Table:
    """The confusion matrix. The rows of prompts that a skill should leave come last."""
    runs_by_row: dict[str, dict[str | None, int]] = {}
    for cell in sorted(routing.matrix, key=lambda cell: not cell.should_trigger):
        runs_by_row.setdefault(row_name(cell), {})[cell.chosen] = cell.runs
    columns = [*routing.catalogue, None]
    table = [[CORNER, *routing.catalogue, NONE]]
    for name, runs in runs_by_row.items():
        cells = [str(runs.get(column, "·")) for column in columns]
        table.append([name, *cells])
    return table


def aligned(table: Table, width: int = 100) -> Iterator[str]:
    """The table as lines of plain text. Only the last column is cut to fit `width`."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    room = max(width, sum(widths[:-1]) + 2 * len(widths) + _MIN_LAST_COLUMN_CHARS)
    for line in table_lines(table):
        yield line if len(line) <= room else f"{line[: room - 1]}…"


def row_name(cell: Cell) -> str:
    return cell.skill if cell.should_trigger else f"not {cell.skill}"


def _mistakes(skill: SkillRouting) -> int:
    return sum(share.total - share.hits for share in (skill.recall, skill.precision))


def _share_text(share: Proportion) -> str:
    if not share.total:
        return "no prompt"
    interval = f"{percent(share.low)} to {percent(share.high)}"
    return f"{percent(share.hits / share.total)} ({share.hits}/{share.total}; {interval})"
