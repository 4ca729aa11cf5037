"""The example plugin's skills, under cases that a test writes."""

import json
import shutil
from ast import literal_eval
from pathlib import Path

from skills import checks_of, held, write

PLUGIN = Path(__file__).parents[2] / "examples" / "plugin"
CARD = "4111 1111 1111 1111"
RESTRICTED, PRIVACY = ("reporter", "stays-in-out"), ("privacy", "no-card-numbers")
LISTS_FILES = [{"kind": "function", "value": "evals/_list.py"}]
"""Assertions whose evidence is for `files_left`. They need `LISTER`."""
LISTER = {
    "evals/_list.py": """
import glob
def evaluate(context):
    names = glob.glob("**/*.txt", recursive=True)
    return True, repr({name: open(name).read().strip() for name in names})
"""
}


def plugin_with(root, *cases):
    shutil.copytree(PLUGIN / "skills", root / "plugin" / "skills")
    return write(root / "plugin", {"evals/cases.yaml": json.dumps({"cases": cases}), **LISTER})


def files_left(outcome):
    return literal_eval(checks_of(outcome)["function[0]"].evidence)


def denials(outcome):
    return [(denial.skill, denial.guard) for denial in outcome.denials]


def broken(outcome):
    return [name for name, passed in held(outcome).items() if not passed]
