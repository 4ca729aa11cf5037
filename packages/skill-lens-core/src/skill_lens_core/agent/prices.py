"""What a model request cost."""

from contextlib import suppress

from skill_lens_core.agent.chat import ModelChoice, Usage
from skill_lens_core.models.settings import Price


class PriceList:
    def __init__(self, choice: ModelChoice, configured: dict[str, Price]) -> None:
        self._choice = choice
        self._configured = configured.get(choice.model) or configured.get(choice.name)

    @property
    def unknown_note(self) -> str:
        model = self._choice.model
        return f'no price is known for {model}; set `input` and `output` under [prices."{model}"]'

    def cost(self, usage: Usage, answered_by: str = "") -> float | None:
        """US dollars, or None if neither the config nor the price list knows the model."""
        if self._configured is not None:
            return _configured_cost(self._configured, usage)
        for name in filter(None, (self._choice.name, answered_by)):
            if (cost := self._listed_cost(name, usage)) is not None:
                return cost
        return None

    def _listed_cost(self, name: str, usage: Usage) -> float | None:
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
                return float(
                    genai_prices.calc_price(tokens, name, provider_api_url=url).total_price
                )
        with suppress(LookupError, ValueError):
            provider = self._choice.provider
            return float(genai_prices.calc_price(tokens, name, provider_id=provider).total_price)
        return None


def _configured_cost(price: Price, usage: Usage) -> float:
    uncached = max(0, usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens)
    per_million = (
        uncached * price.input
        + usage.output_tokens * price.output
        + usage.cache_read_tokens * (price.input if price.cache_read is None else price.cache_read)
        + usage.cache_write_tokens
        * (price.input if price.cache_write is None else price.cache_write)
    )
    return per_million / 1e6
