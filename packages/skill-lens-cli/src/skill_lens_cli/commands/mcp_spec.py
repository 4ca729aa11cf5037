"""`skill-lens mcp-spec`."""

from pathlib import Path
from typing import Annotated

import typer


def mcp_spec(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", readable=False, help="A tool library or an eval file.")
    ],
    case: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The case whose tools to serve, if there are several."),
    ] = None,
) -> int:
    """Print a spec of mock tools for skill-lens-mcp-bridge."""
    from skill_lens_core.provisional import read_mock_tools
    from skill_lens_products import bridge_spec_text

    print(bridge_spec_text(read_mock_tools(file, case)), end="")
    return 0
