"""`skill-lens draft`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from skill_lens_cli import garbage_collection
from skill_lens_cli.commands.coverage import HOW_CASES_ARE_PLAYED
from skill_lens_cli.commands.run import flag, given_flags, with_flags_of_run


@with_flags_of_run(lambda name: name in HOW_CASES_ARE_PLAYED)
def draft(
    context: typer.Context,
    path: Annotated[
        Path, typer.Argument(metavar="PATH", readable=False, help="One skill, or its SKILL.md.")
    ],
    drafter: Annotated[
        str | None, flag("--drafter NAME", "What writes the cases. Default: the judge.")
    ] = None,
    draft_model: Annotated[str | None, flag("--draft-model MODEL", "The drafter's model.")] = None,
    max_passages: Annotated[
        str | None, flag("--max-passages N", "The most passages to draft for. Default: 20.")
    ] = None,
    as_json: Annotated[bool | None, flag("--json", "Print JSON.")] = None,
    **flags: Any,
) -> int:
    """Have a model write cases for what no case guards.

    A case is kept only if it passes with its passage and fails without.
    """
    import sys

    from skill_lens_core import DraftReport, Settings, draft_evals, load_settings
    from skill_lens_core import render_draft_report as as_text
    from skill_lens_core.provisional import printable, terminal_safe

    given = given_flags(context)
    overrides = {name: value for name, value in given.items() if name in Settings.model_fields}
    settings = load_settings(given.get("config"), **overrides)
    own = {
        name: given[name] for name in ("drafter", "draft_model", "max_passages") if name in given
    }

    def show_plan(text: str) -> None:
        print(terminal_safe(text), file=sys.stderr if as_json else sys.stdout, flush=True)

    def show(report: DraftReport) -> None:
        print(printable(report) if as_json else as_text(report).rstrip("\n"))

    garbage_collection.start_running()
    report = draft_evals(path, settings, on_plan=show_plan, on_interrupt=show, **own)
    if settings.dry_run:
        return 0
    show(report)
    return 2 if report.obstacle else 0
