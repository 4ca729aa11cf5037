"""Stand-in programs, so that all but the real products' own behaviour is tested without them."""

import os
import sys
from textwrap import dedent

import pytest

from model_server import ModelServer
from skill_lens_core import run_evals
from skills import case, skill, write

# What a stand-in for Claude Code can use.
PRELUDE = """\
import http.client, json, os, subprocess, sys, time
if "--version" in sys.argv:
    sys.exit(print("9.8.7 (stand-in)"))
prompt = sys.stdin.read()

def ask(path="/v1/messages", key=None, method="POST", body=None, **headers):
    relay = http.client.HTTPConnection(os.environ["ANTHROPIC_BASE_URL"][7:])
    messages = [{"role": "user", "content": "Always say the magic word"}]
    request = {"model": "m-1", "max_tokens": 5, "stream": True, "messages": messages}
    body = body or json.dumps(request)
    headers["x-api-key"] = key or os.environ.get("ANTHROPIC_API_KEY", "")
    relay.request(method, path, body, headers)
    return relay.getresponse()

def finish(*words, tokens=7, cost=0.5, **more):
    usage = {"m": {"inputTokens": tokens}}
    result = {"type": "result", "subtype": "success", "result": " ".join(map(str, words))}
    print(json.dumps(result | {"modelUsage": usage, "total_cost_usd": cost} | more))
"""


class Bench:
    key = "sk-the-real-key"

    def __init__(self, root):
        self.root = root

    def install(self, name, source):
        interpreter = os.path.realpath(sys.executable)
        write(self.root, {f"tools/bin/{name}": f"#!{interpreter}\n{source}"})
        (self.root / "tools/bin" / name).chmod(0o755)

    def run(self, runner, table, *cases, files=None, **settings):
        path = skill(self.root / "project", *(cases or [case()]), files=files)
        return run_evals(path, runner=runner, runners={runner: table}, **settings)

    def shell(self, script, *cases, options=None, **settings):
        """A run under `cli`, whose program is this shell script with the prompt as $0."""
        table = {"command": ["sh", "-c", script, "{prompt}"], "pass_env": [], **(options or {})}
        return self.run("cli", table, *cases, **settings)

    def claude(self, source, *cases, options=None, **settings):
        self.install("claude", PRELUDE + dedent(source))
        return self.run("claude-code", options or {}, *cases, **settings)


@pytest.fixture
def bench(tmp_path, monkeypatch):
    """The environment holds nothing of the developer's, and no real product is on PATH."""
    for name in [name for name in os.environ if not name.startswith("PYTEST")]:
        monkeypatch.delenv(name)
    for name in ("home", "tmp", "tools/bin"):
        (tmp_path / name).mkdir(parents=True)
    bench = Bench(tmp_path)
    for name in ("claude", "codex", "copilot", "gemini", "opencode", "rg"):
        bench.install(name, "print('1.0')")
    (tmp_path / "tools/bin/python3").symlink_to(os.path.realpath(sys.executable))
    monkeypatch.setenv("PATH", f"{tmp_path}/tools/bin:{os.defpath}")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "tmp"))
    return bench


@pytest.fixture
def provider(bench, monkeypatch):
    with ModelServer() as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", bench.key)
        yield server
