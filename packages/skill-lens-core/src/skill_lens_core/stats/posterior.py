"""A Bayesian mixture model of which units one arm does worse on.

The `ahead` arm is the one that is supposed to do better, and the `behind` arm is the other.
A unit is a case, or some of its checks: see `units.py`.
The posterior chooses which units to run and how much to bet on them. If it is wrong, the test
needs more runs, but stays valid.
"""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import lru_cache
from math import exp, expm1, log, log1p
from typing import NamedTuple, Self

_Distribution = tuple[tuple[float, float], ...]
"""A discrete distribution: each value, with its probability."""

# The priors for a unit's pass rate, in a steady suite and in a flaky one.
_STEADY: _Distribution = ((0.98, 0.7), (0.8, 0.14), (0.5, 0.08), (0.2, 0.03), (0.02, 0.05))
_FLAKY: _Distribution = ((0.98, 0.1), (0.8, 0.45), (0.65, 0.15), (0.5, 0.15), (0.25, 0.15))
# An unchanged unit keeps all of its pass rate.
_UNCHANGED: _Distribution = ((1.0, 1.0),)
_EPSILON = 1e-9


class PassCounts(NamedTuple):
    """How often each arm passed and failed one unit."""

    ahead_passed: int = 0
    ahead_failed: int = 0
    behind_passed: int = 0
    behind_failed: int = 0

    def swapped(self) -> Self:
        """The same counts, with the other arm as `ahead`."""
        return type(self)(
            self.behind_passed, self.behind_failed, self.ahead_passed, self.ahead_failed
        )

    @property
    def gap(self) -> Fraction | None:
        """`ahead`'s pass rate minus `behind`'s, or None until both have run."""
        ahead_runs = self.ahead_passed + self.ahead_failed
        behind_runs = self.behind_passed + self.behind_failed
        if not ahead_runs or not behind_runs:
            return None
        return Fraction(self.ahead_passed, ahead_runs) - Fraction(self.behind_passed, behind_runs)

    def with_pair(self, ahead_passed: bool, behind_passed: bool) -> Self:
        """The counts after one more run of each arm."""
        return type(self)(
            self.ahead_passed + int(ahead_passed),
            self.ahead_failed + int(not ahead_passed),
            self.behind_passed + int(behind_passed),
            self.behind_failed + int(not behind_passed),
        )


class Prediction(NamedTuple):
    """The posterior predictive probabilities for one unit, given that some unit changed."""

    changed: float
    """That this unit changed."""
    win: float
    """That only the `ahead` arm passes in its next pair."""
    loss: float
    """That only the `behind` arm does."""


class _Scenario(NamedTuple):
    """One component of the mixture: a kind of change, in a kind of suite."""

    pass_rates: _Distribution
    prior: float
    change_odds: float
    """The prior odds that any given unit changed."""
    retained: _Distribution
    """The fraction of its pass rate that a changed unit keeps."""


class _Fit(NamedTuple):
    """How well a prior explains one unit's counts, and what it predicts for the next pair."""

    log_likelihood: float
    win: float
    loss: float


def _scenarios(units: int) -> list[_Scenario]:
    suites = (_STEADY, 0.6), (_FLAKY, 0.4)
    changes = (
        (0.2, 0.5 / units, ((0.02, 0.7), (0.4, 0.3))),  # One unit breaks.
        (0.35, 0.2, ((0.02, 0.2), (0.4, 0.6), (0.7, 0.2))),  # A few get much worse.
        (0.45, 20.0, ((0.45, 0.3), (0.7, 0.7))),  # Nearly all get a little worse.
    )
    scenarios = []
    for pass_rates, suite_prior in suites:
        for change_prior, change_odds, retained in changes:
            prior = suite_prior * change_prior
            scenarios.append(_Scenario(pass_rates, prior, change_odds, retained))
    return scenarios


