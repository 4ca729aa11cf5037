"""`skill-lens schema`."""

from typing import Annotated, Literal

import typer


def schema(
    kind: Annotated[
        Literal["evals", "library", "config"], typer.Argument(help="The kind of file.")
    ] = "evals",
) -> int:
    """Print the JSON Schema of eval files, tool libraries or the config, for editors."""
    import json

    from skill_lens_core.provisional import json_schema

    print(json.dumps(json_schema(kind), indent=2))
    return 0
