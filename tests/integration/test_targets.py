"""Several models in one run, and a swap of models, through real clients and a real server."""

import json
from xml.etree import ElementTree

import pytest

from model_server import ModelServer, Reply, Status
from model_server.wires import chat
from skill_lens_core import (
    FakeJudge,
    FakeRunner,
    Script,
    UserError,
    check_judge,
    load_settings,
    merge_shards,
    render_report,
    run_evals,
)
from skill_lens_core.models.settings import ModelSettings, TargetSettings
from skills import case, commit, refusal, scripted, skill, skill_lens, write

GOOD, TWIN, BAD = "openai:good", "openai:twin", "openai:bad"
PRICES = {"good": {"input": 1000, "output": 2000}, "bad": {"input": 100, "output": 200}}
GATE = {"min_delta": 0, "min_pass_rate": 0}


def answer(request):
    """Any model but `bad` follows the skill, and none knows the answer without it."""
    if request.reply_schema:
        return Reply("{}")
    return Reply("ok" if "magic word" in request.system and request.model != "bad" else "no")


@pytest.fixture
def server():
    with ModelServer(answer) as server:
        yield server


@pytest.fixture
def demo(tmp_path):
    return skill(tmp_path / "skills", case("a", task="a"), case("b", task="b"))


@pytest.fixture
def run(demo, server):
    def run(**options):
        defaults = {"runner": "pydantic-ai", "base_url": server.base_url, "store": ""}
        return run_evals(demo, **defaults | options)

    return run


def asked(server):
    return sorted({request.model for request in server.requests})


def test_each_model_is_a_target_with_its_own_figures_and_gain(run, server):
    report = run(model=[GOOD, BAD], prices=PRICES, baseline="none")
    assert report.runners == [f"pydantic-ai@{GOOD}", f"pydantic-ai@{BAD}"]
    assert [(one.runner, one.model) for one in report.targets] == [
        ("pydantic-ai", GOOD),
        ("pydantic-ai", BAD),
    ]
    figures = [(one.pass_rate, one.mean_cost_usd, one.answered_by) for one in report.by_target]
    assert figures == [(1, pytest.approx(0.02), ["good"]), (0, pytest.approx(0.002), ["bad"])]
    assert [one.pass_rate_delta for one in report.delta.runners] == [1, 0]
    assert not report.gate.passed


@pytest.mark.parametrize("name", ["console", "markdown", "junit", "html"])
def test_every_report_names_the_models_and_sets_them_side_by_side(run, name):
    assert GOOD in render_report(run(model=GOOD), name)
    text = render_report(run(model=[GOOD, BAD], prices=PRICES, baseline="none"), name)
    for expected in (GOOD, BAD, "$0.0200", "$0.0020", "Skill adds", "+100 points"):
        assert expected in text


def test_one_model_keeps_its_runners_name_and_shares_its_results_with_a_larger_run(run, tmp_path):
    store = tmp_path / "store"
    assert run(model=[GOOD], store=store).runners == ["pydantic-ai"]
    both = run(model=[GOOD, BAD], store=store)
    assert (both.reuse.reused, both.reuse.fresh) == (2, 2)
    swap = run(model=BAD, baseline_model=GOOD, store=store)
    assert (swap.reuse.fresh, swap.delta.pass_rate_delta) == (0, -1)


def test_a_models_name_may_hold_at_signs_and_colons(run, server):
    report = run(runner=["pydantic-ai@openai:m:7b@2026", f"langchain@{GOOD}"])
    assert asked(server) == ["good", "m:7b@2026"]
    assert [one.model for one in report.targets] == ["openai:m:7b@2026", GOOD]


def test_a_named_target_has_its_own_server_prices_and_settings(run, server):
    with ModelServer(answer) as other:
        own = {"base_url": other.base_url, "max_output_tokens": 7, "prices": PRICES}
        targets = {"far": {"runner": "langchain", **own}, "near": {"runner": "langchain"}}
        report = run(runner=["far", "near"], model=GOOD, targets=targets)
    assert [request.body.get("max_tokens") for request in other.requests] == [7, 7]
    assert [request.body.get("max_tokens") for request in server.requests] == [None, None]
    far, near = report.by_target
    assert (far.mean_cost_usd, near.mean_cost_usd) == (pytest.approx(0.02), None)
    host = other.url.removeprefix("http://")
    assert report.targets[0].settings == {"max_output_tokens": "7", "host": host}


