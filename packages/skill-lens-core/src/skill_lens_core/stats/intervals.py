"""95% intervals that hold for a handful of runs."""

from math import sqrt
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)

Bounds = tuple[float, float]


def rate_bounds(hits: int, runs: int) -> Bounds:
    """Wilson's interval, with the continuity correction that keeps its coverage near 0 and 1."""
    return _lower(hits, runs), 1 - _lower(runs - hits, runs)


def _lower(hits: int, runs: int) -> float:
    if not hits:
        return 0.0
    corrected = hits - 0.5
    spread = _Z * sqrt(corrected * (1 - corrected / runs) + _Z**2 / 4)
    return (corrected + _Z**2 / 2 - spread) / (runs + _Z**2)


def difference_bounds(
    first: tuple[int, int], second: tuple[int, int], correlation: float
) -> Bounds:
    """Newcombe's interval for the first rate minus the second, each given as (hits, runs)."""

    def combined(a: float, b: float) -> float:
        return sqrt(a * a + b * b - 2 * correlation * a * b)

    a, b = first[0] / first[1], second[0] / second[1]
    (a_low, a_high), (b_low, b_high) = rate_bounds(*first), rate_bounds(*second)
    low, high = a - b - combined(a - a_low, b_high - b), a - b + combined(a_high - a, b - b_low)
    return max(low, -1.0), min(high, 1.0)


def unpaired_bounds(first: tuple[int, int], second: tuple[int, int]) -> Bounds:
    """A little wider than for independent rates, whose coverage dips to 94.5% at the extremes."""
    return difference_bounds(first, second, correlation=-0.25)


def paired_bounds(wins: int, losses: int, pairs: int) -> Bounds:
    """For (wins - losses) / pairs. Cases that always pass or always fail do not widen it."""
    rest = (pairs - wins) * (pairs - losses)
    correlation = -sqrt(wins * losses / rest) if rest else 0.0
    return difference_bounds((wins, pairs), (losses, pairs), correlation)
