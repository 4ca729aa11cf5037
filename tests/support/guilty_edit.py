"""Run the real command on an edit of six lines, of which one breaks the skill."""

import os

from forked_command import run_forked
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
        words = ["run", "skills", "--runner=pydantic-ai"]
        words += [f"--base-url={server.url}/v1", "--baseline-ref=main", "--min-delta=0", *flags]
        return run_forked(words, root, env)
