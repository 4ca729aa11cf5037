"""`skill-lens mcp-import`."""

from pathlib import Path
from typing import Annotated

import typer


def mcp_import(
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="A saved tools/list reply, or - for stdin.")
    ],
    tool: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Import only this tool. Repeatable.")
    ] = None,
) -> int:
    """Print mock tools made from an MCP server's tool list."""
    from skill_lens_core.provisional import import_mcp_tools, read_stream, read_text

    if source == "-":
        path = Path("<stdin>")
        with open(0, "rb", closefd=False) as stdin:
            text = read_stream(stdin, path)
    else:
        path = Path(source)
        text = read_text(path)
    print(import_mcp_tools(text, tool or (), source=path), end="")
    return 0
