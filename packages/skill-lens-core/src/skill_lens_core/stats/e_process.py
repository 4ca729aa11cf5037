"""A test by betting, that one arm does better than the other on some case.

Wealth starts at 1. Each fresh pair multiplies it by `1 + bet * (ahead - behind)`, and the bet uses
nothing of that pair. If `ahead` is better on no case, wealth cannot grow on average, so its chance
of ever reaching 1 / alpha is at most alpha (Ville's inequality), however the cases are chosen.
"""

from collections.abc import Collection
from heapq import nlargest
from math import ceil, log, log1p, sqrt
from statistics import NormalDist

from skill_lens_core.stats.posterior import ChangePosterior, Outlook

_MAX_BET = 0.99
_NORMAL = NormalDist()
# These trade runs against power, and were chosen by simulation. No value of theirs breaks validity.
_HASTE = 1.2
_HORIZON = 30
_NEARLY_AS_TELLING = 0.8


def wins_needed(factor: float) -> int:
    """The fewest pairs that can multiply wealth by `factor`."""
    return ceil(log(factor) / log1p(_MAX_BET))


class EProcess:
    def __init__(self, posterior: ChangePosterior, alpha: float) -> None:
        self.posterior = posterior
        self.confirmed = False
        # The factor by which wealth has yet to grow.
        self._shortfall = 1 / alpha

    def settle(self, case: int, ahead: bool, behind: bool, pairs_left: float | None) -> None:
        """`pairs_left` counts this pair, and is None if it was drawn for another wager."""
        if ahead != behind and not self.confirmed:
            bet = self._bet(self.posterior.outlook(self.posterior.tallies[case]), pairs_left)
            self.confirmed = ahead and bet >= self._shortfall - 1
            self._shortfall /= 1 + bet * (ahead - behind)
        self.posterior.observe(case, ahead, behind)

    def can_win(self, pairs_left: int) -> bool:
        return wins_needed(self._shortfall) <= pairs_left

    def choose(self, erroring_cases: Collection[int]) -> list[int]:
        """The cases of the next batch. One that stands out is drawn several times."""
        outlooks = self.posterior.outlooks()
        growth = {
            c: _growth(outlook) for c, outlook in enumerate(outlooks) if c not in erroring_cases
        }
        least = max(growth.values()) * _NEARLY_AS_TELLING
        telling = [case for case in growth if growth[case] >= least]
        halfway = ceil(self.posterior.probability * wins_needed(self._shortfall) / 2)
        size = max(2, halfway, min(len(telling), max(4, len(outlooks) // 10)))
        turns = range(1, size - min(len(telling), size) + 2)
        draws = [(growth[case] / turn, case) for case in telling for turn in turns]
        return [case for _, case in nlargest(size, draws, key=lambda draw: draw[0])]

    def _bet(self, outlook: Outlook, pairs_left: float | None) -> float:
        """Kelly's bet, raised as pairs run out, and never more than it takes to win."""
        bet = _kelly(outlook)
        if bet and pairs_left:
            # The stake that best reaches a goal by a deadline, in the normal approximation.
            decisive = min(pairs_left, _HORIZON) * (outlook.win + outlook.loss)
            stake = _NORMAL.pdf(_NORMAL.inv_cdf(1 / self._shortfall)) / sqrt(decisive)
            bet = max(bet, _HASTE * stake * self._shortfall)
        return min(bet, self._shortfall - 1, _MAX_BET)


def _kelly(outlook: Outlook) -> float:
    return min(max((outlook.win - outlook.loss) / (outlook.win + outlook.loss), 0.0), _MAX_BET)


def _growth(outlook: Outlook) -> float:
    bet = _kelly(outlook)
    return max(outlook.win * log1p(bet) + outlook.loss * log1p(-bet), 0.0)
