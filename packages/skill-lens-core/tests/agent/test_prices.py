import genai_prices
import pytest
from genai_prices.data import providers

from skill_lens_core import Settings
from skill_lens_core.llm.chat import ModelChoice, Usage
from skill_lens_core.llm.prices import PriceList
from skill_lens_core.models.settings import Price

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


SONNET = ModelChoice.for_runner(Settings(model="anthropic:claude-sonnet-5-5"))


@pytest.mark.parametrize(
    "configured", [{}, {"claude-sonnet-5-5": Price(input=2, output=10, cache_write=2.5)}]
)
@pytest.mark.parametrize(
    ("usage", "cost"),
    [
        (Usage(50_000, 0, cache_write_tokens=50_000), 0.125),
        (Usage(50_000, 0, cache_write_tokens=50_000, cache_write_1h_tokens=50_000), 0.20),
        (Usage(50_000, 0, web_searches=3), 0.13),
    ],
)
def test_one_hour_writes_and_searches_cost_their_list_price(configured, usage, cost):
    assert PriceList(SONNET, configured).cost(usage) == pytest.approx(cost)


def test_a_cache_read_saves_and_a_write_costs():
    savings = PriceList(SONNET, {}).cache_savings
    assert savings(Usage(10**6, 9, cache_read_tokens=10**6)) == pytest.approx(1.9)
    assert savings(Usage(10**6, 9, cache_write_tokens=10**6)) == pytest.approx(-0.5)
