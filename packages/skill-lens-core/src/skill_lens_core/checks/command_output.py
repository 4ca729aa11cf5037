"""Assertions that read what a command prints: `command-output`, `score` and `reward`."""

import json
import math
import shlex
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic import Field

from skill_lens_core.checks.command import CommandCheck
from skill_lens_core.checks.tool_calls import JsPattern
from skill_lens_core.matching.dialects import search_in
from skill_lens_core.models.conditions import CannotGrade, FinishedRun, Verdict
from skill_lens_core.models.fields import Count, NonBlank, Variables
from skill_lens_core.text import CUT_MARK, shorten

_STDERR_FOLLOWS = "\n--- stderr of the check ---\n"
# The script runs in a shell of its own, by the shell's usual rules.
_WITH_STREAMS_APART = """shell=$(command -v bash || echo /bin/sh); code=0
"$shell" -c {script} 2>"${{TMPDIR:-/tmp}}/.stderr" || code=$?
printf %s {divider}; pwd -P; cat "${{TMPDIR:-/tmp}}/.stderr"; exit $code"""
_REWARDS = "/logs/verifier"
_REWARD_FOLLOWS = "\n--- reward ---\n"


class _Ending(NamedTuple):
    exit_code: int | None
    stdout: str
    stderr: str
    directory: str
    """Where the command saw the workspace."""

    @property
    def output(self) -> str:
        return f"{self.stdout}\n{self.stderr}".strip()


class _ReadsOutput(CommandCheck):
    env: Variables = Field(default_factory=dict)

    async def _ending_of(self, script: str, run: FinishedRun) -> _Ending:
        exports = (f"export {name}={shlex.quote(value)}; " for name, value in self.env.items())
        script = "".join([*exports, script])
        quoted = {"script": shlex.quote(script), "divider": shlex.quote(_STDERR_FOLLOWS)}
        result = await self.run_to_its_end(_WITH_STREAMS_APART.format(**quoted), run)
        stdout, _, rest = result.output.partition(_STDERR_FOLLOWS)
        directory, _, stderr = rest.partition("\n")
        return _Ending(result.exit_code, stdout, stderr, directory)

    def _verdict(self, score: float, evidence: str, ending: _Ending) -> Verdict:
        if score >= 1:
            return Verdict(True, evidence)
        self.require_no_network(ending.output)
        return Verdict(False, evidence, ending.output, credit=max(score, 0.0))

    def _require_the_whole(self, text: str) -> None:
        if CUT_MARK in text:
            raise CannotGrade(f"{self.subject} printed more than max_script_output_bytes")


class CommandOutput(_ReadsOutput):
    """The command ends and prints as asked. It earns the share of these keys that hold."""

    exit_code: Count = 0
    stdout_contains: NonBlank | None = None
    stderr_contains: NonBlank | None = None
    stdout_matches: JsPattern | None = None
    stdout_not_matches: JsPattern | None = None

    async def grade(self, run: FinishedRun) -> Verdict:
        ending = await self._ending_of(self.value, run)
        held = {"exit_code": ending.exit_code == self.exit_code}
        if self.stdout_contains:
            held["stdout_contains"] = self.stdout_contains in ending.stdout
        if self.stderr_contains:
            held["stderr_contains"] = self.stderr_contains in ending.stderr
        for key, wanted in (("stdout_matches", True), ("stdout_not_matches", False)):
            if pattern := getattr(self, key):
                found = await search_in("javascript", pattern, ending.stdout)
                held[key] = (found is not None) == wanted
        missed = [key for key in held if not held[key]]
        if set(missed) - {"exit_code"} or self.stdout_not_matches:
            self._require_the_whole(ending.output)
        evidence = f"{self.subject} exited with {ending.exit_code}"
        evidence += f", and missed {', '.join(missed)}" if missed else ""
        return self._verdict(sum(held.values()) / len(held), evidence, ending)


class Score(_ReadsOutput):
    """The command prints a JSON object whose `score`, from 0 to 1, is the credit that it earns."""

    async def grade(self, run: FinishedRun) -> Verdict:
        ending = await self._ending_of(self.value, run)
        printed = ending.stdout[ending.stdout.find("{") : ending.stdout.rfind("}") + 1]
        report = _json_or_none(printed)
        score = _number(report.get("score")) if isinstance(report, dict) else None
        if score is None:
            self._require_the_whole(ending.output)
            self.require_no_network(ending.output)
            self._require_a_working_grader(ending, run)
            return self._verdict(0, f"{self.subject} printed no score", ending)
        details = shorten(f": {report['details']}", 500) if report.get("details") else ""
        return self._verdict(score, f"scored {score:g}{details}", ending)

    def _require_a_working_grader(self, ending: _Ending, run: FinishedRun) -> None:
        """Of a command that gave no score, raise CannotGrade unless bad work may be the cause."""
        if crash := run.crash_of(self.value, self.own_files(run), ending.directory, ending.stderr):
            raise CannotGrade(f"{self.subject} crashed: {shorten(crash, 300)}")
        if ending.exit_code == 0 and ending.stdout.strip():
            said = shorten(ending.stdout.strip(), 200)
            raise CannotGrade(f"{self.subject} printed no JSON object with a `score`: {said}")


class Reward(_ReadsOutput):
    """The command leaves the credit that it earns in `reward.json` or `reward.txt`."""

    async def grade(self, run: FinishedRun) -> Verdict:
        # A reward that the agent wrote must not count. It goes last, where no cut can reach it.
        script = (
            f"rm -rf {_REWARDS} && mkdir -p {_REWARDS} || exit\n(\n{self.value}\n) 2>&1\n"
            f"printf %s {shlex.quote(_REWARD_FOLLOWS)}\n"
            f"cat {_REWARDS}/reward.json 2>/dev/null || cat {_REWARDS}/reward.txt"
        )
        ending = await self._ending_of(script, run)
        log, _, written = ending.stdout.rpartition(_REWARD_FOLLOWS)
        rewards = _json_or_none(written)
        if isinstance(rewards, dict):
            only = next(iter(rewards.values())) if len(rewards) == 1 else None
            rewards = rewards.get("reward", only)
        reward = _number(written if rewards is None else rewards)
        if reward is None:
            said = shorten(f"{log}\n{ending.stderr}".strip()[-300:], 300)
            raise CannotGrade(f"{self.subject} left no single reward in {_REWARDS}: {said}")
        return self._verdict(reward, f"the reward is {reward:g}", ending._replace(stdout=log))


def _json_or_none(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return None


def _number(value: Any) -> float | None:
    with suppress(TypeError, ValueError, OverflowError):
        return number if math.isfinite(number := float(value)) else None
    return None
