import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skill_lens_core import load_suites, run_evals
from skill_lens_core.loading.formats.evals_json import vocabulary
from skills import cases_of, commit, mistakes, scripted, skill, write

ENTRY = {"prompt": "p", "assertions": ["a"]}


def suite(tmp_path, data, name="evals.json", **files):
    return skill(tmp_path, files={f"evals/{name}": json.dumps(data, indent=1), **files})


def one(tmp_path, **keys):
    (found,) = cases_of(suite(tmp_path, [{"prompt": "p", **keys}]))
    return found


def notices(path):
    return [notice.message for notice in load_suites(path).notices]


@pytest.mark.parametrize(
    "data",
    [
        [ENTRY],
        ENTRY,
        {"evals": [ENTRY], "skill": "demo", "version": 2, "generated_by": "x", "notes": ["n"]},
        {"cases": [ENTRY], "evals": [], "benchmark_checks": {"a": 1}},
        {"tests": [ENTRY]},
        {"testCases": [{"Input": "p", "expectedBehaviors": ["a"]}]},
        [{"question": "p", "query": "p", "assertions": ["a"], "expectations": ["a", " "]}],
    ],
)
def test_the_outlines_that_people_write(tmp_path, data):
    path = suite(tmp_path, data)
    (found,) = cases_of(path)
    assert (found.name, found.task, found.judge.rubric, found.blocked) == ("eval-1", "p", ["a"], "")
    assert notices(path) == []


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"evals": [ENTRY], "cases": [ENTRY]}, "rivals the list 'evals'"),
        ({"skill_name": "demo"}, "no list of cases"),
        ({"evlas": [ENTRY]}, "did you mean 'evals'"),
        ({"evals": {"a": ENTRY}}, "must be a list"),
        ({"evals": [ENTRY], "edge": [ENTRY]}, "cases that would not run"),
        ([{"prompt": "p", "expectaions": ["a"]}], "did you mean 'expectations'"),
        ([{"promt": "p", "assertions": ["a"]}], "did you mean 'prompt'"),
        ([{**ENTRY, "file": []}], "did you mean 'files'"),
        (["a prompt"], "must be an object"),
        (7, "must be an object"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(tmp_path, data, message):
    (found,) = mistakes(suite(tmp_path, data))
    assert message in found


def test_names_come_from_ids_and_titles_and_never_repeat(tmp_path):
    entries = [{"id": 0}, {"id": "x", "title": "The\nend"}, {}, {"id": 0}, {"id": 0}]
    path = suite(tmp_path, [{**ENTRY, **entry} for entry in entries])
    names = [found.name for found in cases_of(path)]
    assert names == ["eval-0", "eval-x: The end", "eval-3", "eval-0 (2)", "eval-0 (3)"]
    assert len(notices(path)) == 2


def test_metadata_reaches_no_agent_and_is_named_once(tmp_path):
    entry = {
        **ENTRY,
        "trap": "T",
        "inputs": {"a": 1},
        "tags": ["x"],
        "category": "y",
        "context": "C",
    }
    path = suite(tmp_path, {"skill_name": "other", "evals": [entry, entry], "last_checked": "May"})
    found = cases_of(path)[0]
    assert (found.task, found.tags, found.blocked) == ("C\n\np", ["x", "y"], "")
    assert notices(path) == [
        "skill_name is 'other', which is not this skill's name",
        "read as metadata: last_checked, inputs",
    ]


@pytest.mark.invariant(15)
@pytest.mark.parametrize(
    ("keys", "rubric"),
    [
        ({"expected_output": "e", "ground_truth": "g"}, ["e", "g"]),
        ({"expected_output": "e", "expected_behavior": ["b"]}, ["b"]),
        ({"must_include": ["x"], "must_not": ["y"]}, ["covers: x", "avoids: y"]),
        (
            {"expected_route": "r", "expected_script": None},
            ["The work agrees with expected_route: r"],
        ),
        ({"success_criteria": ["c"], "forbidden_words": ["w"]}, ["c", "avoids: w"]),
        ({"expected_files": ["a.txt"]}, ["expected_files: a.txt"]),
        ({"expected_text": "t"}, ["The work agrees with expected_text: t"]),
        ({"should": ["x"], "should_not": ["y"]}, ["should: x", "avoids: y"]),
        ({"expected_output": "e", "expectations": ["x"], "red_flags": ["y"]}, ["x", "avoids: y"]),
        ({"rubric": "Is kind", "evaluation_criteria": {"tone": "平和"}}, ["Is kind", "tone: 平和"]),
        ({"assert": "exits with 0"}, ["exits with 0"]),
        ({"assertions": [{"id": "1", "text": "t", "weight": 2, "trap": "x"}]}, ["t"]),
        ({"assertions": [{"name": "n", "check": "it holds"}]}, ["n: it holds"]),
        ({"assertions": [{"text": "slug", "description": "d"}]}, ["slug: d"]),
        ({"assertions": [{"type": "semantic", "text": "t"}]}, ["t"]),
        ({"assertions": [{"type": "contains", "text": "Names the total"}]}, None),
        ({"assertions": [{"type": "word_count", "max": 9, "text": "Is short"}]}, None),
    ],
)
def test_prose_becomes_the_rubric(tmp_path, keys, rubric):
    found = one(tmp_path, **keys)
    if rubric is None:
        (check,) = keys["assertions"]
        rubric = [f"{check['text']} {json.dumps(check)}"]
    assert (found.judge.rubric, found.assertions, found.blocked) == (rubric, [], "")


def test_quality_criteria_join_every_case(tmp_path):
    path = suite(tmp_path, {"quality_criteria": ["q"], "evals": [ENTRY], "should_trigger": ["t"]})
    assert [found.judge and found.judge.rubric for found in cases_of(path)] == [["a", "q"], None]


@pytest.mark.parametrize(
    ("check", "passes", "fails"),
    [
        ({"type": "contains", "value": "a.c", "text": "a label"}, "a.c", "abc"),
        ({"check": "contains_phrase", "phrase": 42}, "42", "4 2"),
        ({"type": "contains_all", "values": ["a", "b"]}, "ba", "a"),
        ({"type": "contains_any", "values": ["a.", "b"]}, "b", "aa"),
        ({"type": "contains", "value": "Ab", "case_sensitive": False}, "aB", "b"),
        ({"kind": "contains", "value": "Ab", "ignore_case": True, "severity": "high"}, "aB", "b"),
        ({"type": "not_regex", "value": "a.c"}, "ac", "abc"),
        ({"type": "content", "pattern": "a.c"}, "abc", "ABC"),
        ({"type": "regex", "value": "a.c"}, "abc", "ac"),
        ({"type": "not_contains_pattern", "pattern": "a.c"}, "ac", "abc"),
        ({"type": "output_not_contains", "value": "a"}, "b", "a"),
        ({"type": "structural", "check_method": "grep_all", "patterns": ["a", "b+"]}, "ab", "a"),
        ({"check_method": "grep_any", "patterns": ["^a", "(?i)b"]}, "xB", "xa"),
        ({"check_method": "grep_none", "patterns": ["a", "b"]}, "c", "b"),
        ({"type": "file_contains", "path": "out", "value": "a"}, "a", "b"),
        ({"type": "file_not_contains", "path": "out", "value": "a"}, "b", "a"),
    ],
)
def test_deterministic_checks_need_no_judge(tmp_path, check, passes, fails):
    path = suite(tmp_path, [{"prompt": "p", "expected_output": "e", "assertions": [check]}])

    def status(text):
        written = {"tool": "write_file", "arguments": {"path": "out", "content": text}}
        reply = {"calls": [written], "output": "" if "path" in check else text}
        return run_evals(path, runner=scripted(reply)).outcomes[0].status

    assert (status(passes), status(fails)) == ("passed", "failed")


@pytest.mark.parametrize(
    ("keys", "paths"), [({"path": ["a", "b"]}, ["a", "b"]), ({"path": "a", "value": True}, ["a"])]
)
def test_a_check_on_paths_covers_each_path_and_no_other(tmp_path, keys, paths):
    found = one(tmp_path, assertions=[{"type": "file_exists", **keys}])
    assert [assertion.file for assertion in found.assertions] == paths


@pytest.mark.parametrize(
    ("check", "reason"),
    [
        ({"type": "file_exists", "directory": "out", "glob": "*.csv"}, "`glob` and `directory`"),
        ({"type": "file_exists", "path": "out", "pattern": "*.csv"}, "`pattern` and `path`"),
        ({"type": "file_exists", "path": "a", "value": False}, "`value` and `path`"),
        ({"type": "file_not_contains", "path": ["a", "b"], "value": "x"}, "several files"),
        ({"type": "file_contains", "dir": "out", "file": "a", "value": "x"}, "several files"),
    ],
)
def test_a_check_whose_paths_are_in_doubt_blocks_its_case(tmp_path, check, reason):
    assert reason in one(tmp_path, assertions=[check]).blocked


def test_a_turns_notices_are_passed_on(tmp_path):
    turn = {"prompt": "a", "assertions": [{"text": "x y", "weight": "high"}]}
    assert any("counts as 1" in text for text in notices(suite(tmp_path, [{"turns": [turn]}])))


def test_literal_lists_and_file_checks(tmp_path):
    exists = {"type": "file_exists", "path": "*.md", "description": "Writes notes"}
    found = one(tmp_path, expected_output_contains=["a", "b"], assertions=[exists])
    labelled = [(check.condition, check.description) for check in found.checks]
    assert [(a.kind, a.file_glob or a.value, label) for a, label in labelled] == [
        ("contains", "a", ""),
        ("contains", "b", ""),
        ("file-exists", ["*.md"], "Writes notes"),
    ]


@pytest.mark.parametrize(
    ("keys", "triggers"),
    [
        ({"expected_skill": "demo"}, True),
        ({"expected_skill": "plugin:demo"}, True),
        ({"expected_skill": None, "should_trigger": False}, False),
        ({"expected_skill": "other", "should_trigger": False}, False),
        ({"expected_activation": True}, True),
        ({"should_not_trigger": True}, False),
    ],
)
def test_an_expected_skill_is_a_trigger_check(tmp_path, keys, triggers):
    found = one(tmp_path, ground_truth="g", **keys)
    assert (found.mode, found.trajectory.skill_triggered) == ("offered", triggers)
    assert found.judge.rubric == ["g"]


def test_turns(tmp_path):
    first, second = {"prompt": "a", "expectations": ["x"]}, {"prompt": "b", "expectations": ["y"]}
    single, several = cases_of(suite(tmp_path, [{"turns": [first]}, {"turns": [first, second]}]))
    assert (single.task, single.judge.rubric) == ("a", ["x"])
    assert several.turns == ["a", "b"]
    assert several.judge.rubric == ["In the reply to task 1: x", "In the reply to task 2: y"]


@pytest.mark.invariant(15)
@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"prompt": " "}, "no prompt"),
        ({"input": "another"}, "two prompts that differ"),
        ({"prompt": {"a": 1}}, "prompt: must be text"),
        ({"assertions": []}, "nothing to grade"),
        ({"setup": "Install it"}, "setup: 'Install it' is no plain command"),
        ({"expected_checks": ["evidence"]}, "expected_checks: names checks defined elsewhere"),
        ({"grader": {"type": "x"}}, "grader: looks like a check"),
        ({"rubric": "rubric.md"}, "rubric: looks like a check"),
        ({"rubric": {"pass": "Is right", "fail": "Is wrong"}}, "rubric: looks like a check"),
        ({"should_trigger": "yes"}, "must be true or false"),
        ({"should_trigger": True, "expected_skill": None}, "disagree"),
        ({"assertions": ["a", {"type": "ast", "rule": "x"}]}, "no known check"),
        ({"assertions": ["a", 7]}, "not a check"),
        ({"assertions": [{"type": "regex", "pattern": "("}]}, "not a valid regex"),
        ({"assertions": [{"type": "contains", "value": "a", "count": 2}]}, "'count'"),
        ({"assertions": [{"type": "file_contains", "value": "a"}]}, "names no file"),
        ({"files": ["gone.csv"]}, "'gone.csv' was not found"),
        ({"files": ["/etc/passwd"]}, "absolute"),
        ({"files": ["~/notes"]}, "absolute"),
        ({"files": ["../outside"]}, "outside the repository"),
        ({"files": ["evals/link"]}, "outside the repository"),
        ({"files": ["evals"]}, "holds the eval files"),
        ({"files": ["evals/evals.json"]}, "answers or secrets"),
        ({"files": [".env"]}, "answers or secrets"),
        ({"files": [{"path": "../x", "content": ""}]}, "'..'"),
    ],
)
def test_a_case_that_cannot_run_faithfully_is_blocked_alone(tmp_path, keys, reason):
    path = suite(write(tmp_path, {"outside": ""}), [{**ENTRY, **keys}, ENTRY], **{".env": "K"})
    (path / "evals/link").symlink_to(tmp_path / "outside")
    blocked, other = cases_of(path)
    assert reason in blocked.blocked
    assert other.blocked == ""


