"""What the store keeps of each case's coverage, for `pr` and for the search after an edit."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from skill_lens_core.cache.keys import digest_of
from skill_lens_core.cache.result_cache import ResultCache
from skill_lens_core.experiments.coverage.passages import Passage, successors
from skill_lens_core.models.case import EvalCase
from skill_lens_core.planning.plan import WorkItem
from skill_lens_core.stats.causes import Cause
from skill_lens_core.stats.needs import Expectation

Expectations = dict[str, Expectation]
"""By check id."""


class CaseMap(Struct, frozen=True, kw_only=True):
    """The passages that one case needs on one target."""

    agent: str | None
    version: str
    """The digest of the skills that it was found on."""
    passages: list[str]
    """The digest of each. The causes hold indexes into this."""
    found: Expectations
    started_from: Expectations
    """The same start leads to the same runs, which the store then has."""
    is_whole: bool
    """False if only one passage was tried, as it is for a drafted case."""

    def guarded_in(self, passages: Sequence[Passage]) -> set[int]:
        """Those that it guards alone, in this version of the skill or a later one.

        An edit to one of two passages that say the same may go unnoticed, so those do not count.
        """
        moved = successors(self.passages, [passage.digest for passage in passages])
        causes = (expectation.cause for expectation in self.found.values())
        return {moved[old] for cause in causes for old in cause.alone if old in moved}


class _Mapped(Struct):
    """Says that some case of a skill has had a map."""


class StoredMaps:
    """With no store, nothing is found or kept."""

    def __init__(self, cache: ResultCache) -> None:
        self._cache = cache

    def of(self, skill_name: str, case: EvalCase, target: str) -> CaseMap | None:
        """An edit to the case loses its map. An edit to the skill does not."""
        store = self._cache.store
        return store.coverage(self._key(skill_name, case, target), CaseMap) if store else None

    def start_for(self, item: WorkItem, passages: Sequence[Passage]) -> Expectations:
        """What to expect of each check, from the map of this version or of an earlier one."""
        stored = self.of(item.skill.name, item.case, item.id.runner)
        agent = self._cache.agents.targets.get(item.id.runner)
        if stored is None or agent is None or stored.agent != agent:
            return {}
        if stored.version == self._cache.keys.skills(item):
            return stored.started_from
        moved = successors(stored.passages, [passage.digest for passage in passages])
        known = set(stored.passages)
        new = frozenset(one for one, passage in enumerate(passages) if passage.digest not in known)
        return {
            check: Expectation(
                _moved(cause, moved),
                probability,
                untested=new | {moved[old] for old in untested if old in moved},
            )
            for check, (cause, probability, untested) in stored.found.items()
            if cause.changes <= moved.keys()
        }

    def has_mapped(self, skill_name: str) -> bool:
        store = self._cache.store
        return store is not None and store.coverage(digest_of(skill_name), _Mapped) is not None

    def keep(
        self,
        item: WorkItem,
        passages: Sequence[Passage],
        *,
        found: Expectations,
        started_from: Expectations,
        is_whole: bool,
    ) -> None:
        if self._cache.store is None:
            return
        case_map = CaseMap(
            agent=self._cache.agents.targets.get(item.id.runner),
            version=self._cache.keys.skills(item),
            passages=[passage.digest for passage in passages],
            found=found,
            started_from=started_from,
            is_whole=is_whole,
        )
        key = self._key(item.skill.name, item.case, item.id.runner)
        self._cache.store.keep_coverage(key, case_map)
        self._cache.store.keep_coverage(digest_of(item.skill.name), _Mapped())

    def _key(self, skill_name: str, case: EvalCase, target: str) -> str:
        return digest_of(skill_name, self._cache.keys.asked(case), target)


def _moved(cause: Cause, places: Mapping[int, int]) -> Cause:
    together = cause.together and frozenset(places[old] for old in cause.together)
    return Cause(frozenset(places[old] for old in cause.alone), together)
