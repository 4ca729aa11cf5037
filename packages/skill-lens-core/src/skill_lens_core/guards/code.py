"""Checks that are the skill's own code. Each call is a child process in the script sandbox."""

import json
import os
import re
import sys
from functools import cache
from pathlib import Path

import msgspec

from skill_lens_core.guards.moment import GuardBroke, Moment, Verdict
from skill_lens_core.loading.bundle import WITHHELD_DIRECTORIES
from skill_lens_core.loading.names import SECRET_FILE
from skill_lens_core.models.guards import Code
from skill_lens_core.sandbox.process import Finished
from skill_lens_core.sandbox.scripts import ScriptSandbox, extension_of
from skill_lens_core.text import shorten

_EVIDENCE_CHARACTERS = 2_000
# Shells exit with these when a command could not be run, or was killed.
_FIRST_CRASH_CODE = 126
_CRASH = re.compile(r"Traceback \(most recent call last\)|[Ss]yntax ?[Ee]rror")
# A shell carries on past a missing program, and `if` or `!` can turn that into a pass.
_MISSING_PROGRAM = re.compile(r"^.*\d: [^:\n]+: (?:command )?not found$", re.M)


class CheckCode:
    def __init__(self, sandbox: ScriptSandbox) -> None:
        self._sandbox = sandbox
        self._secrets_under = cache(_secrets_under)
        # Passed as text, since skill-lens itself may be installed where the sandbox cannot see.
        self._caller = Path(__file__).with_name("call_function.py").read_text(encoding="utf-8")

    async def run(self, code: Code, moment: Moment, skill: str) -> Verdict:
        if code.function:
            argv = [sys.executable, "-P", "-c", self._caller, str(code.file), code.function]
        else:
            argv = [*self._sandbox.interpreters[extension_of(code.file)], str(code.file)]
        try:
            if extension_of(code.file) == "sh" and b"\r\n" in code.file.read_bytes():
                raise GuardBroke("has CRLF line endings, which a shell misreads; save it with LF")
            finished = await self._sandbox.run(
                argv,
                code=code.root,
                workspace=moment.workspace,
                # While the agent runs, a check's writes would be taken for the agent's.
                may_write=moment.event == "post_run",
                hidden=self._secrets_under(code.root),
                stdin=json.dumps(moment.context(skill)).encode(),
            )
        except OSError as error:
            raise GuardBroke(f"could not be started: {error}") from None
        if finished.exit_code is None:
            raise GuardBroke(f"ran past script_timeout_seconds ({self._sandbox.timeout:g})")
        return _function_verdict(finished) if code.function else _script_verdict(finished)


def _function_verdict(finished: Finished) -> Verdict:
    try:
        return msgspec.json.decode(finished.stdout.data, type=tuple[bool, str])
    except msgspec.DecodeError:
        raise _crash(finished) from None


def _script_verdict(finished: Finished) -> Verdict:
    code, stderr = finished.exit_code or 0, str(finished.stderr)
    if missing := _MISSING_PROGRAM.search(stderr):
        raise GuardBroke(f"crashed: {shorten(missing[0], 300)}")
    crashed = code and _CRASH.search(stderr) and "AssertionError" not in stderr
    if crashed or not 0 <= code < _FIRST_CRASH_CODE:
        raise _crash(finished)
    output = f"{finished.stdout}\n{stderr}".strip()
    return code == 0, shorten(output, _EVIDENCE_CHARACTERS) or f"exit code {code}"


def _crash(finished: Finished) -> GuardBroke:
    last_line = str(finished.stderr).strip().rpartition("\n")[2]
    return GuardBroke(f"crashed with exit code {finished.exit_code}: {shorten(last_line, 300)}")


def _secrets_under(root: Path) -> list[str]:
    secrets = []
    for parent, directories, files in os.walk(root):
        names = [*filter(SECRET_FILE.fullmatch, files), *{".git", ".skill-lens"} & {*directories}]
        secrets += [os.path.join(parent, name) for name in names]
        directories[:] = [d for d in directories if d == "evals" or d not in WITHHELD_DIRECTORIES]
    return secrets
