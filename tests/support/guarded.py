"""Skills that ship checks, and a scripted agent that acts under them."""

import json

from skill_lens_core import run_evals
from skills import calls, case, scripted, skill

CARD = "4111 1111 1111 1111"
OUT = {"name": "out", "check": "path_restrict", "allow": ["out/", "*.md"]}
NO_CARD = {"name": "card", "check": "regex_deny", "pattern": r"\b(?:\d[ -]?){16}\b"}
SHELL = {"allow_scripts": True, "script_sandbox": "off"}


def guarded(tmp_path, *guards, name="demo", files=None, **keys):
    files = {
        "evals.yaml": json.dumps({"evals": guards}),
        "scripts/sh.sh": 'eval "$1"',
        **(files or {}),
    }
    return skill(tmp_path, case(**{"workspace": {}, **keys}), name=name, files=files)


def act(path, *pairs, output="ok", **options):
    return run_evals(path, runner=scripted({"calls": calls(*pairs), "output": output}), **options)


def put(path, content="x"):
    return "write_file", {"path": path, "content": content}


def sh(command):
    return "run_script", {"path": "scripts/sh.sh", "args": [command]}
