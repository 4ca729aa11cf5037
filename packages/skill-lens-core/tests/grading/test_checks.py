import asyncio
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skill_lens_core import EvalScore, RunResult, run_evals
from skill_lens_core.matching import regex as patterns
from skill_lens_core.matching.arguments import matches
from skill_lens_core.matching.regex import compile_pattern
from skill_lens_core.models.mocks import MockTool
from skills import Plain, case, checks_of, contains, held, play, skill, write

OBJECT = {"type": "object", "required": ["a"], "properties": {"a": {"format": "email"}}}


@pytest.mark.parametrize(
    ("kind", "operand", "output", "holds"),
    [
        ("contains", "Ok", "it is Ok", True),
        ("contains", "Ok", "it is ok", False),
        ("not_contains", "no", "yes", True),
        ("not_contains", "no", "a no", False),
        ("regex", r"\d{2}$", "x 12", True),
        ("regex", "^b", "a\nb", False),
        ("regex", "(?mi)^B", "a\nb", True),
        ("regex", "^$", "", True),
        ("regex", 'f"{e}"', 'f"error"', False),
        ("not_regex", "a.c", "abc", False),
        ("equals", "ok", " ok\n", True),
        ("equals", "ok ", "ok ", False),
        ("json-schema", OBJECT, '{"a": "not an address"}', True),
        ("json-schema", OBJECT, "{}", False),
        ("json-schema", OBJECT, '```json\n{"a": 1}\n```', False),
        ("json-schema", OBJECT, '{"a": NaN}', False),
        pytest.param("json-schema", OBJECT, "[" * 100_000, False, id="deep"),
    ],
)
def test_assertions_on_the_output(tmp_path, kind, operand, output, holds):
    assertion = {"kind": kind, "json_schema" if kind == "json-schema" else "value": operand}
    outcome = play(tmp_path, case(assertions=[assertion]), output=output)
    assert held(outcome) == {f"{kind}[0]": holds}
    assert outcome.status == ("passed" if holds else "failed")


def test_the_score_is_the_fraction_that_held(tmp_path):
    outcome = play(tmp_path, case(assertions=[contains("ok"), contains("OK")]))
    assert [(score.evaluator, score.score) for score in outcome.scores] == [
        ("assertion", 0.5),
        ("trajectory", 1),
        ("budget", 1),
        ("judge", 1),
    ]
    assert "only letter case differs" in checks_of(outcome)["contains[1]"].evidence


def test_a_runaway_regex_errors(tmp_path, monkeypatch):
    monkeypatch.setattr(patterns, "REGEX_SECONDS", 0.05)
    runaway = case(assertions=[{"kind": "regex", "value": r"^(a|aa)+\1$"}])
    outcome = play(tmp_path, runaway, output="a" * 90 + "b")
    assert outcome.status == "errored"
    assert "simplify the pattern" in outcome.error


def after(tmp_path, prepare, assertion):
    def run(skill, case, context):
        prepare(type(tmp_path)(context.workspace.root))
        return RunResult()

    path = skill(tmp_path, case(workspace={}, assertions=[assertion]))
    (outcome,) = run_evals(path, runner=Plain(run), max_file_bytes=10).outcomes
    return outcome.scores[0].checks[0]


@pytest.mark.invariant(44)
@pytest.mark.parametrize(
    ("pattern", "files", "holds"),
    [
        ("*.txt", ["a.txt", "d/b.txt", "c.TXT"], True),
        ("*.txt", [".a.txt"], True),
        ("*.txt", ["a.txt", "b.txt"], False),
        ("*.txt", ["a.txt/inner"], False),
        ("d/[!a]?", ["d/ab", "d/bb"], True),
        ("**/*.txt", ["a/b/c.txt", ".git/d.txt"], True),
        ("a/**/c/*", ["a/c/x", "a/b/x", "b/c/x"], True),
        ("**/*.txt", ["a.txt", "d/b.txt"], False),
        (["a.*", "a.md"], ["a.md"], True),
        (["a.txt", "a.md"], ["a.txt", "a.md"], False),
    ],
)
def test_a_glob_needs_exactly_one_file(tmp_path, pattern, files, holds):
    assertion = {"kind": "file-produced", "file_glob": pattern}
    check = after(tmp_path, lambda root: write(root, dict.fromkeys(files, "")), assertion)
    assert check.passed == holds


