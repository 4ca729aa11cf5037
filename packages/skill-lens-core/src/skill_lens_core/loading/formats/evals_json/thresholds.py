"""Read the pass threshold of an entry, where it can mean only one thing."""

import re
from collections.abc import Sequence
from decimal import Decimal
from math import fsum, isclose
from typing import Any

_PERCENTAGE = re.compile(r"(\d+(?:\.\d+)?) ?%")
# A lower number could be a mark out of 5, 10, 20 or 50.
_LEAST_BARE_PERCENTAGE = 50


class UnclearThreshold(Exception):
    """The threshold could mean several things, so every check must hold."""


def read_threshold(written: Any, weights: Sequence[float]) -> float:
    """The threshold as a share of the weights. Raises UnclearThreshold."""
    if isinstance(written, str) and (found := _PERCENTAGE.fullmatch(written.strip())):
        if 0 < float(found[1]) <= 100:
            return float(Decimal(found[1]) / 100)
    elif type(written) in (int, float):
        if 0 < written <= 1:
            return float(written)
        if 1 < written <= 100 and _is_a_percentage(written, fsum(weights)):
            return float(Decimal(repr(written)) / 100)
    raise UnclearThreshold("its scale is not plain; write a number above 0 and up to 1")


def _is_a_percentage(number: float, total_weight: float) -> bool:
    """Whether it cannot be a number of points, or means the same if it is one."""
    if isclose(total_weight, 100):
        return True
    return number >= _LEAST_BARE_PERCENTAGE and number > total_weight