def test_inputs_are_found_and_copied_byte_for_byte(tmp_path):
    wanted = [
        "a.pdf",
        "files\\b.csv",
        "data/c",
        "../data/d",
        "assets/",
        {"path": "e", "content": "E"},
    ]
    files = {
        "a.pdf": b"%PDF-\xff\r\n",
        "evals/files/b.csv": "",
        "assets/x/y": "",
        "assets/.env": "",
    }
    path = suite(tmp_path, [{**ENTRY, "files": wanted}, {**ENTRY, "files": ["AGENTS.md"]}], **files)
    commit(tmp_path, {"data/c": "", "data/d": "", "AGENTS.md": ""})
    assert "not found" in cases_of(path)[1].blocked
    outcome = run_evals(path, runner="fake", judge="fake", keep_workspace=True).outcomes[0]
    kept = type(tmp_path)(outcome.workspace).rename(tmp_path / "kept")
    copied = sorted(file.relative_to(kept).as_posix() for file in kept.rglob("*") if file.is_file())
    assert copied == ["a.pdf", "assets/x/y", "data/c", "data/d", "e", "files/b.csv"]
    assert (kept / "a.pdf").read_bytes() == files["a.pdf"]
    assert outcome.output.endswith("- a.pdf\n- files/b.csv\n- data/c\n- data/d\n- assets\n- e")


