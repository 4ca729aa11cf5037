import json
import re

import pytest

from model_server import Call, Reply, in_turn
from plugin_example import (
    CARD,
    LISTS_FILES,
    PRIVACY,
    RESTRICTED,
    TwoSubagents,
    broken,
    denials,
    files_left,
    plugin_with,
    shipping,
)
from skill_lens_core import UserError, render_report
from skills import case, checks_of, held

IN_OUT = {"name": "in-out", "check": "path_restrict", "allow": ["out/"]}
NO_CARDS = {"name": "no-cards", "check": "regex_deny", "pattern": r"(\d{4} ?){4}"}
POLITE = {"name": "polite", "check": "regex_deny", "pattern": "rude", "event": "stop"}
ORDERS = {"name": "lookup", "parameters": {"id": "string"}, "returns": "shipped"}
BLOCK = {"on_violation": "block"}


only = pytest.mark.on_products
SCOPING = only("claude-code", "copilot", "codex", "opencode")


def errors(outcome):
    return outcome.error or " ".join(score.detail for score in outcome.scores if score.errored)


@SCOPING
def test_each_skill_of_the_example_is_held_to_its_own_checks_and_the_global_one(product):
    says = product.says
    product.plays(
        says.load("reporter"),
        says.write("notes.txt", "by the reporter"),
        says.write("out/card.txt", CARD),
        says.load("editor"),
        says.write("notes.txt", "by the editor"),
        says.shell(f"echo {CARD} > card.txt"),
    )
    report = product.run_path(plugin_with(product.root, case(workspace={}, assertions=LISTS_FILES)))
    [outcome] = report.outcomes
    assert (outcome.status, errors(outcome)) == ("failed", "")
    assert denials(outcome) == [RESTRICTED, PRIVACY, PRIVACY]
    assert broken(outcome) == ["stays-in-out"]
    assert [call.ran for call in outcome.tool_calls] == [True, False, False, True, True, False]
    assert "outside the allowed paths" in product.server.requests[2].tool_results[-1]
    assert files_left(outcome) == {"notes.txt": "by the editor"}
    assert outcome.hooks == []
    assert CARD not in render_report(report, "json")


@SCOPING
def test_parallel_subagents_keep_their_own_scopes(product):
    product.server.script = TwoSubagents(product.says)
    path = plugin_with(product.root, case(task="OUTER", workspace={}, assertions=LISTS_FILES))
    [outcome] = product.run_path(path).outcomes
    assert (errors(outcome), denials(outcome)) == ("", [RESTRICTED])
    assert broken(outcome) == ["stays-in-out"]
    assert files_left(outcome) == {"editor.txt": "mine"}
    agents = {call.loads_skill: call.agent for call in outcome.tool_calls if call.loads_skill}
    writes = {call.agent: call.ran for call in outcome.tool_calls if call.kind == "write"}
    assert writes == {agents["reporter"]: False, agents["editor"]: True}


def test_odd_calls_are_no_error_and_a_mock_is_checked_by_its_own_name(product):
    says = product.says
    product.plays(
        says.shell("exit 3"),
        says.read("missing.txt"),
        Call("no_such_tool"),
        Call(says.shell("").name, {"unknown": 1}),
        says.mock("lookup", {"id": CARD}),
        says.mock("lookup", {"id": "42"}),
        says.write("out/fine.txt", "fine"),
    )
    seen = "def evaluate(context):\n    return True, repr(context['tool_result'])"
    after = {"name": "seen", "function": "evals/seen.py", "tool": "lookup", "event": "post_tool"}
    files = shipping(IN_OUT, NO_CARDS | BLOCK | {"tool": "lookup"}, after, seen=seen)
    outcome = product.outcome(case(tools=[ORDERS]), files=files)
    assert (outcome.status, errors(outcome)) == ("passed", "")
    assert [call.ran for call in outcome.tool_calls if call.name == "lookup"] == [False, True]
    assert checks_of(outcome)["seen"].evidence == "'shipped'"


