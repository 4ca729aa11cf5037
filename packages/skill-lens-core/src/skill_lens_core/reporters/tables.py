"""Lay a table out as lines of plain text."""

from collections.abc import Container, Sequence


def table_lines(
    rows: Sequence[Sequence[str]], *, gap: int = 2, right_aligned: Container[str] = ()
) -> list[str]:
    """Pad each column to its widest cell. `right_aligned` names columns by their first cell."""
    columns = []
    for cells in zip(*rows, strict=True):
        pad = str.rjust if cells[0] in right_aligned else str.ljust
        width = max(map(len, cells))
        columns.append([pad(cell, width) for cell in cells])
    return [(" " * gap).join(row).rstrip() for row in zip(*columns, strict=True)]
