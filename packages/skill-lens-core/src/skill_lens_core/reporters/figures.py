"""Format numbers for people. Rounding never turns some into none, or most into all."""

from math import ceil, floor

from skill_lens_core.models.report import Difference, Interval
from skill_lens_core.text import count


def percent(rate: float) -> str:
    if 0 < rate < 0.01:
        return "<1%"
    highest = 99 if rate < 1 else 100
    return f"{min(round(rate * 100), highest)}%"


def share(part: float) -> str:
    """A percentage that is rounded down, so that missing a threshold never reads as meeting it."""
    return percent(part if part < 0.01 else floor(round(part * 100, 6)) / 100)


def points(difference: float) -> str:
    """A difference between two rates in percentage points, such as `-12 points`."""
    amount = percent(abs(difference)).removesuffix("%")
    unit = "point" if amount in ("1", "<1") else "points"
    return signed(difference, f"{amount} {unit}")


def rate(value: float, interval: Interval | None) -> str:
    """A rate with its interval, such as `80% (62 to 91%)`."""
    if interval is None:
        return percent(value)
    low, high = _rounded_outwards(interval)
    return f"{percent(value)} ({low} to {high}%)"


def score_beside(score: float | None, pass_rate: float) -> str:
    """A mean score as a percentage, or nothing if it is unknown or only repeats the pass rate."""
    return "" if score is None or score == pass_rate else percent(score)


def score_change(change: Difference) -> str:
    """Such as `0% → 80%, +80 points`, or nothing if it is unknown or only repeats the rates."""
    before, now, delta = change.score_baseline, change.score_candidate, change.score_delta
    if before is None or now is None or delta is None:
        return ""
    if (before, now) == (change.pass_rate_baseline, change.pass_rate_candidate):
        return ""
    return f"{percent(before)} → {percent(now)}, {points(delta)}"


def point_range(interval: Interval | None) -> str:
    """The interval to write after `points`, or nothing if there is none."""
    if interval is None:
        return ""
    low, high = _rounded_outwards(interval)
    return f" (95% interval {low:+} to {high:+})"


def _rounded_outwards(interval: Interval) -> tuple[int, int]:
    return floor(interval.low * 100), ceil(interval.high * 100)


def format_usd(amount: float) -> str:
    if amount == 0:
        return "$0"
    if amount < 0.0001:
        return "<$0.0001"
    return f"${amount:.4f}" if amount < 1 else f"${amount:,.2f}"


def spend_text(amount: float, *, complete: bool) -> str:
    """An amount in dollars. Unless it is `complete`, some costs are unknown and missing from it."""
    if complete:
        return format_usd(amount)
    return f"at least {format_usd(amount)}" if amount >= 0.0001 else "unknown"


def duration(milliseconds: float) -> str:
    if milliseconds < 999.5:
        return f"{milliseconds:.0f} ms"
    if milliseconds < 59_950:
        return f"{milliseconds / 1000:.1f} s"
    minutes, seconds = divmod(round(milliseconds / 1000), 60)
    return f"{minutes:,} min {seconds} s"


def signed(difference: float, size: str) -> str:
    """`size`, which is already formatted, with the sign of `difference`."""
    rounds_to_nothing = size.startswith("0 ")
    return f"-{size}" if difference < 0 and not rounds_to_nothing else f"+{size}"


def age(seconds: float) -> str:
    """A length of time in its largest whole unit, such as `3 days`."""
    for unit, size in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= size:
            return count(round(seconds / size), unit)
    return count(round(seconds), "second")


def capitalised(text: str) -> str:
    """The text with a capital first letter. Unlike `str.capitalize`, it leaves the rest alone."""
    return text[:1].upper() + text[1:]