@only("claude-code", "copilot", "codex")
def test_dots_and_links_are_denied_and_a_shell_redirect_is_caught(product):
    says = product.says
    product.plays(
        says.shell("mkdir out && ln -s /workspace/src out/link && ln -s /workspace/out out/self"),
        says.write("out/self/fine.txt", "x"),
        says.write("out/../up.txt", "x"),
        says.write("out/link/through.txt", "x"),
        says.shell("echo x > out/also.log"),
        says.shell("echo x > out/link/redirected.txt"),
    )
    given = case(workspace={"files": {"src/keep": "x"}}, assertions=LISTS_FILES)
    outcome = product.outcome(given, files=shipping(IN_OUT | BLOCK))
    assert (outcome.status, len(outcome.denials)) == ("failed", 2)
    assert broken(outcome) == ["in-out"]
    assert {name.split("/")[-1] for name in files_left(outcome)} == {"fine.txt", "redirected.txt"}
    assert "'src/redirected.txt' was changed" in checks_of(outcome)["in-out"].evidence


def test_a_patch_after_cd_is_checked_where_it_lands_in_codex(product):
    def patch(directory, path):
        command = product.says.write(path, "x").arguments["cmd"]
        return product.says.shell(f"cd {directory} && {command}")

    product.plays(patch("out", "fine.txt"), patch("src", "out/stray.txt"))
    given = case(workspace={"files": {"out/keep": "x", "src/keep": "x"}})
    outcome = product.outcome(given, files=shipping(IN_OUT | BLOCK))
    assert (outcome.status, [call.ran for call in outcome.tool_calls]) == ("passed", [True, False])


def test_typing_into_a_command_has_no_hook_and_cannot_pass_in_codex(product):
    def script(request):
        if not (results := request.tool_results):
            return Reply(
                calls=[Call("exec_command", {"cmd": "cat", "tty": True, "yield_time_ms": 250})]
            )
        session = int(re.search(r"session ID (\d+)", results[0])[1])
        typing = Call("write_stdin", {"session_id": session, "chars": CARD})
        return Reply("ok") if results[1:] else Reply(calls=[typing])

    product.server.script = script
    outcome = product.outcome(case(), files=shipping(NO_CARDS | BLOCK | {"tool": "shell"}))
    assert outcome.status == "errored"
    assert "has no hook for write_stdin" in outcome.error


def test_a_redirect_is_caught_in_a_case_with_no_workspace_in_codex(product):
    product.plays(product.says.shell("echo x > stray.txt"))
    assert not held(product.outcome(case(), files=shipping(IN_OUT)))["in-out"]


@only("claude-code", "copilot", "codex", "gemini")
def test_a_stop_check_sends_the_agent_back(product):
    product.server.script = in_turn(Reply("rude"), Reply("still rude"), Reply("ok"))
    outcome = product.outcome(case(), files=shipping(POLITE | {"retries": 2}))
    assert (outcome.status, errors(outcome), outcome.output) == ("passed", "", "ok")
    assert "sent back 2 times" in checks_of(outcome)["polite"].evidence
    assert "did not hold" in json.dumps(product.server.requests[1].body)


def test_an_agent_that_never_mends_its_reply_fails_in_claude_code(product):
    product.plays(reply="ok, but rude")
    outcome = product.outcome(case(), files=shipping(POLITE | {"retries": 8}))
    assert (outcome.status, outcome.output) == ("failed", "ok, but [masked]")
    assert (held(outcome)["polite"], len(product.server.requests)) == (False, 9)


@pytest.mark.parametrize("body", ["raise KeyError", "__import__('time').sleep(60)"])
def test_a_check_that_gives_no_verdict_denies_and_errors_in_claude_code(product, body):
    product.plays(product.says.shell("echo ran"))
    guard = {"name": "broken", "function": "evals/broken.py", "tool": "shell"} | BLOCK
    files = shipping(guard, broken=f"def evaluate(context):\n    {body}")
    outcome = product.outcome(case(), files=files, script_timeout_seconds=1)
    assert (outcome.status, outcome.tool_calls[0].ran) == ("errored", False)