@pytest.mark.parametrize(
    ("subject", "evidence"),
    [
        ({"file": "d/gone"}, None),
        ({"file": "d"}, "'d' exists"),
        ({"file": "broken"}, "'broken' exists"),
        ({"file_glob": "*.orig"}, None),
        ({"file_glob": "**/*.orig"}, "'**/*.orig' matches 2 files: d/a.orig, d/e/b.orig"),
    ],
)
def test_file_absent(tmp_path, subject, evidence):
    def prepare(root):
        (write(root, {"d/a.orig": "", "d/e/b.orig": ""}) / "broken").symlink_to("nowhere")

    check = after(tmp_path, prepare, {"kind": "file-absent", **subject})
    assert (None if check.passed else check.evidence) == evidence


@pytest.mark.parametrize(
    ("patterns", "holds"),
    [
        ({"to": r"@example\.com$", "n": "^12$", "head": {"cc": "bo"}}, True),
        ({"head": {"cc": r'^\["al"'}}, True),
        ({"to": "^example"}, False),
        ({"to": {"cc": "a"}}, False),
        ({"missing": "^$"}, False),
    ],
)
def test_call_args_by_regex(tmp_path, patterns, holds):
    entry = {"tool": "mail", "regex": patterns}
    checked = case(tools=[{"name": "mail"}], trajectory={"call_args": [entry]})
    sent = {"to": "a@example.com", "n": 12, "head": {"cc": ["al", "bo"]}}
    assert held(play(tmp_path, checked, ("mail", sent))) == {"call_args[0]": holds}


@pytest.mark.invariant(9)
@pytest.mark.parametrize(
    ("prepare", "evidence"),
    [
        (lambda root: write(root, {"other": ""}), "does not exist; the workspace holds other"),
        (lambda root: write(root, {"f": b"\xff"}), "not UTF-8"),
        (lambda root: (root / "f").symlink_to(__file__), "leads outside"),
        (lambda root: os.mkfifo(root / "f"), "not a regular file"),
    ],
)
def test_an_unreadable_subject_fails_even_not_contains(tmp_path, prepare, evidence):
    check = after(tmp_path, prepare, {"kind": "not_contains", "file": "f", "value": "zzz"})
    assert not check.passed
    assert evidence in check.evidence


def test_a_glob_does_not_enter_a_linked_directory(tmp_path):
    def prepare(root):
        (write(root, {"real/a": ""}) / "link").symlink_to("real")

    assert after(tmp_path, prepare, {"kind": "file-produced", "file_glob": "*/a"}).passed


@pytest.mark.invariant(25)
@pytest.mark.parametrize(
    ("trajectory", "expected"),
    [
        ({"called": ["a", "c"]}, {"called:a": True, "called:c": False}),
        ({"forbidden": ["a", "c"]}, {"forbidden:a": False, "forbidden:c": True}),
        ({"order": ["a", "a"]}, {"order": True}),
        ({"order": ["b", "b"]}, {"order": False}),
        ({"order": ["b", "a", "b"]}, {"order": False}),
        ({"max_calls": 3}, {"max_calls": True}),
        ({"max_calls": 2}, {"max_calls": False}),
        ({"call_args": [{"tool": "a", "contains": {"n": 2}}]}, {"call_args[0]": True}),
        ({"call_args": [{"tool": "a", "equals": {"n": 2}}]}, {"call_args[0]": False}),
        ({"call_args": [{"tool": "b", "equals": {}}]}, {"call_args[0]": True}),
        (
            {"call_args": [{"tool": "a", "contains": {"n": 2}, "every": True}]},
            {"call_args[0]": False},
        ),
        ({"call_args": [{"tool": "c", "equals": {}, "every": True}]}, {"call_args[0]": False}),
    ],
)
def test_trajectory(tmp_path, trajectory, expected):
    checked = case(tools=[{"name": name} for name in "abc"], trajectory=trajectory)
    assert (
        held(play(tmp_path, checked, ("a", {"n": 1}), ("b", {}), ("a", {"n": 2, "m": 0})))
        == expected
    )


