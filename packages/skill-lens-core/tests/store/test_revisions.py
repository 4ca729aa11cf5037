"""An upgrade keeps the store, unless it changes what an agent is sent or can do.

Each revision in `agent/identity.py` is the digest of what the fixed run here was sent. When a new
tool, prompt or limit can act on a run, make this run meet it.
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

import skill_lens_core
from simulated import Model, in_turn, run_on, say, use
from skill_lens_core import RunResult, Settings, run_evals
from skill_lens_core.agent import identity
from skill_lens_core.grading.verdicts import JUDGE_INSTRUCTIONS
from skill_lens_core.model_adapter import ModelRunner
from skill_lens_core.models.mocks import BUILTIN_TOOLS
from skills import Plain, case, skill

MOCKS = [
    {"name": "empty"},
    {"name": "sequence", "description": "In turn", "returns": ["1", "2"]},
    {
        "name": "lookup",
        "parameters": {"q": "string"},
        "returns": [{"when": {"q": "a"}, "value": "A"}],
    },
]
GUARDS = [
    {"name": "out", "check": "path_restrict", "allow": ["out/"], "on_violation": "block"},
    {"name": "polite", "check": "regex_deny", "pattern": "rude", "event": "stop", "retries": 1},
]
CALLS = [
    *(("empty", {}), ("sequence", {}), ("sequence", {}), ("unknown", {})),
    *(("lookup", {"q": "a"}), ("lookup", {"q": "b"})),
    *(("write_file", {"path": path, "content": "text"}) for path in ("out/a", "b", "../c")),
    *(("read_file", {"path": path}) for path in ("in", "missing", 7)),
    *(("list_files", {}), ("list_skill_files", {})),
    *(("read_skill_file", {"path": path}) for path in ("guide.md", "evals/in")),
    *(("run_script", {"path": path, "args": ["x"]}) for path in ("scripts/a.sh", "guide.md")),
    ("other", {}),
]
OPTIONS = {"allow_scripts": True, "script_sandbox": "off", "concurrency": 1, "store": ""}


@pytest.fixture
def path(tmp_path):
    files = {
        "guide.md": "A guide",
        "evals/in": "input",
        "evals.yaml": json.dumps({"evals": GUARDS}),
        "scripts/a.sh": 'echo "$1"; echo no >&2; exit 3',
    }
    world = {"workspace": {"from": "in"}, "tools": MOCKS, "skills": ["other"]}
    cases = (
        case("tools", **world),
        case("turns", turns=["first", "second"], mode="offered"),
        case("sessions", sessions=["first", "second"], workspace={}),
        case("trigger", mode="offered", workspace={}, trajectory={"skill_triggered": False}),
        case("listed", tools=[{"name": f"t{n}"} for n in range(128)], skills=["other"]),
    )
    skill(tmp_path, name="other")
    return skill(tmp_path, *cases, files=files)


def assert_is(name, sent):
    digest = hashlib.sha256(msgspec.json.encode(sent)).hexdigest()[:12]
    advice = f"this change empties users' stores; if it is meant, set {name} to {digest!r}"
    assert getattr(identity, name) == digest, advice


def without_tiers(messages):
    """The tier in a reply's usage is never sent back, and the digests predate it."""
    plain = msgspec.to_builtins(messages)
    for message in plain:
        if usage := message.get("usage"):
            del usage["service_tier"]
    return plain


def test_the_tools_revision_is_what_the_tools_answer(path):
    async def run(skill, case, context):
        seen.append([skill.name, case.task, case.mode, context.tools.specs])
        for name, arguments in CALLS if case.name == "tools" else ():
            seen.append(await context.tools.call(name, arguments))
        seen.append(await context.guards.at_stop("rude"))
        return RunResult(output="ok", tool_calls=context.tools.calls, skill_triggered=False)

    seen, runner = [], Plain(run)
    runner.holds_conversations = runner.offers_several_skills = True
    runner.guard_events = ("pre_tool", "post_tool", "stop")
    assert run_evals(path, runner=runner, **OPTIONS).summary.errored == 0
    assert {name for name, _ in CALLS} >= set(BUILTIN_TOOLS)
    files = {
        "SKILL.md": "Read guide.md.",
        "guide.md": "",
        "evals.yaml": json.dumps({"evals": GUARDS[1:]}),
    }
    run_evals(skill(path.parent, case(), name="reads", files=files), runner=runner, **OPTIONS)
    assert_is("TOOLS_REVISION", seen)


