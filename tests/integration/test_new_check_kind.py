"""A new `kind` of assertion takes one source file and one line, in a copy of core."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from jsonschema_rs import Draft202012Validator

import skill_lens_core
from skills import case, skill

SOURCE = '''\
"""The `max-words` assertion."""

from skill_lens_core.checks.text import TextAssertion
from skill_lens_core.models.conditions import Verdict
from skill_lens_core.models.fields import Count


class MaxWords(TextAssertion):
    """The text has at most `most` words."""

    most: Count

    async def examine(self, text: str) -> Verdict:
        words = len(text.split())
        return Verdict(words <= self.most, f"has {words} words; limit {self.most}")
'''
REGISTRATION = '    "max-words": "skill_lens_core.checks.max_words:MaxWords",\n'

RUN = """\
import json, sys
from skill_lens_core import RunResult, Settings, load_suites, run_evals
from skill_lens_core.cache.keys import StoreKeys

class Runner:
    name = "three-words"
    def fingerprint(self):
        return 1
    def run(self, skill, case, context):
        assert not case.assertions
        return RunResult(output="one two three")

report = run_evals(sys.argv[1], runner=Runner())
(check,) = report.outcomes[0].scores[0].checks
design = StoreKeys([], (), Settings(), None).asked(load_suites(sys.argv[1]).suites[0].cases[0])
print(json.dumps([check.id, check.passed, check.evidence, report.reuse.reused, design]))
"""


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Runs Python with the copy of core that has the new kind."""
    root = tmp_path_factory.mktemp("core")
    core = shutil.copytree(Path(skill_lens_core.__file__).parent, root / "skill_lens_core")
    (core / "checks/max_words.py").write_text(SOURCE)
    table = core / "checks/assertions.py"
    table.write_text(table.read_text().replace("KINDS = {\n", f"KINDS = {{\n{REGISTRATION}"))

    def run(*arguments):
        env = os.environ | {"PYTHONPATH": str(root)}
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, env=env, capture_output=True, text=True, check=False)

    return run


def at_most(words):
    return case(assertions=[{"kind": "max-words", "most": words}])


def test_its_mistakes_are_reported_at_their_lines(python, tmp_path):
    text = """\
        cases:
          - name: a
            task: t
            assertions:
              - kind: max-words
                most: lots
              - kind: max-words
                mots: 3
              - kind: max-wrods
              - kind: max-words
          - name: b
            task: t
            assertions:
              - {kind: max-words, most: 3, file: a.md}
        """
    errors = python("-m", "skill_lens_cli", "list", skill(tmp_path, yaml=text)).stderr
    for expected in (
        ":6: case 'a': assertions[0].most: must be a whole number",
        ":8: case 'a': assertions[1].mots: unknown key; did you mean 'most'?",
        ":9: case 'a': assertions[2].kind: cannot be the text 'max-wrods'; did you mean",
        ":10: case 'a': assertions[3]: max-words needs `most`",
        ":14: case 'b': assertions[0]: a file check needs a workspace",
    ):
        assert expected in errors


def test_the_schema_knows_its_keys(python):
    schema = json.loads(python("-m", "skill_lens_cli", "schema", "evals").stdout)
    is_valid = Draft202012Validator(schema).is_valid
    assert is_valid({"cases": [at_most(3)]})
    assert not is_valid({"cases": [at_most("lots")]})


def test_it_is_listed(python, tmp_path):
    listing = python("-m", "skill_lens_cli", "list", "--json", skill(tmp_path, at_most(3)))
    (listed,) = json.loads(listing.stdout)["skills"][0]["cases"]
    assert listed["assertions"] == [{"kind": "max-words", "most": 3}]


def test_an_edit_to_it_grades_the_stored_run_again(python, tmp_path):
    *first, design = json.loads(python("-c", RUN, skill(tmp_path, at_most(3))).stdout)
    *second, new_design = json.loads(python("-c", RUN, skill(tmp_path, at_most(2))).stdout)
    assert first == ["max-words[0]", True, "the output has 3 words; limit 3", 0]
    assert second == ["max-words[0]", False, "the output has 3 words; limit 2", 1]
    assert design != new_design
