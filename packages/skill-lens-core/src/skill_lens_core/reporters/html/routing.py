"""The data for the page's routing tables, in which each mistake links to an example."""

from urllib.parse import urlencode

from skill_lens_core.models.report import RunReport
from skill_lens_core.models.routing import Cell, Routing
from skill_lens_core.reporters import routing
from skill_lens_core.reporters.html.cases import View
from skill_lens_core.reporters.rows import candidates

_WHOLE_MATRIX_UP_TO = 24
_MAX_ROWS = 200

_Links = dict[Cell, View]
_Table = list[list[str | View]]


def routing_view(report: RunReport, figures: Routing) -> View:
    """The mistakes and each skill's figures. A small catalogue gets its whole matrix too."""
    links = _links(report, figures)
    is_small = len(figures.catalogue) <= _WHOLE_MATRIX_UP_TO
    sentences = routing.sentences(figures, _MAX_ROWS)
    return {
        "sentences": [sentence for sentence in sentences if sentence not in report.headline],
        "mistakes": _mistakes(figures, links),
        "matrix": _matrix(figures, links) if is_small else [],
        "skills": routing.skills_table(figures, _MAX_ROWS),
    }


def _links(report: RunReport, figures: Routing) -> _Links:
    """For each mistake, a link to its example's case or else to its skill's failures."""
    names = {
        (case.skill_name, prompt): case.case_name
        for case in report.cases
        for prompt in case.prompts[:1]
    }
    failed_on = {
        (run.skill_name, run.case_name): run.runner
        for run in candidates(report)
        if run.status != "passed"
    }
    links = {}
    for cell in figures.wrong_cells:
        keys = {"only": cell.skill, "failures": "1"}
        name = names.get((cell.skill, cell.example), "")
        if runner := failed_on.get((cell.skill, name)):
            keys = {"skill": cell.skill, "case": name, "runner": runner}
        links[cell] = {"href": f"#{urlencode(keys)}", "example": cell.example}
    return links


def _mistakes(figures: Routing, links: _Links) -> _Table:
    table: _Table = [[*row] for row in routing.worst_pairs(figures, _MAX_ROWS)]
    for row, cell in zip(table[1:], figures.wrong_cells[:_MAX_ROWS], strict=False):
        row[-1] = links[cell] | {"text": row[-1]}
    return table


def _matrix(figures: Routing, links: _Links) -> _Table:
    """The confusion matrix. Rows and columns with mistakes come first, to be seen unscrolled."""
    wrong = figures.wrong_cells
    cells = {(routing.row_name(cell), cell.chosen): cell for cell in figures.matrix}
    wanted_first = sorted(figures.matrix, key=lambda cell: not cell.should_trigger)
    rows = dict.fromkeys(routing.row_name(cell) for cell in [*wrong, *wanted_first])
    columns = dict.fromkeys([*(cell.chosen for cell in wrong), *figures.catalogue, None])
    table: _Table = [[routing.CORNER, *(column or routing.NONE for column in columns)]]
    for row in rows:
        table.append([row, *(_entry(cells.get((row, column)), links) for column in columns)])
    return table


def _entry(cell: Cell | None, links: _Links) -> str | View:
    if cell is None:
        return "·"
    return links[cell] | {"text": str(cell.runs)} if cell.is_wrong else str(cell.runs)
