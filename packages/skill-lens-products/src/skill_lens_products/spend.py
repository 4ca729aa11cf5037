"""The spend of one launch, and how to read it from a trace where no relay measured it."""

from dataclasses import dataclass, field

from skill_lens_core.model_adapter import ModelChoice, Usage
from skill_lens_core.provisional import PriceList
from skill_lens_products.product import Product
from skill_lens_products.trace import Trace

_SAMPLE = 1_000
_READ = Usage(_SAMPLE, 0, cache_read_tokens=_SAMPLE)
_WRITE = Usage(_SAMPLE, 0, cache_write_tokens=_SAMPLE)
_WRITE_1H = Usage(_SAMPLE, 0, cache_write_tokens=_SAMPLE, cache_write_1h_tokens=_SAMPLE)


@dataclass(slots=True)
class LaunchSpend:
    """The requests, tokens and cost of one launch, with notes on any that are uncertain."""

    requests: int = 0
    tokens: int = 0
    """Input, with cache reads and writes, plus output, with reasoning."""
    cost_usd: float = 0.0
    cache_savings_usd: float = 0.0
    model: str = ""
    requested_model: str = ""
    efforts: set[str] = field(default_factory=set)
    """The reasoning efforts of the relayed requests, with "" for a request that had none."""
    usage_note: str = ""
    cost_note: str = ""


def reported_spend(product: Product, trace: Trace, last: Trace | None) -> LaunchSpend:
    """Return the spend that the product itself reported for a launch.

    `last` is the trace of the conversation's previous launch.
    """
    before = last if last and product.totals_are_cumulative else Trace()
    usage_note = ""
    if trace.tokens is None:
        usage_note = f"{product.name} reported no token usage"
    elif any(call.name in product.delegates for call in trace.calls.values()):
        usage_note = f"{product.name} may leave out its subagents' tokens"
    spend = LaunchSpend(
        tokens=max(0, (trace.tokens or 0) - (before.tokens or 0)), usage_note=usage_note
    )
    if trace.cost_usd is None:
        spend.cost_note = f"{product.name} reported no cost"
    else:
        spend.cost_usd = max(0.0, trace.cost_usd - (before.cost_usd or 0.0))
        spend.cache_savings_usd = _cache_savings(trace) - _cache_savings(before)
    return spend


def _cache_savings(trace: Trace) -> float:
    """Return what caching saved at list prices, which the product's own cost also uses.

    The figures are totals, and pricing them as one request would put them in a dearer tier.
    """
    total = 0.0
    for model, usage in trace.usage.items():
        prices = PriceList(ModelChoice(model, "", None, None, 0.0), {})
        for tokens, sample in (
            (usage.cache_read_tokens, _READ),
            (usage.cache_write_tokens - usage.cache_write_1h_tokens, _WRITE),
            (usage.cache_write_1h_tokens, _WRITE_1H),
        ):
            if tokens:
                total += prices.cache_savings(sample) * tokens / _SAMPLE
    return total
