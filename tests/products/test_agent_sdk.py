"""The real SDK, with the Claude Code that it bundles."""

import asyncio
import shutil
from importlib import import_module

import pytest

from model_server import Reply, in_turn
from plugin_example import CARD, PLUGIN, PRIVACY, RESTRICTED, TwoSubagents, denials, shipping
from skill_lens_core import UserError, load_suites
from skills import skill

sdk = pytest.importorskip("claude_agent_sdk")
SkillHooks = import_module("skill_lens_products.agent_sdk").SkillHooks

pytestmark = pytest.mark.on_products("claude-code")
QUIET = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS")


@pytest.fixture
def work(tmp_path):
    shutil.copytree(PLUGIN / "skills", tmp_path / "work/.claude/skills")
    return tmp_path / "work"


def converse(work, *prompts, skills=None, **options):
    checks = SkillHooks(load_suites(skills or work / ".claude/skills"), work)
    settings = sdk.ClaudeAgentOptions(
        cwd=work,
        hooks=checks.hooks,
        setting_sources=["project"],
        allowed_tools=["Skill", "Agent", "Write", "Bash"],
        permission_mode="dontAsk",
        env=dict.fromkeys(QUIET, "1"),
        **options,
    )

    async def talk():
        async with sdk.ClaudeSDKClient(settings) as client:
            for prompt in prompts:
                await client.query(prompt)
                async for _ in client.receive_response():
                    pass
        return await checks.score()

    score = asyncio.run(talk())
    assert not score.errored, score.detail
    return checks, {check.id: check for check in score.checks}


def texts(work):
    return {path.name: path.read_text() for path in work.rglob("*.txt")}


@pytest.mark.parametrize("prefix", ["", "plugin:"], ids=["project", "plugin"])
def test_each_skill_is_held_to_its_own_checks_and_the_global_one(product, work, prefix):
    says = product.says
    product.plays(
        says.load(f"{prefix}reporter"),
        says.write("notes.txt", "by the reporter"),
        says.write("out/card.txt", CARD),
        says.load(f"{prefix}editor"),
        says.write("notes.txt", "by the editor"),
        says.shell(f"echo {CARD} > card.txt"),
    )
    options = {"skills": PLUGIN, "plugins": [{"type": "local", "path": str(PLUGIN)}]}
    hooks, checks = converse(work, "go", **options if prefix else {})
    assert denials(hooks) == [RESTRICTED, PRIVACY, PRIVACY]
    assert (checks["stays-in-out"].passed, checks["no-card-numbers"].passed) == (False, True)
    assert texts(work) == {"notes.txt": "by the editor"}


def test_parallel_subagents_keep_their_own_scopes(product, work):
    product.server.script = TwoSubagents(product.says)
    hooks, _ = converse(work, "OUTER")
    assert (denials(hooks), texts(work)) == ([RESTRICTED], {"editor.txt": "mine"})


def test_a_skill_named_in_a_prompt_stays_active_and_its_redirect_is_caught(product, work):
    redirect = Reply(calls=[product.says.shell("echo x > stray.txt")])
    product.server.script = in_turn(Reply("ready"), redirect, Reply("ok"))
    _, checks = converse(work, "/reporter get ready", "go on")
    assert "'stray.txt' was changed" in checks["stays-in-out"].evidence


def test_stop_checks_send_the_agent_back_and_functions_see_the_finished_run(product, work):
    polite = {"name": "polite", "check": "regex_deny", "pattern": "rude", "event": "stop"}
    echo = "def evaluate(context):\n    return True, context['task'] + ': ' + context['output']"
    skill(work / ".claude/skills", files=shipping(polite | {"retries": 1}, echo=echo))
    product.server.script = in_turn(Reply("rude"), Reply("ok"))
    _, checks = converse(work, "/demo go")
    assert (checks["polite"].passed, checks["echo"].evidence) == (True, "/demo go: ok")
    assert "sent back 1 time" in checks["polite"].evidence


def test_hooks_that_were_never_installed_give_no_pass(work):
    assert asyncio.run(SkillHooks(load_suites(PLUGIN), work).score()).errored


def test_a_check_that_needs_a_judge_is_refused_without_one(tmp_path):
    path = skill(tmp_path, files=shipping({"name": "kind", "prompt": "It is kind."}))
    with pytest.raises(UserError, match="'kind' needs a judge"):
        SkillHooks(load_suites(path), tmp_path)
