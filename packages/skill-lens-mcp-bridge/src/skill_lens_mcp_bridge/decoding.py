"""Read JSON within limits, so that whatever was read can be matched and written out again."""

from __future__ import annotations

import json
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

MAX_DEPTH = 128
_TOO_DEEP = f"nests deeper than the limit of {MAX_DEPTH} levels"


class NotJson(Exception):
    """The bytes cannot be read as JSON. The message says why, as the end of a sentence."""


class OverLimit(NotJson):
    """The bytes may be JSON, but are more than the bridge reads."""


def decode(data: bytes, make_object: Callable[[list[tuple[str, Any]]], Any] | None = None) -> Any:
    """Parse strict JSON, or raise NotJson. `make_object` builds each object from its pairs."""
    try:
        value = json.loads(
            data.decode("utf-8-sig"),
            object_pairs_hook=make_object,
            parse_float=_finite,
            parse_constant=_refuse_constant,
        )
    except UnicodeDecodeError:
        raise NotJson("is not UTF-8 text") from None
    except json.JSONDecodeError as error:
        raise NotJson(f"is not valid JSON: {error}") from None
    except RecursionError:
        raise OverLimit(_TOO_DEEP) from None
    except ValueError:
        raise OverLimit("holds a number that is too large") from None
    _check_depth(value)
    return value


def without_surrogates(value: dict[str, Any]) -> dict[str, Any]:
    """Replace each lone surrogate with U+FFFD.

    JSON can spell half of a surrogate pair, but many clients drop a line that holds one.
    """
    text, replaced = re.subn("[\ud800-\udfff]", "\ufffd", json.dumps(value, ensure_ascii=False))
    return json.loads(text) if replaced else value


def _finite(text: str) -> float:
    number = float(text)
    if abs(number) == float("inf"):
        raise ValueError(text)
    return number


def _refuse_constant(word: str) -> None:
    raise NotJson(f"is not valid JSON: {word} is no JSON number")


def _check_depth(value: object) -> None:
    """Raise OverLimit if the value nests too deeply. It walks a level at a time."""
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = [item for item in level if isinstance(item, (dict, list))]
        if not containers:
            return
        level = []
        for container in containers:
            level.extend(container.values() if isinstance(container, dict) else container)
    raise OverLimit(_TOO_DEEP)
