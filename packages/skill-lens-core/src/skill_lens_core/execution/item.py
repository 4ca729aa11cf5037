"""One work item: played or recalled, then graded."""

from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack, ExitStack, contextmanager
from dataclasses import dataclass

from msgspec.structs import replace

from skill_lens_core.cache.result_cache import CacheUse, ResultCache
from skill_lens_core.environment.files import Refused
from skill_lens_core.environment.scratch import ScratchDirectory, kept_directory, remove_tree
from skill_lens_core.environment.scripts import ScriptSandbox
from skill_lens_core.environment.workspace import Workspace
from skill_lens_core.errors import UserError, describe
from skill_lens_core.execution.answers import unless_unearned, went_unanswered, with_reasoning_apart
from skill_lens_core.execution.evaluator_set import EvaluatorSet
from skill_lens_core.execution.produced import Allowance, produced
from skill_lens_core.execution.progress import Runs
from skill_lens_core.execution.prompts import play
from skill_lens_core.execution.redaction import masked_outcome
from skill_lens_core.execution.scoring import NO_CHECKS, grade, outcome_of
from skill_lens_core.guards.deny import secrets_in
from skill_lens_core.metering.meter import Meter
from skill_lens_core.metering.pacing import Pacer
from skill_lens_core.metering.spend import CeilingReached, Spend
from skill_lens_core.models.results import Outcome, ProducedFile, RunResult
from skill_lens_core.models.settings import Settings
from skill_lens_core.planning.participants import Participants, why_blocked
from skill_lens_core.planning.plan import WorkItem
from skill_lens_core.plugin.protocols import RunContext
from skill_lens_core.store.store import Key


class NoWorkspace(Exception):
    pass


@dataclass(frozen=True, slots=True)
class _Found:
    """What a run left behind, before any check has touched it."""

    files: list[ProducedFile]
    more_files: int
    secrets: list[str]
    went_unanswered: bool