QUERIES = [{"query": "yes", "should_trigger": True}, {"query": "no", "should_trigger": False}]


@pytest.mark.parametrize(
    "data",
    [
        QUERIES,
        {
            "skill_name": "demo",
            "queries": [{**q, "expected_skill": "demo", "note": ""} for q in QUERIES],
        },
        {"queries": [{"q": "yes", "trigger": True}, {"q": "no", "trigger": False}]},
        {"should_trigger": ["yes"], "should_not_trigger": ["no"]},
        {"positive": ["yes"], "negative": ["no"]},
        {"triggers": {"should_trigger": ["yes"], "should_not_trigger": ["no"]}},
    ],
)
@pytest.mark.parametrize("name", ["my-Triggers.json", "eval_queries.json"])
def test_trigger_sets(tmp_path, data, name):
    found = cases_of(suite(tmp_path, data, name))
    assert [(c.name, c.task, c.trajectory.skill_triggered, c.judge, c.blocked) for c in found] == [
        ("trigger-1: yes", "yes", True, None, ""),
        ("trigger-2: no", "no", False, None, ""),
    ]


@pytest.mark.parametrize(
    ("triggers", "labels"),
    [({"should_trigger": ["a"], "should_not": ["b"]}, [True, False]), (["a phrase"], [])],
)
def test_trigger_tests_beside_the_cases(tmp_path, triggers, labels):
    _, *found = cases_of(suite(tmp_path, {"scenarios": [ENTRY], "trigger_tests": triggers}))
    assert [case.trajectory.skill_triggered for case in found] == labels


