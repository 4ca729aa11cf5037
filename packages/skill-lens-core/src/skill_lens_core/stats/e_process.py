"""An e-process, or test by betting, that one arm does better than the other on some unit.

Wealth starts at 1. Each fresh pair multiplies it by `1 + bet` if only the `ahead` arm passed, and
by `1 - bet` if only the `behind` arm did. The bet uses nothing of that pair. If `ahead` is better
on no unit, wealth cannot grow on average, so its chance of ever reaching 1 / alpha is at most
alpha (Ville's inequality), however the units are chosen.
"""

from collections.abc import Collection
from heapq import nlargest
from math import ceil, log, log1p, sqrt
from statistics import NormalDist

from skill_lens_core.stats.posterior import ChangePosterior, Prediction

_MAX_BET = 0.99
_NORMAL = NormalDist()
# These trade runs against power, and were chosen by simulation. No value of theirs breaks validity.
_DEADLINE_BET_FACTOR = 1.2
_HORIZON_PAIRS = 30
_MIN_SHARE_OF_BEST_GROWTH = 0.8


def wins_needed(factor: float) -> int:
    """The fewest pairs that can multiply wealth by `factor`."""
    return ceil(log(factor) / log1p(_MAX_BET))


class EProcess:
    """A one-sided sequential test, which is `confirmed` once its wealth reaches 1 / alpha."""

    def __init__(self, posterior: ChangePosterior, alpha: float) -> None:
        self.posterior = posterior
        self.confirmed = False
        # The factor by which wealth has yet to grow.
        self._growth_needed = 1 / alpha

    def settle_bet(
        self, unit: int, ahead_passed: bool, behind_passed: bool, pairs_left: float | None
    ) -> None:
        """Settle the bet on one pair of runs, which the posterior must not have seen yet.

        `pairs_left` counts this pair, and is None if it was drawn for another e-process.
        """
        if ahead_passed != behind_passed and not self.confirmed:
            prediction = self.posterior.predict(self.posterior.counts[unit])
            bet = self._bet(prediction, pairs_left)
            if ahead_passed:
                self.confirmed = bet >= self._growth_needed - 1
                self._growth_needed /= 1 + bet
            else:
                self._growth_needed /= 1 - bet

    def can_confirm_within(self, pairs: int) -> bool:
        return wins_needed(self._growth_needed) <= pairs

    def choose_units(self, excluded: Collection[int]) -> list[int]:
        """The units of the next batch: those on which wealth is expected to grow fastest.

        A unit that stands out is drawn several times.
        """
        predictions = self.posterior.predictions()
        growth = {
            unit: _expected_log_growth(prediction)
            for unit, prediction in enumerate(predictions)
            if unit not in excluded
        }
        threshold = max(growth.values()) * _MIN_SHARE_OF_BEST_GROWTH
        promising = [unit for unit in growth if growth[unit] >= threshold]
        size = self._batch_size(len(promising), len(predictions))
        most_repeats = max(size - len(promising), 0) + 1
        # The nth draw of one unit has 1/n of the priority of its first.
        draws = []
        for unit in promising:
            for repeat in range(1, most_repeats + 1):
                draws.append((growth[unit] / repeat, unit))
        return [unit for _, unit in nlargest(size, draws, key=lambda draw: draw[0])]

    def _batch_size(self, promising_units: int, all_units: int) -> int:
        halfway = ceil(self.posterior.probability * wins_needed(self._growth_needed) / 2)
        one_for_each = min(promising_units, max(4, all_units // 10))
        return max(2, halfway, one_for_each)

    def _bet(self, prediction: Prediction, pairs_left: float | None) -> float:
        """The Kelly bet, raised as pairs run out, and never more than it takes to confirm."""
        bet = _kelly_bet(prediction)
        if bet and pairs_left:
            # The stake that best reaches a goal by a deadline, in the normal approximation.
            discordant_pairs = min(pairs_left, _HORIZON_PAIRS) * (prediction.win + prediction.loss)
            share_of_goal = 1 / self._growth_needed
            stake = _NORMAL.pdf(_NORMAL.inv_cdf(share_of_goal)) / sqrt(discordant_pairs)
            bet = max(bet, _DEADLINE_BET_FACTOR * stake * self._growth_needed)
        return min(bet, self._growth_needed - 1, _MAX_BET)


def _kelly_bet(prediction: Prediction) -> float:
    """The fraction of wealth to stake that maximises its expected log growth."""
    edge = (prediction.win - prediction.loss) / (prediction.win + prediction.loss)
    return min(max(edge, 0.0), _MAX_BET)


def _expected_log_growth(prediction: Prediction) -> float:
    bet = _kelly_bet(prediction)
    return max(prediction.win * log1p(bet) + prediction.loss * log1p(-bet), 0.0)