@pytest.mark.parametrize(
    ("options", "judge"),
    [
        ({"model": [GOOD, BAD]}, "good"),
        ({"runner": [f"pydantic-ai@{BAD}", f"langchain@{GOOD}"]}, "bad"),
        ({"model": BAD, "baseline_model": GOOD}, "bad"),
        ({"model": [GOOD, BAD], "judge_model": TWIN}, "twin"),
    ],
)
def test_one_judge_grades_every_target_and_arm(run, server, demo, options, judge):
    skill(demo.parent, case(judge={"rubric": ["It is polite"]}))
    report = run(**options, judge_base_url=server.base_url, reasoning_effort="low")
    graded = [request for request in server.requests if request.reply_schema]
    assert {(one.model, one.body.get("reasoning_effort")) for one in graded} == {(judge, None)}
    warned = any("its own too" in notice.text for notice in report.notices)
    assert warned == (judge != "twin")


def test_a_swap_to_a_worse_model_is_confirmed_and_an_equal_one_passes(run):
    worse = run(model=BAD, baseline_model=GOOD, **GATE)
    assert (worse.gate.exit_code, worse.confirmation.verdict) == (1, "regressed")
    assert "on the old model and 0 of" in worse.headline
    assert {(one.arm, one.model) for one in worse.all_outcomes} == {
        ("candidate", "bad"),
        ("baseline", "good"),
    }
    assert [(one.model, one.baseline_of) for one in worse.targets] == [
        (BAD, ""),
        (GOOD, "pydantic-ai"),
    ]
    assert f"Against {GOOD}: pass rate 100%" in render_report(worse, "console")
    assert (worse.delta.other_differences, worse.blame, worse.skill_diffs) == ([], None, [])
    assert run(model=TWIN, baseline_model=GOOD, **GATE).gate.passed


def test_the_old_model_may_be_a_target_on_another_server(run, server):
    with ModelServer(answer) as other:
        old = {"runner": "pydantic-ai", "model": GOOD, "base_url": other.base_url}
        report = run(model=BAD, baseline_model="old", targets={"old": old})
    assert (asked(server), asked(other), report.delta.pass_rate_delta) == (["bad"], ["good"], -1)


def test_a_swap_fails_if_the_server_answers_with_one_model_whatever_is_asked(run, monkeypatch):
    whole = chat.whole
    monkeypatch.setattr(chat, "whole", lambda *given: whole(*given) | {"model": "only"})
    report = run(model=TWIN, baseline_model=GOOD, **GATE)
    assert report.gate.reasons == [
        f"only answered on both sides of pydantic-ai, so {GOOD} was not compared"
    ]
    notices = [notice.text for notice in run(model=[GOOD, TWIN]).notices]
    assert notices == [f"only answered for both {GOOD} and {TWIN}"]


def test_a_swap_from_a_model_that_is_gone_does_not_pass(run, server):
    server.script = lambda request: Status(404) if request.model == "good" else answer(request)
    report = run(model=TWIN, baseline_model=GOOD, **GATE)
    assert "no case is comparable" in report.gate.reasons[0]


def test_routing_is_compared_between_models(run, demo):
    skill(demo.parent, case(mode="offered", trajectory={"skill_triggered": True}))
    report = run(model=TWIN, baseline_model=GOOD, route=True)
    assert {one.arm: one.model for one in report.outcomes} == {
        "candidate": "twin",
        "baseline": "good",
    }


