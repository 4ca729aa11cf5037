"""Commands to print for the user to paste."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import typer

from skill_lens_cli.commands import is_report_flag
from skill_lens_core import ItemId
from skill_lens_core.model_adapter import without_secrets
from skill_lens_core.provisional import case_id, one_line


class Rerun:
    """Makes commands from the flags of the one that is running."""

    def __init__(self, context: typer.Context, flags: Mapping[str, Any]) -> None:
        self._words: dict[str, list[str]] = {}
        arguments = []
        for parameter in context.command.params:
            name = parameter.name
            if name is None or name not in flags:
                continue
            # A rerun chooses its own case, and must not overwrite the reports of the whole run.
            if name in ("only", "failed", "shard", "watch", "fresh") or is_report_flag(name):
                continue
            self._words[name] = list(_as_arguments(parameter, flags[name]))
            arguments += self._words[name]
        self._same_run = command(context.info_name or "run", *arguments, "--fresh")

    def case(self, item: ItemId) -> str:
        """The command that makes a new attempt at this one case."""
        return f"{self._same_run} --only {_quoted(case_id(item.skill_name, item.case_name))}"

    def report(self) -> str:
        """The command that shows this run's stored report."""
        return command("report", *self._words.get("config", ()), *self._words.get("store", ()))


def command(*arguments: str) -> str:
    """A shell command that starts skill-lens as it was started this time."""
    return " ".join(map(_quoted, [*_program(), *arguments]))


def path_argument(path: str | os.PathLike[str]) -> str:
    """The path, written so that it cannot be taken for a flag."""
    text = os.fspath(path)
    return os.path.join(os.curdir, text) if text.startswith("-") else text


def _program() -> list[str]:
    started = sys.argv[0]
    if os.path.basename(started) == "__main__.py":
        return [sys.executable, "-m", "skill_lens_cli"]
    on_path = shutil.which("skill-lens")
    is_ours = on_path and os.path.realpath(on_path) == os.path.realpath(started)
    return ["skill-lens" if is_ours else started]


def _as_arguments(parameter: Any, value: Any) -> Iterator[str]:
    """The words on a command line that give the parameter this value."""
    items = value if isinstance(value, list | tuple) else [value]
    for item in items:
        if parameter.param_type_name == "argument":
            yield path_argument(item)
        elif item is True:
            yield parameter.opts[0]
        elif item is False:
            yield parameter.secondary_opts[0]
        else:
            yield parameter.opts[0]
            yield without_secrets(item) if parameter.name == "base_url" else str(item)


def _quoted(word: str) -> str:
    """Quote a word for the shell, with escapes if it could steer a terminal or a CI log."""
    if one_line(word) == word:
        return shlex.quote(word)
    escaped = re.sub(rb"[^\w ./-]", lambda found: b"\\%03o" % found[0][0], os.fsencode(word))
    return f"$'{escaped.decode()}'"
