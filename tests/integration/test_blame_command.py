"""Blame through the real command, a real git repository and the scripted model server."""

import os
import subprocess
import sys

from model_server import ModelServer, Reply
from skills import SKILL_MD, case, commit, skill, write

BEFORE = SKILL_MD.format(name="demo") + "".join(f"- Fact {n} holds.\n" for n in range(6))
AFTER = BEFORE.replace("holds", "is so").replace("Fact 3 is so", "Say BAD")


def command(root, *flags):
    skill(root / "skills", case(), files={"SKILL.md": BEFORE})
    commit(root)
    write(root, {"skills/demo/SKILL.md": AFTER})
    env = {"PATH": os.environ["PATH"], "HOME": str(root), "OPENAI_API_KEY": "sk-test"}
    env |= {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": str(root)}
    with ModelServer(lambda request: Reply("no" if "BAD" in request.system else "ok")) as server:
        words = [sys.executable, "-m", "skill_lens_cli", "run", "skills", "--runner=pydantic-ai"]
        words += [f"--base-url={server.url}/v1", "--baseline-ref=main", "--min-delta=0", *flags]
        return subprocess.run(words, cwd=root, env=env, capture_output=True, encoding="utf-8")


def test_the_line_is_named_and_annotated(tmp_path):
    done = command(tmp_path)
    assert done.returncode == 1, done.stderr
    assert "skills/demo/SKILL.md:9 (changed): - Say BAD." in done.stdout
    assert "::error file=skills/demo/SKILL.md,line=9," in done.stderr


def test_on_a_cluster_it_says_that_it_was_skipped(tmp_path):
    done = command(tmp_path, "--cluster=local")
    assert done.returncode == 1, done.stderr
    assert "skipped: it does not run on a cluster" in done.stdout


def test_a_flag_turns_it_off(tmp_path):
    done = command(tmp_path, "--no-blame")
    assert done.returncode == 1, done.stderr
    assert "SKILL.md" not in done.stdout + done.stderr
