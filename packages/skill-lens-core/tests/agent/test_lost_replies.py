"""Requests that fail: what they may have cost, and whether they end the run."""

import asyncio

import pytest

from simulated import Model, in_turn, run_on, say
from skill_lens_core import UserError
from skill_lens_core.llm.chat import ProviderError
from skill_lens_core.llm.rejection import Rejected
from skills import case, skill

PRICES = {"model": "openai:m", "prices": {"m": {"input": 0, "output": 1}}}
LONG_REPLY_USD = 0.064


@pytest.fixture
def path(tmp_path):
    return skill(tmp_path, case())


async def cut_off():
    raise ProviderError("the body broke off", transient=True)


async def gateway_timeout():
    raise ProviderError("the gateway gave up", status=504)


async def stalled():
    await asyncio.sleep(10_000)


async def long_reply():
    return say(tokens=(1, 64_000))


@pytest.mark.invariant(33)
@pytest.mark.parametrize("limit", [None, 64_000])
@pytest.mark.parametrize("short_replies", [0, 400])
@pytest.mark.parametrize("then", [cut_off, gateway_timeout, stalled, long_reply])
def test_what_is_generated_stays_within_two_requests_of_the_ceiling(
    path, then, short_replies, limit
):
    generated = []

    async def reply(request):
        is_short = len(generated) < short_replies
        generated.append(5e-6 if is_short else LONG_REPLY_USD)
        await asyncio.sleep(1)
        return say() if is_short else await then()

    options = {"concurrency": 64, "max_spend_usd": 0.25, "max_output_tokens": limit}
    report = run_on(Model(reply), path, repeat=600, **PRICES, **options)
    assert LONG_REPLY_USD < sum(generated) <= 0.25 + 2 * LONG_REPLY_USD
    assert report.spend_ceiling.spent_usd >= round(sum(generated), 9)
    assert not report.gate.passed


@pytest.mark.parametrize(("ceiling", "cost"), [(None, 0.0004), (5, 0.128)])
def test_a_lost_reply_is_counted_apart_from_the_case_and_named(path, ceiling, cost):
    model = in_turn(ProviderError("broke off", transient=True), say())
    report = run_on(model, path, max_spend_usd=ceiling, **PRICES)
    (outcome,) = report.outcomes
    assert (outcome.status, outcome.cost_usd, outcome.retry_cost_usd) == ("passed", 5e-6, cost)
    assert "1 request got no whole reply, and may have been billed" in report.notices[0].text


@pytest.mark.parametrize(
    "failure", [{"status": 429}, {"status": 503}, {"transient": True, "may_be_billed": False}]
)
def test_a_request_that_was_turned_away_costs_nothing(path, failure):
    report = run_on(in_turn(ProviderError("no", **failure), say()), path, max_spend_usd=5, **PRICES)
    assert (report.spend_ceiling.spent_usd, report.notices) == (5e-6, [])


@pytest.mark.invariant(4)
@pytest.mark.parametrize(
    ("refused", "body"), [(0, "Your input was flagged by moderation"), (2, "no"), (19, "no")]
)
def test_a_403_for_one_prompt_errors_that_case_alone(tmp_path, refused, body):
    async def reply(request):
        if request.messages[0].text == str(refused):
            raise Rejected("host", 403, {}, body)
        await asyncio.sleep(2)
        return say()

    path = skill(tmp_path, *(case(str(n), task=str(n)) for n in range(20)))
    statuses = [outcome.status for outcome in run_on(Model(reply), path).outcomes]
    assert statuses == ["errored" if n == refused else "passed" for n in range(20)]


def test_a_403_for_the_only_prompt_that_is_not_in_the_store_errors_that_case_alone(tmp_path):
    def reply(request):
        if request.messages[0].text == "b":
            raise Rejected("host", 403, {}, "Request blocked by gateway rule")
        return say()

    path, model = skill(tmp_path, case("a", task="a"), case("b", task="b")), Model(reply)
    model.served = "weights"
    for _ in range(2):
        assert [o.status for o in run_on(model, path).outcomes] == ["passed", "errored"]


def test_a_key_that_is_slowly_refused_still_ends_the_run(path):
    async def refuse(request):
        await asyncio.sleep(2)
        raise Rejected("host", 403, {}, "forbidden")

    with pytest.raises(UserError, match="check the API key"):
        run_on(model := Model(refuse), path, repeat=100)
    assert len(model.requests) == 4


def refusing_a_temperature():
    def reply(request):
        if "temperature" not in request.without:
            raise Rejected("host", 400, {}, "Unsupported parameter: 'temperature'")
        return say()

    return Model(reply)


def test_a_default_that_is_refused_is_left_out_from_then_on(path):
    report = run_on(model := refusing_a_temperature(), path, repeat=9, retries=0)
    assert (report.summary.passed, len(model.requests)) == (9, 10)


def test_a_temperature_that_the_user_chose_is_never_dropped(path):
    (outcome,) = run_on(refusing_a_temperature(), path, temperature=0.0).outcomes
    assert "Unsupported parameter" in outcome.error
