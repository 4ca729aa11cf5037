"""Remember the passages that were drafted for, so that the next `draft` tries others first."""

from collections.abc import Iterable
from contextlib import AsyncExitStack
from typing import Self

from msgspec import Struct

from skill_lens_core.cache.keys import digest_of
from skill_lens_core.git.tracking import tracked_store_problem
from skill_lens_core.models.settings import Settings
from skill_lens_core.models.skill import Skill
from skill_lens_core.store.store import Store


class _Tried(Struct):
    digests: set[str]


class MissedPassages:
    """One that has been drafted for and is still unguarded was missed."""

    def __init__(self, store: Store | None, skill: Skill) -> None:
        self._store, self._key = store, digest_of("drafted", skill.name)
        tried = store.coverage(self._key, _Tried) if store else None
        self.digests = tried.digests if tried else set()

    @classmethod
    async def open(cls, settings: Settings, skill: Skill, cleanup: AsyncExitStack) -> Self:
        directory = settings.store_directory
        if directory is None or await tracked_store_problem(directory):
            return cls(None, skill)
        return cls(cleanup.enter_context(Store(directory)), skill)

    def add(self, digests: Iterable[str]) -> None:
        self.digests.update(digests)
        if self._store:
            self._store.keep_coverage(self._key, _Tried(self.digests))
