import json
from importlib import import_module
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skill_lens_core import Skill
from skill_lens_core.agent.call_effects import effect_of
from skill_lens_core.agent.decision import turn_limit
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.results import ToolCall
from skill_lens_products.skill_loads import SkillLoadDetector
from skill_lens_products.trace import Call

CAPTURED = Path(__file__).parents[4] / "shared" / "traces"


def product(name):
    return import_module(f"skill_lens_products.presets.{name.replace('-', '_')}").PRODUCT


def event(kind, **fields):
    return {"type": kind, **fields}


def claude(role, **block):
    return event(role, message={"id": "m", "content": [block]})


def opencode(kind, **part):
    return event(kind, sessionID="s", part={"id": "p", **part})


def item(kind, **fields):
    return event("item.completed", item=event(kind, id=kind, **fields))


# Each says "looking", runs `ls`, which prints "a", and answers "done" for 12 tokens.
TRACES = {
    "claude-code": [
        event("system", subtype="init", session_id="s", model="m"),
        claude("assistant", type="text", text="looking"),
        claude("assistant", type="tool_use", id="1", name="Bash", input={"command": "ls"}),
        claude("user", type="tool_result", tool_use_id="1", content=[{"text": "a"}]),
        event(
            "result",
            subtype="success",
            result="done",
            total_cost_usd=1,
            modelUsage={"m": {"inputTokens": 6, "cacheReadInputTokens": 4, "outputTokens": 2}},
        ),
    ],
    "copilot": [
        event("assistant.message", data={"messageId": "1", "content": "looking"}),
        event("tool.execution_start", data={"toolCallId": "1", "toolName": "bash"}),
        event(
            "tool.execution_complete",
            data={"toolCallId": "1", "success": True, "result": {"content": "a"}},
        ),
        event("assistant.message", data={"messageId": "2", "content": "done"}),
        event("assistant.message", agentId="x", data={"messageId": "3", "content": "aside"}),
        {"modelMetrics": {"m": {"usage": {"inputTokens": 10, "outputTokens": 2}}}},
        event("result", sessionId="s"),
    ],
    "codex": [
        event("thread.started", thread_id="s"),
        item("error", message="only a warning"),
        item("agent_message", text="looking"),
        item("command_execution", command="sh -lc ls", aggregated_output="a", status="completed"),
        item("agent_message", text="done"),
        event("turn.completed", usage={"input_tokens": 10, "output_tokens": 2}),
    ],
    "gemini": [
        event("init", session_id="s", model="m"),
        event("message", role="assistant", content="looking"),
        event("tool_use", tool_id="1", tool_name="run_shell_command"),
        event("tool_result", tool_id="1", status="success", output="a"),
        event("message", role="assistant", content="do"),
        event("message", role="assistant", content="ne"),
        event("result", status="success", stats={"total_tokens": 12}),
    ],
    "opencode": [
        opencode("text", text="looking"),
        opencode("tool_use", callID="1", tool="bash", state={"status": "completed", "output": "a"}),
        opencode("step_start"),
        opencode("text", text="done"),
        opencode(
            "step_finish",
            reason="stop",
            tokens={"input": 6, "output": 1, "reasoning": 1, "cache": {"read": 4, "write": 0}},
        ),
    ],
}
every_product = pytest.mark.parametrize("name", TRACES)


def lines(events):
    return "\r\n".join(["a warning", "[1]", *map(json.dumps, events)]).encode()


@every_product
def test_every_trace_reads_the_same(name):
    trace = product(name).parse(lines(TRACES[name]))
    [call] = trace.calls.values()
    assert (trace.output, trace.finished, trace.error) == ("done", True, "")
    assert (trace.tokens, trace.session) == (12, "s")
    assert (call.remark, call.result, call.succeeded) == ("looking", "a", True)
    assert product(name).kind_of(call.name, call.arguments) == "shell"


@pytest.mark.invariant(51)
@every_product
def test_a_trace_that_is_cut_anywhere_is_unfinished(name):
    whole = lines(TRACES[name])
    assert not any(product(name).parse(whole[:end]).finished for end in range(len(whole)))


@every_product
@given(data=st.data())
def test_a_field_of_the_wrong_shape_never_crashes_a_parser(name, data):
    events = json.loads(json.dumps(TRACES[name]))
    place = data.draw(st.sampled_from(events))
    while isinstance(place[key := data.draw(st.sampled_from(sorted(place)))], dict):
        place = place[key]
    place[key] = data.draw(st.sampled_from([None, 1, "x", [], [1], {}]))
    trace = product(name).parse(lines(events))
    assert all(isinstance(text, str) for text in (trace.output, trace.error, trace.model))


@pytest.mark.skipif(not CAPTURED.exists(), reason="no captured traces here")
@every_product
def test_captured_traces(name):
    ok, refused = (
        product(name).parse((CAPTURED / name / f"{kind}.jsonl").read_bytes())
        for kind in ("ok", "error-401")
    )
    assert (ok.output, ok.finished, ok.error) == ("Order 42 has shipped.", True, "")
    assert [call.succeeded for call in ok.calls.values()] == [True] * 3
    assert "401" in refused.error


BODY = "# Orders\n\nLook the order up first.\nUse $ARGUMENTS as its number."


