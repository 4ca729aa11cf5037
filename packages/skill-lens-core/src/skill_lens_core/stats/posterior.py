"""A Bayesian guess at which cases one arm does worse on.

It chooses where to sample and how much to bet. A wrong guess costs runs, and never validity.
"""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import lru_cache
from math import exp, expm1, log, log1p
from typing import NamedTuple, Self

_Shares = tuple[tuple[float, float], ...]
"""Values, each with how common it is."""

# The pass rates of the cases in a steady suite and in a flaky one.
_STEADY: _Shares = ((0.98, 0.7), (0.8, 0.14), (0.5, 0.08), (0.2, 0.03), (0.02, 0.05))
_FLAKY: _Shares = ((0.98, 0.1), (0.8, 0.45), (0.65, 0.15), (0.5, 0.15), (0.25, 0.15))
_UNCHANGED: _Shares = ((1.0, 1.0),)
_TINY = 1e-9


class CaseCounts(NamedTuple):
    """One case. The `ahead` arm is the one suspected of doing better."""

    ahead_passed: int = 0
    ahead_failed: int = 0
    behind_passed: int = 0
    behind_failed: int = 0

    def swapped(self) -> Self:
        return type(self)(*self[2:], *self[:2])

    @property
    def gap(self) -> Fraction | None:
        """`ahead`'s pass rate minus `behind`'s, once both have run."""
        ahead, behind = sum(self[:2]), sum(self[2:])
        if not ahead or not behind:
            return None
        return Fraction(self.ahead_passed, ahead) - Fraction(self.behind_passed, behind)

    def after(self, ahead: bool, behind: bool) -> Self:
        seen = ahead, not ahead, behind, not behind
        return type(self)(*(count + new for count, new in zip(self, seen, strict=True)))


class Outlook(NamedTuple):
    """Supposing that some case changed: the chance that this one did, and its next pair."""

    changed: float
    win: float
    """The chance that only the `ahead` arm passes."""
    loss: float


class _Story(NamedTuple):
    """One kind of harm, done to one kind of suite."""

    rates: _Shares
    prior: float
    odds: float
    """That it touches any given case."""
    kept: _Shares
    """The part of its pass rate that a touched case keeps."""


class _Fit(NamedTuple):
    log_likelihood: float
    win: float
    loss: float


def _stories(cases: int) -> list[_Story]:
    harms = (
        (0.2, 0.5 / cases, ((0.02, 0.7), (0.4, 0.3))),  # One case breaks.
        (0.35, 0.2, ((0.02, 0.2), (0.4, 0.6), (0.7, 0.2))),  # A few suffer.
        (0.45, 20.0, ((0.45, 0.3), (0.7, 0.7))),  # Nearly all slip.
    )
    suites = (_STEADY, 0.6), (_FLAKY, 0.4)
    return [
        _Story(rates, common * prior, odds, kept)
        for rates, common in suites
        for prior, odds, kept in harms
    ]


class ChangePosterior:
    """`log_odds` is for some case having changed, starting from even odds."""

    def __init__(self, tallies: Sequence[CaseCounts]) -> None:
        self.tallies = list(tallies)
        self._stories = _stories(len(tallies))
        self._unchanged = [log(story.prior) for story in self._stories]
        self._support = [0.0] * len(self._stories)
        for tally in tallies:
            self._add(tally, 1)
        self._weigh()

    @property
    def probability(self) -> float:
        return exp(self.log_odds - _log_sum((0.0, self.log_odds)))

    def observe(self, case: int, ahead: bool, behind: bool) -> None:
        self._add(self.tallies[case], -1)
        self.tallies[case] = self.tallies[case].after(ahead, behind)
        self._add(self.tallies[case], 1)
        self._weigh()

    def outlooks(self) -> list[Outlook]:
        known = {tally: self.outlook(tally) for tally in set(self.tallies)}
        return [known[tally] for tally in self.tallies]

    def outlook(self, tally: CaseCounts) -> Outlook:
        changed = win = loss = 0.0
        for story, weight, support in zip(self._stories, self._weights, self._support, strict=True):
            same, harmed = (
                _fit(tally, story.rates, _UNCHANGED),
                _fit(tally, story.rates, story.kept),
            )
            touched = min(expm1(-_support(tally, story)) / expm1(-max(support, _TINY)), 1.0)
            changed += weight * touched
            win += weight * (same.win + touched * (harmed.win - same.win))
            loss += weight * (same.loss + touched * (harmed.loss - same.loss))
        return Outlook(changed, win, loss)

    def _add(self, tally: CaseCounts, sign: int) -> None:
        for index, story in enumerate(self._stories):
            self._unchanged[index] += sign * _fit(tally, story.rates, _UNCHANGED).log_likelihood
            self._support[index] += sign * _support(tally, story)

    def _weigh(self) -> None:
        # expm1 leaves out the way in which a story touches no case at all.
        logs = [
            unchanged + _log_expm1(support) - _log_expm1(len(self.tallies) * log1p(story.odds))
            for story, unchanged, support in zip(
                self._stories, self._unchanged, self._support, strict=True
            )
        ]
        total = _log_sum(logs)
        self._weights = [exp(value - total) for value in logs]
        self.log_odds = total - _log_sum(self._unchanged)


@lru_cache(maxsize=1 << 14)
def _support(tally: CaseCounts, story: _Story) -> float:
    """The log of 1 + the odds that the story touched this case."""
    same, harmed = _fit(tally, story.rates, _UNCHANGED), _fit(tally, story.rates, story.kept)
    return _log_sum((0.0, log(story.odds) + harmed.log_likelihood - same.log_likelihood))


@lru_cache(maxsize=1 << 14)
def _fit(tally: CaseCounts, rates: _Shares, kept: _Shares) -> _Fit:
    logs = {
        (rate, rate * part): log(share * often) + _log_likelihood(tally, rate, rate * part)
        for rate, share in rates
        for part, often in kept
    }
    total = _log_sum(logs.values())
    win = sum(exp(value - total) * ahead * (1 - behind) for (ahead, behind), value in logs.items())
    loss = sum(exp(value - total) * behind * (1 - ahead) for (ahead, behind), value in logs.items())
    return _Fit(total, win, loss)


def _log_likelihood(tally: CaseCounts, ahead: float, behind: float) -> float:
    chances = ahead, 1 - ahead, behind, 1 - behind
    return sum(count * log(chance) for count, chance in zip(tally, chances, strict=True))


def _log_sum(logs: Iterable[float]) -> float:
    values = list(logs)
    top = max(values)
    return top + log(sum(exp(value - top) for value in values))


def _log_expm1(value: float) -> float:
    value = max(value, _TINY)
    return value + log(-expm1(-value))
