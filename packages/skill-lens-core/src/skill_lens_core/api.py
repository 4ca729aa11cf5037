"""Run evals from plain or async code."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

from skill_lens_core.agent.protocols import Evaluator, Judge, Runner
from skill_lens_core.engine.cast import make_cast
from skill_lens_core.engine.execute import OnOutcome
from skill_lens_core.engine.progress import Progress
from skill_lens_core.errors import Problems
from skill_lens_core.loading.config import override
from skill_lens_core.loading.suites import Paths
from skill_lens_core.models.report import RunReport
from skill_lens_core.models.settings import Settings
from skill_lens_core.models.shelf import Shelf
from skill_lens_core.session import Listeners, Session


async def run_evals_async(
    paths: Paths,
    settings: Settings | None = None,
    *,
    runner: Runner | str | Sequence[Runner | str] = (),
    judge: Judge | str | None = None,
    evaluators: Sequence[Evaluator | str] = (),
    on_plan: Callable[[str], object] | None = None,
    on_start: Callable[[Progress], object] | None = None,
    on_outcome: OnOutcome | None = None,
    on_interrupt: Callable[[RunReport], object] | None = None,
    shelf: Shelf | None = None,
    **overrides: Any,
) -> RunReport:
    """Run the evals of every skill under `paths`. Raises UserError for a mistake in the setup.

    Any other keyword is a setting, and beats `settings`. No config file is read unasked.
    With a `shelf`, a large run's transcripts wait on disk, and `render_report` can encode them.
    """
    settings = override(settings or Settings(), overrides)
    runners = runner if isinstance(runner, Sequence) and not isinstance(runner, str) else [runner]
    problems = Problems()
    cast = make_cast(settings, runners, judge, evaluators, problems)
    listeners = Listeners(on_plan, on_outcome, on_interrupt, on_start)
    return await Session(settings, cast, listeners, shelf).run(paths, problems)


def run_evals(paths: Paths, settings: Settings | None = None, **options: Any) -> RunReport:
    """The blocking form of `run_evals_async`. It also works inside a running event loop."""
    reports: list[RunReport] = []

    async def main() -> None:
        # asyncio takes the repr of its main task, result included, which is slow for a large run.
        reports.append(await run_evals_async(paths, settings, **options))

    (_run_on_another_thread if _loop_is_running() else asyncio.run)(main())
    return reports[0]


def _run_on_another_thread(main: Coroutine[Any, Any, None]) -> None:
    loop = asyncio.new_event_loop()
    task = loop.create_task(main)
    with closing(loop), ThreadPoolExecutor(max_workers=1) as thread:
        try:
            thread.submit(loop.run_until_complete, task).result()
        finally:
            # An interrupt arrives on this thread, and must stop the spending on the other.
            loop.call_soon_threadsafe(task.cancel)


def _loop_is_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
