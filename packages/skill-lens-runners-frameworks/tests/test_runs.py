"""Whole runs through `run_evals`: spend stays bounded, and scores follow what the model did."""

import json

import pytest

from model_server import Call, CutOff, Reply, Reset, Stall, Status, Usage, always, in_turn
from skill_lens_core import UserError, run_evals
from skills import skill

CASE = {
    "task": "Where is order 7?",
    "tools": [{"name": "track", "returns": "in Ghent"}],
    "trajectory": {"called": ["track"]},
    "assertions": [{"kind": "contains", "value": "in Ghent"}],
}
JUDGED = {"task": "Greet me", "judge": {"rubric": ["It greets"]}}


@pytest.fixture
def run(tmp_path, framework, server, model):
    def run(case=CASE, count=1, **settings):
        path = skill(tmp_path, *({"name": f"case {number}"} | case for number in range(count)))
        defaults = {"model": model, "base_url": server.base_url, "retry_backoff_seconds": 0}
        return run_evals(path, runner=framework.name, **defaults | settings)

    return run


def judging(request):
    if "## Checks" not in request.user_texts[0]:
        return Reply("Hello")
    check_id = request.user_texts[0].partition("## Checks\n")[2].partition(":")[0]
    return Reply(json.dumps({"checks": [{"id": check_id, "evidence": "Hello", "passed": True}]}))


def test_a_case_with_a_mock_tool_passes_and_is_priced(run, server):
    [outcome] = run().outcomes
    assert (outcome.status, outcome.output, outcome.tokens) == ("passed", "done in Ghent", 30)
    assert outcome.cost_usd > 0
    assert "Always say the magic word." in server.requests[0].system
    assert len(server.requests) == 2


def test_cache_tokens_are_priced_as_configured(run, server, model):
    server.script = always(Reply("hi", usage=Usage(1000, 10, cache_read=600, cache_write=300)))
    prices = {model: {"input": 1000, "output": 2000, "cache_read": 100, "cache_write": 3000}}
    assert run(prices=prices).outcomes[0].cost_usd == pytest.approx(0.1 + 0.02 + 0.06 + 0.9)


def test_a_second_run_in_one_process_works(run):
    assert [run(retries=0).gate.passed for _ in range(2)] == [True, True]


def test_a_looping_model_is_stopped(run, server):
    server.script = lambda request: Reply(calls=[Call("track")])
    [outcome] = run(max_requests=6).outcomes
    assert (outcome.status, len(server.requests)) == ("failed", 6)


@pytest.mark.parametrize(
    "refusal",
    [Status(401), Status(429, {"error": {"message": "no", "code": "insufficient_quota"}})],
    ids=["bad key", "no credit"],
)
def test_a_refused_key_stops_the_run(run, server, refusal):
    server.script = always(refusal)
    with pytest.raises(UserError, match=f"HTTP {refusal.code}"):
        run(count=40, concurrency=4)
    assert len(server.requests) <= 4


@pytest.mark.invariant(2, 4)
@pytest.mark.parametrize("fault", [Status(500), Status(429), Reset(), CutOff()], ids=repr)
def test_two_retries_are_three_requests(run, server, fault):
    server.script = always(fault)
    [outcome] = run(retries=2).outcomes
    assert (outcome.status, len(server.requests)) == ("errored", 3)


def test_only_the_failed_request_is_repeated(run, server):
    server.script = in_turn(Reply(calls=[Call("track")]), Stall(), Reply("in Ghent"))
    [outcome] = run(request_timeout_seconds=1).outcomes
    assert (outcome.status, len(outcome.tool_calls)) == ("passed", 1)
    assert [len(request.tool_results) for request in server.requests] == [0, 1, 1]


def test_rate_limits_slow_a_run_and_do_not_error_it(run, server):
    server.latency, server.max_in_flight = 0.02, 2
    report = run(count=12, concurrency=8, retries=0)
    assert server.refused > 0
    assert (report.summary.passed, server.request_count - server.refused) == (12, 24)


def test_the_runner_also_judges(run, server):
    server.script = judging
    report = run(JUDGED)
    assert report.gate.passed
    assert report.summary.judge_cost_usd > 0
    assert "checks" in server.requests[1].reply_schema["properties"]


def test_a_server_that_refuses_the_schema_still_judges(run, server):
    server.script = lambda request: Status(400) if request.reply_schema else judging(request)
    assert run(JUDGED).gate.passed
    assert len(server.requests) == 3


@pytest.mark.invariant(5)
def test_a_judge_without_a_key_is_found_before_any_spend(run, server):
    with pytest.raises(UserError, match="GROQ_API_KEY"):
        run(JUDGED, judge_model="groq:m")
    assert server.requests == []
