"""Let one request write a provider's prompt cache before the others with its prefix are sent."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from math import inf

from skill_lens_core.metering.meter import Meter
from skill_lens_core.metering.pacing import now

# Few models cache a prefix of under 1,024 tokens, so a shorter one is not worth waiting for.
_SHORTEST_PREFIX_BYTES = 3_000
# Entries last five minutes from their last use.
_LIFETIME_SECONDS = 280.0
# An entry can be read once the first reply has begun, which is long before a slow one ends.
_LONGEST_WAIT_SECONDS = 15.0


@dataclass(slots=True)
class _CachedPrefix:
    written: asyncio.Event = field(default_factory=asyncio.Event)
    expires: float = inf


class PromptCacheGate:
    """Holds requests back while the first one with the same prefix is on its way."""

    def __init__(self) -> None:
        self._entries: dict[int, _CachedPrefix] = {}

    @asynccontextmanager
    async def turn(self, prefix: bytes, meter: Meter) -> AsyncIterator[None]:
        """Wraps one request, with its retries."""
        if len(prefix) < _SHORTEST_PREFIX_BYTES:
            yield
            return
        entry = self._entries.get(hash(prefix))
        if entry is None or entry.expires < now():
            entry = self._entries[hash(prefix)] = _CachedPrefix()
        elif not entry.written.is_set():
            # Meanwhile the slot can serve a case of another skill.
            async with meter.without_slot():
                with suppress(TimeoutError):
                    async with asyncio.timeout(_LONGEST_WAIT_SECONDS):
                        await entry.written.wait()
        entry.expires = now() + _LIFETIME_SECONDS
        try:
            yield
        finally:
            entry.written.set()