class ItemRunner:
    """Holds a run's pace and spend, so that all its items share one ceiling."""

    def __init__(
        self,
        cast: Participants,
        settings: Settings,
        scripts: ScriptSandbox | None,
        memory: ResultCache,
    ) -> None:
        self.spend = Spend(settings.max_spend_usd)
        self.runs = Runs()
        self.pacer = Pacer(settings.concurrency, cast.most_at_once)
        self._cast, self._settings, self._scripts, self._memory = cast, settings, scripts, memory
        self._panel = EvaluatorSet(cast, settings, scripts, memory)
        self._allowance = Allowance()
        self.secrets: dict[tuple[str, str], set[str]] = {}

    async def run(
        self, item: WorkItem, cache_use: CacheUse, *, reuse: bool = True
    ) -> Outcome | None:
        """None if the spend ceiling stopped it."""
        if reason := why_blocked(item, self._cast.runners[item.id.runner]):
            return outcome_of(item, RunResult(error=f"blocked: {reason}"))
        if not item.case.has_checks and not self._cast.extra_evaluators:
            return outcome_of(item, RunResult(error=NO_CHECKS))
        meter = Meter(self.spend, self.pacer)
        try:
            key = self._memory.key(item)
            if reuse and key and (outcome := await self._recalled(item, key, meter, cache_use)):
                return outcome
            async with meter.item(item.id.runner):
                return await self._played(item, meter, cache_use)
        except CeilingReached:
            return None
        except NoWorkspace as error:
            reason = f"the workspace could not be set up: {error}"
        except UserError:
            raise
        except Exception as error:
            # One case's trouble, such as a fixture that was removed, must not lose the others.
            reason = describe(error)
        outcome = outcome_of(item, RunResult(error=reason, retry_cost_usd=meter.charged))
        return self._masked(outcome, item)

    async def _recalled(
        self, item: WorkItem, key: Key, meter: Meter, cache_use: CacheUse
    ) -> Outcome | None:
        if (kept := self._memory.recall(key)) is None:
            return None
        async with meter.regrading():
            with self._workspace(item, fill=False) as workspace:
                if result := self._memory.unpack(kept, key, workspace, cache_use):
                    found = await self._found(item, result, workspace)
                    cache_use.is_private = bool(found.secrets)
                    outcome = await self._graded(item, result, workspace, meter, found)
                    return replace(outcome, age_seconds=self._memory.started - kept.created)
        return None

    async def _played(self, item: WorkItem, meter: Meter, cache_use: CacheUse) -> Outcome:
        if item.case.needs_a_judge and (reason := getattr(self._cast.judge, "unreachable", "")):
            return outcome_of(item, RunResult(error=f"judge: {reason}"))
        # A guard may ask the judge before it is known what will be masked.
        cache_use.is_private = any(guard.patterns for guard in item.case.guards)
        with self._workspace(item, fill=True) as workspace:
            result = await self._play(item, workspace, meter)
            self.spend.unpriced = self.spend.unpriced or result.cost_note
            found = await self._found(item, result, workspace)
            cache_use.is_private = bool(found.secrets)
            # Kept before it is graded, so that an interrupt or a judge's failure cannot lose it.
            if not found.went_unanswered:
                self._memory.keep(cache_use, result, workspace)
            return await self._graded(item, result, workspace, meter, found)

    async def _play(self, item: WorkItem, workspace: Workspace | None, meter: Meter) -> RunResult:
        async with AsyncExitStack() as cleanup:
            context = RunContext(
                item=item.id,
                settings=self._settings,
                workspace=workspace,
                meter=meter,
                cleanup=cleanup,
                guards=self._panel.monitor(item, workspace.root if workspace else None),
            )
            return await play(item, self._cast.runners[item.id.runner], context, self._scripts)

    async def _found(
        self, item: WorkItem, result: RunResult, workspace: Workspace | None
    ) -> _Found:
        files, more_files = produced(workspace, item.case) if workspace else ([], 0)
        if secrets := await secrets_in(result, item.case.guards, files):
            self.secrets.setdefault((item.id.skill_name, item.id.case_name), set()).update(secrets)
        unanswered = not files and went_unanswered(item.case, with_reasoning_apart(item, result))
        return _Found(files, more_files, secrets, unanswered)

    async def _graded(
        self,
        item: WorkItem,
        result: RunResult,
        workspace: Workspace | None,
        meter: Meter,
        found: _Found,
    ) -> Outcome:
        result, scores = with_reasoning_apart(item, result), []
        if result.error is None:
            result = replace(result, workspace=workspace.root) if workspace else result
            scores = await grade(self._panel.evaluators(item.case), item.case, result, meter)
        for score in scores:
            self.spend.unpriced = self.spend.unpriced or score.cost_note
        outcome = outcome_of(item, result, scores)
        if found.went_unanswered:
            outcome = unless_unearned(outcome, item.case)
        outcome = replace(outcome, files=found.files, more_files=found.more_files)
        outcome = self._allowance.fitted(self._masked(outcome, item, found.secrets))
        if workspace and self._settings.keep_workspace:
            return replace(outcome, workspace=workspace.root)
        return outcome

    def _masked(self, outcome: Outcome, item: WorkItem, denied: Sequence[str] = ()) -> Outcome:
        """Checks see an agent's secrets, and reports do not."""
        return masked_outcome(outcome, item, self._cast.secrets, denied)

    @contextmanager
    def _workspace(self, item: WorkItem, *, fill: bool) -> Iterator[Workspace | None]:
        if item.case.workspace is None:
            yield None
            return
        with ExitStack() as cleanup:
            try:
                keeps = self._settings.keep_workspace
                root = kept_directory() if keeps else cleanup.enter_context(ScratchDirectory())
                # One that no outcome will name must not stay.
                cleanup.push(lambda failure, *_: remove_tree(root) if failure else None)
                workspace = Workspace(root, self._settings)
                if fill:
                    workspace.fill(item.case)
            except (OSError, Refused) as error:
                raise NoWorkspace(error) from None
            yield workspace
