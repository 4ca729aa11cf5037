"""Find and keep agents' results in the store, without ever reusing one that is stale."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import replace

from skill_lens_core.cache.agent_keys import AgentKeys
from skill_lens_core.cache.experiment_keys import experiment_keys
from skill_lens_core.cache.keys import StoreKeys
from skill_lens_core.cache.plugin_inputs import loaded_an_unnamed_skill
from skill_lens_core.environment.base import Environment
from skill_lens_core.environment.digests import FileDigests
from skill_lens_core.environment.files import Refused
from skill_lens_core.environment.images.image import ImageSource
from skill_lens_core.models.results import RunResult
from skill_lens_core.planning.early_stop import saw_only_descriptions
from skill_lens_core.planning.plan import Plan, WorkItem
from skill_lens_core.store.store import Key, Store, StoredResult

# So that a store in a CI cache does not grow for ever, with room for runs with another `max_age`.
_KEPT_AT_LEAST_SECONDS = 30 * 86_400


@dataclass(slots=True)
class CacheUse:
    """What one work item took from the store."""

    item: WorkItem
    models: list[tuple[str, str]] = field(default_factory=list)
    """Each agent whose stored work it used, with the model that answered then."""
    grades: int = 0
    is_private: bool = False
    """Its text may be masked in reports, so nothing of it may be kept."""


_current: ContextVar[CacheUse | None] = ContextVar("cache_use", default=None)


def current_cache_use() -> CacheUse | None:
    """That of the work item being run, for a judge, whose protocol has no context."""
    return _current.get()


class ResultCache:
    """The store, as one run may use it. With no store, nothing is ever found or stored."""

    def __init__(
        self,
        plan: Plan,
        store: Store | None,
        agents: AgentKeys,
        images: Mapping[ImageSource, str],
        digests: FileDigests,
    ) -> None:
        """`images` has each image's digest. A case whose image is not among them has no key."""
        self._plan, self.store, self.agents = plan, store, agents
        self.keys = StoreKeys(
            plan.loaded.suites,
            plan.loaded.private_files,
            plan.settings,
            agents.judge,
            agents.host,
            images,
            digests,
        )
        self.started = time.time()
        self.since = self.started if plan.settings.fresh else self.started - plan.settings.max_age
        """Older results are not reused."""
        self._fresh_models: dict[str, set[str]] = {}
        self._replaced: set[str] = set()
        self._has_answers: dict[str, bool] = {}
        # Kept from the forecast until the item has run, by the identity of the item beside it.
        self._whole_keys: dict[int, tuple[WorkItem, Key | None]] = {}

    def key(self, item: WorkItem, result: RunResult | None = None) -> Key | None:
        """Where to look for the item's result or, given that result, where to keep it."""
        target = self._plan.target_of(item)
        if not self.store or not (agent := self.agents.targets.get(target.name)):
            return None
        # A run that only chose a skill by its description survives an edit to that skill's body.
        may_skip_bodies = target.runner.capabilities.reads_only_inputs and item.case.stop_on_load
        if may_skip_bodies and (key_without_bodies := self._key_of(item, agent, bodies=False)):
            if result is not None and saw_only_descriptions(item.case, item.skill, result):
                return key_without_bodies
            if result is None and (self.store.stored_at(key_without_bodies) or 0.0) >= self.since:
                return key_without_bodies
        if id(item) not in self._whole_keys:
            self._whole_keys[id(item)] = item, self._key_of(item, agent, bodies=True)
        return self._whole_keys[id(item)][1]

    def _key_of(self, item: WorkItem, agent: str, *, bodies: bool) -> Key | None:
        target = self._plan.target_of(item)
        return self.keys.of(
            item,
            agent,
            target.settings,
            reads_only_inputs=target.runner.capabilities.reads_only_inputs,
            runner_name=target.runner.name,
            installs_plugins=target.runner.capabilities.installs_plugins,
            has_own_shell=target.runner.is_a_product,
            purpose=self.purpose_of(item),
            bodies=bodies,
        )

    def purpose_of(self, item: WorkItem) -> str:
        """What keeps an experiment's run apart from all others. It is "" for a planned run."""
        if not item.purpose:
            return ""
        return f"{item.purpose} {self._experiment_keys[item.id.skill_name, item.id.runner]}"

    @cached_property
    def _experiment_keys(self) -> dict[tuple[str, str], str]:
        return experiment_keys(self._plan, self.keys, self.agents.judge)

    def has_answers_for(self, item: WorkItem) -> bool:
        """Whether the store held any result from the item's agent when this was first asked."""
        target = self._plan.target_of(item).name
        if target not in self._has_answers:
            agent = self.agents.targets.get(target)
            mean_cost = self.store.mean_cost(agent) if self.store and agent else None
            self._has_answers[target] = mean_cost is not None
        return self._has_answers[target]

    def prune(self) -> None:
        if self.store:
            self.store.prune(
                self.started - max(self._plan.settings.max_age, _KEPT_AT_LEAST_SECONDS)
            )

    @contextmanager
    def used_by(self, item: WorkItem) -> Iterator[CacheUse]:
        """Note what this item takes from the store, the judge's grades included."""
        token = _current.set(cache_use := CacheUse(item))
        try:
            yield cache_use
        finally:
            _current.reset(token)
            self._whole_keys.pop(id(item), None)

    def recall(self, key: Key) -> StoredResult | None:
        """The result under this key from an earlier run. In one run, each item is a new sample."""
        stored = self.store.result(key, self.since) if self.store else None
        return stored if stored and stored.created < self.started else None

    async def unpack(
        self, stored: StoredResult, key: Key, environment: Environment, cache_use: CacheUse
    ) -> RunResult | None:
        """The stored result with its files in place; None if any of them is damaged."""
        try:
            if self.store:
                await environment.restore(stored.files, self.store.blob)
        except (OSError, ValueError, Refused):
            return None
        cache_use.models.append((_asked_for(key, stored.result), stored.result.model))
        guards = stored.result.guards and replace(stored.result.guards, cost_usd=0.0)
        return replace(stored.result, retry_cost_usd=0.0, guards=guards)

    def keep(self, cache_use: CacheUse, result: RunResult, environment: Environment) -> None:
        """Store a result with its files, unless it errored or may not be kept."""
        key = self.key(cache_use.item, result)
        if not self.store or not key or result.error is not None:
            return
        key = key._replace(agent=_asked_for(key, result))
        self.note_model(key.agent, result.model)
        if result.guards and any(tally.broke for tally in result.guards.tallies.values()):
            return
        if cache_use.is_private:
            self.store.note_not_kept("it holds text that a regex_deny matched")
        elif loaded_an_unnamed_skill(cache_use.item, result):
            self.store.note_not_kept("it loaded a skill of its plugin; list that under `skills`")
        elif self.keys.was_edited(cache_use.item, result, environment):
            self.store.note_not_kept("its files were edited during the run")
        else:
            try:
                files, blobs = environment.snapshot()
                self.store.keep_result(key, StoredResult(result, files, time.time()), blobs)
            except (OSError, ValueError):
                self.store.note_not_kept("its workspace is too large, or holds an unusual file")

    def note_model(self, agent: str, model: str) -> None:
        """Note a fresh answer's model. If the store has not seen it, drop what it replaces.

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
