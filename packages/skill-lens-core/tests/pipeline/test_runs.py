import asyncio
import random
import signal
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from skill_lens_core import (
    Check,
    EvalScore,
    RunResult,
    load_settings,
    run_evals,
    run_evals_async,
)
from skills import Plain, case, contains, refusal, scripted, skill, write


def test_the_unscripted_fake_echoes_and_the_report_says_so(tmp_path):
    report = run_evals(skill(tmp_path, case()), runner="fake")
    assert report.outcomes[0].output == "[fake] demo handled: say ok"
    assert "No model ran" in report.scripted
    assert (report.gate.passed, report.gate.exit_code) == (True, 0)


def test_the_fake_plays_the_script_that_the_config_names(tmp_path):
    graded = case(judge={"rubric": ["Greets"]}, workspace={})
    files = {
        "c.toml": 'default_runner = "fake"\njudge = "fake"\n[runners.fake]\nscript = "s.yaml"',
        "s.yaml": "replies:\n- {case: x, output: no}\n- {arm: baseline}\n"
        "- {calls: [{tool: list_skill_files}], output: hello}\nevidence: {Greets: hello}",
        "guide.md": "",
    }
    path = skill(tmp_path, graded, files=files)
    candidate, baseline = run_evals(path, load_settings(path / "c.toml"), baseline="none").outcomes
    assert (candidate.status, baseline.status) == ("passed", "failed")
    assert candidate.tool_calls[0].result == "guide.md"


@pytest.mark.invariant(27)
def test_with_no_runner_named_the_plan_is_shown_and_nothing_passes(tmp_path):
    plans = []
    assert "fake: plays a script" in refusal(
        skill(tmp_path, case()), on_plan=plans.append, repeat=3
    )
    assert plans == ["Plan: 1 case \xd7 3 repeats = 3 runs"]


@pytest.mark.invariant(15)
@pytest.mark.parametrize(
    "empty", [{"assertions": []}, {"trajectory": {"called": []}}, {"budget": {}}]
)
def test_a_case_with_no_checks_errors_without_running(tmp_path, empty):
    ran = []
    report = run_evals(skill(tmp_path, case(**empty)), runner=Plain(lambda *args: ran.append(args)))
    assert (report.outcomes[0].status, report.gate.exit_code, ran) == ("errored", 1, [])


@pytest.mark.invariant(15)
def test_a_case_whose_input_is_missing_is_blocked_while_the_rest_run(tmp_path):
    text = '{"evals": [{"id": 1, "prompt": "p", "files": ["gone.csv"], "assertions": ["a"]}]}'
    report = run_evals(skill(tmp_path, case(), files={"evals/evals.json": text}), runner="fake")
    assert [outcome.status for outcome in report.outcomes] == ["passed", "errored"]
    assert "'gone.csv' was not found" in report.outcomes[1].error


@pytest.mark.invariant(56, 63)
@pytest.mark.parametrize("concurrency", [1, 5, "auto"])
def test_outcomes_come_in_plan_order(tmp_path, concurrency):
    noise = random.Random(1)

    async def run(skill, case, context):
        await asyncio.sleep(noise.random() / 200)
        return RunResult(output=f"{case.name} {context.item.repeat_index}")

    for name in "ba":
        skill(tmp_path, case("z"), case("y"), name=name)
    runners = [Plain(run, "q"), Plain(run, "p")]
    report = run_evals(tmp_path, runner=runners, repeat=2, baseline="none", concurrency=concurrency)
    assert [(o.skill_name, o.arm, o.runner, o.output) for o in report.outcomes] == [
        (name, arm, runner, f"{case_name} {index}")
        for name in "ab"
        for case_name in "zy"
        for arm in ("candidate", "baseline")
        for runner in "qp"
        for index in (0, 1)
    ]


@pytest.mark.invariant(62)
def test_it_runs_from_plain_and_async_code_with_plain_and_async_runners(tmp_path):
    async def run(skill, case, context):
        return RunResult(output="ok")

    path, runners = (
        skill(tmp_path, case()),
        [Plain(run, "a"), Plain(lambda *_: RunResult(output="ok"))],
    )

    async def main():
        return await run_evals_async(path, runner=runners), run_evals(path, runner=runners)

    reports = [run_evals(str(path), runner=runners), *asyncio.run(main())]
    assert [report.summary.passed for report in reports] == [2, 2, 2]


