"""An agent that is still looking around has not decided which skill to load."""

import pytest

from simulated import in_turn, run_on, say, use
from skill_lens_core import ToolCall, render_report
from skill_lens_core.agent.decision import turn_limit
from skill_lens_core.models.case import EvalCase
from skills import case, skill

LOOK, WRITE = use("list_files"), use("write_file", {"path": "a", "content": "a"})


def trigger(tmp_path, should, *replies):
    offered = case(mode="offered", workspace={}, trajectory={"skill_triggered": should})
    report = run_on(model := in_turn(*replies), skill(tmp_path, offered))
    return report.outcomes[0].status, len(model.requests), render_report(report)


@pytest.mark.parametrize(("should", "status"), [(True, "passed"), (False, "failed")])
def test_a_skill_that_loads_after_a_look_around_has_triggered(tmp_path, should, status):
    assert trigger(tmp_path, should, *[LOOK] * 4, use("demo"), say())[:2] == (status, 5)


def test_a_case_from_a_trigger_set_ends_at_the_load_too(tmp_path):
    queries = '[{"query": "Refund me", "should_trigger": true}]'
    path = skill(tmp_path, case("other"), files={"evals/triggers.json": queries})
    report = run_on(model := in_turn(use("demo"), say()), path, case="Refund me")
    assert (report.summary.passed, len(model.requests)) == (1, 1)


@pytest.mark.parametrize("should", [True, False])
def test_an_agent_that_only_looks_gives_no_verdict_and_the_bound_is_named(tmp_path, should):
    status, requests, text = trigger(tmp_path, should, LOOK)
    assert (status, requests, "decision_turns" in text) == ("errored", 12, True)


@pytest.mark.parametrize(("should", "status"), [(True, "failed"), (False, "passed")])
def test_an_agent_that_does_the_work_has_decided_and_the_bound_is_named(tmp_path, should, status):
    found, requests, text = trigger(tmp_path, should, WRITE)
    assert (found, requests, "decision_turns" in text) == (status, 4, True)


@pytest.mark.parametrize(
    ("command", "ends_after", "is_graded"),
    [
        ("ls -la && git status", 3, False),
        ("/bin/bash -lc 'rg --files | head -50'", 3, False),
        ("grep -r 'a > b' . 2>/dev/null", 3, False),
        (["bash", "-lc", "cat README.md"], 3, False),
        ("git config --get remote.origin.url", 3, True),
        ("ls; npm test", 3, True),
        ("echo hi > a.txt", 1, True),
        ("ls && mkdir out", 1, True),
    ],
)
def test_only_a_command_that_is_known_to_write_ends_the_run_early(command, ends_after, is_graded):
    calls = [ToolCall("Bash", {"command": command}, kind="shell")]
    offered = EvalCase(name="c", task="t", decision_turns=1)
    limits = [turn_limit(offered, turns, calls) for turns in (1, 2, 3)]
    assert (limits.count(None) + 1, limits[-1].error is None) == (ends_after, is_graded)
