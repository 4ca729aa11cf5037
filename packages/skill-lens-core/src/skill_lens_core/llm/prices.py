"""What a model request cost."""

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from math import inf
from typing import TYPE_CHECKING

from skill_lens_core.llm.chat import ModelChoice, Usage
from skill_lens_core.models.settings import Price

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

_MILLION = 1_000_000
_PROBE_TOKENS = 1_000
# Others have a tier of this name too, at rates of their own, which `prices` can give.
_HALF_PRICE_ON_FLEX = ("openai",)


@dataclass(frozen=True, slots=True)
class _BaseRates:
    price: Price
    below_tokens: float
    """From this much input, the model has a dearer tier."""


class PriceList:
    def __init__(self, choice: ModelChoice, configured: dict[str, Price]) -> None:
        self._choice = choice
        self._configured = configured.get(choice.model) or configured.get(choice.name)
        self._vendor = lru_cache(maxsize=16)(self._find_vendor)
        self._base_rates = lru_cache(maxsize=16)(self._learn_base_rates)

    @property
    def unknown_note(self) -> str:
        model = self._choice.model
        return f'no price is known for {model}; set `input` and `output` under [prices."{model}"]'

    def cost(self, usage: Usage, answered_by: str = "") -> float | None:
        """US dollars, or None if neither the config nor the price list knows the model."""
        if self._configured is not None:
            return _cost_at(self._configured, usage)
        for name in filter(None, (self._choice.name, answered_by)):
            if (cost := self._listed_cost(name, usage)) is not None:
                return cost - self._flex_discount(name, usage)
        return None

    def _flex_discount(self, name: str, usage: Usage) -> float:
        """Half of what the tokens cost on the standard tier. Searches cost the same on any."""
        if usage.service_tier != "flex" or self._vendor(name) not in _HALF_PRICE_ON_FLEX:
            return 0.0
        tokens_cost = self._listed_cost(name, replace(usage, web_searches=0)) or 0.0
        return tokens_cost / 2

    def _find_vendor(self, name: str) -> str:
        found = self._look_up(name, Usage(0, 0))
        return found.provider.id if found else ""

    def cache_savings(self, usage: Usage, answered_by: str = "") -> float:
        """How much less the request cost than with no prompt cache. Negative for a write."""
        if not usage.cache_read_tokens and not usage.cache_write_tokens:
            return 0.0
        uncached = replace(
            usage, cache_read_tokens=0, cache_write_tokens=0, cache_write_1h_tokens=0
        )
        with_cache, without = self.cost(usage, answered_by), self.cost(uncached, answered_by)
        if with_cache is None or without is None:
            return 0.0
        return without - with_cache

    def _listed_cost(self, name: str, usage: Usage) -> float | None:
        cached = usage.cache_read_tokens + usage.cache_write_tokens
        has_extras = usage.cache_write_1h_tokens or usage.web_searches
        if cached <= usage.input_tokens and not has_extras:
            base = self._base_rates(name, minute=int(time.time() // 60))
            if base and usage.input_tokens < base.below_tokens:
                return _cost_at(base.price, usage)
        found = self._look_up(name, usage)
        return float(found.total_price) if found else None

    def _learn_base_rates(self, name: str, minute: int) -> _BaseRates | None:
        """Each look-up is slow, so rates are kept for the minute: some vary by the time of day."""
        from genai_prices.types import TieredPrices

        idle = self._look_up(name, Usage(0, 0))
        if idle is None or idle.total_price:
            return None
        tiered = [r for r in vars(idle.model_price).values() if isinstance(r, TieredPrices)]
        first_tier = min((tier.start for rate in tiered for tier in rate.tiers), default=inf)
        probes = {
            "input": Usage(_PROBE_TOKENS, 0),
            "output": Usage(0, _PROBE_TOKENS),
            "cache_read": Usage(_PROBE_TOKENS, 0, cache_read_tokens=_PROBE_TOKENS),
            "cache_write": Usage(_PROBE_TOKENS, 0, cache_write_tokens=_PROBE_TOKENS),
        }
        rates = {}
        for kind, usage in probes.items():
            if (found := self._look_up(name, usage)) is None:
                return None
            rates[kind] = float(found.total_price * _MILLION / _PROBE_TOKENS)
        return _BaseRates(Price.model_construct(None, **rates), first_tier)

    def _look_up(self, name: str, usage: Usage) -> "PriceCalculation | None":
        # Imported late: it takes longer than a whole offline run.
        import genai_prices

        tokens = genai_prices.Usage(
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cache_read_tokens=usage.cache_read_tokens,
            cache_write_tokens=usage.cache_write_tokens,
            cache_write_1h_tokens=usage.cache_write_1h_tokens or None,
            web_searches=usage.web_searches or None,
        )
        # A known host sets the price, whatever wire it speaks; any other may be a proxy.
        if url := self._choice.base_url:
            with suppress(LookupError, ValueError):
                return genai_prices.calc_price(tokens, name, provider_api_url=url)
        with suppress(LookupError, ValueError):
            return genai_prices.calc_price(tokens, name, provider_id=self._choice.provider)
        return None


def _cost_at(price: Price, usage: Usage) -> float:
    read_rate = price.input if price.cache_read is None else price.cache_read
    write_rate = price.input if price.cache_write is None else price.cache_write
    # Only Anthropic has one-hour writes, and it charges twice the input price for them.
    long_write_rate = 2 * price.input if price.cache_write_1h is None else price.cache_write_1h
    uncached = max(0, usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens)
    short_writes = max(0, usage.cache_write_tokens - usage.cache_write_1h_tokens)
    per_million = (
        uncached * price.input
        + usage.output_tokens * price.output
        + usage.cache_read_tokens * read_rate
        + short_writes * write_rate
        + usage.cache_write_1h_tokens * long_write_rate
    )
    return per_million / _MILLION + usage.web_searches * price.web_search
