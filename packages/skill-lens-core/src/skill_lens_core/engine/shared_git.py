"""One repository, read for many skills at once: questions that wait together share a process."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from skill_lens_core.engine.git import Blob, GitTrouble, Repository, literal

_PROCESSES_AT_ONCE = 8
_SMALL_BYTES = 200_000

Question = TypeVar("Question", bound=Hashable)
Answer = TypeVar("Answer")


class SharedRepository(Repository):
    """For one look at the history, during which it does not change."""

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self._processes = asyncio.Semaphore(_PROCESSES_AT_ONCE)
        self._turns: defaultdict[Hashable, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._waiting: defaultdict[Hashable, set[Any]] = defaultdict(set)
        self._answers: dict[Hashable, Any] = {}
        self._texts: dict[tuple[str, ...], str | GitTrouble] = {}

    async def run(self, *args: str, stdin: bytes = b"") -> bytearray:
        async with self._processes:
            return await super().run(*args, stdin=stdin)

    async def text(self, *args: str) -> str:
        async with self._turns[args]:
            if args not in self._texts:
                try:
                    self._texts[args] = await super().text(*args)
                except GitTrouble as trouble:
                    self._texts[args] = trouble
        if isinstance(text := self._texts[args], GitTrouble):
            raise GitTrouble(*text.args)
        return text

    async def blobs_under(self, commit: str, directory: str) -> list[Blob]:
        return await self._together(("ls-tree", commit), directory, partial(self.trees, commit))

    async def contents(self, blobs: Sequence[Blob]) -> list[bytes]:
        if sum(blob.size for blob in blobs) > _SMALL_BYTES:
            return await super().contents(blobs)
        return await self._together("cat-file", tuple(blobs), self._contents_of_each)

    async def visible_under(self, directory: str) -> set[str]:
        """Today's files that git does not ignore, named as by `blobs_under`."""
        return await self._together("ls-files", directory, self._visible_under_each)

    async def _contents_of_each(self, groups: list[tuple[Blob, ...]]) -> list[list[bytes]]:
        contents = iter(await super().contents([blob for group in groups for blob in group]))
        return [list(islice(contents, len(group))) for group in groups]

    async def _visible_under_each(self, directories: list[str]) -> list[set[str]]:
        which = "--cached", "--others", "--exclude-standard"
        paths = await self.fields("ls-files", "-z", *which, "--", *map(literal, directories))
        return [{p.removeprefix(d) for p in paths if p.startswith(d)} for d in directories]

    async def _together(
        self,
        kind: Hashable,
        question: Question,
        answer_all: Callable[[list[Question]], Awaitable[list[Answer]]],
    ) -> Answer:
        """Whoever's turn it is asks for all who wait."""
        self._waiting[kind].add(question)
        async with self._turns[kind]:
            if (kind, question) not in self._answers:
                asked = list(self._waiting.pop(kind, set()) | {question})
                try:
                    answers = await answer_all(asked)
                except GitTrouble:
                    if len(asked) == 1:
                        raise
                    # One skill's trouble must not become another's.
                    asked, answers = [question], await answer_all([question])
                self._answers |= {(kind, q): a for q, a in zip(asked, answers, strict=True)}
            answer: Answer = self._answers.pop((kind, question))
        return answer