@pytest.mark.invariant(50)
@pytest.mark.parametrize(
    ("call", "loads"),
    [
        (Call("Skill", {"skill": "orders"}, succeeded=True), True),
        (Call("Skill", {"skill": "orders"}, "Unknown skill"), False),
        (Call("Skill", {"skill": "orders-2"}, succeeded=True), False),
        (Call("Bash", {"command": "cat .claude/skills/orders/SKILL.md; false"}, BODY), True),
        (Call("Bash", {"command": "cat .claude/skills/*/SKILL.md"}, BODY, True), True),
        (Call("Bash", {"command": "cd .claude/skills/orders && cat SKILL.md"}, BODY, True), True),
        (Call("Bash", {"command": "wc .claude/skills/orders/SKILL.md"}, "3 9", True), False),
        (Call("Read", {"file_path": "vendor/my-orders/SKILL.md"}, BODY, True), False),
        (Call("Read", {"file_path": "drafts/orders/SKILL.md"}, "Other words", True), False),
    ],
)
def test_what_counts_as_a_load(call, loads):
    detector = SkillLoadDetector(
        product("claude-code"), [Skill("orders", "", BODY)], ".claude/skills"
    )
    assert detector.loaded_by(call) == (["orders"] if loads else [])


@pytest.mark.invariant(29)
@pytest.mark.parametrize(
    ("command", "hidden"),
    [
        ("cat .claude/skills/orders/refs/a.md", True),
        ("python .claude/skills/orders/scripts/make.py", False),
        ("ls .claude; rm -r data", False),
        ("cat notes.claude", False),
    ],
)
def test_a_judge_is_shown_work_but_not_reads_of_the_skill(command, hidden):
    detector = SkillLoadDetector(
        product("claude-code"), [Skill("orders", "", BODY)], ".claude/skills"
    )
    assert detector.reads_skill(Call("Bash", {"command": command})) == hidden


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        ("cat a", "read"),
        ("sed -n '1,9p' a", "read"),
        ("cat a > b", "shell"),
        ("cat a; rm a", "shell"),
    ],
)
def test_codex_reads_with_its_shell(command, kind):
    assert product("codex").kind_of("exec", {"_raw": f"tools.exec_command({command})"}) == "shell"
    assert product("codex").kind_of("exec_command", {"cmd": command}) == kind


LIMIT_HIT = "Output token limit hit. Resume directly"
CONTINUED = {
    "claude-code": [
        claude("assistant", type="text", text="draft"),
        claude("user", type="text", text="Stop hook feedback: again"),
        claude("assistant", type="text", text="PIN-"),
        claude("assistant", type="text", text="44"),
        claude("user", type="text", text=LIMIT_HIT),
        claude("assistant", type="text", text="71"),
        event("result", subtype="success", result="71"),
    ],
    "copilot": [
        event("assistant.message_delta", data={"messageId": "1", "deltaContent": "PIN-44"}),
        event("assistant.message_delta", data={"messageId": "2", "deltaContent": "71"}),
        event("assistant.message", data={"messageId": "2", "content": "71"}),
    ],
    "opencode": [
        opencode("text", text="PIN-44"),
        opencode("step_finish", reason="length"),
        opencode("step_start"),
        opencode("text", text="71"),
    ],
}


@pytest.mark.parametrize("name", CONTINUED)
def test_a_trace_gives_every_piece_of_a_continued_reply(name):
    assert product(name).parse(lines(CONTINUED[name])).output == "PIN-4471"


def test_codex_s_answer_is_every_message_after_its_last_call_but_commentary():
    phases = {"a": "final_answer", "b": "final_answer", "c": "commentary"}
    said = [event("agent_message", id=text, text=text, phase=phases[text]) for text in phases]
    events = [event("item.completed", item=message) for message in said]
    assert product("codex").parse(lines(events)).output == "a\n\nb"


@pytest.mark.parametrize(
    ("name", "tool", "arguments", "effect"),
    [
        ("claude-code", "Bash", {"command": "(cd src && /bin/ls) &>/dev/null; # see"}, "inspects"),
        ("claude-code", "Bash", {"command": "for f in *; do head $f; done"}, "inspects"),
        ("claude-code", "Bash", {"command": r"find . \( -name a \) -exec cat {} \;"}, "inspects"),
        ("claude-code", "Bash", {"command": "find . -exec rm {} +"}, "writes"),
        ("claude-code", "Bash", {"command": "find . -delete"}, "writes"),
        ("claude-code", "Bash", {"command": "echo $(make)"}, "unknown"),
        ("copilot", "str_replace_editor", {"command": "view"}, "inspects"),
        ("copilot", "str_replace_editor", {"command": "create"}, "writes"),
        ("copilot", "write_bash", {"input": "y"}, "unknown"),
        ("codex", "exec", {"_raw": 'await tools.exec_command({cmd: "rg --files"})'}, "inspects"),
        ("codex", "exec", {"_raw": 'await tools.exec_command({"cmd": "make"})'}, "unknown"),
        ("gemini", "run_shell_command", {"command": "git -C . status; node --version"}, "inspects"),
        ("opencode", "bash", {"command": "ls | xargs rm"}, "writes"),
    ],
)
def test_looking_around_is_told_from_work(name, tool, arguments, effect):
    call = ToolCall(tool, arguments, kind=product(name).kind_of(tool, arguments))
    limit = turn_limit(EvalCase(name="a", task="a", decision_turns=1), 1, [call])
    assert effect_of(call) == effect
    assert (limit is not None) == (effect == "writes")
