"""Run evals from plain or async code."""

import asyncio
import os
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any, TypeVar

from skill_lens_core import pipeline
from skill_lens_core.errors import UserError
from skill_lens_core.execution.batch import OnOutcome
from skill_lens_core.execution.execute import Listeners
from skill_lens_core.execution.progress import Progress
from skill_lens_core.execution.redaction import masked_errors
from skill_lens_core.experiments.studies import without_comparisons
from skill_lens_core.loading.config import override
from skill_lens_core.loading.suites import Paths, StrPath, path_list
from skill_lens_core.models.draft import DraftReport
from skill_lens_core.models.judge_check import JudgeReport
from skill_lens_core.models.masking import Masker
from skill_lens_core.models.report import RunReport
from skill_lens_core.models.settings import Settings
from skill_lens_core.models.shelf import Shelf
from skill_lens_core.planning.participants import Participants, make_participants
from skill_lens_core.plugin.protocols import Evaluator, Judge, Runner
from skill_lens_core.shards.reading import ShardReport, ShardSource, read_shards, with_shard_flags
from skill_lens_core.text import encodable

_Report = TypeVar("_Report")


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
    _shards: Sequence[ShardReport] = (),
    **overrides: Any,
) -> RunReport:
    """Run the evals of every skill under `paths`. Raises UserError for a mistake in the setup.

    Any other keyword is a setting, and beats `settings`. No config file is read unasked.
    With a `shelf`, a large run's transcripts wait on disk, and `render_report` can encode them.
    """
    settings = override(settings or Settings(), overrides)
    runners = _as_list(runner)
    if settings.cluster:
        settings = _with_names_for_workers(settings, runners, judge)
    if _shards and settings.shard:
        raise UserError("shard: a merge is of the whole run, so it takes no shard")
    if settings.coverage:
        settings = without_comparisons(settings)
    elif settings.pr:
        # Imported late, since most runs compare with no commit.
        from skill_lens_core.change.pull_request import for_a_pull_request

        paths = path_list(paths)
        settings = await for_a_pull_request(settings, paths)
    participants = make_participants(settings, runners, judge, evaluators)
    listeners = Listeners(on_plan=on_plan, on_start=on_start, on_outcome=on_outcome)
    return await pipeline.run(
        paths,
        settings,
        participants,
        listeners,
        on_interrupt=on_interrupt,
        shelf=shelf,
        shards=_shards,
    )


async def merge_shards_async(
    shards: Sequence[ShardSource | ShardReport],
    settings: Settings | None = None,
    *,
    paths: Paths | None = None,
    **options: Any,
) -> RunReport:
    """Join the reports of every shard, or their JSON files, into the report of the whole run.

    It takes what `run_evals` takes. The shards' paths and keyword settings are the defaults.
    """
    shard_reports = read_shards([shards] if isinstance(shards, str | os.PathLike) else shards)
    # `judge` and `evaluators` may be objects, so they go on as arguments and not as settings.
    setting_names = Settings.model_fields.keys() - {"judge", "evaluators"}
    given = {name: options.pop(name) for name in options.keys() & setting_names}
    settings = with_shard_flags(override(settings or Settings(), given), shard_reports)
    shard_files = [shard.file for shard in shard_reports if shard.file]
    files = [*settings.report_paths, *shard_files]
    paths = paths or shard_reports[0].shard.paths
    return await run_evals_async(
        paths, settings, _shards=shard_reports, report_paths=files, **options
    )


def run_evals(paths: Paths, settings: Settings | None = None, **options: Any) -> RunReport:
    """The blocking form of `run_evals_async`. It also works inside a running event loop."""
    return _run_blocking(run_evals_async(paths, settings, **options))


def merge_shards(
    shards: Sequence[ShardSource | ShardReport], settings: Settings | None = None, **options: Any
) -> RunReport:
    """The blocking form of `merge_shards_async`."""
    return _run_blocking(merge_shards_async(shards, settings, **options))


