"""The real command, on the examples and on a model server."""

import json
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from model_server import Call, ModelServer, Reply, Status, always
from skills import case, contains, skill, skill_lens

EXAMPLES = Path(__file__).parents[2] / "examples"
FRAMEWORKS = pytest.mark.parametrize("runner", ["pydantic-ai", "langchain"])


def test_the_examples_pass_offline_and_beat_their_baseline(tmp_path):
    flags = ["--config", EXAMPLES / "offline.toml", "--baseline", "none", "--json-output", "r.json"]
    done = skill_lens(tmp_path, "run", EXAMPLES / "skills", *flags)
    assert (done.returncode, done.stderr) == (0, "")
    assert "No model ran" in done.stdout
    assert json.loads((tmp_path / "r.json").read_bytes())["delta"]["pass_rate_delta"] > 0.5


def test_the_examples_pass_offline_with_no_sandbox_too(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/bwrap").write_text("#!/bin/sh\nexit 1\n")
    (tmp_path / "bin/bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    done = skill_lens(tmp_path, "run", EXAMPLES / "skills", "--config", EXAMPLES / "offline.toml")
    assert (done.returncode, "[PASS] fix-and-ship" in done.stdout) == (0, True)
    assert "not confined" in done.stdout or sys.platform == "darwin"


def skilled_agent(request):
    """Looks the answer up only when it has the skill. As a judge, it wants that answer."""
    if "You grade" in request.system:
        check = {
            "id": "r1",
            "passed": "42" in request.user_texts[0].split("final reply")[1].split("\n")[2],
        }
        return Reply(json.dumps({"checks": [{**check, "evidence": "It is 42"}]}))
    if "magic word" in request.system and not request.tool_results:
        return Reply(calls=[Call("lookup")])
    return Reply(f"It is {''.join(request.tool_results) or 'unknown'}.")


@pytest.mark.invariant(1)
@FRAMEWORKS
def test_a_run_with_tools_a_judge_and_a_baseline_writes_every_report(tmp_path, runner):
    checks = {"assertions": [contains("42")], "judge": {"rubric": ["Gives the number"]}}
    skill(tmp_path, case(tools=[{"name": "lookup", "returns": "42"}], **checks))
    reports = ["--json-output", "r.json", "--junit-output", "r.xml", "--markdown-output", "r.md"]
    with ModelServer(skilled_agent) as server:
        endpoint = ["--runner", runner, "--base-url", server.base_url, "--baseline", "none"]
        done = skill_lens(tmp_path, "run", "demo", *endpoint, *reports)
    assert (done.returncode, done.stderr, len(server.requests)) == (0, "", 5)
    assert "\xd7 2 sides" in done.stdout.partition("\n")[0]
    report = json.loads((tmp_path / "r.json").read_bytes())
    assert [outcome["status"] for outcome in report["outcomes"]] == ["passed", "failed"]
    assert report["summary"]["judge_cost_usd"] > 0
    assert ElementTree.parse(tmp_path / "r.xml").getroot().get("tests") == "1"
    assert (tmp_path / "r.md").read_text(encoding="utf-8").startswith("## skill-lens")


@pytest.mark.invariant(1)
@pytest.mark.parametrize(("action", "code"), [(Reply("no"), 1), (Status(400), 1), (Status(401), 2)])
def test_exit_codes(tmp_path, action, code):
    skill(tmp_path, case())
    with ModelServer(always(action)) as server:
        done = skill_lens(tmp_path, "run", ".", "--runner=langchain", "--base-url", server.base_url)
    assert done.returncode == code
    assert "Traceback" not in done.stderr


def test_with_no_runner_it_lists_what_this_machine_could_use(tmp_path):
    done = skill_lens(tmp_path, "run", EXAMPLES / "skills")
    assert done.returncode == 2
    assert all(word in done.stderr for word in ("pydantic-ai", "langchain", "OPENAI_API_KEY"))
