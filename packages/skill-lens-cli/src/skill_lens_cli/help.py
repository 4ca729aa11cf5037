"""The sections of `--help`, which group the commands and the flags by job."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from typer.core import TyperCommand, TyperGroup

_Sections = Mapping[str, str]
"""Each heading, with the names that go under it."""

COMMAND_SECTIONS: _Sections = {
    "Write evals": "draft init coverage list inspect convert mcp-import schema",
    "Run them": "run pr route merge",
    "Read past runs": "report history store",
    "Check the setup": "doctor judge-check mcp-spec",
}
FLAG_SECTIONS: _Sections = {
    "Which cases": "--evals --tag --case --only --failed --watch --changed-since --task --tasks "
    "--path --max-passages",
    "What plays them": "--runner --model --base-url --reasoning-effort --service-tier --judge "
    "--judge-model --drafter --draft-model",
    "What to compare": "--base --baseline --baseline-ref --baseline-model --repeat",
    "The gate": "--min-pass-rate --min-coverage --min-delta --delta-metric --alpha "
    "--blame --accept",
    "Cost and reuse": "--dry-run --max-spend --max-extra-runs --store --max-age --fresh",
    "Where it runs": "--concurrency --shard --cluster",
    "What an agent may do": "--allow-scripts --allow-images --product-sandbox",
    "Reports": "--html-output --markdown-output --markdown-max-chars --json-output --json "
    "--junit-output --lcov-output --benchmark-output --report --full-output --keep-workspace",
}
UNLISTED_FLAGS: Mapping[str, str] = {"pr": "--failed --watch", "route": "--task --tasks --blame"}
"""The flags of `run` that a command has no use for. It parses them, so that it can say why."""
_REWORDED = {
    ("pr", "--min-delta"): ("--min-delta RATE", "0 fails a confirmed drop; less tolerates some."),
    ("route", "--baseline"): ("--baseline previous", "Compare with the skills' last version."),
    ("draft", "--runner"): ("--runner NAME[@MODEL]", "A runner such as pydantic-ai, or a target."),
    ("draft", "--model"): ("--model MODEL", "The model, as provider:model."),
}
"""The rows for a command that takes fewer values of a flag than `run` does."""
OTHER = "Other"
_MOST_FLAGS_IN_ONE_LIST = 10
_PYTHON_TYPE = re.compile(r" <[^|]*>$")
"""What typer adds to an argument's name, as in `PATH <list[Path]>`. Choices have a bar."""
_HUGE_LIMIT = re.compile(r"(\d+)<=x<=\d{10,}")
"""A range whose upper limit only keeps a number within what the store can hold."""


class CommandsByJob(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        rows = {
            name: (name, command.get_short_help_str(limit=200))
            for name, command in self.commands.items()
        }
        _write(formatter, COMMAND_SECTIONS, rows)


class FlagsByJob(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        parameters = self.get_params(ctx)
        rows = {one.opts[0]: row for one in parameters if (row := one.get_help_record(ctx))}
        for name in UNLISTED_FLAGS.get(str(self.name), "").split():
            del rows[name]
        rows = {name: _REWORDED.get((str(self.name), name), row) for name, row in rows.items()}
        arguments = " ".join(name for name in rows if not name.startswith("-"))
        for name, (shown, text) in rows.items():
            rows[name] = (_PYTHON_TYPE.sub("", shown), _HUGE_LIMIT.sub("x>=\\1", text))
        is_short = len(parameters) <= _MOST_FLAGS_IN_ONE_LIST
        flags = " ".join(name for name in rows if name.startswith("-"))
        sections = {"Options": flags} if is_short else FLAG_SECTIONS
        _write(formatter, {"Arguments": arguments, **sections}, rows)


def _write(formatter: Any, sections: _Sections, rows: dict[str, tuple[str, str]]) -> None:
    """Whatever no section names still shows, at the end."""
    for heading, names in sections.items():
        _section(formatter, heading, (rows.pop(name) for name in names.split() if name in rows))
    _section(formatter, OTHER, rows.values())


def _section(formatter: Any, heading: str, rows: Iterable[tuple[str, str]]) -> None:
    if listed := list(rows):
        with formatter.section(heading):
            formatter.write_dl(listed)
