"""What skill-lens adds to a request unasked, and leaves out once an endpoint has refused it."""

import re
from collections.abc import Collection
from typing import Literal

Default = Literal["temperature", "prompt_cache"]

_REFUSAL_STATUSES = (400, 422)
_NAMED_AS: dict[Default, re.Pattern[str]] = {
    "temperature": re.compile("temperature", re.I),
    "prompt_cache": re.compile(r"cache.?(control|point)|prompt.?cach", re.I),
}
ALL_DEFAULTS = frozenset(_NAMED_AS)


def refused_defaults(
    status: int | None, message: str, sent: Collection[Default]
) -> frozenset[Default]:
    """Those of the defaults in a request that the provider's refusal names."""
    if status not in _REFUSAL_STATUSES:
        return frozenset()
    return frozenset(default for default in sent if _NAMED_AS[default].search(message))
