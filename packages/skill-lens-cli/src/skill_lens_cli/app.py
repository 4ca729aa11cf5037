"""The commands. Each returns its exit code, and imports core only once it is called."""

import sys
from collections.abc import Callable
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
from skill_lens_cli.help import CommandsByJob, FlagsByJob

app = typer.Typer(
    cls=CommandsByJob,
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
_COMMANDS: dict[str, Callable[..., int]] = {
    "run": run,
    "pr": pr,
    "coverage": coverage,
    "draft": draft,
    "merge": merge,
    "list": list_skills,
    "report": report,
    "history": history,
    "store": store,
    "judge-check": judge_check,
    "inspect": inspect,
    "doctor": doctor,
    "init": init,
    "convert": convert,
    "mcp-import": mcp_import,
    "mcp-spec": mcp_spec,
    "schema": schema,
}
for _name, _command in _COMMANDS.items():
    app.command(_name, cls=FlagsByJob)(_command)
app.command(
    "route",
    cls=FlagsByJob,
    help="Offer all the skills together, and see which takes each trigger prompt.",
)(run)


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context,
    # Declared for the help text. `main` answers it before typer is imported.
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Run the evals of Agent Skills, and gate CI on the result.

    For a skill with no evals, start with `draft`. Then use `run`, and `pr` to gate a change.
    """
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
