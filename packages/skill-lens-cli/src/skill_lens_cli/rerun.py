"""Commands to print for the user to paste."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import typer

from skill_lens_core import ItemId
from skill_lens_core.model_adapter import without_secrets
from skill_lens_core.provisional import case_id, one_line

# A rerun of one case must not overwrite the reports of the whole run.
_FLAGS_NOT_REPEATED = re.compile(r"(?!full_)\w+_output|report|markdown_max_chars|only|shard")


class Rerun:
    """The command that is running, and others made from its flags."""

    def __init__(self, context: typer.Context, flags: Mapping[str, Any]) -> None:
        self._words = {
            name: list(_as_arguments(parameter, flags[name]))
            for parameter in context.command.params
            if (name := parameter.name)
            and name in flags
            and not _FLAGS_NOT_REPEATED.fullmatch(name)
        }
        given = (word for words in self._words.values() for word in words)
        self._same = command(context.info_name or "run", *given)

    def case(self, item: ItemId) -> str:
        return f"{self._same} --only {_quoted(case_id(item.skill_name, item.case_name))}"

    def report(self) -> str:
        return command("report", *self._words.get("config", ()), *self._words.get("store", ()))


def command(*arguments: str) -> str:
    return " ".join(map(_quoted, [*_program(), *arguments]))


def path_argument(path: str | os.PathLike[str]) -> str:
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
    for one in value if isinstance(value, list | tuple) else [value]:
        if parameter.param_type_name == "argument":
            yield path_argument(one)
        elif isinstance(one, bool):
            yield (parameter.opts if one else parameter.secondary_opts)[0]
        else:
            yield parameter.opts[0]
            yield without_secrets(one) if parameter.name == "base_url" else str(one)


def _quoted(word: str) -> str:
    """A word that could steer a terminal or a CI log is spelt in the shell's own escapes."""
    if one_line(word) == word:
        return shlex.quote(word)
    escaped = re.sub(rb"[^\w ./-]", lambda found: b"\\%03o" % found[0][0], os.fsencode(word))
    return f"$'{escaped.decode()}'"
