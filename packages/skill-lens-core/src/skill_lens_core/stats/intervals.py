"""95% confidence intervals that keep their coverage with only a handful of runs."""

from math import sqrt
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)

Bounds = tuple[float, float]


def rate_bounds(hits: int, runs: int) -> Bounds:
    """Wilson's interval, with the continuity correction that keeps its coverage near 0 and 1."""
    misses = runs - hits
    return _wilson_lower_bound(hits, runs), 1 - _wilson_lower_bound(misses, runs)


def _wilson_lower_bound(hits: int, runs: int) -> float:
    if not hits:
        return 0.0
    corrected = hits - 0.5
    spread = _Z * sqrt(corrected * (1 - corrected / runs) + _Z**2 / 4)
    return (corrected + _Z**2 / 2 - spread) / (runs + _Z**2)


def difference_bounds(
    first: tuple[int, int], second: tuple[int, int], correlation: float
) -> Bounds:
    """Newcombe's interval for the first rate minus the second, each given as (hits, runs)."""

    def combined_margin(a: float, b: float) -> float:
        return sqrt(a * a + b * b - 2 * correlation * a * b)

    first_rate = first[0] / first[1]
    second_rate = second[0] / second[1]
    first_low, first_high = rate_bounds(*first)
    second_low, second_high = rate_bounds(*second)
    difference = first_rate - second_rate
    low = difference - combined_margin(first_rate - first_low, second_high - second_rate)
    high = difference + combined_margin(first_high - first_rate, second_rate - second_low)
    return max(low, -1.0), min(high, 1.0)


def unpaired_bounds(first: tuple[int, int], second: tuple[int, int]) -> Bounds:
    """The interval for a difference of rates whose runs are not paired.

    It is a little wider than for independent rates, whose coverage dips to 94.5% at the extremes.
    """
    return difference_bounds(first, second, correlation=-0.25)


def paired_bounds(wins: int, losses: int, pairs: int) -> Bounds:
    """The interval for (wins - losses) / pairs.

    Cases that always pass or always fail do not widen it.
    """
    # The correlation of two counts from one multinomial distribution.
    denominator = (pairs - wins) * (pairs - losses)
    correlation = -sqrt(wins * losses / denominator) if denominator else 0.0
    return difference_bounds((wins, pairs), (losses, pairs), correlation)
