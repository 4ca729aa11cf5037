"""Ask a server what stands behind a model's name. It costs nothing."""

import json
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

_TIMEOUT_SECONDS = 5
_MOST_BYTES = 20_000_000
_NOT_IDENTITY = frozenset({"permission", "status", "pricing", "top_provider"})


def listed_identity(url: str, headers: Mapping[str, str], model: str) -> Any:
    """The listing's entry for the model, or all entries if none has its name. None if unknown."""
    entries, ignored = _entries(url, headers, model), _NOT_IDENTITY
    # Some servers give the time of the request as `created`; in others it tells of a new model.
    if any(map(_was_just_created, entries)):
        time.sleep(1)
        earlier, entries = entries, _entries(url, headers, model)
        if _created(earlier) != _created(entries):
            ignored |= {"created"}
    steady = ({k: v for k, v in entry.items() if k not in ignored} for entry in entries)
    return sorted(json.dumps(entry, sort_keys=True) for entry in steady) or None


def _entries(url: str, headers: Mapping[str, str], model: str) -> list[dict[str, Any]]:
    # Imported late: only a user's own endpoint is asked.
    import urllib.request
    from http.client import HTTPException

    request = urllib.request.Request(url, headers={"User-Agent": "skill-lens"})
    for name, value in headers.items():
        request.add_unredirected_header(name, value)
    with suppress(OSError, HTTPException, ValueError, LookupError, TypeError, AttributeError):
        with urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
            listing = json.loads(response.read(_MOST_BYTES))
        entries = listing["data"] if "data" in listing else listing["models"]
        named = [entry for entry in entries if model in (entry.get("id"), entry.get("name"))]
        return named or list(entries)
    return []


def _was_just_created(entry: dict[str, Any]) -> bool:
    created = entry.get("created")
    return isinstance(created, int | float) and abs(created - time.time()) < 120


def _created(entries: list[dict[str, Any]]) -> list[Any]:
    return [entry.get("created") for entry in entries]