def test_the_loop_revision_is_what_the_model_is_sent(path):
    def reply(request):
        if any(tool.name == "lookup" for tool in request.tools):
            return next(replies, say())
        is_trigger = {"demo", "list_files"} <= {tool.name for tool in request.tools}
        return use("list_files") if is_trigger else say()

    replies = iter([use("empty"), use("lookup", '{"q'), say("rude")])
    run_on(model := Model(reply), path, baseline="none", **OPTIONS)
    assert_is(
        "LOOP_REVISION", [[sent.system, without_tiers(sent.messages)] for sent in model.requests]
    )


@pytest.mark.sandbox
def test_the_shell_revision_is_what_an_agent_with_a_shell_is_sent(tmp_path):
    fake = {"name": "gh", "returns": [{"when": "pr", "stdout": "made"}]}
    one = case(workspace={"git": True, "setup": "touch a"}, commands=[fake])
    commands = (
        'gh pr; gh other; git log --format="%H %s"; git status -s; ls "$SKILL_DIR"; exit 3',
        "echo $LANG $TZ $USER; cat ~/.gitconfig; seq 10000",
    )
    asked = [use("run_command", {"command": command}) for command in commands]
    model = in_turn(*asked, say())
    # Not `run_on`, whose clock would skip to each command's timeout.
    run_evals(skill(tmp_path, one, files={"guide.md": ""}), runner=ModelRunner(model, Settings()))
    last = model.requests[-1]
    assert_is("SHELL_REVISION", [last.system, last.tools, without_tiers(last.messages)])


def test_the_judge_revision_is_what_the_judge_is_sent_and_how_it_is_read(tmp_path):
    verdict = json.dumps({"checks": [{"id": "r1", "passed": True, "evidence": "ok"}]})
    spec = {"rubric": ["Good"], "expected": "E", "include": ["tools", "files"], "artifacts": ["x"]}
    path = skill(tmp_path, case(turns=["a", "b"], workspace={}, judge=spec))
    readings = []
    for said in ("ok", verdict):
        for reply in (verdict, f"So: {verdict}", f"<think>{verdict}</think>", verdict * 2):
            agent = in_turn(use("write_file", {"path": "a", "content": "a"}), say(said))
            (outcome,) = run_on(agent, path, judge := in_turn(say(reply))).outcomes
            asked = [[sent.messages, sent.reply_schema] for sent in judge.requests]
            readings.append([JUDGE_INSTRUCTIONS, asked, outcome.status])
    for statement, size in (("Names Heron", 200_000), ("Good", 4_000)):
        path = skill(tmp_path, case(judge={"rubric": [statement]}))
        agent, judge = in_turn(say("ok " * 2_000)), in_turn(say(verdict))
        run_on(agent, path, judge, judge_part_characters=size)
        readings.append([sent.messages for sent in judge.requests])
    assert_is("JUDGE_REVISION", readings)


RUN_ONCE = """
import sys
from simulated import in_turn, run_on, say
model = in_turn(say())
model.served = "weights"
print(run_on(model, sys.argv[1]).reuse.reused)
"""


def test_an_upgrade_costs_a_run_only_if_the_agent_is_sent_something_else(tmp_path):
    def reused_after(file, old, new):
        edited = release / "skill_lens_core" / file
        edited.write_text(edited.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
        env = os.environ | {"PYTHONPATH": os.pathsep.join([str(release), *sys.path])}
        command = [sys.executable, "-B", "-c", RUN_ONCE, path]
        return int(subprocess.run(command, env=env, check=True, capture_output=True).stdout)

    path, release = skill(tmp_path, case()), tmp_path / "release"
    shutil.copytree(Path(skill_lens_core.__file__).parent, release / "skill_lens_core")
    assert reused_after("agent/loop.py", "import json", "import json") == 0
    assert reused_after("agent/loop.py", "import json", "import json  # A new release.") == 1
    assert reused_after("agent/prompts.py", "helpful", "terse") == 0
