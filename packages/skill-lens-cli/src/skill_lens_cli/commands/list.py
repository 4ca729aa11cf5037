"""`skill-lens list`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from skill_lens_cli.commands import Evals, Paths

if TYPE_CHECKING:
    from skill_lens_core.errors import Problem
    from skill_lens_core.models.skill import Suite


def list_skills(paths: Paths, evals: Evals = None) -> int:
    """Check every eval file and list the skills. Runs nothing."""
    from skill_lens_cli.messages import tell
    from skill_lens_core import load_suites
    from skill_lens_core.reporters.escaping import one_line

    loaded = load_suites(paths, evals=evals)
    for suite in loaded.suites:
        fields = (suite.label, f"{len(suite.cases)} case(s)", str(suite.skill.directory))
        print(*map(one_line, fields), sep="\t")
    if not loaded.suites and not loaded.problems:
        tell("note", [f"found no SKILL.md in {', '.join(map(str, paths))}"])
    tell("note", loaded.notices)
    tell("warning", (problem for suite in loaded.suites for problem in _unrunnable(suite)))
    loaded.problems.raise_any()
    return 0


def _unrunnable(suite: "Suite") -> Iterator["Problem"]:
    for case in suite.cases:
        if case.blocked or not case.has_checks:
            yield case.problem(f"will count as errored: {case.blocked or 'it has no checks'}")
