"""A fifth of all requests fail, each in some way. `nox -s stress` runs it at full size."""

import json
import os
import random
import subprocess
import sys

import pytest

from model_server import Call, CutOff, ModelServer, Reply, Reset, Stall, Status
from skills import case, contains, skill

ITEMS = int(os.environ.get("SKILL_LENS_STRESS_ITEMS", "100"))
FAULTS = [Status(429), Status(500), Reset(), Stall(), CutOff()]
CONFIG = "retries = 4\nretry_backoff_seconds = 0.02\nrequest_timeout_seconds = 1"


def unreliable(seed):
    luck = random.Random(seed)

    def script(request):
        if luck.random() < 0.2:
            return luck.choice(FAULTS)
        if request.tool_results:
            return Reply(f"wrote {request.user_texts[0]}")
        return Reply(calls=[Call("write_file", {"path": "n", "content": request.user_texts[0]})])

    return script


def numbered(number):
    """Every third case must fail, and each can pass only on its own reply and its own file."""
    task = f"<{number}>"
    checks = [contains(task, file="n"), contains(task if number % 3 else "never said")]
    return case(str(number), task=task, workspace={}, assertions=checks)


@pytest.mark.parametrize("runner", ["pydantic-ai", "langchain"])
def test_no_wrong_verdict_lost_result_or_leak(tmp_path, runner):
    skill(tmp_path, *map(numbered, range(ITEMS)))
    (tmp_path / "skill-lens.toml").write_text(CONFIG)
    (tmp_path / "tmp").mkdir()

    def run(server):
        flags = [f"--runner={runner}", f"--base-url={server.base_url}", "--json-output=r.json"]
        with subprocess.Popen(
            [
                sys.executable,
                "-W",
                "error::ResourceWarning",
                "-m",
                "skill_lens_cli",
                "run",
                "demo",
                *flags,
            ],
            cwd=tmp_path,
            env={"PATH": os.environ["PATH"], "TMPDIR": str(tmp_path / "tmp")},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            start_new_session=True,
        ) as process:
            noise = [line for line in process.stderr if not line.startswith(b"progress:")]
        with pytest.raises(ProcessLookupError):
            os.killpg(process.pid, 0)
        assert (process.returncode, noise, list((tmp_path / "tmp").iterdir())) == (1, [], [])
        return json.loads((tmp_path / "r.json").read_bytes())

    with ModelServer(unreliable(seed=1)) as server:
        first, again = run(server), run(server)
    for report in (first, again):
        assert [outcome["case_name"] for outcome in report["outcomes"]] == [*map(str, range(ITEMS))]
        for number, outcome in enumerate(report["outcomes"]):
            assert outcome["status"] in ("passed" if number % 3 else "failed", "errored")
    assert first["summary"]["errored"] <= 1 + ITEMS // 200
    assert again["reuse"]["fresh"] == first["summary"]["errored"]
