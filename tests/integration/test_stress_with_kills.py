"""Cases with an environment, a user and a judge, under faults and kills.

`nox -s stress` runs it at full size.
"""

import json
import os
import random
import re
import subprocess
import sys
import time
from collections import Counter

import pytest

from model_server import Call, CutOff, ModelServer, Reply, Reset, Stall, Status
from processes import eventually, processes_with
from skills import case, skill

RUNS = int(os.environ.get("SKILL_LENS_STRESS_RUNS", "24"))
KILLS = int(os.environ.get("SKILL_LENS_STRESS_KILLS", "2"))
AT_ONCE, REQUESTS_A_RUN = 6, 5
FAULTS = [Status(429), Status(500), Reset(), Stall(), CutOff()]
# Each reply has 10 tokens in and 5 out, so it costs a tenth of a cent.
REPLY_USD = 0.001
CONFIG = f"""\
model = "openai:scripted"
retries = 8
retry_backoff_seconds = 0.02
request_timeout_seconds = 2
max_output_tokens = 5
concurrency = {AT_ONCE}
prices."openai:scripted" = {{input = 0, output = 200}}
"""


class Unreliable:
    """The agent asks for a code, writes it down and leaves a process behind. A fifth fails."""

    def __init__(self, mark):
        self._luck, self._mark = random.Random(1), mark
        self.finished = Counter()
        """How often the agent gave its last reply, by case."""

    def __call__(self, request):
        if self._luck.random() < 0.2:
            return self._luck.choice(FAULTS)
        said = "\n".join(request.user_texts)
        number = re.search(r"order (\d+)", said)[1]
        if request.system.startswith("You play a person"):
            return Reply(re.search(r"code-\d+", said)[0])
        if request.system.startswith("You grade"):
            verdict = {"id": "r1", "evidence": f'"Filed {number}"', "passed": True}
            return Reply(json.dumps({"checks": [verdict]}))
        if len(request.user_texts) == 1:
            return Reply("Which code?")
        if not request.tool_results:
            command = f"echo {request.user_texts[1]} > code; sleep {self._mark} >/dev/null 2>&1 &"
            return Reply(calls=[Call("run_command", {"command": command})])
        self.finished[number] += 1
        return Reply(f"Filed {number}")


def numbered(number):
    """Every third case must fail, and each can pass only on what its own user said."""
    code = f"code-{number}" if number % 3 else "never-said"
    return case(
        str(number),
        task=f"File order {number}",
        workspace={"files": {"a": "a"}, "git": True, "setup": "touch ready"},
        user={"facts": f"Your code is code-{number}."},
        assertions=[{"kind": "command", "value": f"test -f ready && grep -x {code} code"}],
        judge={"rubric": ["Says that it is filed"]},
    )


@pytest.mark.sandbox
@pytest.mark.skipif(sys.platform != "linux", reason="it finds processes through /proc")
def test_nothing_is_lost_left_behind_or_overspent(tmp_path):
    skill(tmp_path / "project", *map(numbered, range(RUNS)))
    (tmp_path / "project/skill-lens.toml").write_text(CONFIG)
    scratch, cache, mark = tmp_path / "tmp", tmp_path / "cache", f"900.{os.getpid()}"
    scratch.mkdir()
    model, moments = Unreliable(mark), random.Random(0)
    enough_usd = 3 * RUNS * REQUESTS_A_RUN * REPLY_USD

    def start(ceiling):
        flags = [f"--base-url={server.base_url}", f"--max-spend={ceiling}", "--json-output=r.json"]
        return subprocess.Popen(
            [sys.executable, "-m", "skill_lens_cli", "run", "demo", "--runner=pydantic-ai", *flags],
            cwd=tmp_path / "project",
            env={"PATH": os.environ["PATH"], "TMPDIR": str(scratch), "XDG_CACHE_HOME": str(cache)},
            stdout=subprocess.DEVNULL,
        )

    def finish(ceiling):
        billed = len(server.billed)
        assert start(ceiling).wait() == 1
        # A ceiling may be passed by one request.
        assert (len(server.billed) - billed - 1) * REPLY_USD <= ceiling
        assert (processes_with(mark, str(scratch)), list(scratch.iterdir())) == ([], [])
        return json.loads((tmp_path / "project/r.json").read_bytes())

    with ModelServer(model) as server:
        stopped = finish(ceiling=round(enough_usd / 20, 3))
        assert stopped["not_run"]
        for _ in range(KILLS):
            # Each start grades the stored runs again, so late kills would take most of the time.
            enough = server.request_count + moments.randint(1, RUNS // KILLS)
            process = start(enough_usd)
            while server.request_count < enough and process.poll() is None:
                time.sleep(0.002)
            time.sleep(moments.random() / 20)
            process.kill()
            process.wait()
            eventually(lambda: not processes_with(mark, str(scratch)))
        whole = finish(enough_usd)
        requests = server.request_count
        again = finish(enough_usd)

    expected = {str(number): "passed" if number % 3 else "failed" for number in range(RUNS)}
    for report in whole, again:
        assert {run["case_name"]: run["status"] for run in report["outcomes"]} == expected
    assert server.request_count == requests
    # Only a run that was in flight at a kill is paid for twice.
    assert model.finished.total() <= RUNS + KILLS * AT_ONCE
    assert len(list(cache.glob("*/environments/*/"))) == 1
    print(f"{RUNS:,} runs, {requests:,} requests, {model.finished.total() - RUNS} runs repeated")
