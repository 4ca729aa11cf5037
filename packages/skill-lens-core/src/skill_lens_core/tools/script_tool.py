"""The `run_script` tool: a skill's own scripts, run in the case's environment."""

import os
import shlex
from collections.abc import Mapping, Sequence

from skill_lens_core.environment.base import Command, Environment
from skill_lens_core.environment.files import Refused
from skill_lens_core.environment.process import ProcessResult
from skill_lens_core.environment.scratch import ScratchDirectory
from skill_lens_core.environment.scripts import extension_of
from skill_lens_core.environment.workspace import copy_with_shared_files
from skill_lens_core.llm.chat import ToolSpec
from skill_lens_core.models.mocks import object_schema
from skill_lens_core.models.results import CommandRun
from skill_lens_core.models.skill import Skill
from skill_lens_core.tools.command_tool import AgentShell
from skill_lens_core.tools.file_tools import bundle_path
from skill_lens_core.tools.toolbox import Arguments, Tool, text_argument

_SPEC = ToolSpec(
    "run_script",
    "Run a file from the skill's scripts/ directory, in the working directory.",
    object_schema(
        {"path": {"type": "string"}, "args": {"type": "array", "items": {"type": "string"}}},
        optional=("args",),
    ),
)


def script_tool(environment: Environment, skill: Skill, shell: AgentShell) -> Tool:
    async def run(arguments: Arguments) -> str:
        path = bundle_path(skill, text_argument(arguments, "path"))
        args = _script_arguments(arguments)
        if environment.offers_shell or _is_built(environment):
            interpreter = _interpreter(environment.settings.script_interpreters, skill, path)
            return await shell.run_script(interpreter, path, args, skill)
        process = await _run(environment, skill, path, args)
        output = f"{process.stdout}{process.stderr}"
        stopped = ""
        if process.exit_code is None:
            seconds = environment.settings.script_timeout_seconds
            stopped = f"was stopped at script_timeout_seconds ({seconds:g})"
        command = shlex.join([path, *args])
        environment.commands.append(CommandRun(command, process.exit_code, output, stopped=stopped))
        return _reply(process, environment)

    return Tool(_SPEC, run, kind="shell")


def _is_built(environment: Environment) -> bool:
    """Whether a script must run as a command does, to find what setup installed."""
    spec = environment.case.workspace
    return spec is not None and spec.is_built


def _interpreter(known: Mapping[str, Sequence[str]], skill: Skill, path: str) -> Sequence[str]:
    interpreter = known.get(extension_of(path))
    if interpreter is None or path not in skill.bundle.scripts:
        kinds = ", ".join(f".{extension}" for extension in known)
        raise Refused(f"only files under scripts/ that end in one of {kinds} can be run")
    return interpreter


async def _run(
    environment: Environment, skill: Skill, path: str, args: Sequence[str]
) -> ProcessResult:
    interpreter = _interpreter(environment.interpreters, skill, path)
    with ScratchDirectory() as bundle:
        # The script sees a copy of the bundle, which has none of the withheld files.
        script = os.path.normpath(copy_with_shared_files(skill, bundle) / path)
        argv = [*interpreter, script, *args]
        try:
            return await environment.run(Command(argv=argv, code_directory=bundle))
        except (OSError, ValueError) as error:
            raise Refused(f"the script could not be started: {error}") from None


def _reply(process: ProcessResult, environment: Environment) -> str:
    if process.exit_code is None:
        seconds = environment.settings.script_timeout_seconds
        ending = f"timed out after {seconds:g} s and was stopped"
    else:
        ending = f"exit code: {process.exit_code}"
    reply = f"{ending}\nstdout:\n{process.stdout}\nstderr:\n{process.stderr}"
    if environment.workspace and (
        excess := environment.workspace.cap_exceeded(environment.changed_files())
    ):
        reply += f"\nwarning: the workspace is over its caps: {excess}"
    return reply


def _script_arguments(arguments: Arguments) -> list[str]:
    args = arguments.get("args")
    if args is None:
        return []
    if not isinstance(args, list) or not all(isinstance(arg, str) for arg in args):
        raise Refused("the argument 'args' must be a list of strings")
    return args