@pytest.mark.parametrize(
    ("expected", "actual", "subset", "exact"),
    [
        ({"a": {"b": 7}}, {"a": {"b": 7.0, "c": 1}}, True, False),
        ({"a": [{"b": 1}]}, {"a": [{"b": 1}]}, True, True),
        ({"a": [1]}, {"a": [1, 2]}, False, False),
        ({"a": "7"}, {"a": 7}, False, False),
        ({"a": True}, {"a": 1}, False, False),
        ({"a": 0}, {"a": False}, False, False),
        ({"a": None}, {}, False, False),
    ],
)
def test_matching_coerces_nothing(expected, actual, subset, exact):
    assert (matches(expected, actual), matches(expected, actual, exact=True)) == (subset, exact)


small = st.recursive(
    st.sampled_from([0, 1, 1.0, True, "1", None]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("k"), inner),
    max_leaves=2,
)


@pytest.mark.invariant(24)
@given(small, small)
def test_when_and_call_args_agree(expected, actual):
    from skill_lens_core import ToolCall
    from skill_lens_core.checks.trajectory import match_call_args
    from skill_lens_core.models.checks import CallArgs

    returns = [{"when": {"x": expected}, "value": "hit"}]
    mock = MockTool(name="t", input_schema={"type": "object"}, returns=returns)
    entry = CallArgs(tool="t", contains={"x": expected})
    verdict = asyncio.run(match_call_args(entry, [ToolCall("t", {"x": actual})]))
    assert (mock.reply({"x": actual}, 0) == "hit") == verdict.passed


@pytest.mark.invariant(9)
def test_triggering_that_cannot_be_told_errors(tmp_path):
    path = skill(tmp_path, case(mode="offered", trajectory={"skill_triggered": False}))
    assert run_evals(path, runner="fake").outcomes[0].status == "errored"


@pytest.mark.invariant(9, 31)
@pytest.mark.parametrize(
    ("figures", "expected", "score"),
    [
        ({"tokens": 10, "cost_usd": 0.1 + 0.2, "latency_ms": 5}, [True, True, True], 1),
        ({"tokens": 11, "cost_usd": 0.31, "latency_ms": 5.1}, [False, False, False], 0),
        (
            {"tokens": 10, "cost_usd": 0, "cost_note": "x", "latency_ms": 6},
            [True, False, False],
            0.5,
        ),
        ({"latency_ms": 1}, [False, False, True], 1),
        ({"tokens": 1, "cost_usd": float("nan"), "latency_ms": 1}, [True, False, True], 1),
    ],
)
def test_budgets_are_inclusive_and_an_unknown_figure_never_holds(
    tmp_path, figures, expected, score
):
    path = skill(
        tmp_path, case(budget={"max_tokens": 10, "max_cost_usd": 0.3, "max_latency_ms": 5})
    )
    (outcome,) = run_evals(path, runner=Plain(lambda *_: RunResult(**figures))).outcomes
    assert list(held(outcome).values()) == expected
    assert (outcome.scores[2].score, outcome.scores[2].passed) == (score, all(expected))


@pytest.mark.invariant(3)
def test_no_score_is_both_errored_and_passed():
    with pytest.raises(ValueError, match="cannot pass"):
        EvalScore(evaluator="x", passed=True, score=1, errored=True)


PIECES = [
    "a",
    "e",
    "{",
    "}",
    "{e}",
    "{1}",
    "{,2}",
    "[",
    "]",
    "[[:digit:]]",
    "^",
    "\\",
    "-",
    "1",
    "*",
]


@given(
    st.lists(st.sampled_from(PIECES), max_size=6).map("".join), st.text("ae1{}[]:d-", max_size=6)
)
def test_a_regex_means_what_pythons_own_does(pattern, text):
    try:
        expected = compile_pattern(pattern).search(text)
    except ValueError:
        return
    assert asyncio.run(patterns.search(pattern, text)) == (expected and expected[0])
