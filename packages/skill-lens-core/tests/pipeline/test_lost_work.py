"""Trouble in one place costs that case, and never the run's report."""

import asyncio
import sys

import pytest

from guarded import guarded
from simulated import in_turn, run_on, say
from skill_lens_core import (
    RunResult,
    UserError,
    merge_shards,
    render_report,
    run_evals,
    run_evals_async,
)
from skills import Plain, case, skill


def ok(*_):
    return RunResult(output="ok", tokens=1, cost_usd=0.5)


def fail(*_):
    raise RuntimeError("boom")


@pytest.mark.parametrize("hook", ["aclose", "product_info"])
def test_a_hook_that_raises_after_the_work_is_a_notice(tmp_path, hook):
    setattr(runner := Plain(ok), hook, fail)
    report = run_evals(skill(tmp_path, case()), runner=runner)
    assert (report.gate.passed, "RuntimeError: boom" in report.notices[0].text) == (True, True)


async def cancelled(*_):
    raise asyncio.CancelledError


@pytest.mark.parametrize("leave", [lambda *_: sys.exit(2), cancelled])
def test_a_plugin_that_exits_or_cancels_itself_loses_no_run(tmp_path, leave):
    runner = Plain(leave)
    runner.aclose, runner.notices = leave, []
    report = run_evals(skill(tmp_path, case("a"), case("b")), runner=runner)
    assert (report.summary.errored, "aclose() failed" in report.notices[0].text) == (2, True)


def test_a_hook_that_may_not_be_async_is_refused_by_name(tmp_path):
    runner = Plain(ok)
    runner.exposed_secrets = cancelled
    with pytest.raises(UserError, match="`exposed_secrets` without `async`"):
        run_evals(skill(tmp_path, case()), runner=runner)


def test_a_cleanup_that_raises_errors_its_case_and_keeps_its_cost(tmp_path):
    def run(skill, case, context):
        if case.name == "a":
            context.cleanup.callback(fail)
        return ok()

    report = run_evals(skill(tmp_path, case("a"), case("b")), runner=Plain(run))
    assert [o.error for o in report.outcomes] == ["RuntimeError: boom", None]
    assert report.summary.total_cost_usd == 1


@pytest.mark.invariant(2, 4)
@pytest.mark.parametrize("judge", [fail, lambda request: None])
@pytest.mark.parametrize("keeps_to_guards", [True, False])
def test_a_judge_that_breaks_under_a_guard_errors_that_case(tmp_path, judge, keeps_to_guards):
    class Judge:
        name = "broken"

    Judge.judge = staticmethod(judge)
    runner = "fake" if keeps_to_guards else Plain(ok)
    if not keeps_to_guards:
        runner.guard_events = ("stop",)
    guarded(tmp_path, {"name": "polite", "prompt": "Polite", "retries": 1}, name="a")
    skill(tmp_path, case(budget={"max_tokens": 9}), name="b")
    report = run_evals(tmp_path, runner=runner, judge=Judge())
    assert [outcome.status for outcome in report.outcomes] == ["errored", "passed"]


def test_a_fixture_that_is_removed_during_its_run_errors_that_case(tmp_path):
    def run(skill, case, context):
        (path / "evals/in").unlink(missing_ok=True)
        return ok()

    cases = case("a", workspace={"from": "in"}), case("b")
    path = skill(tmp_path, *cases, files={"evals/in": "x"})
    first, second = run_evals(path, runner=Plain(run), concurrency=1).outcomes
    assert (first.status, "evals/in" in first.error, second.status) == ("errored", True, "passed")


@pytest.mark.parametrize(
    "setting",
    [
        {"fail_on_error": False},
        {"per_skill_min": {"demo": 0.5}},
        {"temperature": "unset", "max_requests": 9},
        {"max_files": 7, "script_sandbox": "off"},
        {"prices": {"m": {"input": 1, "output": 1}}},
    ],
)
def test_shards_merge_whatever_settings_they_were_given(tmp_path, setting):
    path = skill(tmp_path, case("a"), case("b"))
    shards = [run_evals(path, runner=Plain(ok), shard=f"{n}/2", **setting) for n in (1, 2)]
    assert merge_shards(shards, runner=Plain(ok)).summary.passed == 2


def test_a_merge_that_must_run_takes_no_risky_setting_from_a_shard(tmp_path):
    options = {"runner": Plain(ok), "baseline": "none", "min_delta": 0, "script_sandbox": "off"}
    shard = run_evals(skill(tmp_path, case()), shard="1/1", **options)
    with pytest.raises(UserError, match="script_sandbox"):
        merge_shards([shard], runner=Plain(ok))


def test_an_interrupt_is_not_blamed_on_a_ceiling(tmp_path):
    async def interrupted():
        async def run(skill, case, context):
            if (context.item.arm, context.item.repeat_index) == ("baseline", 1):
                task.cancel()
                await asyncio.sleep(10)
            return ok()

        options = {"baseline": "none", "repeat": 2, "concurrency": 1}
        path = skill(tmp_path, case("a", task="a"))
        run_all = run_evals_async(path, runner=Plain(run), on_interrupt=reports.append, **options)
        task = asyncio.create_task(run_all)
        await asyncio.gather(task, return_exceptions=True)

    reports = []
    asyncio.run(interrupted())
    assert reports[0].delta.cases[0].exclusion_reason == "an interrupt stopped some of its runs"
    for name in ("console", "markdown", "junit"):
        assert "ceiling" not in render_report(reports[0], name)


def test_a_retiring_model_is_named_before_any_spend_and_in_the_report(tmp_path):
    report = run_on(in_turn(say()), skill(tmp_path, case()), model="openai:gpt-4o-mini")
    assert "gpt-6-luna" in report.notices[0].text
