"""A product's results are reused, until anything changes that could change them."""

import asyncio
import hashlib
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import skill_lens_products
from model_server import ModelServer, server
from plugin_example import shipping
from skill_lens_core.environment import confinement
from skill_lens_core.environment.supervised import BARE_PYTHON
from skill_lens_core.models.settings import Settings
from skill_lens_core.plugin.protocols import Preflight
from skill_lens_products import installation, launch_identity, sandbox_layout
from skill_lens_products.hooks.service import hook_command
from skill_lens_products.presets import claude_code, codex, copilot, gemini, opencode
from skills import SKILL_MD, case, write

pytestmark = pytest.mark.sandbox
BODY = {"model": "m-1", "max_tokens": 9, "messages": [{"role": "user", "content": SKILL_MD}]}
AGENT = f"ask(body={json.dumps(BODY)!r}).read(); finish('ok')"


@pytest.fixture
def reuses(bench, provider, monkeypatch):
    """Whether a run, with these changes to the first one, comes from the store."""
    data = write(bench.root / "project", {"data.txt": "1"})
    monkeypatch.setenv("MY_MODEL", "small")
    monkeypatch.setenv("MY_TOKEN", "tok-9fK2mQ7xL4vB8nR1sT6w")

    def run(options=None, **settings):
        table = {"pass_env": ["MY_MODEL", "MY_TOKEN"], "read_paths": [str(data)], **(options or {})}
        [outcome] = bench.claude(AGENT, options=table, store=data / "kept", **settings).outcomes
        assert outcome.status == "passed"
        return outcome.age_seconds is not None

    assert not run()
    return run


def test_a_new_key_or_token_is_the_same_agent(reuses, provider, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-another-key")
    monkeypatch.setenv("MY_TOKEN", "tok-3hJ8pZ5cY2dN7gW4aE9u")
    assert (reuses(), len(provider.requests)) == (True, 1)


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [("CLAUDE_CODE_MAX_OUTPUT_TOKENS", "64", "4096"), ("PROJECT_KEY", "BILLING", "SHIPPING")],
)
def test_a_setting_that_is_named_like_a_secret_makes_another_agent(
    bench, provider, monkeypatch, name, first, second
):
    bench.claude(AGENT)
    monkeypatch.setenv(name, first)
    before = fingerprint_of(pass_env=[name])
    monkeypatch.setenv(name, second)
    assert fingerprint_of(pass_env=[name]) != before


def test_other_settings_make_another_agent(reuses):
    for options in ({"model": "m-2"}, {"args": ["-x"]}, {"allow_hosts": ["localhost:1"]}):
        assert not reuses(options)
    assert not reuses(prices={"m-1": {"input": 1, "output": 2}})
    assert not reuses(product_sandbox="auto")


def test_another_environment_makes_another_agent(reuses, bench, monkeypatch):
    monkeypatch.setenv("MY_MODEL", "large")
    assert not reuses()
    monkeypatch.delenv("MY_TOKEN")
    assert not reuses()
    write(bench.root / "project", {"data.txt": "2"})
    assert not reuses()
    monkeypatch.setattr(server, "_MODELS", {"data": [{"id": "swapped"}]})
    assert not reuses()
    install = bench.install
    bench.install = lambda name, source: install(name, source.replace("9.8.7", "9.8.8"))
    assert [reuses(), reuses()] == [False, True]
    with ModelServer() as other:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", other.url)
        assert not reuses()


def test_an_agent_that_cannot_be_identified_is_never_reused(reuses, bench, monkeypatch):
    for _ in range(2):
        assert not reuses(product_sandbox="off")
        assert not reuses({"command": ["claude", "{prompt}"]})
        assert bench.shell("echo ok").outcomes[0].age_seconds is None
    monkeypatch.setattr(server, "_MODELS", {})
    assert [reuses(), reuses()] == [False, False]


