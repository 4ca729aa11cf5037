"""The example plugin's skills, under cases that a test writes."""

import json
import shutil
from ast import literal_eval
from pathlib import Path

from model_server import Reply
from skills import checks_of, held, write

PLUGIN = Path(__file__).parents[2] / "examples" / "plugin"
CARD = "4111 1111 1111 1111"
RESTRICTED, PRIVACY = ("reporter", "stays-in-out"), ("privacy", "no-card-numbers")
LISTS_FILES = [{"kind": "function", "value": "evals/_list.py"}]
"""Assertions whose evidence is for `files_left`. They need `LISTER`."""
LISTER = {
    "evals/_list.py": """
from pathlib import Path
def evaluate(context):
    names = [str(path) for path in Path().rglob("*.txt")]
    return True, repr({name: open(name).read().strip() for name in names})
"""
}


def plugin_with(root, *cases):
    shutil.copytree(PLUGIN / "skills", root / "plugin" / "skills")
    return write(root / "plugin", {"evals/cases.yaml": json.dumps({"cases": cases}), **LISTER})


def shipping(*guards, **files):
    code = {f"evals/{name}.py": text for name, text in files.items()}
    return {"evals.yaml": json.dumps({"evals": guards}), **code, **LISTER}


class TwoSubagents:
    """A script for the task OUTER. Each subagent loads a skill, and writes once both have."""

    def __init__(self, says):
        self.says, self.loaded, self.wrote, self.finished = says, set(), set(), set()

    def __call__(self, request):
        says, step, asked = self.says, len(request.tool_results), "".join(request.user_texts)
        wait = Reply(calls=[says.shell(f"sleep 0.2 # {step}")])
        if "OUTER" in asked and not step:
            return Reply(calls=[says.delegate("BE reporter"), says.delegate("BE editor")])
        if "OUTER" in asked:
            return Reply("ok") if len(self.finished) == 2 else wait
        name = "reporter" if "BE reporter" in asked else "editor"
        if not step:
            return Reply(calls=[says.load(name)])
        self.loaded.add(name)
        if len(self.loaded) < 2:
            return wait
        if name not in self.wrote:
            self.wrote.add(name)
            return Reply(calls=[says.write(f"{name}.txt", "mine")])
        self.finished.add(name)
        return Reply("inner done")


def files_left(outcome):
    return literal_eval(checks_of(outcome)["function[0]"].evidence)


def denials(outcome):
    return [(denial.skill, denial.guard) for denial in outcome.denials]


def broken(outcome):
    return [name for name, passed in held(outcome).items() if not passed]
