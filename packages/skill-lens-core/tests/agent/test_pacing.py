"""Retries, concurrency and the spend ceiling, on a simulated clock."""

import asyncio
import random
from statistics import median

import pytest

from simulated import Model, in_turn, run_on, say, use
from skill_lens_core import RunResult, UserError, run_evals
from skill_lens_core.llm.chat import ProviderError
from skills import Plain, case, refusal, skill

CENT_A_REQUEST = {"gpt-6-luna": {"input": 1000, "output": 0}}


def now():
    return asyncio.get_running_loop().time()


def two_steps(request):
    return use("t") if len(request.messages) == 1 else say()


def slow(seconds, answer=two_steps):
    async def reply(request):
        await asyncio.sleep(seconds() if callable(seconds) else seconds)
        return answer(request)

    return Model(reply)


@pytest.fixture
def path(tmp_path):
    return skill(tmp_path, case(tools=[{"name": "t"}]))


@pytest.mark.parametrize("status", [408, 409, 429, 500, 529, None])
def test_two_retries_are_three_requests_with_a_doubling_wait(path, status):
    model = in_turn(ProviderError("down", status=status, transient=status is None))
    (outcome,) = run_on(model, path).outcomes
    assert (outcome.status, outcome.error) == ("errored", "down")
    first, second, third = model.times
    assert 1 <= second - first <= 1.25
    assert 2 <= third - second <= 2.5


def test_other_failures_are_not_retried(path):
    model = in_turn(ProviderError("bad", status=400))
    assert run_on(model, path).summary.errored == len(model.requests) == 1


def test_the_failed_request_is_repeated_and_waiting_is_not_latency(path):
    model = in_turn(use("t"), ProviderError("busy", status=503, retry_after=20), say())
    (outcome,) = run_on(model, path).outcomes
    assert model.requests[1] == model.requests[2]
    assert 20 <= model.times[2] - model.times[1] <= 22
    assert (outcome.status, outcome.latency_ms, len(outcome.tool_calls)) == ("passed", 0, 1)


def test_a_stalled_request_times_out(path):
    (outcome,) = run_on(slow(1e6), path, retries=0, request_timeout_seconds=5).outcomes
    assert "request_timeout_seconds" in outcome.error


@pytest.mark.parametrize("failure", [{"status": 401}, {"status": 403}, {"out_of_credit": True}])
def test_a_refused_key_ends_the_run_after_one_request(path, failure):
    def refuse(request):
        raise ProviderError("no", **failure)

    model = slow(0.1, refuse)
    with pytest.raises(UserError, match="check the API key"):
        run_on(model, path, repeat=100, concurrency=32)
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("url", "seconds"), [("http://localhost:8080/v1", 0.1), ("https://example.com/v1", 0.3)]
)
def test_the_first_request_is_alone_for_less_time_on_this_machine(path, url, seconds):
    model = slow(1)
    run_on(model, path, repeat=4, concurrency=4, base_url=url)
    assert model.times[1] - model.times[0] == pytest.approx(seconds, abs=0.01)


def test_a_fixed_concurrency_is_reached_and_never_passed(path):
    model = slow(1)
    run_on(model, path, repeat=50, concurrency=7)
    assert max(model.loads) == median(model.loads) == 7


def test_auto_climbs_on_a_hosted_api(path):
    model = slow(0.5)
    run_on(model, path, repeat=60)
    assert max(model.loads[:4]) == 4
    assert model.times[-1] < 4


@pytest.mark.parametrize("seed", range(5))
def test_auto_climbs_although_latency_is_noisy(path, seed):
    noise = random.Random(seed)
    model = slow(lambda: noise.lognormvariate(1, 0.7))
    run_on(model, path, repeat=500)
    assert median(model.loads) >= 24


@pytest.mark.parametrize("slots", [1, 12])
def test_auto_settles_near_what_a_local_server_can_do(path, slots):
    server = asyncio.Semaphore(slots)

    async def reply(request):
        async with server:
            await asyncio.sleep(2)
        return two_steps(request)

    model = Model(reply)
    assert run_on(model, path, repeat=100 * slots).gate.passed
    assert median(model.loads) <= 2 * slots
    assert max(model.loads) <= max(8, 3 * slots)
    assert model.times[-1] < 400 * 1.2


@pytest.mark.parametrize("concurrency", ["auto", 32])
@pytest.mark.parametrize("retry_after", [None, 0, 5])
def test_a_cap_on_requests_in_flight_slows_the_run_without_errors(path, concurrency, retry_after):
    async def reply(request):
        if model.in_flight > 3:
            raise ProviderError("slow down", status=429, retry_after=retry_after)
        await asyncio.sleep(5)
        return two_steps(request)

    model = Model(reply)
    assert run_on(model, path, repeat=100, concurrency=concurrency).gate.passed
    assert len(model.requests) < 200 * 1.5


