"""Mistakes that show only when the parts of a case are read together."""

from collections.abc import Iterator

from skill_lens_core.loading.parsing.located import Location
from skill_lens_core.matching.globs import glob_matches
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.mocks import BUILTIN_TOOLS

Mistakes = Iterator[tuple[Location, str]]
_NEEDS_WORKSPACE = "needs a workspace; add `workspace: {}` to the case"


def mistakes_in(case: EvalCase) -> Mistakes:
    if [case.task, case.sessions, case.turns].count(None) != 2:
        yield (), "needs exactly one of `task`, `sessions` and `turns`"
    yield from _tool_names(case)
    yield from _trajectory(case)
    yield from _without_workspace(case) if case.workspace is None else _supplied_files(case)


def _tool_names(case: EvalCase) -> Mistakes:
    seen = set()
    for index, tool in enumerate(case.tools):
        if tool.name in seen:
            yield ("tools", index), f"the tool {tool.name!r} is declared twice"
        if case.workspace is not None and tool.name in BUILTIN_TOOLS:
            yield ("tools", index), f"{tool.name!r} is a built-in tool; rename the mock"
        seen.add(tool.name)


def _trajectory(case: EvalCase) -> Mistakes:
    if case.trajectory and case.trajectory.skill_triggered is not None and case.mode != "offered":
        yield ("trajectory", "skill_triggered"), "needs `mode: offered` on the case"


def _without_workspace(case: EvalCase) -> Mistakes:
    if case.sessions:
        yield ("sessions",), _NEEDS_WORKSPACE
    if case.judge and case.judge.artifacts:
        yield ("judge", "artifacts"), _NEEDS_WORKSPACE
    for index, assertion in enumerate(case.assertions):
        if assertion.reads_file:
            yield ("assertions", index), f"a file check {_NEEDS_WORKSPACE}"


def _supplied_files(case: EvalCase) -> Mistakes:
    for index, assertion in enumerate(case.assertions):
        if assertion.kind != "file-produced" or case.workspace is None:
            continue
        for path in (*case.workspace.files, *(file.target for file in case.inputs)):
            if path == assertion.file or glob_matches(assertion.file_glob or [], path):
                message = f"the workspace already holds {path!r}, so this proves nothing"
                yield ("assertions", index), f"{message}; check the file's content instead"
