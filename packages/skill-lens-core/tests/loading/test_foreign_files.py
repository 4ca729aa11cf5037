import json

import pytest

from skill_lens_core import load_suites
from skills import cases_of, mistakes, skill, write

ENTRY = {"prompt": "p", "assertions": ["a"]}
FOREIGN = {
    "dataset.yaml": "cases:\n- name: a\n  inputs: x\n",
    "template.yaml": "a: {{ x }}\n---\nkind: Pod\n",
    "harness.yaml": "task: arithmetic\n",
}


def repository(tmp_path, files, names=("a", "b")):
    skills = {f"skills/{name}/SKILL.md": "Do it." for name in names}
    write(tmp_path, {**skills, **{f"evals/{name}": text for name, text in files.items()}})
    return tmp_path


@pytest.mark.parametrize("names", [("a",), ("a", "b")])
def test_another_tools_evals_directory_stops_nothing_and_adds_no_check(tmp_path, names):
    files = {**FOREIGN, "evals.json": '{"model": "m"}', "run.sh": "exit 1"}
    loaded = load_suites(repository(tmp_path, files, names))
    assert loaded.problems == []
    assert [(s.label, s.skill.guards) for s in loaded.suites] == [(name, ()) for name in names]
    assert all(name in loaded.notices[0].message for name in (*FOREIGN, "evals.json"))


def test_other_files_beside_evals_json_do_not_stop_it(tmp_path):
    files = {**FOREIGN, "evals.json": json.dumps([ENTRY]), "trigger-results.json": ""}
    path = skill(tmp_path, files={f"evals/{name}": text for name, text in files.items()})
    assert mistakes(path) == []
    assert len(cases_of(path)) == 1


@pytest.mark.parametrize(
    "text",
    [
        "cases:\n- name: a\n  task: [\n",
        "caes:\n- name: a\n  task: t\n",
        "cases:\n- name: a\n  prompt: t\n  assertions: [{kind: contains, value: x}]\n",
    ],
)
def test_a_slip_in_a_plugins_own_suite_is_still_a_mistake(tmp_path, text):
    assert mistakes(repository(tmp_path, {"suite.yaml": text}))


def test_in_a_plugin_the_expected_skill_is_the_one_to_load(tmp_path):
    entries = [{"prompt": "p", "expected_skill": name} for name in ("x:b", None, ["a", "b"])]
    loaded = load_suites(repository(tmp_path, {"evals.json": json.dumps(entries)}))
    named, none, several = next(suite.cases for suite in loaded.suites if suite.offered_skills)
    assert (named.trajectory.skill_triggered, named.trajectory.skills_loaded) == (True, ["b"])
    assert none.trajectory.skill_triggered is False
    assert "several skills" in several.blocked
