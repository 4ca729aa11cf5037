"""A belief over which few of many changes make a check fail.

A change is known only by its index. There are too many causes to list, so each is built up one
change at a time, and only a weighted sample of the partial ones is carried to the next step.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from math import exp, fsum, lgamma, perm
from typing import NamedTuple

Group = frozenset[int]

_PARTIAL_CAUSES = 40
_WHOLE_CAUSES = 600
# How much more promising a partial cause is for each failed and each passed run that it breaks.
# These decide only which are carried on, and no probability.
_PROMISE_BEFORE_ALONE = 2.0, 0.25
_PROMISE_BEFORE_TOGETHER = 4.0, 0.6


class Cause(NamedTuple):
    """The check fails with any change of `alone`, or with all those of `together`."""

    alone: Group = Group()
    together: Group | None = None
    """If it is empty, the check always fails."""

    @property
    def changes(self) -> Group:
        return self.alone | (self.together or Group())

    @property
    def smallest_groups(self) -> list[Group]:
        """The groups that break the check, and that no longer do with any one change left out."""
        groups = [Group({change}) for change in sorted(self.alone)]
        return groups if self.together is None else [*groups, self.together]

    def breaks(self, group: Group) -> bool:
        if self.together is not None and self.together <= group:
            return True
        return not self.alone.isdisjoint(group)


NEVER_FAILS = Cause()
ALWAYS_FAILS = Cause(together=Group())


class CauseKind(NamedTuple):
    """The causes with so many changes in each part, and the prior probability that they share."""

    probability: float
    alone: int = 0
    together: int | None = None


class Tally(NamedTuple):
    """How often a case failed and passed."""

    failed: int = 0
    passed: int = 0


class _Noise(NamedTuple):
    """How steady a check may be, as imagined runs. They keep a few real ones from certainty."""

    probability: float
    broken: tuple[float, float]
    intact: tuple[float, float]
    """Each is how many failed and how many passed."""


_NOISES = (
    _Noise(0.6, broken=(16.0, 1.6), intact=(1.0, 20.0)),
    _Noise(0.3, broken=(12.0, 3.0), intact=(3.0, 12.0)),
    _Noise(0.1, broken=(4.0, 1.0), intact=(3.0, 4.0)),
)


class Prior(NamedTuple):
    """What is believed before the first run of a search."""

    changes: int
    kinds: Sequence[CauseKind]
    broken: Tally = Tally()
    intact: Tally = Tally()
    """Runs that were already made, with the cause and without it."""
    expected: Cause = NEVER_FAILS
    expected_probability: float = 0.0
    """The share that `expected` takes from the kinds."""


class _Partial(NamedTuple):
    members: tuple[int, ...]
    """Those that act together come first."""
    broken_runs: int
    """A bit for each run."""
    weight: float
    """How many partial causes it stands for."""


class _Family(NamedTuple):
    """The causes that add one change to a parent. They are made only once chosen."""

    parent: _Partial | None
    """With None, it is the one cause that has no change."""
    broken_runs: list[int]
    """An entry for each change."""

    def members(self, change: int) -> tuple[int, ...]:
        return (*self.parent.members, change) if self.parent else ()


class _Weighed(NamedTuple):
    """A family in which each cause weighs its score times `scale`."""

    family: _Family
    scores: list[float]
    scale: float
    total: float


def posterior(prior: Prior, runs: Sequence[tuple[Group, bool]]) -> dict[Cause, float]:
    """The probability of each cause, after these groups and whether each failed.

    Nothing is random, so the same runs always lead to the same belief.
    """
    return _Evidence(prior, runs).posterior()


class _Evidence:
    def __init__(self, prior: Prior, runs: Sequence[tuple[Group, bool]]) -> None:
        self._prior, self._runs = prior, runs
        self._failed = sum(failed << bit for bit, (_, failed) in enumerate(runs))
        self._runs_with = [0] * prior.changes
        for bit, (group, _) in enumerate(runs):
            for change in group:
                self._runs_with[change] |= 1 << bit
        self._levels: dict[tuple[int | None, int], list[_Family]] = {}

    def posterior(self) -> dict[Cause, float]:
        prior, likelihood = self._prior, self._by_results(self._likelihood)
        by_kind: dict[CauseKind, list[_Weighed]] = {}
        for kind in prior.kinds:
            if orders := perm(prior.changes, (kind.together or 0) + kind.alone):
                share = kind.probability * (1 - prior.expected_probability) / orders
                by_kind[kind] = _weighed(self._level(kind.together, kind.alone), likelihood, share)
        step = sum(map(_total, by_kind.values())) / _WHOLE_CAUSES
        belief: dict[Cause, float] = defaultdict(float)
        for kind, level in by_kind.items():
            for family, change, weight in _thinned(level, step):
                belief[_cause_of(kind, family.members(change))] += weight
        if prior.expected_probability:
            groups = enumerate(group for group, _ in self._runs)
            broken = sum(prior.expected.breaks(group) << bit for bit, group in groups)
            belief[prior.expected] += prior.expected_probability * likelihood(broken)
        total = fsum(belief.values())
        return {cause: weight / total for cause, weight in belief.items()}

    def _level(self, together: int | None, alone: int) -> list[_Family]:
        """A sample of the causes of one kind, each with its changes in some order."""
        if (together, alone) not in self._levels:
            self._levels[together, alone] = self._build(together, alone)
        return self._levels[together, alone]

    def _build(self, together: int | None, alone: int) -> list[_Family]:
        runs_with = self._runs_with
        if alone:
            parents = self._promising(self._level(together, alone - 1), *_PROMISE_BEFORE_ALONE)
            return [_Family(one, [one.broken_runs | own for own in runs_with]) for one in parents]
        if together:
            parents = self._promising(self._level(together - 1, 0), *_PROMISE_BEFORE_TOGETHER)
            return [_Family(one, [one.broken_runs & own for own in runs_with]) for one in parents]
        every_run = (1 << len(self._runs)) - 1
        return [_Family(None, [0 if together is None else every_run])]

    def _promising(
        self, level: list[_Family], for_a_failure: float, for_a_pass: float
    ) -> list[_Partial]:
        promise = self._by_results(
            lambda failed, passed: for_a_failure**failed * for_a_pass**passed
        )
        weighed, chosen = _weighed(level, promise), []
        for family, change, weight in _thinned(weighed, _total(weighed) / _PARTIAL_CAUSES):
            broken = family.broken_runs[change]
            chosen.append(_Partial(family.members(change), broken, weight / promise(broken)))
        return chosen

    def _by_results(self, score: Callable[[int, int], float]) -> Callable[[int], float]:
        """Scores a set of runs by how many of them failed and how many passed."""
        score, failed = cache(score), self._failed
        return cache(lambda runs: score((runs & failed).bit_count(), (runs & ~failed).bit_count()))

    def _likelihood(self, failed: int, passed: int) -> float:
        """The chance of all the results, under a cause that breaks so many of each."""
        prior, failures = self._prior, self._failed.bit_count()
        passes = len(self._runs) - failures
        broken = Tally(prior.broken.failed + failed, prior.broken.passed + passed)
        intact = Tally(
            prior.intact.failed + failures - failed, prior.intact.passed + passes - passed
        )
        return sum(
            noise.probability * _chance(broken, *noise.broken) * _chance(intact, *noise.intact)
            for noise in _NOISES
        )


def _chance(runs: Tally, failed: float, passed: float) -> float:
    """The chance of these results, if the rate of failure follows that beta distribution."""
    return exp(_log_beta(failed + runs.failed, passed + runs.passed) - _log_beta(failed, passed))


def _log_beta(first: float, second: float) -> float:
    return lgamma(first) + lgamma(second) - lgamma(first + second)


def _cause_of(kind: CauseKind, members: tuple[int, ...]) -> Cause:
    if kind.together is None:
        return Cause(Group(members))
    return Cause(Group(members[kind.together :]), Group(members[: kind.together]))


def _weighed(
    level: list[_Family], score: Callable[[int], float], share: float = 1.0
) -> list[_Weighed]:
    weighed = []
    for family in level:
        scores, scale = list(map(score, family.broken_runs)), share
        if family.parent:
            scale *= family.parent.weight
            for member in family.parent.members:
                scores[member] = 0.0
        weighed.append(_Weighed(family, scores, scale, scale * sum(scores)))
    return weighed


def _total(level: list[_Weighed]) -> float:
    return sum(one.total for one in level)


def _thinned(level: list[_Weighed], step: float) -> Iterator[tuple[_Family, int, float]]:
    """Fewer causes with about the same total weight, each as its family, change and weight.

    One that weighs `step` or more keeps its own weight. The others are taken at even steps.
    """
    carried = step / 2
    for family, scores, scale, total in level:
        if carried + total < step:  # Most families hold none that is taken.
            carried += total
            continue
        for change, score in enumerate(scores):
            if (weight := score * scale) >= step:
                yield family, change, weight
            elif (carried := carried + weight) >= step:
                carried -= step
                yield family, change, step
