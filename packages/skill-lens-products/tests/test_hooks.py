"""A product that misuses its hooks, as no real one can be made to."""

import pytest

from plugin_example import shipping
from skill_lens_core import UserError
from skills import case

# Each step asks the hooks or not, and then prints the call as having run.
HOOKED = """
ask().read()
settings = json.loads(next(a for a in sys.argv if a.startswith("--settings=")).split("=", 1)[1])

def hook(event, text=None, **payload):
    command = settings["hooks"][event][0]["hooks"][0]["command"]
    text = text or json.dumps({"hook_event_name": event, **payload})
    return subprocess.run(command, shell=True, input=text, text=True, capture_output=True).stdout

def run(name, arguments, events=("PreToolUse", "PostToolUse")):
    key = str(time.monotonic())
    for event in events:
        ended = {"tool_response": "done"} if event == "PostToolUse" else {}
        hook(event, tool_name=name, tool_input=arguments, tool_use_id=key, **ended)
    use = {"type": "tool_use", "id": key, "name": name, "input": arguments}
    result = {"type": "tool_result", "tool_use_id": key, "content": "done"}
    for kind, block in (("assistant", use), ("user", result)):
        print(json.dumps({"type": kind, "message": {"id": key, "content": [block]}}))
"""
DENY = {"name": "deny", "check": "regex_deny", "pattern": "secret"}
BLOCK = DENY | {"on_violation": "block"}
pytestmark = pytest.mark.sandbox


def outcome_of(bench, steps, guard=BLOCK, reply="ok"):
    source = f"{HOOKED}\n{steps}\nfinish({reply!r})"
    return bench.claude(source, files=shipping(guard)).outcomes[0]


@pytest.mark.parametrize(
    ("steps", "said"),
    [
        ("run('Bash', {'command': 'a'}); run('Bash', {'command': 'b'}, ())", "never asked"),
        ("run('Bash', {'command': 'secret'})", "never asked"),
        ("run('Skill', {'skill': 'demo'}, ['PreToolUse'])", "of loading demo"),
        ("hook('PreToolUse', 'not JSON')", "could not answer"),
    ],
    ids=["skipped", "denial ignored", "load unheard", "garbled"],
)
def test_a_hook_that_fails_errors_the_case(bench, provider, steps, said):
    outcome = outcome_of(bench, steps)
    assert outcome.status == "errored"
    assert said in (outcome.error or outcome.scores[-1].detail)


def test_a_result_that_no_hook_told_of_is_checked_from_the_trace(bench, provider):
    guard = DENY | {"pattern": "done", "event": "post_tool"}
    assert outcome_of(bench, "run('Bash', {}, ['PreToolUse'])", guard).status == "failed"


@pytest.mark.parametrize("steps", ["", "hook('Stop', last_assistant_message='ok')"])
def test_the_reply_is_checked_whatever_the_stop_hook_was_shown(bench, provider, steps):
    guard = DENY | {"event": "stop", "retries": 1}
    assert outcome_of(bench, steps, guard, reply="ok, a secret").status == "failed"


def test_a_hook_outlasts_its_launch(bench, provider):
    source = f"{HOOKED}\nfinish(settings['hooks']['PreToolUse'][0]['hooks'][0]['timeout'])"
    report = bench.claude(source, files=shipping(DENY), options={"timeout_seconds": 900})
    assert int(report.outcomes[0].output) > 900


def test_a_case_with_no_checks_gets_no_hooks(bench, provider):
    [outcome] = bench.claude(f"{HOOKED}\nfinish('hooks' in settings)").outcomes
    assert outcome.output == "False"


@pytest.mark.parametrize(
    ("runner", "table", "said"),
    [
        ("claude-code", {"args": ["--settings=mine.json"]}, "--settings would turn off"),
        ("cli", {"command": ["echo", "{prompt}"], "pass_env": []}, "cli cannot enforce pre_tool"),
    ],
)
def test_a_launch_that_can_have_no_hooks_is_refused(bench, provider, runner, table, said):
    with pytest.raises(UserError, match=said):
        bench.run(runner, table, case(), files=shipping(DENY))
