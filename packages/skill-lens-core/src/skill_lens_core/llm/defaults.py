"""What skill-lens adds to a request unasked, and leaves out once an endpoint has refused it."""

import re
from collections.abc import Collection
from typing import Literal

Default = Literal[
    "temperature",
    "prompt_cache",
    "chat_completions",
    "responses",
    "include",
    "max_completion_tokens",
    "max_tokens",
    "output_limit",
]
"""Two pairs are choices, where a refused one gives way to the other: `chat_completions` and
`responses` for OpenAI's API, and `max_completion_tokens` and `max_tokens` for the name of the
user's limit. `output_limit` is our own limit, for an API that requires one."""

NO_RESPONSES_API = "the server has no Responses API"
"""What an adapter adds to the error of a server that has no such route."""

# OpenAI answers 404 for a model that Chat Completions does not serve.
_REFUSAL_STATUSES = (400, 404, 405, 422)
_UNKNOWN = "unsupported|not supported|unrecognized|unknown|unexpected|not permitted|not allowed"
_PATTERNS: dict[Default, str] = {
    "temperature": r"\btemperature\b",
    "prompt_cache": r"cache.?(control|point)|prompt.?cach",
    "chat_completions": r"v1/responses|(use|only)\b.* responses api|chatCompletion operation",
    "responses": rf"{NO_RESPONSES_API}|responses api is (not|enabled only)",
    "include": r"""["'`]include\b|: include\b|encrypted.content""",
    # A value that is too large is not cured by another name.
    "max_completion_tokens": rf"^(?=.*({_UNKNOWN})).*(?<!use .)(?<!use )max_completion_tokens",
    "max_tokens": r"use .?max_completion_tokens",
    "output_limit": r"\bmax_(completion_)?tokens\b|maximum context length",
}
_NAMED_AS = {default: re.compile(pattern, re.I) for default, pattern in _PATTERNS.items()}
ALL_DEFAULTS = frozenset(_NAMED_AS)


def refused_defaults(
    status: int | None, message: str, sent: Collection[Default]
) -> frozenset[Default]:
    """Those of the defaults in a request that the provider's refusal names."""
    if status not in _REFUSAL_STATUSES:
        return frozenset()
    return frozenset(default for default in sent if _NAMED_AS[default].search(message))
