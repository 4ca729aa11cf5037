"""Numbers for people. Rounding never turns some into none, or most into all."""

from math import ceil, floor

from skill_lens_core.models.report import Interval
from skill_lens_core.text import count


def percent(rate: float) -> str:
    if 0 < rate < 0.01:
        return "<1%"
    return f"{min(round(rate * 100), 99 if rate < 1 else 100)}%"


def points(difference: float) -> str:
    """A difference between two rates."""
    size = abs(difference)
    amount = percent(size).removesuffix("%")
    return signed(difference, f"{amount} {'point' if amount in ('1', '<1') else 'points'}")


def rate(value: float, interval: Interval | None) -> str:
    if interval is None:
        return percent(value)
    return "{} ({} to {}%)".format(percent(value), *_outwards(interval))


def point_range(interval: Interval | None) -> str:
    """Follows `points`, and is empty without an interval."""
    return " (95% interval {:+} to {:+})".format(*_outwards(interval)) if interval else ""


def _outwards(interval: Interval) -> tuple[int, int]:
    return floor(interval.low * 100), ceil(interval.high * 100)


def dollars(amount: float) -> str:
    if amount == 0:
        return "$0"
    if amount < 0.0001:
        return "<$0.0001"
    return f"${amount:.4f}" if amount < 1 else f"${amount:,.2f}"


def spend(amount: float, *, complete: bool) -> str:
    """An amount of which some part may be unknown."""
    if complete:
        return dollars(amount)
    return f"at least {dollars(amount)}" if amount >= 0.0001 else "unknown"


def duration(milliseconds: float) -> str:
    if milliseconds < 999.5:
        return f"{milliseconds:.0f} ms"
    if milliseconds < 59_950:
        return f"{milliseconds / 1000:.1f} s"
    minutes, seconds = divmod(round(milliseconds / 1000), 60)
    return f"{minutes:,} min {seconds} s"


def signed(difference: float, size: str) -> str:
    return f"-{size}" if difference < 0 else f"+{size}"


def age(seconds: float) -> str:
    for unit, size in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= size:
            return count(round(seconds / size), unit)
    return count(round(seconds), "second")