@pytest.mark.invariant(2, 4)
@pytest.mark.parametrize(
    "broken",
    [lambda: RunResult(error="down"), lambda: 1 / 0, lambda: "ok", lambda: RunResult(error="")],
)
def test_a_broken_runner_errors_one_case(tmp_path, broken):
    runner = Plain(lambda _, case, __: broken() if case.name == "a" else RunResult(output="ok"))
    report = run_evals(skill(tmp_path, case("a"), case("b")), runner=runner)
    assert [(o.status, len(o.scores)) for o in report.outcomes] == [("errored", 0), ("passed", 4)]


class Short:
    name = "short"

    def evaluate(self, case, result):
        return EvalScore.of(self.name, [Check("length", 10 / len(result.output) > 1)])


@pytest.mark.invariant(3)
@pytest.mark.parametrize(
    ("output", "status"), [("ok", "passed"), ("ok" * 9, "failed"), ("", "errored")]
)
def test_an_extra_evaluator_counts(tmp_path, output, status):
    path = skill(tmp_path, case(), case("no checks of its own", assertions=[]))
    report = run_evals(path, runner=scripted({"output": output}), evaluators=[Short()])
    assert [outcome.status for outcome in report.outcomes] == [status, status]


@pytest.mark.invariant(5, 18, 40)
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"runner": "faek"}, "did you mean 'fake'"),
        ({"runner": ["fake", "fake"]}, "named twice"),
        ({"runner": object()}, "needs a `name`"),
        ({"judge": "nobody"}, "unknown judge"),
        ({"model": "openai:x"}, "--model"),
        ({"base_url": "http://127.0.0.1"}, "--base-url"),
        ({"judge_model": "openai:x", "judge": "fake"}, "--judge-model"),
        ({"min_delta": 0}, "needs a baseline"),
        ({"baseline": "none", "baseline_ref": "main"}, "cannot also be"),
        ({"runners": {"faker": {}}}, "no such runner"),
        ({"runners": {"fake": {"scrip": "x"}}}, "did you mean 'script'"),
    ],
)
def test_setup_mistakes_show_together_with_those_in_files(tmp_path, options, message):
    skill(tmp_path, case(), case("bad", assertions=[contains("")]))
    refused = refusal(tmp_path, **{"runner": "fake", **options})
    assert message in refused
    assert "checks nothing" in refused


def test_a_model_in_the_config_needs_no_reader(tmp_path):
    config = write(tmp_path, {"c.toml": 'model = "openai:x"'}) / "c.toml"
    assert run_evals(skill(tmp_path, case()), load_settings(config), runner="fake").gate.passed


def test_filters(tmp_path):
    skill(tmp_path, case("Early Train", tags=["x"]), case("late train"), case("bus", tags=["y"]))
    skill(tmp_path, case("train"), name="untagged")
    skill(tmp_path, case("ferry", tags=["x"]), name="unnamed")
    skill(tmp_path, name="empty")
    report = run_evals(tmp_path, runner="fake", tags=["x", "y"], case="TRAIN")
    assert [outcome.case_name for outcome in report.outcomes] == ["Early Train"]
    left_out = report.skipped_skills, report.tag_filtered_skills, report.case_filtered_skills
    assert (left_out, report.gate.passed) == ((["empty"], ["untagged"], ["unnamed"]), True)


@pytest.mark.invariant(64)
def test_an_offline_run_imports_no_framework_and_no_price_list(tmp_path):
    code = (
        "import sys; from skill_lens_core import run_evals\n"
        "assert run_evals(sys.argv[1], runner='fake').gate.passed\n"
        "print({'pydantic_ai', 'langchain_core', 'openai', 'genai_prices'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", code, skill(tmp_path, case())]
    assert subprocess.check_output(command, text=True) == "set()\n"


def test_a_run_with_no_environment_keys_does_not_import_their_code(tmp_path):
    code = (
        "import sys; from skill_lens_core import run_evals\n"
        "assert run_evals(sys.argv[1], runner='fake').gate.passed\n"
        "print(*(name.removeprefix('skill_lens_core.environment.') for name in sys.modules))"
    )
    command = [sys.executable, "-c", code, skill(tmp_path, case(workspace={}))]
    imported = set(subprocess.check_output(command, text=True).split())
    assert imported & {"local", "prepared", "setup", "shell", "view", "network"} == {"local"}


def test_an_interrupt_inside_a_running_loop_stops_the_run(tmp_path):
    started = []

    async def run(skill, case, context):
        started.append(1)
        await asyncio.sleep(0.3)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        await asyncio.sleep(30)

    async def notebook_cell():
        run_evals(skill(tmp_path, case()), runner=Plain(run), repeat=5, concurrency=1)

    with closing(asyncio.new_event_loop()) as loop, pytest.raises(KeyboardInterrupt):
        loop.run_until_complete(notebook_cell())
    assert started == [1]
