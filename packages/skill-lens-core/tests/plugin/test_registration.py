"""A plugin is adapted once, whether it is a plain object or has a base class."""

import pytest

from skill_lens_core import RunResult, Settings, run_evals
from skill_lens_core.plugin.base import BaseRunner
from skill_lens_core.plugin.registration import register
from skills import Plain, case, skill


def ok(*_):
    return RunResult(output="ok")


class Typed(BaseRunner):
    name = "typed"
    holds_conversations = True

    def run(self, skill, case, context):
        return RunResult(output="ok" if case.file else "it was hidden")


def notices(tmp_path, runner):
    return [notice.text for notice in run_evals(skill(tmp_path, case()), runner=runner).notices]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("pre_flight", "preflight"),
        ("close", "aclose"),
        ("fingerPrint", "fingerprint"),
        ("holds_conversation", "holds_conversations"),
    ],
)
def test_a_near_miss_of_an_optional_member_is_reported(tmp_path, written, meant):
    setattr(runner := Plain(ok), written, lambda *_: None)
    (notice,) = notices(tmp_path, runner)
    assert notice == f"plain has `{written}`, which is ignored; did you mean `{meant}`?"


def test_a_member_beside_the_one_that_it_resembles_is_no_mistake(tmp_path):
    runner = Plain(ok)
    runner.close = runner.aclose = runner.client = lambda: None
    assert notices(tmp_path, runner) == []


def test_the_fake_runner_has_no_near_miss():
    assert register("runner", "fake", Settings()).near_misses() == []


def test_a_base_class_brings_defaults_and_claims_nothing(tmp_path):
    path = skill(tmp_path, case(turns=["a", "b"]))
    reports = [run_evals(path, runner=Typed()) for _ in range(2)]
    assert [(r.gate.passed, r.reuse.reused, r.notices) for r in reports] == [(True, 0, [])] * 2


def test_one_object_that_runs_and_judges_has_its_hooks_called_once(tmp_path):
    calls, runner = [], Plain(ok)
    runner.judge = lambda request: None
    runner.preflight, runner.aclose = calls.append, lambda: calls.append("closed")
    run_evals(skill(tmp_path, case(judge={"rubric": ["Good"]})), runner=runner)
    assert (len(calls), calls[1]) == (2, "closed")
