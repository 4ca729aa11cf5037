"""Reuse what the store holds, and never let it give a stale green."""

import time
from collections.abc import Container, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from math import inf

from msgspec.structs import replace

from skill_lens_core.agent.identity import JUDGE_REVISION, TOOLS_REVISION
from skill_lens_core.cache.keys import Keys, digest_of
from skill_lens_core.environment.files import FileTree, Refused
from skill_lens_core.grading.verdicts import INSTRUCTIONS
from skill_lens_core.loading.suites import Loaded
from skill_lens_core.models.results import JudgeRequest, JudgeVerdict, RunResult
from skill_lens_core.models.settings import Settings
from skill_lens_core.planning.early_stop import saw_only_descriptions
from skill_lens_core.planning.participants import Participants
from skill_lens_core.planning.plan import WorkItem
from skill_lens_core.plugin.calling import call, call_hook
from skill_lens_core.plugin.protocols import Judge
from skill_lens_core.store import snapshots
from skill_lens_core.store.store import Key, Store, StoredResult


@dataclass(slots=True)
class CacheUse:
    """What one work item took from the store."""

    item: WorkItem
    models: list[tuple[str, str]] = field(default_factory=list)
    grades: int = 0
    is_private: bool = False
    """Its text may be masked in reports, so nothing of it may be kept."""


_current: ContextVar[CacheUse | None] = ContextVar("borrowed", default=None)


class ResultCache:
    def __init__(
        self,
        store: Store | None,
        settings: Settings,
        keys: Keys,
        agents: dict[str, str],
        judge: str | None,
        reading_only_inputs: Container[str] = (),
    ) -> None:
        self._reading_only_inputs = reading_only_inputs
        self.store, self.keys, self.agents, self.judge = store, keys, agents, judge
        self.started = time.time()
        self.since = self.started if settings.fresh else self.started - settings.max_age
        self._fresh_models: dict[str, set[str]] = {}
        self._replaced: set[str] = set()

    @classmethod
    async def of(
        cls,
        store: Store | None,
        settings: Settings,
        loaded: Loaded,
        cast: Participants,
        judged: bool,
    ) -> "ResultCache":
        """A runner or judge with no fingerprint is never reused."""
        agents = {name: await agent_of(runner) for name, runner in cast.runners.items() if store}
        judge = await agent_of(cast.judge, judging=True) if store and judged else None
        known = {name: agent for name, agent in agents.items() if agent}
        keys = Keys(loaded.suites, loaded.private_files, settings, judge)
        declared = [
            n for n, one in cast.runners.items() if getattr(one, "reads_only_inputs", False)
        ]
        return cls(store, settings, keys, known, judge, declared)

    def key(self, item: WorkItem, result: RunResult | None = None) -> Key | None:
        """Where to look for the item's result or, given that result, where to keep it."""
        if not self.store or not (agent := self.agents.get(item.id.runner)):
            return None
        only_inputs = item.id.runner in self._reading_only_inputs
        key_of = partial(self.keys.of, item, agent, reads_only_inputs=only_inputs)
        if only_inputs and item.case.stop_on_load and (brief := key_of(bodies=False)):
            if result is not None and saw_only_descriptions(item.case, item.skill, result):
                return brief
            if result is None and (self.store.stored_at(brief) or 0.0) >= self.since:
                return brief
        return key_of()

    @contextmanager
    def lending_to(self, item: WorkItem) -> Iterator[CacheUse]:
        token = _current.set(cache_use := CacheUse(item))
        try:
            yield cache_use
        finally:
            _current.reset(token)

    def recall(self, key: Key | None) -> StoredResult | None:
        """Only from before this run, in which each item is a sample of its own."""
        kept = self.store.result(key, self.since) if self.store and key else None
        return kept if kept and kept.created < self.started else None

    def unpack(
        self, kept: StoredResult, key: Key, workspace: FileTree | None, cache_use: CacheUse
    ) -> RunResult | None:
        """The stored result with its files in place; None if any of them is damaged."""
        try:
            if workspace and self.store:
                snapshots.restore(kept.files, workspace, self.store.blob)
        except (OSError, ValueError, Refused):
            return None
        cache_use.models.append((_asked_for(key, kept.result), kept.result.model))
        guards = kept.result.guards and replace(kept.result.guards, cost_usd=0.0)
        return replace(kept.result, retry_cost_usd=0.0, guards=guards)

    def keep(self, cache_use: CacheUse, result: RunResult, workspace: FileTree | None) -> None:
        key = self.key(cache_use.item, result)
        if not self.store or not key or result.error is not None:
            return
        key = key._replace(agent=_asked_for(key, result))
        self.note_model(key.agent, result.model)
        if result.guards and any(tally.broke for tally in result.guards.tallies.values()):
            return
        if cache_use.is_private:
            self.store.pass_over("it holds text that a regex_deny matched")
        elif self.keys.was_edited(cache_use.item, result):
            self.store.pass_over("its files were edited during the run")
        else:
            try:
                files, blobs = snapshots.take(workspace.root) if workspace else ([], {})
                self.store.keep_result(key, StoredResult(result, files, time.time()), blobs)
            except (OSError, ValueError):
                self.store.pass_over("its workspace is too large, or holds an unusual file")

    def note_model(self, agent: str, model: str) -> None:
        """A model that has never answered for this agent before has replaced those that did.

        An endpoint may answer under several names in turn, so a name in the store replaces none.
        """
        fresh = self._fresh_models.setdefault(agent, set())
        if not self.store or not model or model in fresh:
            return
        fresh.add(model)
        if not self.store.has_answers_from(agent, model):
            self._replaced.add(agent)
            self.store.drop_other_models(agent, fresh, before=self.started)

    def is_stale(self, cache_use: CacheUse) -> bool:
        """Whether a fresh answer has since shown that another model now stands behind the name."""
        return any(
            model and agent in self._replaced and model not in self._fresh_models[agent]
            for agent, model in cache_use.models
        )