async def check_judge_async(
    work: RunReport | Paths,
    settings: Settings | None = None,
    *,
    judges: Sequence[Judge | str] = (),
    models: Sequence[str] = (),
    cases: int = 20,
    **overrides: Any,
) -> JudgeReport:
    """Measure judges on files of labels, or on controls made from up to `cases` of a report's.

    With no `judges`, it is the one that a run with these settings would use.
    """
    # Imported late, since no run needs them.
    from skill_lens_core.judge_check.controls import controls_from
    from skill_lens_core.judge_check.judges import judges_for
    from skill_lens_core.judge_check.labels import read_labels
    from skill_lens_core.judge_check.measure import measure

    settings = override(settings or Settings(), overrides)
    items = (
        controls_from(work, cases) if isinstance(work, RunReport) else read_labels(path_list(work))
    )
    if not items:
        raise UserError(
            "that run has no judged work to make controls from; run a case with a rubric"
        )
    # A run's judge may take its model from a target.
    if choice := make_participants(settings, judge=next(iter(judges), None)).judge_choice:
        settings = choice.settings
    plugins = judges_for(settings, judges, models)
    participants = Participants({}, evaluators=list(plugins.values()))
    try:
        with masked_errors(participants):
            report = await measure(plugins, items, settings)
    finally:
        await participants.aclose()
    report = encodable(report)
    return Masker(participants.secrets.texts_in(report)).data(report)


def check_judge(
    work: RunReport | Paths, settings: Settings | None = None, **options: Any
) -> JudgeReport:
    """The blocking form of `check_judge_async`."""
    return _run_blocking(check_judge_async(work, settings, **options))


async def draft_evals_async(
    path: StrPath,
    settings: Settings | None = None,
    *,
    runner: Runner | str | Sequence[Runner | str] = (),
    judge: Judge | str | None = None,
    drafter: Judge | str | None = None,
    draft_model: str = "",
    max_passages: int = 20,
    on_plan: Callable[[str], object] | None = None,
    on_interrupt: Callable[[DraftReport], object] | None = None,
    **overrides: Any,
) -> DraftReport:
    """Have a model write cases for one skill's unguarded passages, in a new eval file.

    Any other keyword is a setting. Raises UserError for a mistake in the setup.
    """
    # Imported late, since no run needs it.
    from skill_lens_core.drafting.draft import DraftOptions, draft

    options = DraftOptions(
        runners=_as_list(runner),
        judge=judge,
        drafter=drafter,
        draft_model=draft_model,
        most_passages=max_passages,
        on_plan=on_plan or (lambda text: None),
        on_interrupt=on_interrupt,
    )
    return await draft(path, override(settings or Settings(), overrides), options)


def draft_evals(path: StrPath, settings: Settings | None = None, **options: Any) -> DraftReport:
    """The blocking form of `draft_evals_async`."""
    return _run_blocking(draft_evals_async(path, settings, **options))


def _as_list(runner: Runner | str | Sequence[Runner | str]) -> Sequence[Runner | str]:
    return runner if isinstance(runner, Sequence) and not isinstance(runner, str) else [runner]


def _with_names_for_workers(
    settings: Settings, runners: Sequence[object], judge: object
) -> Settings:
    """Put the names of the runners and the judge in the settings, and refuse objects.

    Each worker makes its own runners and judge, since an object could carry a key to it.
    """
    if not all(isinstance(one, str) for one in (*runners, judge or "")):
        raise UserError("cluster: give each runner and the judge by its installed name")
    named = {"default_runner": list(runners), "judge": judge}
    return settings.model_copy(update={key: value for key, value in named.items() if value})


def _run_blocking(run: Coroutine[Any, Any, _Report]) -> _Report:
    reports: list[_Report] = []

    async def main() -> None:
        # asyncio takes the repr of its main task, result included, which is slow for a large run.
        reports.append(await run)

    if _loop_is_running():
        _run_on_another_thread(main())
    else:
        asyncio.run(main())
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
