"""Find which few of many changes make a case fail, by noisy adaptive group testing.

A change is known only by its index. It may be a hunk that is applied or a passage that is taken
out. Each run has a group of the changes, chosen to have about an even chance of failing.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate, combinations
from math import comb, fsum
from typing import NamedTuple

Group = frozenset[int]

_SURE_ENOUGH = 0.97
_MOST_CAUSES_OF_A_KIND = 20_000
_SAMPLE_SIZE = 500
# A run that only causes this unlikely would disagree on is not worth its cost.
_LEAST_DOUBT = 0.005
# Imagined runs that go as expected and that do not. They keep a few real ones from certainty.
_EXPECTED, _UNEXPECTED = 3.0, 0.5


class Cause(NamedTuple):
    """Changes of which any one makes the case fail or, if `together`, all are needed.

    With no changes, the case never fails or, if `together`, always does.
    """

    changes: Group
    together: bool = False

    def breaks(self, group: Group) -> bool:
        if self.together:
            return self.changes <= group
        return not self.changes.isdisjoint(group)


class CauseKind(NamedTuple):
    """The causes of one size, and the prior probability that they share."""

    size: int
    together: bool
    probability: float


class Runs(NamedTuple):
    """How often a case failed and passed."""

    failed: int = 0
    passed: int = 0


@dataclass(slots=True)
class _Rate:
    """A beta distribution for the chance of failing."""

    failed: float
    passed: float

    def observe(self, failed: bool) -> float:
        """Count one run, and return the chance that was given to its result."""
        chance = self.failed / (self.failed + self.passed)
        if failed:
            self.failed += 1
            return chance
        self.passed += 1
        return 1 - chance


@dataclass(slots=True)
class _Hypothesis:
    """A cause, its probability, and the failure rates that the runs imply if it is the true one."""

    cause: Cause
    probability: float
    broken: _Rate
    intact: _Rate


class GroupTest:
    """A belief over the causes of one case's failure.

    `broken` and `intact` are runs already made with the cause and without it. A kind with too many
    causes to list is left out.
    """

    def __init__(self, changes: int, kinds: list[CauseKind], broken: Runs, intact: Runs) -> None:
        self._all = frozenset(range(changes))
        self._hypotheses = [
            _Hypothesis(
                cause,
                probability,
                _Rate(broken.failed + _EXPECTED, broken.passed + _UNEXPECTED),
                _Rate(intact.failed + _UNEXPECTED, intact.passed + _EXPECTED),
            )
            for cause, probability in _prior(changes, kinds)
        ]
        self._normalise()

    def record(self, group: Group, *, failed: bool) -> None:
        for hypothesis in self._hypotheses:
            rate = hypothesis.broken if hypothesis.cause.breaks(group) else hypothesis.intact
            hypothesis.probability *= rate.observe(failed)
        self._normalise()

    def answer(self) -> Cause | None:
        """The cause, once one is likely enough."""
        best = self._likeliest()
        return best.cause if best.probability >= _SURE_ENOUGH else None

    def next_group(self, can_run: Callable[[Group], bool]) -> Group | None:
        """The group to run next, or None if none that can run would tell the causes apart."""
        sample = self._sample()

        def doubt(group: Group) -> float:
            """The probability of the less likely of "it breaks" and "it does not"."""
            breaking = sum(times for cause, times in sample if cause.breaks(group))
            return min(breaking, _SAMPLE_SIZE - breaking) / _SAMPLE_SIZE

        suspects = self._likeliest().cause.changes
        starts = [Group(), self._all, suspects, self._all - suspects]
        groups = [self._improved(start, doubt, can_run) for start in starts if can_run(start)]
        useful = [group for group in groups if doubt(group) >= _LEAST_DOUBT]
        return max(useful, key=doubt, default=None)

    def _improved(
        self, group: Group, doubt: Callable[[Group], float], can_run: Callable[[Group], bool]
    ) -> Group:
        """Put in or take out each change in turn, wherever that makes the result less sure."""
        best = doubt(group)
        for change in range(len(self._all)):
            other = group ^ {change}
            other_doubt = doubt(other)
            if other_doubt > best and can_run(other):
                group, best = other, other_doubt
        return group

    def _sample(self) -> list[tuple[Cause, int]]:
        """Causes at even steps through the belief, each with how often it was drawn.

        Nothing is random, so the same results always lead to the same groups.
        """
        totals = list(accumulate(hypothesis.probability for hypothesis in self._hypotheses))
        steps = ((step + 0.5) / _SAMPLE_SIZE for step in range(_SAMPLE_SIZE))
        drawn = Counter(bisect_right(totals, step) for step in steps)
        return [(self._hypotheses[index].cause, times) for index, times in drawn.items()]

    def _likeliest(self) -> _Hypothesis:
        return max(self._hypotheses, key=lambda hypothesis: hypothesis.probability)

    def _normalise(self) -> None:
        total = fsum(hypothesis.probability for hypothesis in self._hypotheses)
        for hypothesis in self._hypotheses:
            hypothesis.probability /= total


def _prior(changes: int, kinds: list[CauseKind]) -> Iterator[tuple[Cause, float]]:
    for kind in kinds:
        ways = comb(changes, kind.size)
        if ways <= _MOST_CAUSES_OF_A_KIND:
            for members in combinations(range(changes), kind.size):
                yield Cause(frozenset(members), kind.together), kind.probability / ways
