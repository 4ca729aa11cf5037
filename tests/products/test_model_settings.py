"""Each product as a target: its own model, its reasoning effort and the service tier."""

import pytest

from model_server import Reply, Usage
from skill_lens_core import UserError
from skills import case

REASONING_MODELS = {
    "claude-code": "claude-sonnet-5-6",
    "codex": "gpt-5.5",
    "copilot": "gpt-5.5",
    "opencode": "openai/gpt-5.5",
}


def effort_in(request):
    body = request.body
    holder = body.get("reasoning") or body.get("output_config") or {}
    return body.get("reasoning_effort") or holder.get("effort")


def test_a_product_takes_a_model_of_its_own_and_an_old_one(product):
    product.plays()
    models = {
        "claude-code": ("claude-sonnet-5-6", "claude-sonnet-4-6"),
        "gemini": ("gemini-3.1-pro-preview", "gemini-2.5-pro"),
    }
    names = models.get(product.name, ("new-1", "old-1"))
    new, old = map(product.serves, names)
    report = product.run(
        case(), runner=f"{product.name}@{new}", baseline_model=old, options={"model": "unused"}
    )
    assert [(run.status, run.model) for run in report.outcomes] == [
        ("passed", name) for name in names
    ]
    assert [(one.runner, one.model) for one in report.targets] == [
        (product.name, new),
        (product.name, old),
    ]


@pytest.mark.on_products(*REASONING_MODELS)
def test_the_effort_reaches_the_model(product):
    product.plays()
    options = {"model": REASONING_MODELS[product.name]}
    outcome = product.outcome(case(), options=options, reasoning_effort="low")
    assert outcome.status == "passed", outcome.error
    assert effort_in(product.server.requests[-1]) == "low"


def test_an_effort_that_is_dropped_is_an_error_in_claude_code(product):
    product.plays()
    outcome = product.outcome(case(), options={"model": "claude-haiku-4-5"}, reasoning_effort="low")
    assert "was given reasoning_effort low, and sent no effort" in outcome.error


@pytest.mark.on_products("codex", "copilot", "opencode")
def test_flex_is_asked_for_and_costs_half(product):
    product.server.script = lambda request: Reply("ok", usage=Usage(1000, 500))
    options = {"options": {"model": REASONING_MODELS[product.name]}, "prices": {}}
    standard = product.outcome(case(), **options)
    before = len(product.server.requests)
    flex = product.outcome(case(), service_tier="flex", **options)
    assert {one.body["service_tier"] for one in product.server.requests[before:]} == {"flex"}
    assert flex.cost_usd == pytest.approx(standard.cost_usd / 2) != 0


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"service_tier": "flex"}, "cannot honour service_tier"),
        ({"reasoning_effort": "minimal"}, "has no reasoning_effort 'minimal'"),
    ],
)
def test_a_setting_that_it_lacks_is_refused_in_claude_code(product, setting, message):
    with pytest.raises(UserError, match=message):
        product.run(case(), **setting)
    assert product.server.requests == []