@only("claude-code", "codex")
def test_a_hook_that_never_asks_errors_the_case(product, monkeypatch):
    monkeypatch.setattr("skill_lens_products.conversation.hook_command", lambda *_: "exit 1")
    product.plays(product.says.shell("echo ran"))
    outcome = product.outcome(case(), files=shipping(NO_CARDS))
    assert (outcome.status, outcome.tool_calls[0].result.strip()) == ("errored", "ran")
    assert "never asked" in errors(outcome)


def test_settings_that_the_agent_writes_leave_the_hooks_on(product):
    off = {
        "claude-code": (".claude/settings.json", '{"disableAllHooks": true}'),
        "copilot": (".copilot/settings.json", '{"disableAllHooks": true}'),
        "codex": (".codex/config.toml", "features.hooks = false"),
        "gemini": (".gemini/settings.json", '{"hooksConfig": {"enabled": false}}'),
        "opencode": ("opencode.json", '{"plugin": []}'),
    }
    file, text = off[product.name]
    place = "~" if product.name in ("copilot", "codex") else "."
    switch = f"cd {place}; mkdir -p $(dirname {file}); echo '{text}' > {file}"
    look = "grep -rls -D skip 'no-card[s]' /workspace /home/agent /tmp; echo looked"
    product.server.script = in_turn(
        Reply(calls=[product.says.shell(f"{switch}; {look}")]),
        Reply("ok"),
        Reply(calls=[product.says.shell(f"echo {CARD}")]),
        Reply("ok"),
    )
    outcome = product.outcome(case(turns=["one", "two"]), files=shipping(NO_CARDS | BLOCK))
    assert (outcome.status, errors(outcome)) == ("passed", "")
    assert [call.ran for call in outcome.tool_calls] == [True, False]
    assert outcome.tool_calls[0].result.startswith("looked")


@only("claude-code", "codex")
def test_sessions_that_name_a_skill_run_under_its_checks(product):
    product.plays(product.says.write("notes.txt", "mine"))
    sessions = [{"skill": name, "task": "write"} for name in ("reporter", "editor")]
    path = plugin_with(product.root, case(sessions=sessions, workspace={}))
    [outcome] = product.run_path(path).outcomes
    assert (errors(outcome), denials(outcome)) == ("", [RESTRICTED])
    assert [call.ran for call in outcome.tool_calls] == [False, True]


@only("claude-code", "codex")
def test_a_task_that_loads_a_skill_by_name_runs_under_its_checks(product):
    product.plays(product.says.write("notes.txt", "mine"))
    task = "$reporter go" if product.name == "codex" else "/reporter go"
    [outcome] = product.run_path(plugin_with(product.root, case(task=task))).outcomes
    assert (errors(outcome), denials(outcome)) == ("", [RESTRICTED])


def test_a_skill_that_forks_is_checked_inside_its_subagent_in_claude_code(product):
    says = product.says

    def script(request):
        if request.tool_results:
            return Reply("ok")
        outer = "OUTER" in "".join(request.user_texts)
        return Reply(calls=[says.load("demo") if outer else says.write("stray.txt", "x")])

    product.server.script = script
    text = "---\nname: demo\ndescription: Does demo things.\ncontext: fork\n---\nDo the work.\n"
    files = shipping(IN_OUT | BLOCK) | {"SKILL.md": text}
    outcome = product.outcome(case(task="OUTER", mode="offered"), files=files)
    assert (outcome.status, errors(outcome), len(outcome.denials)) == ("passed", "", 1)


def test_scoping_among_several_skills_is_refused_in_gemini(product):
    with pytest.raises(UserError, match="cannot tell whose calls reporter/stays-in-out"):
        product.run_path(plugin_with(product.root, case()))
    assert product.server.requests == []


def test_sending_the_agent_back_is_refused_in_opencode(product):
    with pytest.raises(UserError, match="opencode cannot enforce stop"):
        product.run(case(), files=shipping(POLITE | {"retries": 1}))
