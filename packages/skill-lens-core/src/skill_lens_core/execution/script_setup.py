"""Set up the script sandbox, if the agent or any check will run a skill's code."""

import shutil
from collections.abc import Iterable, Iterator

from skill_lens_core.environment.scripts import ScriptSandbox, extension_of
from skill_lens_core.errors import Problem, Problems
from skill_lens_core.models.settings import Settings
from skill_lens_core.planning.plan import Plan


def script_sandbox(plan: Plan, private: Iterable[str], problems: Problems) -> ScriptSandbox | None:
    settings = plan.settings
    cases = [case for suite in plan.selection.suites for case in suite.cases if not case.blocked]
    checks = {guard.code for case in cases for guard in case.guards if guard.code}
    checks |= {code for case in cases for code in case.code.values()}
    if not settings.allow_scripts and not checks:
        return None
    needed = {extension_of(code.file): str(code.file) for code in checks if not code.function}
    for extension in needed.keys() - settings.script_interpreters.keys():
        message = (
            f"{needed[extension]} has no interpreter; add {extension!r} to script_interpreters"
        )
        problems.append(Problem(message))
    if settings.allow_scripts:
        skills = {
            s.path: s for i in plan.items if i.case.workspace for s in (i.skill, *i.neighbours)
        }
        needed |= {
            extension_of(p): f"{s.name}'s {p}" for s in skills.values() for p in s.bundle.scripts
        }
    problems.extend(_missing_interpreters(needed, settings))
    with problems.collect():
        return ScriptSandbox(settings, private)
    return None


def _missing_interpreters(needed: dict[str, str], settings: Settings) -> Iterator[Problem]:
    for extension, script in needed.items():
        argv = settings.script_interpreters.get(extension)
        if argv and shutil.which(argv[0]) is None:
            fix = "install it, or change script_interpreters"
            yield Problem(f"{script} needs {argv[0]!r}, which is not on PATH; {fix}")