def test_inputs_of_a_skill_that_has_moved(tmp_path):
    files = ["skills/demo/SKILL.md", {"name": "n.txt", "content": "N"}]
    found = one(tmp_path, files=files)
    assert [(file.target, file.source.name) for file in found.inputs] == [(files[0], "SKILL.md")]
    assert found.workspace.files == {"n.txt": "N"}


def test_whatever_is_not_read_is_named(tmp_path):
    names = ["evals/implicit-trigger.json", "evals/old/evals.json", "evals/results.json"]
    others = {**dict.fromkeys([*names, "references/evals.yaml"], "{}"), "evals/files/a.json": ""}
    path = suite(tmp_path, [ENTRY], **others)
    assert len(cases_of(path)) == 1
    assert notices(path)[0].endswith(f": {', '.join(names)}, references/evals.yaml")
    assert "eval/one.md" in notices(skill(tmp_path, name="bare", files={"eval/one.md": ""}))[0]


keys = st.sampled_from(
    [*vocabulary.CASE, *vocabulary.TOP_LEVEL, "text", "value", "pattern", "path", "check", "x"]
)
values = st.recursive(
    st.sampled_from(
        [None, True, 0, 1.5, "", " ", "a b", "(", "*", "\0", ".", *vocabulary.CHECK_KINDS]
    ),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=4),
    max_leaves=12,
)


@given(st.dictionaries(keys, values, max_size=4), st.sampled_from(["evals.json", "triggers.json"]))
def test_any_json_loads_as_cases_that_have_checks_or_as_mistakes(tmp_path_factory, entry, name):
    for data in (entry, [{"prompt": "p", **entry}], [{"prompt": "p", "assertions": [entry]}]):
        loaded = load_suites(suite(tmp_path_factory.getbasetemp() / name, data, name))
        assert all(found.blocked or found.has_checks for found in loaded.suites[0].cases)
        assert all(problem.line for problem in loaded.problems)
