"""What a model request cost."""

from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from skill_lens_core.agent.chat import ModelChoice, Usage
from skill_lens_core.models.settings import Price

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

_MILLION = 1_000_000


class PriceList:
    def __init__(self, choice: ModelChoice, configured: dict[str, Price]) -> None:
        self._choice = choice
        self._configured = configured.get(choice.model) or configured.get(choice.name)
        self._flat = cache(self._flat_price)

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
                return cost
        return None

    def _listed_cost(self, name: str, usage: Usage) -> float | None:
        cached = usage.cache_read_tokens + usage.cache_write_tokens
        if cached <= usage.input_tokens and (flat := self._flat(name)):
            return _cost_at(flat, usage)
        found = self._look_up(name, usage)
        return float(found.total_price) if found else None

    def _flat_price(self, name: str) -> Price | None:
        """Rates that vary with neither size nor time, learnt once: each look-up is slow."""
        from genai_prices.types import TieredPrices

        idle = self._look_up(name, Usage(0, 0))
        if idle is None or idle.total_price or isinstance(idle.model.prices, list):
            return None
        if any(isinstance(rate, TieredPrices) for rate in vars(idle.model_price).values()):
            return None
        probes = {
            "input": Usage(_MILLION, 0),
            "output": Usage(0, _MILLION),
            "cache_read": Usage(_MILLION, 0, cache_read_tokens=_MILLION),
            "cache_write": Usage(_MILLION, 0, cache_write_tokens=_MILLION),
        }
        found = {kind: self._look_up(name, usage) for kind, usage in probes.items()}
        rates = {kind: float(cost.total_price) for kind, cost in found.items() if cost}
        return Price.model_construct(None, **rates) if rates.keys() == probes.keys() else None

    def _look_up(self, name: str, usage: Usage) -> "PriceCalculation | None":
        # Imported late: it takes longer than a whole offline run.
        import genai_prices

        tokens = genai_prices.Usage(
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cache_read_tokens=usage.cache_read_tokens,
            cache_write_tokens=usage.cache_write_tokens,
        )
        # A known host sets the price, whatever wire it speaks; any other may be a proxy.
        if url := self._choice.base_url:
            with suppress(LookupError, ValueError):
                return genai_prices.calc_price(tokens, name, provider_api_url=url)
        with suppress(LookupError, ValueError):
            return genai_prices.calc_price(tokens, name, provider_id=self._choice.provider)
        return None


def _cost_at(price: Price, usage: Usage) -> float:
    uncached = max(0, usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens)
    per_million = (
        uncached * price.input
        + usage.output_tokens * price.output
        + usage.cache_read_tokens * (price.input if price.cache_read is None else price.cache_read)
        + usage.cache_write_tokens
        * (price.input if price.cache_write is None else price.cache_write)
    )
    return per_million / _MILLION
