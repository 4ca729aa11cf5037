"""The `run_script` tool: a skill's own scripts, run in the case's environment."""

from collections.abc import Sequence

from skill_lens_core.environment.base import Command, Environment
from skill_lens_core.environment.files import Refused
from skill_lens_core.environment.process import ProcessResult
from skill_lens_core.environment.scratch import ScratchDirectory
from skill_lens_core.environment.scripts import extension_of
from skill_lens_core.environment.workspace import copy_bundle
from skill_lens_core.llm.chat import ToolSpec
from skill_lens_core.models.mocks import object_schema
from skill_lens_core.models.skill import Skill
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


def script_tool(environment: Environment, skill: Skill) -> Tool:
    async def run(arguments: Arguments) -> str:
        path = bundle_path(skill, text_argument(arguments, "path"))
        process = await _run(environment, skill, path, _script_arguments(arguments))
        return _reply(process, environment)

    return Tool(_SPEC, run, kind="shell")


async def _run(
    environment: Environment, skill: Skill, path: str, args: Sequence[str]
) -> ProcessResult:
    interpreter = environment.interpreters.get(extension_of(path))
    if interpreter is None or path not in skill.bundle.scripts:
        kinds = ", ".join(f".{extension}" for extension in environment.interpreters)
        raise Refused(f"only files under scripts/ that end in one of {kinds} can be run")
    with ScratchDirectory() as bundle:
        # The script sees a copy of the bundle, which has none of the withheld files.
        copy_bundle(skill, bundle)
        argv = [*interpreter, str(bundle / path), *args]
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
    if environment.workspace and (excess := environment.workspace.cap_exceeded()):
        reply += f"\nwarning: the workspace is over its caps: {excess}"
    return reply


def _script_arguments(arguments: Arguments) -> list[str]:
    args = arguments.get("args")
    if args is None:
        return []
    if not isinstance(args, list) or not all(isinstance(arg, str) for arg in args):
        raise Refused("the argument 'args' must be a list of strings")
    return args