class ChangePosterior:
    """The posterior belief that the `behind` arm does worse on some unit, from even prior odds."""

    log_odds: float
    """The log of the posterior odds that some unit changed."""

    def __init__(self, counts: Sequence[PassCounts]) -> None:
        self.counts = list(counts)
        self._scenarios = _scenarios(len(counts))
        # For each scenario, its log prior plus the log likelihood that no unit changed.
        self._log_null = [log(scenario.prior) for scenario in self._scenarios]
        # For each scenario, the sum of `_log1p_change_odds` over the units.
        self._log1p_odds = [0.0] * len(self._scenarios)
        for unit_counts in counts:
            self._accumulate(unit_counts, sign=1)
        self._update_weights()

    @property
    def probability(self) -> float:
        """The posterior probability that some unit changed."""
        return exp(self.log_odds - _log_sum_exp((0.0, self.log_odds)))

    def update(self, unit: int, counts: PassCounts) -> None:
        """Replace one unit's counts."""
        self._accumulate(self.counts[unit], sign=-1)
        self.counts[unit] = counts
        self._accumulate(self.counts[unit], sign=1)
        self._update_weights()

    def predictions(self) -> list[Prediction]:
        """A prediction for each unit. Cases with equal counts share one, which saves time."""
        by_counts = {counts: self.predict(counts) for counts in set(self.counts)}
        return [by_counts[counts] for counts in self.counts]

    def predict(self, counts: PassCounts) -> Prediction:
        """The prediction for a unit with these counts, averaged over the scenarios."""
        changed = win = loss = 0.0
        scenarios = zip(self._scenarios, self._weights, self._log1p_odds, strict=True)
        for scenario, weight, log1p_odds in scenarios:
            if_unchanged = _fit(counts, scenario.pass_rates, _UNCHANGED)
            if_changed = _fit(counts, scenario.pass_rates, scenario.retained)
            this_changed = -expm1(-_log1p_change_odds(counts, scenario))
            some_changed = -expm1(-max(log1p_odds, _EPSILON))
            conditional = min(this_changed / some_changed, 1.0)
            changed += weight * conditional
            win += weight * _interpolate(if_unchanged.win, if_changed.win, conditional)
            loss += weight * _interpolate(if_unchanged.loss, if_changed.loss, conditional)
        return Prediction(changed, win, loss)

    def _accumulate(self, counts: PassCounts, sign: int) -> None:
        """Add one unit to each scenario's sums or, with a sign of -1, take it out."""
        for index, scenario in enumerate(self._scenarios):
            if_unchanged = _fit(counts, scenario.pass_rates, _UNCHANGED)
            self._log_null[index] += sign * if_unchanged.log_likelihood
            self._log1p_odds[index] += sign * _log1p_change_odds(counts, scenario)

    def _update_weights(self) -> None:
        """Work out `log_odds`, and each scenario's posterior weight given that a unit changed."""
        log_weights = []
        scenarios = zip(self._scenarios, self._log_null, self._log1p_odds, strict=True)
        for scenario, log_null, log1p_odds in scenarios:
            # expm1 leaves out the event that the scenario changes no unit at all.
            log_posterior_odds = _log_expm1(log1p_odds)
            log_prior_odds = _log_expm1(len(self.counts) * log1p(scenario.change_odds))
            log_weights.append(log_null + log_posterior_odds - log_prior_odds)
        log_total = _log_sum_exp(log_weights)
        self._weights = [exp(log_weight - log_total) for log_weight in log_weights]
        self.log_odds = log_total - _log_sum_exp(self._log_null)


@lru_cache(maxsize=1 << 14)
def _log1p_change_odds(counts: PassCounts, scenario: _Scenario) -> float:
    """The log of 1 + the posterior odds that this unit changed, under the scenario."""
    if_unchanged = _fit(counts, scenario.pass_rates, _UNCHANGED)
    if_changed = _fit(counts, scenario.pass_rates, scenario.retained)
    log_odds = log(scenario.change_odds) + if_changed.log_likelihood - if_unchanged.log_likelihood
    return _log_sum_exp((0.0, log_odds))


@lru_cache(maxsize=1 << 14)
def _fit(counts: PassCounts, pass_rates: _Distribution, retained: _Distribution) -> _Fit:
    """Marginalise over the pass rates that the two arms could have."""
    log_joint = {}
    for ahead_rate, rate_prior in pass_rates:
        for fraction, fraction_prior in retained:
            behind_rate = ahead_rate * fraction
            log_likelihood = _log_likelihood(counts, ahead_rate, behind_rate)
            log_joint[ahead_rate, behind_rate] = log(rate_prior * fraction_prior) + log_likelihood
    log_marginal = _log_sum_exp(log_joint.values())
    wins, losses = [], []
    for (ahead_rate, behind_rate), log_probability in log_joint.items():
        weight = exp(log_probability - log_marginal)
        wins.append(weight * ahead_rate * (1 - behind_rate))
        losses.append(weight * behind_rate * (1 - ahead_rate))
    return _Fit(log_marginal, sum(wins), sum(losses))


def _log_likelihood(counts: PassCounts, ahead_rate: float, behind_rate: float) -> float:
    """The Bernoulli log likelihood of the counts, at these two pass rates."""
    probabilities = ahead_rate, 1 - ahead_rate, behind_rate, 1 - behind_rate
    return sum(count * log(p) for count, p in zip(counts, probabilities, strict=True))


def _interpolate(start: float, end: float, fraction: float) -> float:
    return start + fraction * (end - start)


def _log_sum_exp(logs: Iterable[float]) -> float:
    """log(sum(exp(x))), without overflow."""
    values = list(logs)
    largest = max(values)
    return largest + log(sum(exp(value - largest) for value in values))


def _log_expm1(value: float) -> float:
    """log(exp(value) - 1), without overflow."""
    value = max(value, _EPSILON)
    return value + log(-expm1(-value))