def test_a_reused_result_still_names_the_host_that_was_blocked(bench, provider):
    with ModelServer() as second:
        fetch = f"import urllib.request as r\ntry: r.urlopen('{second.url}')\nexcept OSError: "
        _, again = (bench.claude(fetch + AGENT).outcomes[0] for _ in range(2))
    [note] = again.notes
    assert f'allow_hosts = ["127.0.0.1:{second.port}"]' in note
    assert (len(provider.requests), second.connections) == (1, 0)


def fingerprint_of(product=claude_code.PRODUCT, **table):
    async def ask():
        runner = claude_code.ProductRunner(product, Settings(runners={product.name: table}))
        await runner.preflight(Preflight(suites=(), private_places=frozenset()))
        try:
            return json.dumps(await runner.fingerprint())
        finally:
            await runner.aclose()

    return asyncio.run(ask())


def test_an_upgrade_that_sends_the_same_keeps_the_store(bench, provider):
    assert bench.claude(AGENT, store=bench.root / "kept").outcomes[0].status == "passed"
    upgraded = bench.root / "upgraded/skill_lens_products"
    shutil.copytree(Path(skill_lens_products.__file__).parent, upgraded)
    with (upgraded / "presets/claude_code.py").open("a") as source:
        source.write("print('upgraded')")
    arguments = f"{str(bench.root / 'project/demo')!r}, store={str(bench.root / 'kept')!r}"
    run = f"import skill_lens_core as s; s.run_evals({arguments}, runner='claude-code')"
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(upgraded.parent), *sys.path])}
    printed = subprocess.check_output([sys.executable, "-c", run], env=env, text=True)
    assert (printed, len(provider.requests)) == ("upgraded\n", 1)


@pytest.mark.parametrize(
    ("module", "name", "value"),
    [
        (claude_code, "_SETTINGS", {}),
        (claude_code, "_ENVIRONMENT", {}),
        (claude_code, "_STILL_BUNDLED", ()),
        (claude_code, "STAGES", {"OnlyWithHooks": "stop"}),
        (launch_identity, "INLINE_PROMPT", "{task}"),
        (launch_identity, "SYSTEM_PATHS", ("/",)),
        (launch_identity, "BEHAVIOUR", "other"),
        (sandbox_layout, "PROXY_VARIABLES", ()),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isupper() else "",
)
def test_an_upgrade_that_sends_something_else_does_not(provider, monkeypatch, module, name, value):
    before = fingerprint_of()
    monkeypatch.setattr(module, name, value)
    assert fingerprint_of() != before


def test_a_product_s_own_facts_count_but_not_its_advice(provider):
    before, product = fingerprint_of(), claude_code.PRODUCT
    for change in ({"force": "{task}"}, {"command": ("claude",)}, {"judge_request": {"a": 1}}):
        assert fingerprint_of(replace(product, **change)) != before
    assert fingerprint_of(replace(product, install="brew", how_to_log_in="ask")) == before


def test_the_sandbox_s_own_options_count(provider, monkeypatch):
    before, usual = fingerprint_of(), confinement.bubblewrap_options
    monkeypatch.setattr(confinement, "bubblewrap_options", lambda p: ["--unshare-ipc", *usual(p)])
    assert fingerprint_of() != before


def test_a_new_option_is_in_the_key(provider, monkeypatch):
    class Newer(installation.PresetOptions):
        effort: str = ""

    monkeypatch.setattr(installation, "PresetOptions", Newer)
    assert fingerprint_of(effort="low") != fingerprint_of(effort="high")


@pytest.mark.parametrize("preset", [claude_code, codex, copilot, gemini, opencode])
def test_the_key_holds_no_path_and_no_passed_value(bench, provider, monkeypatch, preset):
    for name in ("OPENAI", "GOOGLE_GEMINI", "COPILOT_PROVIDER"):
        monkeypatch.setenv(f"{name}_BASE_URL", provider.url)
    monkeypatch.setenv("DATABASE_URL", "postgres://app:hunter2@db")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(bench.root))
    key = fingerprint_of(preset.PRODUCT, model="openai/m-1", pass_env=["DATABASE_URL"])
    assert "DATABASE_URL" in key
    private = ("hunter2", bench.key, str(bench.root), sys.prefix, sandbox_layout.PIPE_SCRIPT)
    assert [text for text in private if text in key] == []


