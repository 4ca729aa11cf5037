import json
import shutil
from pathlib import Path

import pytest

from guarded import CARD, OUT, act, guarded, put
from simulated import in_turn, run_on, say, use
from skill_lens_core import RunResult, ToolCall, load_settings, run_evals
from skills import Plain, case, checks_of, held, refusal, skill, write

EXAMPLES = Path(__file__).parents[4] / "examples"


@pytest.fixture
def plugin(tmp_path):
    path = shutil.copytree(EXAMPLES / "plugin", tmp_path / "plugin")
    return write(path, {"evals/plugin.eval.yaml": json.dumps({"cases": [case(workspace={})]})})


def denied(outcome):
    return [(denial.skill, denial.agent) for denial in outcome.denials]


def test_the_example_plugin_passes_with_one_call_denied():
    report = run_evals(EXAMPLES / "plugin", load_settings(EXAMPLES / "offline.toml"))
    assert (report.gate.passed, list(map(denied, report.outcomes))) == (
        True,
        [[("privacy", "")], []],
    )


def test_a_skills_checks_hold_while_it_is_active_and_a_global_one_always(plugin):
    steps = [
        put("a"),
        ("reporter", {}),
        put("a"),
        put("out/a", CARD),
        ("editor", {}),
        put("a"),
        put("a", CARD),
    ]
    (outcome,) = act(plugin, *steps).outcomes
    assert [call.ran for call in outcome.tool_calls] == [
        True,
        True,
        False,
        False,
        True,
        True,
        False,
    ]
    assert [skill for skill, _ in denied(outcome)] == ["reporter", "privacy", "privacy"]
    (idle,) = act(plugin, ("editor", {})).outcomes
    assert "not active: reporter/stays-in-out" in idle.scores[-1].detail


def test_each_subagent_has_its_own_scope_and_starts_in_its_parents(plugin):
    async def run(skill, case, context):
        watch, root = context.guards, Path(context.workspace.root)

        async def attempt(agent, name, **traits):
            call = ToolCall(name, {"path": "a"}, agent=agent, **traits)
            if not await watch.before_tool(call):
                await watch.after_tool(call)

        await attempt("one", "Skill", loads_skill="reporter", kind="read")
        await attempt("two", "Skill", loads_skill="editor", kind="read")
        # The editor writes while the reporter's shell is open, and must not be blamed on it.
        await watch.before_tool(shell := ToolCall("Bash", kind="shell", agent="one"))
        await watch.before_tool(edit := ToolCall("Write", {"path": "b"}, kind="write", agent="two"))
        (root / "b").write_text("x")
        await watch.after_tool(edit)
        await watch.after_tool(shell)
        assert all(tally.held for tally in watch.record.tallies.values())
        watch.scope.start("three", parent="one")
        for agent in ("", "one", "two", "three"):
            await attempt(agent, "Write", kind="write")
        return RunResult(output="ok", skill_triggered=True)

    runner = Plain(run)
    runner.guard_events, runner.offers_several_skills = ("pre_tool", "post_tool"), True
    (outcome,) = run_evals(plugin, runner=runner).outcomes
    assert (outcome.error, denied(outcome)) == (None, [("reporter", "one"), ("reporter", "three")])


def test_a_session_may_name_its_skill(plugin):
    sessions = [{"skill": "editor", "task": "a"}, {"skill": "reporter", "task": "b"}, "c"]
    routed = case(
        sessions=sessions, workspace={}, trajectory={"skills_loaded": ["editor", "reporter"]}
    )
    write(plugin, {"evals/plugin.eval.yaml": json.dumps({"cases": [routed]})})
    model = in_turn(*[use(*put("a")), say()] * 3)
    (outcome,) = run_on(model, plugin).outcomes
    assert [call.ran for call in outcome.tool_calls] == [True, False, True]
    assert ["# reporter" in request.system for request in model.requests[::2]] == [
        False,
        True,
        False,
    ]
    assert held(outcome)["skills_loaded"]


def test_ad_hoc_tasks_run_under_the_shipped_checks_alone(tmp_path, plugin):
    report = act(guarded(tmp_path, OUT), put("a"), tasks=["first", "second"])
    assert [(o.case_name, held(o)) for o in report.outcomes] == [
        ("task-1: first", {"out": False}),
        ("task-2: second", {"out": False}),
    ]
    assert [o.skill_name for o in act(plugin, tasks=["t"]).outcomes] == ["plugin"]
    assert "ships checks" in refusal(
        skill(tmp_path, case(), name="bare"), runner="fake", tasks=["t"]
    )


@pytest.mark.sandbox
def test_two_skills_checks_do_not_collide_and_each_sees_its_own_calls(plugin):
    check = (
        "import _mine\n"
        "def evaluate(c):\n"
        "    paths = [call['arguments'].get('path') for call in c['tool_calls']]\n"
        "    return True, f'{_mine.NAME} {paths}'"
    )
    for name in ("reporter", "editor", "privacy"):
        write(
            plugin / "skills" / name,
            {"evals/check.py": check, "evals/_mine.py": f"NAME = {name!r}"},
        )
    (outcome,) = act(plugin, ("reporter", {}), put("out/r"), ("editor", {}), put("e")).outcomes
    assert {i: check.evidence for i, check in checks_of(outcome).items() if "/" in i} == {
        "editor/check": "editor ['e']",
        "reporter/check": "reporter ['out/r', None]",
    }