ON_FAKE = {"t": {"runner": "fake", "temperature": 1}}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": [GOOD, GOOD]}, "is named twice"),
        ({"model": []}, "model (--model)"),
        ({"models": [GOOD, BAD]}, "give `model` a list"),
        ({"runner": "pydantic-ai@"}, "must be written NAME or NAME@MODEL"),
        ({"runner": "@x"}, "must be written NAME or NAME@MODEL"),
        ({"runner": "fake@x"}, "fake@x: fake cannot be given a `model`"),
        ({"runner": f"pydantic-ai@{GOOD}", "model": BAD}, "every target has its own `model`"),
        ({"runner": f"pydantic-ai@{GOOD}", "model": [GOOD, BAD]}, f"nothing runs {BAD}"),
        ({"runner": "t", "targets": ON_FAKE}, "targets.t.temperature: fake cannot be given"),
        ({"runner": "smal", "targets": {"small": {"runner": "fake"}}}, "did you mean 'small'"),
        ({"targets": {"fake": {"runner": "langchain"}}}, "a runner has this name already"),
        ({"targets": {"t": {"runner": "langchian"}}}, "did you mean 'langchain'"),
        ({"targets": {"a@b": {"runner": "fake"}}}, "may hold only letters"),
        ({"targets": {"t": {"runner": "fake", "modle": "x"}}}, "did you mean 'model'"),
        ({"model": GOOD, "baseline_model": GOOD}, f"already runs on {GOOD}"),
        ({"baseline_model": GOOD, "baseline": "none"}, "no other baseline"),
        ({"baseline_model": GOOD, "pr": True}, "`pr` compares with the base commit's own model"),
        ({"baseline_model": "good"}, "must be written provider:name"),
        ({"baseline_model": GOOD, "runner": "fake"}, "fake takes no model"),
        ({"baseline_model": GOOD, "runner": FakeRunner()}, "by their installed names"),
        ({"baseline_model": "t", "targets": ON_FAKE}, "t runs on fake"),
        ({"baseline_model": GOOD, "max_spend_usd": 1}, f"no price is known for {GOOD}"),
        ({"runner": "gemini", "reasoning_effort": "low"}, "gemini cannot honour it"),
    ],
)
def test_mistakes_are_refused_before_any_request(run, server, options, message):
    with pytest.raises(UserError) as caught:
        run(**options)
    assert message in str(caught.value)
    assert server.requests == []


def test_a_mistake_in_a_target_is_placed_at_its_line(demo, tmp_path):
    write(tmp_path, {"c.toml": '[targets.t]\nrunner = "fake"\nreasoning_effort = "low"\n'})
    message = refusal(demo, settings=load_settings(tmp_path / "c.toml"), runner="t")
    assert "c.toml:3: targets.t.reasoning_effort: fake cannot" in message


def config(server, names, **models):
    text = f'default_runner = {json.dumps(names)}\nbase_url = "{server.base_url}"\n'
    for name, model in models.items():
        text += f'[targets.{name}]\nrunner = "pydantic-ai"\nmodel = "{model}"\n'
    return {"skill-lens.toml": text}


@pytest.mark.parametrize(
    ("before", "now", "verdict"),
    [
        ((["t"], {"t": GOOD}), (["t"], {"t": BAD}), "regressed"),
        ((["t"], {"t": GOOD}), (["u"], {"u": BAD}), "regressed"),
        (([f"pydantic-ai@{GOOD}"], {}), ([f"pydantic-ai@{BAD}"], {}), "regressed"),
        ((["t"], {"t": GOOD}), (["t", "u"], {"t": TWIN, "u": BAD}), "inconclusive"),
        ((["t"], {"t": GOOD}), (["u"], {"u": GOOD}), None),
        ((["t"], {"t": GOOD, "idle": GOOD}), (["t"], {"t": GOOD, "idle": BAD}), None),
    ],
)
def test_a_pull_request_plays_its_base_on_the_bases_own_targets(
    demo, tmp_path, server, monkeypatch, before, now, verdict
):
    commit(tmp_path, config(server, before[0], **before[1]))
    write(tmp_path, config(server, now[0], **now[1]))
    monkeypatch.chdir(tmp_path)
    report = run_evals(demo, load_settings(), pr=True, baseline_ref="main", store="")
    assert (report.confirmation and report.confirmation.verdict) == verdict
    assert report.gate.passed == (verdict != "regressed")
    assert [one.model for one in report.targets if one.baseline_of] == ([GOOD] if verdict else [])


