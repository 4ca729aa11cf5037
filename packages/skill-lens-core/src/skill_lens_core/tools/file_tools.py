"""Built-in tools over the workspace and the skill's bundle."""

import os

from skill_lens_core.environment.changes import files_by_depth
from skill_lens_core.environment.files import FileTree, Refused
from skill_lens_core.environment.workspace import Workspace
from skill_lens_core.llm.chat import ToolSpec
from skill_lens_core.matching.paths import safe_path
from skill_lens_core.models.mocks import object_schema
from skill_lens_core.models.skill import SKILL_DIRECTORY, Skill
from skill_lens_core.tools.toolbox import Arguments, Tool, text_argument

MAX_SKILL_FILE_BYTES = 1_000_000
MORE_FILES = "(and more)"
_MOST_LISTED = 1_000

_TEXT = {"type": "string"}
_NOTHING = object_schema({})
_PATH = object_schema({"path": _TEXT})
_LIST = ToolSpec("list_files", "List the files in the working directory.", _NOTHING)
_READ = ToolSpec("read_file", "Read a text file in the working directory.", _PATH)
_WRITE = ToolSpec(
    "write_file",
    "Create or replace a text file in the working directory.",
    object_schema({"path": _TEXT, "content": _TEXT}),
)
_LIST_SKILL = ToolSpec("list_skill_files", "List the files that the skill ships.", _NOTHING)
_READ_SKILL = ToolSpec("read_skill_file", "Read a text file that the skill ships.", _PATH)


def workspace_tools(workspace: Workspace, max_file_bytes: int) -> list[Tool]:
    """The tools that list, read and write the agent's own files."""

    def read(arguments: Arguments) -> str:
        return workspace.read_text(text_argument(arguments, "path"), max_file_bytes)

    def write(arguments: Arguments) -> str:
        path = text_argument(arguments, "path")
        data = text_argument(arguments, "content").encode()
        workspace.write(path, data)
        return f"wrote {path} ({len(data)} bytes)"

    return [
        Tool(_LIST, lambda _: _listing(workspace)),
        Tool(_READ, read, kind="read"),
        Tool(_WRITE, write, kind="write"),
    ]


def _listing(workspace: Workspace) -> str:
    """The files, but for packages and caches. Of too many, those nearest the top are listed."""
    paths: list[str] = []
    for path in files_by_depth(workspace):
        if len(paths) == _MOST_LISTED:
            return "\n".join([*sorted(paths), MORE_FILES])
        paths.append(path)
    return "\n".join(sorted(paths)) or "(empty)"


def bundle_tools(skill: Skill) -> list[Tool]:
    """The tools that list and read the files that a skill ships."""

    def read(arguments: Arguments) -> str:
        path = bundle_path(skill, text_argument(arguments, "path"))
        file = skill.file(path)
        return FileTree(file.parent).read_text(file.name, MAX_SKILL_FILE_BYTES)

    return [
        Tool(_LIST_SKILL, lambda _: "\n".join(_bundle_files(skill)), reads_skill=True),
        Tool(_READ_SKILL, read, reads_skill=True, kind="read"),
    ]


def bundle_path(skill: Skill, written: str) -> str:
    """The path of a file that the skill ships.

    A withheld file is refused in the same words as one that does not exist.
    """
    path = written.removeprefix(f"{SKILL_DIRECTORY}/")
    if skill.bundle.origin and not os.path.isabs(path):
        path = os.path.relpath(skill.bundle.origin / path, skill.bundle.origin)
    if path in skill.bundle.shared:
        return path
    try:
        path = safe_path(path)
    except ValueError as error:
        raise Refused(str(error)) from None
    if path not in _bundle_files(skill):
        raise Refused(f"the skill ships no file {path!r}; see list_skill_files")
    return path


def _bundle_files(skill: Skill) -> tuple[str, ...]:
    if skill.bundle.over_cap:
        raise Refused(skill.bundle.over_cap)
    return skill.bundle.paths
