"""The reasoning effort and the service tier: what is sent, what it costs, and what is refused."""

import pytest

from model_server import Call, Reply, Status, Usage, in_turn
from model_server.wires import chat
from skill_lens_core import Settings, run_evals
from skill_lens_core.llm.chat import ModelChoice
from skills import case, refusal, skill

OPENAI = ["openai:gpt-5.4-mini", "openai-responses:gpt-5.4-mini", "openai:gpt-6-luna"]
TOOL = {"name": "look", "description": "Looks.", "returns": "seen"}


@pytest.fixture
def run(framework, server, tmp_path):
    server.script = lambda request: Reply("ok", usage=Usage(1000, 500, cache_read=400))

    def run(model, one_case=None, **options):
        path = skill(tmp_path, one_case or case())
        defaults = {"runner": framework.name, "base_url": server.base_url, "store": ""}
        return run_evals(path, model=model, **defaults | options)

    return run


def effort_in(request):
    body = request.body
    holder = body.get("reasoning") or body.get("output_config") or {}
    return body.get("reasoning_effort") or holder.get("effort")


@pytest.mark.parametrize("name", [*OPENAI, "anthropic:claude-sonnet-5-6", "openai:local"])
def test_the_effort_is_in_every_request_of_a_run_with_tools(run, server, name):
    server.script = lambda request: (
        Reply("ok") if request.tool_results else Reply(calls=[Call("look")])
    )
    report = run(name, case(tools=[TOOL]), reasoning_effort="high")
    assert report.gate.passed, report.outcomes[0].error
    assert {effort_in(request) for request in server.requests} == {"high"}
    assert not any("thinking" in request.body for request in server.requests)
    assert report.targets[0].settings["reasoning_effort"] == "high"


def test_a_level_that_the_model_refuses_is_an_error_and_is_never_left_out(run, server):
    report = run("openai:gpt-5.4-mini", reasoning_effort="minimal")
    assert "does not support 'minimal'" in report.outcomes[0].error
    assert {effort_in(request) for request in server.requests} == {"minimal"}


@pytest.mark.parametrize("name", OPENAI)
def test_flex_costs_half_the_listed_price(run, server, name):
    standard = run(name).outcomes[0].cost_usd
    flex = run(name, service_tier="flex", max_spend_usd=10)
    assert [request.body.get("service_tier") for request in server.requests] == [None, "flex"]
    assert flex.outcomes[0].cost_usd == pytest.approx(standard / 2) != 0
    assert flex.spend_ceiling.spent_usd == pytest.approx(standard / 2)


def test_a_request_that_another_tier_served_costs_the_full_price(run, monkeypatch):
    monkeypatch.setattr(chat, "served_tier", lambda request: {"service_tier": "default"})
    standard = run(OPENAI[0]).outcomes[0].cost_usd
    assert run(OPENAI[0], service_tier="flex").outcomes[0].cost_usd == standard != 0


def test_a_configured_price_is_what_is_paid_on_any_tier(run):
    prices = {"gpt-5.4-mini": {"input": 1000, "output": 2000}}
    assert run(OPENAI[0], service_tier="flex", prices=prices).outcomes[0].cost_usd == 2


def test_flex_is_asked_again_when_it_has_no_capacity(run, server):
    server.script = in_turn(Status(429, "Resource Unavailable"), Reply("ok"))
    assert run(OPENAI[0], service_tier="flex", retry_backoff_seconds=0).gate.passed
    assert [request.body["service_tier"] for request in server.requests] == ["flex", "flex"]


def test_flex_waits_longer_unless_a_timeout_is_set():
    assert ModelChoice.for_runner(Settings(service_tier="flex")).timeout_seconds == 900
    chosen = Settings(service_tier="flex", request_timeout_seconds=600)
    assert ModelChoice.for_runner(chosen).timeout_seconds == 600


def test_a_time_budget_on_flex_gets_a_notice(run):
    report = run(OPENAI[0], case(budget={"max_latency_ms": 60_000}), service_tier="flex")
    assert any("may miss its max_latency_ms" in notice.text for notice in report.notices)


def test_both_settings_are_in_the_stores_key(run, tmp_path):
    choices = [{}, {"reasoning_effort": "low"}, {"reasoning_effort": "high"}]
    choices.append({"service_tier": "flex"})
    for reused in (0, 1):
        for choice in choices:
            assert run(OPENAI[0], store=tmp_path / "store", **choice).reuse.reused == reused


@pytest.mark.parametrize(
    ("name", "setting", "message"),
    [
        ("anthropic:claude-sonnet-5-6", {"service_tier": "flex"}, "Anthropic has no flex tier"),
        ("anthropic:claude-sonnet-5-6", {"reasoning_effort": "none"}, "choose one of low,"),
        ("groq:m", {"reasoning_effort": "low"}, "cannot be sent to provider 'groq'"),
        ("openai:m", {"reasoning_effort": "hard"}, "(--reasoning-effort)"),
        ("openai:m", {"service_tier": "priority"}, "(--service-tier)"),
    ],
)
def test_a_setting_that_cannot_be_sent_is_refused(
    framework, server, tmp_path, name, setting, message
):
    options = {"runner": framework.name, "base_url": server.base_url, "model": name}
    assert message in refusal(skill(tmp_path, case()), **options, **setting)
    assert server.requests == []
