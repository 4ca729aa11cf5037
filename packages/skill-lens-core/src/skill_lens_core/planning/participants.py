"""Who takes part in a run: its runners, its judge and its evaluators."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from skill_lens_core import entry_points
from skill_lens_core.errors import Problem, Problems, UserError, describe, did_you_mean
from skill_lens_core.grading.graders import why_ungradable
from skill_lens_core.loading.config import blame_setting
from skill_lens_core.metering.tuning import AUTO_CEILING
from skill_lens_core.models.settings import Settings
from skill_lens_core.planning.plan import WorkItem
from skill_lens_core.plugin.calling import call_hook
from skill_lens_core.plugin.protocols import Evaluator, Judge, Runner
from skill_lens_core.secrets import Secrets

_METHODS = {"runner": "run", "judge": "judge", "evaluator": "evaluate"}


@dataclass(frozen=True)
class Participants:
    runners: dict[str, Runner]
    judge: Judge | None
    extra_evaluators: list[Evaluator]
    complete: bool = True
    """False if someone who was named could not be made; that mistake is already reported."""
    idle: bool = False
    """Nobody will be asked to work, so no key, program or sandbox is needed."""

    @property
    def members(self) -> list[Any]:
        everyone = [*self.runners.values(), self.judge, *self.extra_evaluators]
        return list({id(member): member for member in everyone if member is not None}.values())

    @property
    def private_files(self) -> list[Path]:
        return [file for member in self.members for file in getattr(member, "private_files", ())]

    @property
    def most_at_once(self) -> int:
        """How far `auto` concurrency may climb. A member that starts programs knows their size."""
        return min(
            [AUTO_CEILING, *(getattr(m, "most_at_once", AUTO_CEILING) for m in self.members)]
        )

    @cached_property
    def secrets(self) -> Secrets:
        """A runner that does not say what its agent can read may read the whole environment."""
        exposed: dict[str, str] = {}
        for member in self.members:
            exposed |= getattr(member, "exposed_secrets", dict)()
        isolated = all(hasattr(runner, "exposed_secrets") for runner in self.runners.values())
        return Secrets(exposed, isolated=isolated)

    async def aclose(self) -> list[Problem]:
        _, failures = await self.call_all("aclose")
        return failures

    async def call_all(self, hook: str) -> tuple[list[Any], list[Problem]]:
        """Call a hook that comes after the work, so that its failure is only a notice."""
        answers, failures = [], []
        for member in self.members:
            try:
                answers.append(await call_hook(member, hook))
            except Exception as error:
                message = f"{member.name}'s {hook}() failed: {describe(error)}"
                failures.append(Problem(message, topic="runner"))
        return answers, failures


def is_scripted(member: object) -> bool:
    return bool(getattr(member, "scripted", False))


def why_blocked(item: WorkItem, runner: Runner) -> str:
    if item.case.blocked:
        return item.case.blocked
    if item.case.turns and not getattr(runner, "holds_conversations", False):
        return f"{runner.name} cannot hold one conversation over several turns"
    if item.neighbours and not getattr(runner, "offers_several_skills", False):
        return f"{runner.name} cannot offer several skills at once"
    return why_ungradable(item.case, runner)


def make_participants(
    settings: Settings,
    runners: Sequence[Runner | str],
    judge: Judge | str | None,
    evaluators: Sequence[Evaluator | str],
    problems: Problems,
) -> Participants:
    """Objects and names given here take the place of the settings' runners and judge."""
    before = len(problems)
    made = _make_all("runner", runners or settings.default_runner or (), settings, problems)
    named = judge or settings.judge or _first_real_judge(made)
    judges = _make_all("judge", [named] if named else [], settings, problems)
    extra = _make_all("evaluator", [*settings.evaluators, *evaluators], settings, problems)
    cast = Participants(
        made, next(iter(judges.values()), None), [*extra.values()], len(problems) == before
    )
    _check_idle_tables(settings, made, problems)
    return cast


def _make_all(
    kind: entry_points.Kind, wanted: Sequence[Any], settings: Settings, problems: Problems
) -> dict[str, Any]:
    made: dict[str, Any] = {}
    for entry in wanted:
        with problems.collect():
            member = make_member(kind, entry, settings)
            if made.setdefault(member.name, member) is not member or wanted.count(entry) > 1:
                raise UserError(f"the {kind} {member.name!r} is named twice")
    return made


def make_member(kind: entry_points.Kind, entry: Any, settings: Settings) -> Any:
    member = entry_points.load(kind, entry)(settings) if isinstance(entry, str) else entry
    method = _METHODS[kind]
    if not isinstance(getattr(member, "name", None), str) or not hasattr(member, method):
        raise UserError(f"the {kind} {entry!r} needs a `name` and a `{method}` method")
    return member


def _first_real_judge(runners: dict[str, Runner]) -> Any:
    for runner in runners.values():
        if not is_scripted(runner):
            if hasattr(runner, "judge"):
                return runner
            if runner.name in entry_points.names("judge"):
                return runner.name
    return None


def _check_idle_tables(settings: Settings, runners: dict[str, Runner], problems: Problems) -> None:
    """A mistake in the config is one whether or not this run uses that runner."""
    for name in settings.runners:
        if name in runners:
            continue
        if name not in (known := entry_points.names("runner")):
            message = f"no such runner; {did_you_mean(name, known)}"
            problems.append(blame_setting(settings, ("runners", name), message))
            continue
        with problems.collect():
            make_member("runner", name, settings)


async def no_runner_named(settings: Settings) -> Problem:
    lines = ["no runner is named; pass --runner NAME or set default_runner. On this machine:"]
    for name in entry_points.names("runner"):
        try:
            runner = make_member("runner", name, settings)
            state = await call_hook(runner, "missing") or "ready"
            state = "plays a script; no model runs" if is_scripted(runner) else state
        except UserError as error:
            state = error.problems[0].message
        lines.append(f"  {name}: {state}")
    return Problem("\n".join(lines))
