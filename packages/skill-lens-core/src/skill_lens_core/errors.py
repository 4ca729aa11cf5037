"""Mistakes that a user can fix, gathered so that all of them show at once."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Problem:
    """One mistake or notice, and where it stands."""

    message: str
    file: Path | None = None
    line: int | None = None
    topic: str = ""
    """Notices on one topic are grouped, so that a large repository stays readable."""

    def __str__(self) -> str:
        if self.file is None:
            return self.message
        place = f"{self.file}:{self.line}" if self.line else self.file
        return f"{place}: {self.message}"


class UserError(Exception):
    """A mistake in files, flags or setup. Nothing is scored, and the command exits 2."""

    def __init__(self, *problems: Problem | str) -> None:
        self.problems = tuple(Problem(p) if isinstance(p, str) else p for p in problems)
        super().__init__(*self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class Problems(list[Problem]):
    """Collects mistakes from several steps, to raise them together."""

    @contextmanager
    def collect(self) -> Iterator[None]:
        """Catch a UserError from the block, and keep its problems."""
        try:
            yield
        except UserError as error:
            self.extend(error.problems)

    def raise_any(self) -> None:
        """Raise one UserError with every distinct problem, if there is any."""
        if self:
            raise UserError(*dict.fromkeys(self))


def describe(error: BaseException) -> str:
    """An exception that nobody expected, in one line."""
    return f"{type(error).__name__}: {error}"


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown word: the nearest known one, or all of them."""
    choices = sorted(known)
    if close := get_close_matches(word[:100].lower(), choices, n=1, cutoff=0.7):
        return f"did you mean {close[0]!r}?"
    return f"use one of: {', '.join(choices)}" if choices else "none is defined"
