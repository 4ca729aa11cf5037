"""A misnamed SKILL.md must not take its evals out of the run in silence."""

import pytest

from skill_lens_core import load_suites
from skills import case, skill, write

AGENT = "---\nname: reviewer\ndescription: Reviews code\n---\n"
SUITE = "cases: [{name: a, task: t, assertions: [{kind: contains, value: ok}]}]"


@pytest.mark.parametrize(
    "name",
    ["skill.md", "SKILLS.md", "SKILL.md.bak", "SKILL", "README.md", "SKILL_md", "SKILL.yaml"],
)
def test_evals_beside_a_misnamed_skill_are_a_mistake(tmp_path, name):
    skill(tmp_path, case(), name="other")
    path = skill(tmp_path, case())
    (path / "SKILL.md").rename(path / name)
    (problem,) = load_suites(tmp_path).problems
    assert problem.file == path / name
    assert "belong to no skill" in problem.message
    assert "rename this file to SKILL.md" in problem.message


@pytest.mark.parametrize(
    "files",
    [
        {"suites/evals/a.eval.yaml": SUITE, "suites/README.md": "# Run with --evals"},
        {"agents/evals/a.eval.yaml": SUITE, "agents/reviewer.md": AGENT},
        {"docs/skills.md": "# About skills", "docs/evals/results.csv": ""},
        {"evals/a.eval.yaml": SUITE, "SKILLS.md": "# A plugin's list of skills"},
        {"demo/old/skill.md": "", "demo/old/a.eval.yaml": SUITE},
    ],
)
def test_other_evals_are_not(tmp_path, files):
    skill(tmp_path, case())
    assert load_suites(write(tmp_path, files)).problems == []
