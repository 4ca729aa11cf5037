"""What one model's requests cost: before they are sent, once answered, and when a reply is lost."""

from dataclasses import dataclass

from skill_lens_core.llm.chat import ChatRequest, ModelChoice, Reply, Usage
from skill_lens_core.llm.prices import PriceList
from skill_lens_core.models.settings import Price

NO_USAGE = "the provider reported no token usage"
LONGEST_REPLY_TOKENS = 128_000
"""The most that the current models of OpenAI and Anthropic can write in one reply."""
_TYPICAL_REPLY_TOKENS = 400
_TYPICAL_BYTES_PER_TOKEN = 4
_FEWEST_BYTES_PER_TOKEN = 3


@dataclass(frozen=True, slots=True)
class PricedReply:
    """A model's reply, with what it cost and how long it took."""

    reply: Reply
    cost_usd: float = 0.0
    cost_note: str = ""
    """Why the cost is unknown, if it is."""
    seconds: float = 0.0
    cache_savings_usd: float = 0.0

    @property
    def model(self) -> str:
        return self.reply.model


class Billing:
    def __init__(self, choice: ModelChoice, configured_prices: dict[str, Price]) -> None:
        self._choice = choice
        self._prices = PriceList(choice, configured_prices)
        self._dearest_request = 0.0

    def why_unpriced(self) -> str:
        return self._prices.unknown_note if self._prices.cost(Usage(1, 1)) is None else ""

    def typical_cost(self, size: int) -> float | None:
        """Of a request of so many bytes that gets a short reply."""
        tokens, tier = size // _TYPICAL_BYTES_PER_TOKEN, self._choice.service_tier
        return self._prices.cost(Usage(tokens, _TYPICAL_REPLY_TOKENS, service_tier=tier))

    def reserve(self, request: ChatRequest) -> float | None:
        """The most that the request can cost: all of it written to the cache, and a full reply.

        It is at the standard tier's price, since a server may ignore the tier that is asked for.
        """
        limit = request.max_output_tokens or self._choice.max_output_tokens or LONGEST_REPLY_TOKENS
        tokens = request.size // _FEWEST_BYTES_PER_TOKEN
        cost = self._prices.cost(Usage(tokens, limit, cache_write_tokens=tokens))
        return None if cost is None else max(cost, self._dearest_request)

    def likely_cost(self, request: ChatRequest) -> float:
        """What a lost reply counts as with no ceiling, where the worst case would only mislead."""
        return max(self.typical_cost(request.size) or 0.0, self._dearest_request)

    def priced(self, reply: Reply, seconds: float) -> PricedReply:
        if reply.usage is None:
            return PricedReply(reply, cost_note=NO_USAGE, seconds=seconds)
        if (cost := self._prices.cost(reply.usage, reply.model)) is None:
            return PricedReply(reply, cost_note=self._prices.unknown_note, seconds=seconds)
        self._dearest_request = max(self._dearest_request, cost)
        savings = self._prices.cache_savings(reply.usage, reply.model)
        return PricedReply(reply, cost, seconds=seconds, cache_savings_usd=savings)
