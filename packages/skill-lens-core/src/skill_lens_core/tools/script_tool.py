"""The `run_script` tool: a skill's own scripts, run in the OS sandbox."""

from collections.abc import Sequence

from skill_lens_core.environment.files import Refused
from skill_lens_core.environment.process import ProcessResult
from skill_lens_core.environment.scratch import ScratchDirectory
from skill_lens_core.environment.scripts import ScriptSandbox, extension_of
from skill_lens_core.environment.workspace import Workspace, copy_bundle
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


def script_tool(sandbox: ScriptSandbox, skill: Skill, workspace: Workspace) -> Tool:
    async def run(arguments: Arguments) -> str:
        path = bundle_path(skill, text_argument(arguments, "path"))
        finished = await _run(sandbox, skill, path, _script_arguments(arguments), workspace)
        ending = f"exit code: {finished.exit_code}"
        if finished.exit_code is None:
            ending = f"timed out after {sandbox.timeout:g} s and was stopped"
        over_caps = workspace.over_caps()
        warning = f"\nwarning: the workspace is over its caps: {over_caps}" if over_caps else ""
        return f"{ending}\nstdout:\n{finished.stdout}\nstderr:\n{finished.stderr}{warning}"

    return Tool(_SPEC, run, kind="shell")


async def _run(
    sandbox: ScriptSandbox, skill: Skill, path: str, args: Sequence[str], workspace: Workspace
) -> ProcessResult:
    interpreter = sandbox.interpreters.get(extension_of(path))
    if interpreter is None or path not in skill.bundle.scripts:
        kinds = ", ".join(f".{extension}" for extension in sandbox.interpreters)
        raise Refused(f"only files under scripts/ that end in one of {kinds} can be run")
    with ScratchDirectory() as bundle:
        # The script sees a copy of the bundle, which has none of the withheld files.
        copy_bundle(skill, bundle)
        try:
            argv = [*interpreter, str(bundle / path), *args]
            return await sandbox.run(argv, code=bundle, workspace=workspace.root)
        except (OSError, ValueError) as error:
            raise Refused(f"the script could not be started: {error}") from None


def _script_arguments(arguments: Arguments) -> list[str]:
    args = [] if arguments.get("args") is None else arguments["args"]
    if not isinstance(args, list) or not all(isinstance(arg, str) for arg in args):
        raise Refused("the argument 'args' must be a list of strings")
    return args