@pytest.mark.parametrize("closed_at_first", [False, True])
def test_a_limit_by_the_minute_slows_the_run_without_errors(path, closed_at_first):
    used = {0: 20} if closed_at_first else {}

    def limited(request):
        minute = int(now() / 60)
        used[minute] = used.get(minute, 0) + 1
        if used[minute] > 20:
            raise ProviderError("slow down", status=429)
        return two_steps(request)

    assert run_on(slow(0.2, limited), path, repeat=60).gate.passed


def test_a_limit_that_never_lifts_ends(path):
    model = in_turn(say(), ProviderError("slow down", status=429))
    assert run_on(model, path, repeat=200).summary.errored == 199
    assert model.times[-1] < 500


@pytest.mark.invariant(33)
@pytest.mark.parametrize("concurrency", [1, 8, 64, "auto"])
def test_spend_passes_the_ceiling_by_one_request_at_most(path, concurrency):
    model = slow(1)
    options = {"prices": CENT_A_REQUEST, "max_spend_usd": 0.405, "concurrency": concurrency}
    report = run_on(model, path, repeat=100, **options)
    assert (len(model.requests), report.spend_ceiling.spent_usd) == (41, 0.41)
    assert (len(report.outcomes), len(report.not_run), report.summary.not_run) == (20, 80, 80)
    assert report.gate.reasons == ["the spend ceiling of $0.405 left 80 runs unfinished"]


@pytest.mark.invariant(33)
def test_the_ceiling_stops_a_looping_item_between_requests(path):
    model = in_turn(use("t"))
    report = run_on(model, path, prices=CENT_A_REQUEST, max_spend_usd=0.03)
    assert (len(model.requests), report.outcomes, len(report.not_run)) == (3, [], 1)


def test_a_ceiling_far_off_does_not_serialise_the_run(path):
    model = slow(1)
    assert run_on(model, path, repeat=50, concurrency=16, max_spend_usd=5).gate.passed
    assert max(model.loads) == 16


@pytest.mark.invariant(30, 33)
def test_the_ceiling_holds_for_a_runner_that_reports_cost_at_the_end(path):
    runner = Plain(lambda *_: RunResult(output="ok", tokens=1, cost_usd=0.75, retry_cost_usd=0.25))
    report = run_evals(path, runner=runner, repeat=20, concurrency=20, max_spend_usd=3)
    assert (report.summary.total, report.summary.total_cost_usd) == (3, 3)
    assert report.outcomes[0].cost_usd == 0.75


@pytest.mark.invariant(34)
def test_a_model_with_no_price_is_refused_under_a_ceiling(path):
    model = in_turn(say())
    with pytest.raises(UserError, match=r'cannot be enforced.*prices\."openai:mine"'):
        run_on(model, path, model="openai:mine", max_spend_usd=1)
    assert model.requests == []
    runner = Plain(lambda *_: RunResult())
    runner.unpriced = lambda: "it never says"
    assert "it never says" in refusal(path, runner=runner, max_spend_usd=1)


@pytest.mark.invariant(34)
def test_unpriced_spend_halts_the_run(path):
    report = run_on(in_turn(say(tokens=None)), path, repeat=9, max_spend_usd=1)
    assert (len(report.outcomes), len(report.not_run)) == (1, 8)
    assert "could not price" in report.gate.reasons[0]


@pytest.mark.invariant(33)
@pytest.mark.parametrize("cheap", [1, 40])
def test_cheap_first_replies_do_not_let_a_wave_of_dear_ones_through(path, cheap):
    model = slow(1, lambda _: say(tokens=(1, 10 if len(model.requests) <= cheap else 4000)))
    prices = {"gpt-6-luna": {"input": 1, "output": 10}}
    report = run_on(model, path, repeat=99, concurrency=32, prices=prices, max_spend_usd=0.1)
    assert 0.1 <= report.spend_ceiling.spent_usd <= 0.141


@pytest.mark.parametrize(("limit", "passed", "most_requests"), [(2500, 12, 24), (1500, 0, 15)])
def test_our_own_queue_on_a_local_server_fails_no_latency_budget(
    tmp_path, limit, passed, most_requests
):
    server = asyncio.Lock()

    async def reply(request):
        async with server:
            await asyncio.sleep(2)
        return say()

    model, path = Model(reply), skill(tmp_path, case(budget={"max_latency_ms": limit}))
    report = run_on(model, path, repeat=12, base_url="http://127.0.0.1")
    assert (report.summary.passed, len(model.requests) <= most_requests) == (passed, True)
    assert report.summary.total_cost_usd == pytest.approx(len(model.requests) * 3.5e-6)


def test_a_stray_429_does_not_slow_the_whole_run(path):
    luck = random.Random(0)

    def sometimes(request):
        if luck.random() < 0.02:
            raise ProviderError("slow down", status=429)
        return two_steps(request)

    model = slow(1, sometimes)
    assert run_on(model, path, repeat=500).gate.passed
    assert median(model.loads) >= 16
