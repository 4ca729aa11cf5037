"""The `run_script` tool: a skill's own scripts, run in the OS sandbox."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath

from skill_lens_core.agent.chat import ToolSpec
from skill_lens_core.agent.file_tools import bundle_path
from skill_lens_core.agent.toolbox import Arguments, Tool, text_argument
from skill_lens_core.errors import Problem
from skill_lens_core.models.mocks import object_schema
from skill_lens_core.models.report import ScriptStatus
from skill_lens_core.models.settings import Settings
from skill_lens_core.models.skill import Skill
from skill_lens_core.sandbox.confinement import choose_sandbox, harden_this_process
from skill_lens_core.sandbox.files import Refused
from skill_lens_core.sandbox.policy import Policy, installation_of
from skill_lens_core.sandbox.process import Finished, run_process
from skill_lens_core.sandbox.workspace import ScratchDirectory, Workspace, copy_bundle

_PASSED_ON = ("PATH", "HOME", "LANG", "LC_ALL", "LC_CTYPE", "TZ")
_PASSED_ON_WINDOWS = ("SystemRoot", "COMSPEC", "PATHEXT", "USERPROFILE")
_SPEC = ToolSpec(
    "run_script",
    "Run a file from the skill's scripts/ directory, in the working directory.",
    object_schema(
        {"path": {"type": "string"}, "args": {"type": "array", "items": {"type": "string"}}},
        optional=("args",),
    ),
)


class Scripts:
    """Runs scripts for a whole run. The sandbox is tried once, here."""

    def __init__(self, settings: Settings, private: Iterable[str]) -> None:
        self._settings = settings
        self._sandbox = choose_sandbox(settings.script_sandbox, "script_sandbox")
        self._private = (*private, tempfile.gettempdir())
        self._interpreters = {
            extension: [os.path.abspath(found), *argv[1:]]
            for extension, argv in settings.script_interpreters.items()
            if (found := shutil.which(argv[0]))
        }
        # A shell script may call any of the other interpreters.
        self._readable = tuple(
            path
            for argv in self._interpreters.values()
            for path in installation_of(argv[0], self._private)
        )
        self.status = ScriptStatus(
            sandbox=self._sandbox.backend,
            detail=self._sandbox.detail,
            hardening=harden_this_process(),
        )

    def tool(self, skill: Skill, workspace: Workspace) -> Tool:
        async def run(arguments: Arguments) -> str:
            path = bundle_path(skill, text_argument(arguments, "path"))
            finished = await self._run(skill, path, _script_arguments(arguments), workspace)
            return self._describe(finished, workspace.over_caps())

        return Tool(_SPEC, run, kind="shell")

    async def _run(
        self, skill: Skill, path: str, args: Sequence[str], workspace: Workspace
    ) -> Finished:
        interpreter = self._interpreters.get(_extension(path))
        if interpreter is None or path not in skill.bundle.scripts:
            kinds = ", ".join(f".{extension}" for extension in self._interpreters)
            raise Refused(f"only files under scripts/ that end in one of {kinds} can be run")
        with ScratchDirectory() as directory:
            # The script sees a copy of the bundle, which has none of the withheld files.
            bundle, scratch = directory / "skill", directory / "tmp"
            scratch.mkdir()
            copy_bundle(skill, bundle)
            policy = Policy(
                cwd=workspace.root,
                writable=(workspace.root, str(scratch)),
                readable=(*self._readable, str(bundle)),
                hidden=self._private,
            )
            try:
                return await run_process(
                    self._sandbox.wrap([*interpreter, str(bundle / path), *args], policy),
                    cwd=workspace.root,
                    env=_environment(str(scratch)),
                    timeout=self._settings.script_timeout_seconds,
                    output_limit=self._settings.max_script_output_bytes,
                )
            except (OSError, ValueError) as error:
                raise Refused(f"the script could not be started: {error}") from None

    def _describe(self, finished: Finished, over_caps: str) -> str:
        ending = f"exit code: {finished.exit_code}"
        if finished.exit_code is None:
            ending = f"timed out after {self._settings.script_timeout_seconds:g} s and was stopped"
        warning = f"\nwarning: the workspace is over its caps: {over_caps}" if over_caps else ""
        return f"{ending}\nstdout:\n{finished.stdout}\nstderr:\n{finished.stderr}{warning}"


def missing_interpreters(settings: Settings, skills: Iterable[Skill]) -> Iterator[Problem]:
    needed = {_extension(path): skill for skill in skills for path in skill.bundle.scripts}
    for extension, skill in needed.items():
        argv = settings.script_interpreters.get(extension)
        if argv and shutil.which(argv[0]) is None:
            yield Problem(
                f"{skill.name} ships .{extension} scripts, but {argv[0]!r} is not on PATH; "
                "install it, or change script_interpreters"
            )


def _extension(path: str) -> str:
    return PurePosixPath(path).suffix.lower().lstrip(".")


def _script_arguments(arguments: Arguments) -> list[str]:
    args = [] if arguments.get("args") is None else arguments["args"]
    if not isinstance(args, list) or not all(isinstance(arg, str) for arg in args):
        raise Refused("the argument 'args' must be a list of strings")
    return args


def _environment(scratch: str) -> dict[str, str]:
    names = _PASSED_ON + (_PASSED_ON_WINDOWS if os.name == "nt" else ())
    return {
        **{name: os.environ[name] for name in names if name in os.environ},
        **dict.fromkeys(("TMPDIR", "TMP", "TEMP"), scratch),
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONIOENCODING": "utf-8",
    }
