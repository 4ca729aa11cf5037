"""`--failed` makes a new attempt at the cases that did not pass when they last ran."""

import pytest

from simulated import Model, run_on, say
from skill_lens_core import RunResult, run_evals, stored_history
from skills import Plain, case, refusal, skill


def play(path, outputs="ok ok ok", **options):
    """The names of the cases that the agent was asked, and the report."""
    asked, replies = [], dict(zip("abc", outputs.split(), strict=True))

    def run(skill, case, context):
        asked.append(case.name)
        reply = replies[case.name]
        return RunResult(error="down") if reply == "error" else RunResult(output=reply, cost_usd=1)

    runner = Plain(run)
    runner.fingerprint = lambda: 1
    report = run_evals(path, runner=runner, **options)
    return "".join(sorted(asked)), report


@pytest.fixture
def path(tmp_path):
    return skill(tmp_path, case("a"), case("b", tags=["t"]), case("c"))


def test_failures_and_errors_are_tried_again_until_they_pass(path):
    play(path, "ok no error")
    asked, report = play(path, "ok ok no", failed=True)
    assert (asked, report.gate.passed) == ("bc", False)
    assert "the 2 of 3 cases that did not pass" in report.notices[0].text
    asked, report = play(path, failed=True, per_skill_min={"other": 1})
    assert (asked, report.gate.passed) == ("c", True)


def test_with_no_failure_on_record_every_case_counts(path):
    asked, report = play(path, "ok no ok", failed=True)
    assert (asked, report.gate.passed) == ("abc", False)
    play(path, failed=True)
    asked, report = play(path, failed=True)
    assert (asked, report.summary.passed) == ("", 3)
    assert "so all of them are run" in report.notices[0].text


def test_a_partial_run_forgets_no_failure_that_it_left_out(path):
    play(path, "no no no")
    play(path, case="a", fresh=True)
    # The ceiling stops `b` after one run of two, and `c` before any.
    play(path, failed=True, repeat=2, max_spend_usd=1, concurrency=1)
    assert play(path, failed=True, dry_run=True)[1].summary.not_run == 2
    assert play(path, failed=True, tags=["t"])[0] == "b"


def test_a_namesakes_failure_is_not_this_skills(tmp_path):
    first, second = (skill(tmp_path / place, case("a"), case("b")) for place in "xy")
    play(first, "no ok ok")
    play(second, "ok no ok", fresh=True)
    outcomes = play(tmp_path, failed=True)[1].outcomes
    assert [(one.skill_name[-7], one.case_name) for one in outcomes] == [("x", "a"), ("y", "b")]


def test_each_model_has_its_own_failures(tmp_path):
    path = skill(tmp_path, case("a", task="first"), case("b", task="second"))

    def run(model, fails, **options):
        agent = Model(lambda request: say("no" if fails in repr(request) else "ok"))
        return [one.case_name for one in run_on(agent, path, model=model, **options).outcomes]

    run("openai:old", "first")
    run("openai:new", "second")
    assert run("openai:old", "first", failed=True) == ["a"]


def test_route_has_its_own_failures(tmp_path):
    wanted = [
        case(name, mode="offered", task=name, trajectory={"skill_triggered": name == "a"})
        for name in "ab"
    ]
    path = skill(tmp_path, *wanted)
    never_loads = Model(lambda request: say())
    run_on(never_loads, path, route=True)
    again = run_on(never_loads, path, route=True, failed=True)
    assert [one.case_name for one in again.outcomes] == ["a"]
    assert len(run_on(never_loads, path, failed=True).outcomes) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"store": ""}, "reads the store"),
        ({"shard": "1/2"}, "cannot be sharded"),
        ({"tasks": ["x"]}, "no record is kept"),
        ({"baseline_ref": "main", "min_delta": 0}, "out of the gate"),
    ],
)
def test_where_it_would_mislead_it_is_refused(path, options, message):
    assert message in refusal(path, runner="fake", failed=True, **options)


def test_a_case_that_never_ran_has_not_passed(path):
    assert play(path, "no ok no", max_spend_usd=1, concurrency=1)[0] == "a"
    asked, report = play(path, "ok ok no", failed=True)
    assert (asked, report.gate.passed) == ("abc", False)


@pytest.mark.parametrize("given", ["demo", "./demo/", "demo/SKILL.md", "."])
def test_a_history_is_found_by_any_path_to_its_skill(path, monkeypatch, given):
    monkeypatch.chdir(path.parent)
    play("demo")
    assert [one.skill_name for one in stored_history([given]).series] == ["demo"]
