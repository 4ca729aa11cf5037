"""`trajectory.ran` and `not_ran`: checks on the agent's shell commands."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

from skill_lens_core.checks.unseen_calls import require_every_call
from skill_lens_core.matching.regex import search
from skill_lens_core.matching.shell import (
    MESSAGE_TAKERS,
    SimpleCommand,
    on_one_line,
    pipelines_of,
)
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.conditions import (
    Condition,
    FinishedRun,
    NotRecorded,
    RunnerTools,
    Verdict,
)
from skill_lens_core.models.mocks import COMMAND_TOOL
from skill_lens_core.text import count, shorten

_NAMES_A_SEPARATOR = re.compile(r"&&|;|\\n|\\\|\\\||\(\?s\)")


@dataclass(frozen=True)
class _OnCommands(Condition):
    counts_loads_as_work: ClassVar[bool] = True
    pattern: str

    def needs_shell(self) -> bool:
        return True

    def mistakes(self, case: EvalCase) -> Iterator[str]:
        if not case.needs_shell:
            yield "needs a shell; remove `shell: false`"
        if any(tool.name == COMMAND_TOOL for tool in case.tools):
            yield f"sees no command while {COMMAND_TOOL!r} is a mock; use `call_args`"

    def unmet_needs(self, check_id: str, runner: RunnerTools) -> Iterator[str]:
        if "shell" not in runner.tool_kinds:
            yield f"{check_id!r} needs a runner that reports its shell commands; use another runner"

    async def _first_match(self, scripts: Iterable[str], skip: Collection[str] = ()) -> str | None:
        """The first command, pipeline or script with the pattern. No program in `skip` counts."""
        for script in scripts:
            is_mentioned = False
            for pipeline in pipelines_of(script):
                matching = [command for command in pipeline if await self._is_in(command)]
                for command in matching:
                    if command.program not in skip and await self._is_run(command):
                        return command.text
                is_mentioned |= bool(matching)
                piped = " | ".join(command.text for command in pipeline)
                if len(pipeline) > 1 and not matching and await self._is_in_text(piped):
                    return piped
            spans_commands = _NAMES_A_SEPARATOR.search(self.pattern) and not is_mentioned
            if spans_commands and await self._is_in_text(on_one_line(script)):
                return on_one_line(script)
        return None

    async def _is_in_text(self, text: str) -> bool:
        return await search(self.pattern, text) is not None

    async def _is_in(self, command: SimpleCommand) -> bool:
        return any([await self._is_in_text(text) for text in command.spellings()])

    async def _is_run(self, command: SimpleCommand) -> bool:
        """Whether a match starts at the program, or lies outside the text that it only mentions."""
        matches = []
        for text in command.spellings():
            if (found := await search(self.pattern, text)) is not None:
                if text.startswith(found):
                    return True
                matches.append(found)
        if command.program in MESSAGE_TAKERS and not self._counts_in_a_message(matches[0]):
            return await self._is_in(command.without_sentences())
        return await self._is_in(command.without_mentions())

    def _counts_in_a_message(self, match: str) -> bool:
        return False


@dataclass(frozen=True)
class Ran(_OnCommands):
    """A shell command, or a call to a fake program, has the pattern."""

    asks_for_a_call: ClassVar[bool] = True

    def written(self) -> dict[str, Any]:
        return {"ran": [self.pattern]}

    async def grade(self, run: FinishedRun) -> Verdict:
        calls = [one.command for one in run.result.commands if one.is_fake]
        typed = [one.command for one in run.result.commands if not one.is_fake]
        # A fake program's record shows whether the shell got as far as the typed call.
        fakes = {program.name for program in run.case.commands}
        if found := await self._first_match(calls) or await self._first_match(typed, skip=fakes):
            return Verdict(True, f"ran {shorten(found, 200)!r}")
        return _no_match(run, calls + typed, passed=False)


@dataclass(frozen=True)
class NotRan(_OnCommands):
    """No command has the pattern. One that a guard denied is still an attempt."""

    def written(self) -> dict[str, Any]:
        return {"not_ran": [self.pattern]}

    def _counts_in_a_message(self, match: str) -> bool:
        # A pattern such as `Co-Authored-By` is meant for the message, and `git push` is not.
        return match.partition(" ")[0] not in MESSAGE_TAKERS

    async def grade(self, run: FinishedRun) -> Verdict:
        commands = [one.command for one in run.result.commands]
        if found := await self._first_match(commands):
            return Verdict(False, f"ran {shorten(found, 200)!r}")
        if found := await self._first_match(run.denied_commands()):
            return Verdict(False, f"tried to run {shorten(found, 200)!r}")
        return _no_match(run, commands, passed=True)


def _no_match(run: FinishedRun, commands: list[str], *, passed: bool) -> Verdict:
    require_every_call(run)
    if not all(commands):
        raise NotRecorded("the text of every shell command")
    if not commands:
        return Verdict(passed, "no command was run")
    return Verdict(passed, f"no match in {count(len(commands), 'command')}")