# It sends its model all that code gave it: its prompt, its files, and the answer to each question.
EXCHANGE = """
import glob, urllib.request
heard = [prompt, sorted(glob.glob(".claude/**", recursive=True))]
heard.append(ask("/v1/files").status)
flags = dict(argument.split("=", 1) for argument in sys.argv if "=" in argument)

def send(command, *messages, **how):
    lines = "".join(json.dumps(message) + "\\n" for message in messages)
    heard.append(subprocess.run(command, input=lines, text=True, capture_output=True, **how).stdout)

def hook(event, **payload):
    command = json.loads(flags["--settings"])["hooks"][event][0]["hooks"][0]["command"]
    send(command, {"hook_event_name": event, **payload}, shell=True)

[server] = json.loads(flags["--mcp-config"])["mcpServers"].values()
questions = [("initialize", {"protocolVersion": "2025-11-25"}), ("tools/list", {})]
for name in ("blank", "steps", "steps", "steps", "table", "unknown"):
    questions.append(("tools/call", {"name": name, "arguments": {"id": "2"}}))
messages = [{"jsonrpc": "2.0", "id": 1, "method": m, "params": p} for m, p in questions]
send([server["command"], *server["args"]], *messages)
for command in ("ls", "cat secret"):
    hook("PreToolUse", tool_name="Bash", tool_input={"command": command}, tool_use_id=command)
hook("Stop", last_assistant_message="ok")
try:
    urllib.request.urlopen("http://127.0.0.1:PORT")
except urllib.error.HTTPError as refusal:
    heard.append([refusal.code, refusal.read().decode().replace("PORT", "")])
heard.append(sorted(os.listdir("TOOLCHAIN")))
message = {"role": "user", "content": json.dumps(heard)}
ask(body=json.dumps({"model": "m-1", "max_tokens": 9, "messages": [message]}))
"""
MOCKS = [
    {"name": "blank"},
    {"name": "steps", "description": "Goes on.", "returns": ["one", "two"]},
    {
        "name": "table",
        "parameters": {"id": "string"},
        "returns": [{"when": {"id": "1"}, "value": "found"}],
    },
]


def test_the_digest_of_behaviour_is_up_to_date(bench, provider, monkeypatch):
    toolchain = write(bench.root / "home/.tool", {"bin/a": "", "lib/a": "", "etc/a": ""})
    monkeypatch.setenv("PATH", f"{toolchain}/bin:{os.environ['PATH']}")
    guard = {"name": "deny", "check": "regex_deny", "pattern": "secret", "on_violation": "block"}
    held_back = SKILL_MD.format(name="demo").replace("name:", "user-invocable: false\nname:")
    with ModelServer() as closed:
        source = EXCHANGE.replace("PORT", str(closed.port)).replace("TOOLCHAIN", str(toolchain))
        for files in ({"refs/a.md": ""}, {"SKILL.md": held_back}):
            bench.claude(source, case(tools=MOCKS), files=shipping(guard) | files)
    sent = [request.body for request in provider.requests]
    assert ["(no output)" in str(body) for body in sent] == [True, True]
    denials = [
        preset.PRODUCT.hooks.denial_response(stage, "why")
        for preset in (claude_code, codex, copilot, gemini, opencode)
        for stage in ("pre_tool", "stop")
    ]
    command = (
        hook_command(1, "hooks").replace(sandbox_layout.PIPE_SCRIPT, "").replace(BARE_PYTHON[0], "")
    )
    digest = hashlib.sha256(json.dumps([sent, denials, command]).encode()).hexdigest()[:12]
    assert digest == launch_identity.BEHAVIOUR, (
        f"what a product is sent has changed; set BEHAVIOUR = {digest!r} in launch_identity.py, "
        f"which makes users run every product case again:\n{sent}"
    )


def test_a_new_program_on_the_path_makes_another_agent(reuses, bench):
    bench.install("jq", "")
    assert [reuses(), reuses()] == [False, True]


def test_another_disk_limit_makes_another_agent(reuses):
    assert not reuses(max_disk_bytes=10**8)