def test_shards_of_a_swap_with_several_models_merge_into_its_verdict(demo, tmp_path, server):
    write(tmp_path, config(server, ["pydantic-ai"]))
    flags = [f"--model={TWIN}", f"--model={BAD}", f"--baseline-model={GOOD}", "--min-delta=0"]
    for n in (1, 2):
        part = [f"--shard={n}/2", f"--json-output={n}.json", "--min-pass-rate=0"]
        done = skill_lens(tmp_path, "run", "skills", *flags, *part)
        assert done.returncode == 0, done.stderr
    done = skill_lens(tmp_path, "merge", "1.json", "2.json", "--junit-output=r.xml")
    assert done.returncode == 1, done.stderr
    assert f"demo on pydantic-ai@{BAD} regressed" in done.stdout
    assert f"--model {TWIN} --model {BAD} --baseline-model {GOOD}" in done.stdout
    failed = ElementTree.parse(tmp_path / "r.xml").findall(".//testcase[failure]")
    assert {BAD in test.get("name") for test in failed} == {True}


def test_doctor_checks_the_configs_targets(demo, tmp_path, server):
    write(tmp_path, config(server, ["t", f"langchain@{GOOD}"], t=GOOD))
    done = skill_lens(tmp_path, "doctor")
    assert (done.returncode, "a dry run finds no mistake" in done.stdout) == (0, True)
    write(tmp_path, config(server, ["t"], t="no-provider"))
    assert "must be written provider:name" in skill_lens(tmp_path, "doctor").stdout


def test_a_merge_has_the_targets_that_its_shards_were_given_as_arguments(run, server):
    targets = {"t": {"runner": "pydantic-ai", "reasoning_effort": "low"}}
    options = {"default_runner": "t", "runner": (), "model": GOOD, "targets": targets}
    shards = [run(**options, shard=f"{n}/2") for n in (1, 2)]
    assert merge_shards(shards, store="").targets == run(**options).targets


def test_a_pull_request_sees_a_target_go_back_to_a_default_value(
    demo, tmp_path, server, monkeypatch
):
    text = "temperature = 1\n" + config(server, ["t"], t=GOOD)["skill-lens.toml"]
    commit(tmp_path, {"skill-lens.toml": text})
    write(tmp_path, {"skill-lens.toml": f"{text}temperature = 0.0\n"})
    monkeypatch.chdir(tmp_path)
    run_evals(demo, load_settings(), pr=True, baseline_ref="main", store="")
    assert {request.body["temperature"] for request in server.requests} == {0, 1}


def test_the_judge_that_is_checked_is_the_one_that_a_target_lends_its_model(server, demo):
    skill(demo.parent, case(judge={"rubric": ["Names the courier"]}))
    judge = FakeJudge(Script(evidence={"Names the courier": "ok"}))
    judged = run_evals(demo, runner=scripted({"output": "ok"}), judge=judge, store="")
    targets = {"t": {"runner": "pydantic-ai", "model": GOOD, "base_url": server.base_url}}
    check_judge(judged, default_runner="t", targets=targets)
    assert asked(server) == ["good"]


def test_a_target_can_set_every_model_setting():
    assert TargetSettings.model_fields.keys() == {"runner", *ModelSettings.model_fields}


@pytest.mark.parametrize("floor", [{"min_pass_rate": 0.6}, {"per_skill_min": {"demo": 0.6}}])
def test_good_models_do_not_make_up_for_a_bad_one(run, floor):
    (reason,) = run(model=[GOOD, TWIN, BAD], **{"min_pass_rate": 0, **floor}).gate.reasons
    assert f" on pydantic-ai@{BAD}" in reason


def test_the_judge_follows_the_model_to_a_targets_own_endpoint(tmp_path, server):
    path = skill(tmp_path, case(judge={"rubric": ["Says ok"]}))
    box = {"box": {"runner": "pydantic-ai", "base_url": server.base_url}}
    run_evals(path, runner="box", targets=box, model=GOOD, store="")
    assert any(request.reply_schema for request in server.requests)


@pytest.mark.parametrize(
    "models", [{"model": GOOD, "baseline_model": "anthropic:old"}, {"model": [GOOD, "anthropic:a"]}]
)
def test_one_endpoint_is_not_sent_two_providers_keys(run, server, models):
    with pytest.raises(UserError, match="would be sent the keys of anthropic and openai"):
        run(**models)
    assert server.requests == []
