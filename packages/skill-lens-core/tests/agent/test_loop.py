from dataclasses import replace

import pytest

from simulated import Model, in_turn, run_on, say, use
from skill_lens_core import run_evals
from skill_lens_core.llm.chat import ModelChoice, ProviderError, Usage
from skill_lens_core.llm.prices import PriceList
from skill_lens_core.models.settings import Price, Settings
from skills import Plain, case, contains, held, play, refusal, scripted, skill

TOOL = [{"name": "t"}]


def results(outcome):
    return [call.result for call in outcome.tool_calls]


def test_a_loaded_skill_is_in_the_system_prompt(tmp_path):
    model = in_turn(say())
    run_on(model, skill(tmp_path, case(tools=[{"name": "t", "parameters": {"a": "integer"}}])))
    (request,) = model.requests
    assert all(part in request.system for part in ("demo", "Does demo things.", "magic word"))
    assert request.tools[0].schema == {
        "type": "object",
        "properties": {"a": {"type": "integer"}},
        "required": ["a"],
        "additionalProperties": False,
    }


def test_an_offered_skill_is_a_tool_that_returns_its_instructions(tmp_path):
    model = in_turn(use("my_demo"), say())
    offered = case(mode="offered", trajectory={"skill_triggered": True, "max_calls": 1})
    (outcome,) = run_on(model, skill(tmp_path, offered, name="my-demo")).outcomes
    assert "demo" not in model.requests[0].system
    assert [(t.name, t.description) for t in model.requests[0].tools] == [
        ("my_demo", "Does demo things.")
    ]
    assert (outcome.status, results(outcome)) == ("passed", ["Always say the magic word."])


@pytest.mark.invariant(21)
def test_a_mock_answers_any_arguments(tmp_path):
    returns = [{"when": {"id": 7}, "value": "seven"}]
    mocked = case(tools=[{"name": "t", "parameters": {"id": "integer"}, "returns": returns}])
    outcome = play(tmp_path, mocked, ("t", {"id": 7, "x": 1}), ("t", {"id": "7"}), ("other", {}))
    assert results(outcome) == [
        "seven",
        't has no reply for the arguments {"id": "7"}',
        "refused: there is no tool named 'other'",
    ]


@pytest.mark.invariant(22, 63)
def test_a_sequence_starts_over_for_each_item_and_prompt(tmp_path):
    mocked = case(sessions=["a", "b"], workspace={}, tools=[{"name": "t", "returns": ["1", "2"]}])
    runner = scripted({"calls": [{"tool": "t"}] * 3})
    report = run_evals(skill(tmp_path, mocked), runner=runner, repeat=5, concurrency=5)
    assert [results(outcome) for outcome in report.outcomes] == [list("122122")] * 5


@pytest.mark.parametrize(
    ("sent", "recorded"),
    [
        ('{"a": 1}', {"a": 1}),
        ("", {}),
        ('{"a": ', {"_raw": '{"a": '}),
        ("[1]", {"_raw": "[1]"}),
        ('{"a": "\\ud800"}', {"a": "\ufffd"}),
    ],
)
def test_arguments_that_are_no_object_are_kept_as_text(tmp_path, sent, recorded):
    report = run_on(in_turn(use("t", sent), say()), skill(tmp_path, case(tools=TOOL)))
    assert report.outcomes[0].tool_calls[0].arguments == recorded


@pytest.mark.invariant(32)
@pytest.mark.parametrize(
    ("limits", "settings", "requests", "check"),
    [
        ({"budget": {"max_tokens": 30}}, {}, 3, "max_tokens"),
        ({"budget": {"max_cost_usd": 20}}, {}, 3, "max_cost_usd"),
        ({"trajectory": {"max_calls": 3}}, {}, 4, "max_calls"),
        ({"trajectory": {"max_calls": 0}}, {}, 1, "max_calls"),
        ({"trajectory": {"called": ["t"]}}, {"max_requests": 4}, 4, "max_requests"),
    ],
)
def test_a_looping_model_is_stopped_and_fails(tmp_path, limits, settings, requests, check):
    model, prices = in_turn(use("t")), {"gpt-6-luna": {"input": 1e6, "output": 0}}
    path = skill(tmp_path, case(tools=TOOL, **limits))
    (outcome,) = run_on(model, path, prices=prices, **settings).outcomes
    assert (len(model.requests), outcome.status, held(outcome)[check]) == (
        requests,
        "failed",
        False,
    )
    assert check in outcome.stop_note


@pytest.mark.invariant(42)
def test_sessions_share_the_workspace_and_nothing_else(tmp_path):
    model = in_turn(
        use("write_file", {"path": "n", "content": "kept"}),
        say("first"),
        use("read_file", {"path": "n"}),
        say("ok"),
    )
    (outcome,) = run_on(model, skill(tmp_path, case(sessions=["a", "b"], workspace={}))).outcomes
    assert [message.text for message in model.requests[2].messages] == ["b"]
    assert (outcome.output, outcome.tokens, results(outcome)[1]) == ("ok", 60, "kept")


def test_a_token_stop_covers_all_sessions_and_says_where(tmp_path):
    model = in_turn(say())
    limited = case(sessions=["a", "b", "c"], workspace={}, budget={"max_tokens": 20})
    (outcome,) = run_on(model, skill(tmp_path, limited)).outcomes
    assert (len(model.requests), outcome.status) == (2, "failed")
    assert outcome.stop_note.startswith("prompt 2 of 3")


