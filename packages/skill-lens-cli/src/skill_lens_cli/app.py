"""The commands. Each returns its exit code, and imports core only once it is called."""

import sys
from typing import Annotated

import typer

from skill_lens_cli.commands.convert import convert
from skill_lens_cli.commands.coverage import coverage
from skill_lens_cli.commands.doctor import doctor
from skill_lens_cli.commands.draft import draft
from skill_lens_cli.commands.history import history
from skill_lens_cli.commands.init import init
from skill_lens_cli.commands.inspect import inspect
from skill_lens_cli.commands.judge_check import judge_check
from skill_lens_cli.commands.list import list_skills
from skill_lens_cli.commands.mcp_import import mcp_import
from skill_lens_cli.commands.mcp_spec import mcp_spec
from skill_lens_cli.commands.merge import merge
from skill_lens_cli.commands.pr import pr
from skill_lens_cli.commands.run import run
from skill_lens_cli.commands.schema import schema
from skill_lens_cli.commands.stored import report, store

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command("run")(run)
app.command("pr")(pr)
app.command(
    "route", help="Offer all the skills together, and see which takes each trigger prompt."
)(run)
app.command("coverage")(coverage)
app.command("draft")(draft)
app.command("merge")(merge)
app.command("list")(list_skills)
app.command("report")(report)
app.command("history")(history)
app.command("store")(store)
app.command("judge-check")(judge_check)
app.command("inspect")(inspect)
app.command("doctor")(doctor)
app.command("init")(init)
app.command("convert")(convert)
app.command("mcp-import")(mcp_import)
app.command("mcp-spec")(mcp_spec)
app.command("schema")(schema)


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context,
    # Declared for the help text. `main` answers it before typer is imported.
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Run the evals of Agent Skills, and gate CI on the result."""
    if context.invoked_subcommand is None:
        print(context.get_help(), file=sys.stderr)
        raise typer.Exit(2)


def invoke(arguments: list[str]) -> int:
    """Run the command that `arguments` name, and return its exit code."""
    # Typer's own handling would exit 1 for some errors, which here means a failed gate.
    command = typer.main.get_command(app)
    try:
        with command.make_context("skill-lens", arguments) as context:
            code: int = command.invoke(context)
    except typer.Exit as early:
        return early.exit_code
    return code
