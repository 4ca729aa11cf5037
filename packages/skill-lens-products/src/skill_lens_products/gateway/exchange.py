"""Carry one model request to the provider, and its reply back to the product."""

from skill_lens_core.model_adapter import ProviderError, Reply
from skill_lens_core.provisional import now
from skill_lens_products.gateway.http import Peer, Request, end_to_end
from skill_lens_products.gateway.provider import Provider
from skill_lens_products.gateway.tally import ReplyReader
from skill_lens_products.gateway.wires import Wire

# A product gives up on a server that stays silent for long.
_LONGEST_HOLD_SECONDS = 20.0


class Abandoned(Exception):
    """The product gave up on a request that was waiting its turn, so it is not sent."""


class Exchange:
    """Holds back a stream's start until the model writes, so that an early error can be retried.

    The end is held back too, until the reply has been accounted for.
    """

    def __init__(self, provider: Provider, request: Request, peer: Peer, wire: Wire) -> None:
        self.request = request
        self.tally = ReplyReader(wire)
        self.is_with_provider = False
        self._provider, self._peer, self._wire = provider, peer, wire
        self._headers: dict[str, str] = {}
        self._held = bytearray()
        self._last_failure = "it took too long"

    async def send(self) -> Reply:
        """One attempt. The reply has no stop reason, as it is for the product to act on that."""
        if self._peer.answering:
            raise ProviderError(f"the provider's reply broke off: {self._last_failure}")
        if self._peer.reader.at_eof() or self._peer.writer.is_closing():
            raise Abandoned
        self.tally, self._held = ReplyReader(self._wire), bytearray()
        self.is_with_provider = True
        try:
            await self._receive()
        except ProviderError as error:
            self._last_failure = str(error)
            raise
        finally:
            self.is_with_provider = False
        return Reply(usage=self.tally.usage, model=self.tally.model)

    def finish(self) -> None:
        self._flush()
        self._peer.end()

    async def _receive(self) -> None:
        tally, held_until = self.tally, now() + _LONGEST_HOLD_SECONDS
        async with self._provider.open(self.request) as response:
            self._headers = end_to_end(response.headers.raw)
            for name in ("content-encoding", "set-cookie"):
                self._headers.pop(name, None)
            streamed = "event-stream" in self._headers.get("content-type", "")
            async for chunk in response.aiter_bytes():
                self._held += chunk
                if not streamed:
                    continue
                tally.feed(chunk)
                if tally.error:
                    break
                if not tally.ending and (tally.has_output or now() > held_until):
                    self._flush()
        if streamed:
            tally.feed(b"\n")
        else:
            tally.take(bytes(self._held))
        if tally.error:
            raise self._provider.stream_error(tally.error, after_output=tally.has_output)
        if streamed and not tally.ending:
            raise ProviderError("the provider's reply ended before it was complete", transient=True)

    def _flush(self) -> None:
        if not self._peer.answering:
            self._peer.begin(200, self._headers)
        self._peer.write(bytes(self._held))
        self._held.clear()