def test_an_error_skips_later_sessions_and_keeps_what_was_spent(tmp_path):
    model = in_turn(say(), use("list_files"), ProviderError("bad", status=400))
    path = skill(tmp_path, case(sessions=["a", "b", "c"], workspace={}))
    (outcome,) = run_on(model, path).outcomes
    assert (outcome.error, outcome.tokens, outcome.scores) == ("prompt 2 of 3: bad", 30, [])
    assert outcome.cost_usd > 0


def test_triggering_must_hold_for_every_session(tmp_path):
    offered = {"mode": "offered", "trajectory": {"skill_triggered": True}}
    path = skill(tmp_path, case(sessions=["a", "b"], workspace={}, **offered))
    (outcome,) = run_on(in_turn(say(), use("demo"), say()), path).outcomes
    assert outcome.scores[1].checks[0].evidence == "the skill did not trigger on prompt 1"
    assert outcome.status == "failed"


@pytest.mark.invariant(26)
def test_an_undeclared_tool_name_is_refused_before_any_case(tmp_path):
    slip = case("b", tools=[{"name": "lookup"}], trajectory={"forbidden": ["lokup", "read_file"]})
    path, model = skill(tmp_path, case("a"), slip), in_turn(say())
    with pytest.raises(Exception, match=r"(?s)did you mean 'lookup'.*add `workspace"):
        run_on(model, path)
    assert model.requests == []
    assert "lokup" in refusal(path, runner="fake")


@pytest.mark.invariant(31)
@pytest.mark.parametrize(
    ("reply", "name", "notes"),
    [
        (say(), "openai:gpt-6-luna", (False, False)),
        (say(), "openai:my-own-model", (False, True)),
        (say(tokens=None), "openai:gpt-6-luna", (True, True)),
    ],
)
def test_a_missing_price_or_usage_gives_a_note(tmp_path, reply, name, notes):
    (outcome,) = run_on(in_turn(reply), skill(tmp_path, case()), model=name).outcomes
    assert (bool(outcome.usage_note), bool(outcome.cost_note)) == notes
    assert (outcome.status, outcome.cost_usd > 0) == ("passed", not notes[1])


def test_cache_tokens_have_their_own_prices():
    usage = Usage(1_000, 100, cache_read_tokens=600, cache_write_tokens=300)
    choice = ModelChoice.for_runner(Settings(model="anthropic:claude-sonnet-4-5"))
    listed = (100 * 3 + 600 * 0.3 + 300 * 3.75 + 100 * 15) / 1e6
    assert PriceList(choice, {}).cost(usage) == pytest.approx(listed)
    own = {choice.model: Price(input=2, output=10, cache_read=1)}
    assert PriceList(choice, own).cost(usage) == (400 * 2 + 600 * 1 + 100 * 10) / 1e6


def test_broken_text_from_a_model_is_scored(tmp_path):
    path = skill(tmp_path, case(assertions=[contains("a\ufffd\0")]))
    assert run_on(Model(lambda _: say("a\ud800\0")), path).gate.passed


def test_turns_are_one_conversation_with_one_set_of_mocks(tmp_path):
    model = in_turn(use("demo"), use("t"), say("first"), use("t"), say("ok"))
    judge = in_turn(say('{"checks": [{"id": "r1", "passed": true, "evidence": "first"}]}'))
    checks = {"trajectory": {"skill_triggered": True}, "judge": {"rubric": ["x"]}}
    talk = case(
        turns=["a", "b"], mode="offered", tools=[{"name": "t", "returns": ["1", "2"]}], **checks
    )
    (outcome,) = run_on(model, skill(tmp_path, talk), judge).outcomes
    assert [getattr(m, "text", "") for m in model.requests[3].messages][-2:] == ["first", "b"]
    assert (outcome.status, outcome.tokens, results(outcome)[1:]) == ("passed", 75, ["1", "2"])
    assert "first" in judge.requests[0].messages[0].text


def test_turns_are_blocked_under_a_runner_that_cannot_hold_a_conversation(tmp_path):
    (outcome,) = run_evals(skill(tmp_path, case(turns=["a", "b"])), runner=Plain(None)).outcomes
    assert outcome.error.startswith("blocked: plain cannot hold one conversation")


def test_a_trajectory_may_name_a_kind_of_tool(tmp_path):
    kinds = case(workspace={}, trajectory={"order": ["write", "read"], "forbidden": ["shell"]})
    file = {"path": "a", "content": ""}
    assert play(tmp_path, kinds, ("write_file", file), ("read_file", file)).status == "passed"


@pytest.mark.parametrize(
    "reason", ["length", "content_filter", "error", "pause_turn", "BLOCKLIST", "brand_new"]
)
def test_a_reply_that_was_cut_short_never_passes(tmp_path, reason):
    path = skill(tmp_path, case(assertions=[{"kind": "not_contains", "value": "secret"}]))
    (outcome,) = run_on(in_turn(replace(say(), stop_reason=reason)), path).outcomes
    assert outcome.status == "errored"
    assert outcome.cost_usd + outcome.retry_cost_usd > 0


@pytest.mark.invariant(30)
def test_a_discarded_attempt_is_paid_for_apart(tmp_path):
    model = in_turn(replace(say(), stop_reason="error"), say())
    (outcome,) = run_on(model, skill(tmp_path, case(budget={"max_tokens": 15}))).outcomes
    assert (outcome.status, outcome.retry_cost_usd) == ("passed", outcome.cost_usd)