def _asked_for(key: Key, result: RunResult) -> str:
    """The agent with the model that it asked for, since a skill may choose its own."""
    return f"{key.agent} {result.requested_model}" if result.requested_model else key.agent


async def agent_of(member: object, *, judging: bool = False) -> str | None:
    """The digest of a runner or judge, or None if it has no fingerprint."""
    if told := await call_hook(member, "agent_key"):
        return str(told)  # By the worker that runs it.
    if (fingerprint := await call_hook(member, "fingerprint")) is None:
        return None
    ours = [JUDGE_REVISION, INSTRUCTIONS] if judging else [TOOLS_REVISION]
    return digest_of(getattr(member, "name", ""), fingerprint, ours)


class CachingJudge:
    """A grade is keyed by what the judge saw."""

    def __init__(self, judge: Judge, memory: ResultCache) -> None:
        self.name = judge.name
        self._judge, self._memory = judge, memory

    async def judge(self, request: JudgeRequest) -> JudgeVerdict:
        memory, cache_use = self._memory, _current.get()
        store, agent = memory.store, memory.judge
        if not store or not agent or not cache_use:
            return await call(self._judge.judge, request)
        item = cache_use.item
        key = Key(digest_of(agent, request, item.id.repeat_index, item.purpose), agent)
        if stored := store.grade(key, memory.since, memory.started):
            cache_use.grades += 1
            cache_use.models.append((agent, stored.model))
            return replace(stored, cost_usd=0.0, cache_savings_usd=0.0, cost_note="")
        verdict: JudgeVerdict = await call(self._judge.judge, request)
        ids = sorted(check.id for check in verdict.checks)
        if verdict.error is not None or ids != sorted(request.statements):
            return verdict
        memory.note_model(agent, verdict.model)
        if cache_use.is_private:
            return verdict
        # Equal work gets one grade, so that the next run agrees with this one.
        if first := store.grade(key, memory.started, inf):
            return replace(verdict, checks=first.checks)
        store.keep_grade(key, verdict)
        return verdict
