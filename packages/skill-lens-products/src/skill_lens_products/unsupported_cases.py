"""Cases that a product cannot run faithfully, found before any spend."""

from collections.abc import Iterator, Sequence

from skill_lens_core import EvalCase, Problem, Skill, Suite
from skill_lens_core.provisional import BUILTIN_TOOLS, SKILL_FILE, glob_matches
from skill_lens_products.installation import Installation
from skill_lens_products.skill_delivery import delivery_problems, skills_of
from skill_lens_products.withheld_tools import checks_on_withheld_tools


def unsupported_cases(
    installation: Installation, suites: Sequence[Suite], skills_dir: str
) -> Iterator[Problem]:
    """Yield a problem for each skill or case that this product cannot run faithfully."""
    for skill in skills_of(suite for suite in suites if suite.cases):
        yield from (Problem(why, skill.path) for why in delivery_problems(skill))
    for suite in suites:
        for case in suite.cases:
            yield from map(case.problem, _unsupported_features(installation, case))
            yield from map(case.problem, checks_on_withheld_tools(installation, case))
            yield from _unsupported_guards(installation, suite, case)
            if case.workspace:
                for skill in _offered_skills(suite, case):
                    yield from map(case.problem, _path_clashes(case, skill, skills_dir))


def _offered_skills(suite: Suite, case: EvalCase) -> list[Skill]:
    return [skill for skill in (suite.skill, *suite.offered_beside(case)) if not skill.absent]


def flags_among(installation: Installation, flags: Sequence[str]) -> list[str]:
    """Return those of `flags` that the user put in `command` or `args`."""
    given = (*(installation.options.command or ()), *installation.options.args)
    return [flag for flag in flags if any(arg.partition("=")[0] == flag for arg in given)]


def _unsupported_features(installation: Installation, case: EvalCase) -> Iterator[str]:
    product = installation.product
    if case.tools and not installation.is_preset:
        yield f"has mock tools, which {product.name} cannot attach to this `command`"
    elif case.tools or case.mcp_servers:
        for flag in flags_among(installation, product.hides_mocks):
            yield f"has mock tools, which {flag} would hide; take it out of `args`"
    if case.user and product.asking_tool and product.hooks and installation.is_preset:
        for flag in flags_among(installation, product.hooks.disabling_flags):
            yield f"has a `user`, whose hook {flag} would turn off; take it out of `args`"
    if not product.command:
        if case.trajectory:
            yield f"has a `trajectory`, but {product.name} reports no tool calls"
        if any(check.kind == "tool-calls" for check in case.assertions):
            yield f"has a `tool-calls` assertion, but {product.name} reports no tool calls"
        if case.mode == "offered":
            yield f"is `offered`, but {product.name} cannot tell whether a skill loaded"
        return
    mocks = {tool.name for tool in case.tools}
    for name in case.tool_names:
        may_be_served = name in mocks or case.mcp_servers
        if name in BUILTIN_TOOLS and not may_be_served and not product.kind_of(name, {}):
            yield f"trajectory names {name}, which {product.name} lacks; use read, write or shell"


def _unsupported_guards(
    installation: Installation, suite: Suite, case: EvalCase
) -> Iterator[Problem]:
    """Yield the reasons why the product's hooks cannot enforce the case's checks.

    An event that the product lacks is not among them, since core refuses that itself.
    """
    name, hooks = installation.product.name, installation.product.hooks
    offered = _offered_skills(suite, case)
    live = [guard for guard in case.guards if guard.acts_during_the_run]
    if hooks is None or not live:
        return
    for flag in flags_among(installation, hooks.disabling_flags):
        yield case.problem(
            f"has shipped checks, which {flag} would turn off; take it out of `args`"
        )
    scoped = next((guard for guard in live if guard.active_under), None)
    if scoped and len(offered) > 1 and not hooks.names_subagents:
        yield case.problem(
            f"offers several skills, and {name} cannot tell whose calls {scoped.key} applies to, "
            "as its hooks name no subagent; give it `scope: global`, or use another runner"
        )


def _path_clashes(case: EvalCase, skill: Skill, skills_dir: str) -> Iterator[str]:
    """Yield the places where the case's files or checks overlap the skill's copy."""
    directory = f"{skills_dir}/{skill.name}"
    copy = [f"{directory}/{path}" for path in (SKILL_FILE, *skill.bundle.files)]
    for written in case.file_patterns:
        # The copy is gone when the checks run, so only a check that is aimed at it is a mistake.
        patterns = [pattern for pattern in written if pattern.startswith(f"{skills_dir}/")]
        for path in copy:
            if path in patterns or glob_matches(patterns, path):
                yield f"checks {path}, which is the skill's own copy and not the agent's work"
                break
    given = list(case.workspace.files) if case.workspace else []
    given += [file.target for file in case.inputs]
    for path in given:
        if f"{path}/".startswith(f"{directory}/") or directory.startswith(f"{path}/"):
            yield f"puts {path} in the workspace, where the skill itself goes"
