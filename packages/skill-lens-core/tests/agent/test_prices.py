import genai_prices
import pytest
from genai_prices.data import providers

from skill_lens_core import Settings
from skill_lens_core.agent.chat import ModelChoice, Usage
from skill_lens_core.agent.prices import PriceList

USAGES = [Usage(10, 5), Usage(900, 70, 500, 300), Usage(400_000, 9_000, 1_000, 0), Usage(1, 1, 5)]


def listed(provider, model, usage):
    names = "input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"
    tokens = genai_prices.Usage(**{name: getattr(usage, name) for name in names})
    try:
        return float(genai_prices.calc_price(tokens, model, provider_id=provider).total_price)
    except (LookupError, ValueError):
        return None


def test_every_model_costs_what_the_price_list_says():
    for provider in providers:
        for model in provider.models:
            choice = ModelChoice.for_runner(Settings(model=f"{provider.id}:{model.id}"))
            prices = PriceList(choice, {})
            expected = [listed(provider.id, model.id, usage) for usage in USAGES]
            assert [*map(prices.cost, USAGES)] == pytest.approx(expected), choice.model
