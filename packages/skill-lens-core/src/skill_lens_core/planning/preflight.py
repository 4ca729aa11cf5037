"""Everything that can refuse a run, checked before any spend."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from skill_lens_core.errors import Problem, Problems
from skill_lens_core.loading.config import blame_setting
from skill_lens_core.models.settings import Settings
from skill_lens_core.models.skill import Suite
from skill_lens_core.planning.participants import Participants
from skill_lens_core.plugin.calling import call_hook
from skill_lens_core.plugin.protocols import Preflight, Runner
from skill_lens_core.text import count


async def preflight(
    cast: Participants, run: Preflight, settings: Settings, problems: Problems
) -> None:
    problems.extend(_conflicts(settings))
    runnable = [replace(s, cases=tuple(c for c in s.cases if not c.blocked)) for s in run.suites]
    run = replace(run, suites=runnable)
    payers: list[object] = list(cast.runners.values())
    for runner in cast.runners.values():
        with problems.collect():
            await call_hook(runner, "preflight", run)
        problems.extend(_unenforceable(runner, runnable))
    rubrics = [case for suite in runnable for case in suite.cases if case.needs_a_judge]
    if rubrics and cast.judge is not None and cast.judge not in payers:
        payers.append(cast.judge)
        with problems.collect():
            await call_hook(cast.judge, "preflight", run)
    if cast.complete and cast.runners:
        problems.extend(_unread_flags(cast, settings))
        if rubrics and cast.judge is None:
            others = f" (as do {count(len(rubrics) - 1, 'other')})" if rubrics[1:] else ""
            fix = "pass --judge NAME, or use a runner that can judge"
            problems.append(rubrics[0].problem(f"has a rubric{others}, but no judge; {fix}"))
    for payer in payers if settings.max_spend_usd is not None else ():
        if reason := await call_hook(payer, "unpriced"):
            message = f"cannot be enforced: {reason}"
            problems.append(blame_setting(settings, ("max_spend_usd",), message))


async def notices_from(cast: Participants, suites: Sequence[Suite]) -> list[Problem]:
    """What those who will work want said before any spend, such as that a model is retiring."""
    workers: list[object] = list(cast.runners.values())
    if any(case.needs_a_judge for suite in suites for case in suite.cases):
        workers.append(cast.judge)
    texts = [text for worker in workers for text in await call_hook(worker, "notices") or ()]
    return [Problem(text, topic="runner") for text in dict.fromkeys(texts)]


def _conflicts(settings: Settings) -> Iterator[Problem]:
    if settings.min_delta is not None and not settings.baseline_kind:
        message = "needs a baseline; add --baseline none, --baseline previous or --baseline-ref REF"
        yield blame_setting(settings, ("min_delta",), message)
    if settings.route and settings.baseline_kind == "none":
        message = "route has nothing to route with no skills; use `previous` or --baseline-ref"
        yield blame_setting(settings, ("baseline",), message)
    if settings.route and settings.tasks:
        yield blame_setting(settings, ("tasks",), "route plays trigger cases; use `run` for tasks")
    if settings.baseline_ref and settings.baseline == "none":
        message = "compares with an earlier version, so the baseline cannot also be `none`"
        yield blame_setting(settings, ("baseline_ref",), message)


def _unread_flags(cast: Participants, settings: Settings) -> Iterator[Problem]:
    runner_reads = any(getattr(runner, "uses_model", False) for runner in cast.runners.values())
    judge_reads = getattr(cast.judge, "uses_model", False)
    judge_inherits = judge_reads and not settings.judge_model
    for key, is_read, reader in (
        ("model", runner_reads or judge_inherits, "runner"),
        ("base_url", runner_reads or (judge_inherits and not settings.judge_base_url), "runner"),
        ("judge_model", judge_reads, "judge"),
    ):
        if key in settings.overridden and not is_read:
            message = f"nothing in this run reads it; use a model {reader} such as pydantic-ai"
            message += ", or set a product's `model` under [runners.NAME]" * (key == "model")
            yield blame_setting(settings, (key,), message)


def _unenforceable(runner: Runner, suites: Sequence[Suite]) -> Iterator[Problem]:
    guards = {g.key: g for suite in suites for case in suite.cases for g in case.guards}
    for guard in guards.values():
        event = "pre_tool" if guard.spec.check == "path_restrict" else guard.event
        missing = {event, guard.event} - {"post_run", *getattr(runner, "guard_events", ())}
        if guard.acts_during_the_run and missing:
            message = f"check {guard.spec.name!r}: {runner.name} cannot enforce {min(missing)}"
            yield Problem(f"{message}; use another runner for this skill", guard.file, guard.line)
