"""Compare expected JSON values with tool arguments. Nothing is coerced."""

from typing import Any


def matches(expected: Any, actual: Any, *, exact: bool = False) -> bool:
    """Whether `actual` has all that `expected` has, at every depth; if `exact`, nothing more."""
    if isinstance(expected, dict):
        return (
            isinstance(actual, dict)
            and (not exact or len(expected) == len(actual))
            and all(
                key in actual and matches(value, actual[key], exact=exact)
                for key, value in expected.items()
            )
        )
    if isinstance(expected, list):
        return (
            isinstance(actual, list)
            and len(expected) == len(actual)
            and all(matches(e, a, exact=exact) for e, a in zip(expected, actual, strict=True))
        )
    return isinstance(expected, bool) == isinstance(actual, bool) and bool(expected == actual)
