"""From a skill with no evals to a first result, typing only what the last command said to."""

import os
import re
import subprocess
import sysconfig

from model_server import ModelServer, Reply, always
from skills import skill


def test_each_command_names_the_next(tmp_path):
    skill(tmp_path / "skills")

    def typed(line):
        env = {"PATH": f"{sysconfig.get_path('scripts')}:{os.environ['PATH']}", "HOME": tmp_path}
        env["OPENAI_BASE_URL"] = server.base_url
        pipes = {"capture_output": True, "encoding": "utf-8", "check": False}
        return subprocess.run(["sh", "-c", line], cwd=tmp_path, env=env, **pipes)

    def follow(done):
        return typed(re.findall("skill-lens [a-z]+ .*", done.stdout)[-1])

    with ModelServer(always(Reply("text that a good answer includes"))) as server:
        first_advice = typed("skill-lens doctor")
        assert "Next: skill-lens draft skills --runner" in first_advice.stdout
        unfilled = follow(follow(first_advice))
        assert (unfilled.returncode, "demo.eval.yaml:4" in unfilled.stdout) == (2, True)
        file = tmp_path / "skills/demo/evals/demo.eval.yaml"
        file.write_text(file.read_text().replace("TODO(skill-lens) ", ""))
        ready = follow(unfilled)
        assert (ready.returncode, server.requests) == (0, [])
        first = follow(ready)
        assert "2 passed, 1 failed, 0 errored" in first.stdout
        assert "0 passed, 1 failed, 0 errored" in follow(first).stdout
