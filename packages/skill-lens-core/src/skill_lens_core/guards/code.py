"""Checks that are the skill's own code. Each call is a child process in the environment."""

import json
import os
import re
import signal
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec

from skill_lens_core.environment.base import Command, Environment
from skill_lens_core.environment.process import ProcessResult
from skill_lens_core.environment.scripts import extension_of
from skill_lens_core.guards.context import GuardContext, GuardVerdict, NoVerdict
from skill_lens_core.guards.faults import CodeFaults, Fault, crash_among
from skill_lens_core.loading.names import SECRET_FILE
from skill_lens_core.models.guards import Code
from skill_lens_core.models.skill import WITHHELD_DIRECTORIES
from skill_lens_core.text import shorten

_EVIDENCE_CHARACTERS = 2_000
# Shells exit with these when a command could not be run, or was killed.
_CRASH_CODES = range(126, 193)
# A shell does not crash in these ways itself, so a program that it ran did.
_PROGRAM_CRASH_CODES = [
    128 + number for number in (signal.SIGSEGV, signal.SIGABRT, signal.SIGFPE, signal.SIGILL)
]
_NO_VERDICT_CODE = 2
_PLAIN_PYTHON = re.compile(r"python[\d.]*")
# Before Python 3.12, unittest exits with 0 when it finds no test.
_NO_TESTS = re.compile(r"^Ran 0 tests in ", re.M)
_SANDBOX_LIMITS = {
    "Network is unreachable": "a check has no network",
    "Temporary failure in name resolution": "a check has no network",
    "Read-only file system": "a check can write only TMPDIR and, at post_run, the workspace",
}


class CodeCheckRunner:
    """Runs script and function checks. One serves a whole run, to look for secret files once."""

    def __init__(self) -> None:
        self._secret_files_under = cache(_secret_files_under)

    async def run(self, code: Code, context: GuardContext, skill: str) -> GuardVerdict:
        """Run one check for `skill`. Raises NoVerdict if the check itself is at fault."""
        environment = context.environment
        command = Command(
            argv=_argv(code, environment),
            code_directory=code.root,
            hidden=self._secret_files_under(code.root),
            # While the agent runs, a check's writes would be taken for the agent's.
            may_write=context.event == "post_run",
            stdin=json.dumps(context.as_json(skill)).encode(),
        )
        try:
            if extension_of(code.file) == "sh" and b"\r\n" in code.file.read_bytes():
                raise NoVerdict("has CRLF line endings, which a shell misreads; save it with LF")
            process = await environment.run(command)
        except OSError as error:
            raise NoVerdict(f"could not be started: {error}") from None
        if process.exit_code is None:
            seconds = environment.settings.script_timeout_seconds
            raise NoVerdict(f"ran past script_timeout_seconds ({seconds:g})")
        if code.function:
            return _function_verdict(process, code, context)
        return _script_verdict(process, code, context)


def _argv(code: Code, environment: Environment) -> list[str]:
    file = str(code.file)
    if code.function:
        return [
            environment.python,
            "-P",
            "-c",
            _wrapper_source("call_function.py"),
            file,
            code.function,
        ]
    program, *options = environment.interpreters[extension_of(file)]
    if _PLAIN_PYTHON.fullmatch(os.path.basename(program)) and not options:
        return [program, "-c", _wrapper_source("call_script.py"), file]
    return [program, *options, file]


@cache
def _wrapper_source(name: str) -> str:
    """The text of a wrapper program, as the sandbox may not see where skill-lens is installed."""
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _function_verdict(process: ProcessResult, code: Code, context: GuardContext) -> GuardVerdict:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(process.stdout.data, type=tuple[bool, str])
    if process.exit_code != _NO_VERDICT_CODE:
        faults = _agent_faults(process, code, context)
        if faults:
            return False, _evidence(process, faults[-1])
    raise _crash(process)


def _script_verdict(process: ProcessResult, code: Code, context: GuardContext) -> GuardVerdict:
    faults = _agent_faults(process, code, context)
    exit_code = process.exit_code or 0
    if exit_code == 0:
        # A shell carries on past what is missing, and `if` or `!` can turn that into a pass.
        # At a tool call the agent is still at work, so a file may rightly be missing.
        skipped = [fault for fault in faults if fault.never_ran and context.call is None]
        if skipped:
            return False, _evidence(process, skipped[0])
        return not _NO_TESTS.search(str(process.stderr)), _evidence(process)
    if faults:
        return False, _evidence(process, faults[-1])
    if extension_of(code.file) == "sh" and exit_code in _PROGRAM_CRASH_CODES:
        return False, _evidence(process)
    if exit_code < 0 or exit_code in _CRASH_CODES:
        raise _crash(process)
    return False, _evidence(process)


def _agent_faults(process: ProcessResult, code: Code, context: GuardContext) -> list[Fault]:
    """The errors in the output that are the agent's. Raises NoVerdict for any of the check's."""
    classifier = CodeFaults(code, context)
    faults = list(classifier.faults(str(process.stdout), str(process.stderr)))
    for fault in faults:
        for message, limit in _SANDBOX_LIMITS.items():
            if message in fault.error and process.exit_code:
                raise NoVerdict(f"was stopped by its sandbox, where {limit}: {message}")
    of_the_agent = [fault for fault in faults if fault.culprit == "agent"]
    # A Python script that printed a traceback and exited with 0 has handled that error.
    if process.exit_code == 0 and extension_of(code.file) == "py":
        faults = [fault for fault in faults if fault.culprit == "check"]
    if crash := crash_among(faults):
        raise NoVerdict(f"crashed: {shorten(crash.error, 300)}")
    return of_the_agent


def _evidence(process: ProcessResult, fault: Fault | None = None) -> str:
    output = f"{process.stdout}\n{process.stderr}".strip()
    if fault and not output.startswith(fault.error):
        output = f"{fault.error}\n{output}"
    return shorten(output, _EVIDENCE_CHARACTERS) or f"exit code {process.exit_code}"


def _crash(process: ProcessResult) -> NoVerdict:
    last_line = str(process.stderr).strip().rpartition("\n")[2]
    return NoVerdict(f"crashed with exit code {process.exit_code}: {shorten(last_line, 300)}")


def _secret_files_under(root: Path) -> list[str]:
    """The paths in a skill's directory that its checks must not see."""
    secrets = []
    for parent, directories, files in os.walk(root):
        names = [name for name in files if SECRET_FILE.fullmatch(name)]
        names += [name for name in directories if name in (".git", ".skill-lens")]
        secrets += [os.path.join(parent, name) for name in names]
        directories[:] = [d for d in directories if d == "evals" or d not in WITHHELD_DIRECTORIES]
    return secrets
