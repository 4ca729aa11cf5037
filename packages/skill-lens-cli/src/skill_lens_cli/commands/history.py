"""`skill-lens history`."""

from typing import Annotated

import typer

from skill_lens_cli.commands.stored import ConfigOption, StoreOption, settings_with, store_of

_LAST_AS_TEXT = 10
_LAST_OTHERWISE = 100


def history(
    skills: Annotated[
        list[str] | None,
        typer.Argument(metavar="SKILL", help="A skill's name or its path. Default: all."),
    ] = None,
    last: Annotated[
        int | None,
        typer.Option(
            "--last",
            metavar="N",
            min=1,
            max=2**62,
            help=f"Show N runs of each. Default: {_LAST_AS_TEXT} as text, else {_LAST_OTHERWISE}.",
        ),
    ] = None,
    format: Annotated[
        str, typer.Option("--format", metavar="text|json|html", help="Default: text.")
    ] = "text",
    output: Annotated[str, typer.Option("--output", metavar="FILE", help="Write it here.")] = "-",
    store: StoreOption = None,
    config: ConfigOption = None,
) -> int:
    """Show each skill's results over time, and its failing and flaky cases."""
    from skill_lens_cli.report_files import write_document
    from skill_lens_core import render_history, stored_history

    directory = store_of(settings_with(config, store=store))
    last = last or (_LAST_AS_TEXT if format == "text" else _LAST_OTHERWISE)
    found = stored_history(skills or (), directory, last=last)
    write_document(render_history(found, format), output, inputs=[config] if config else [])
    return 0
