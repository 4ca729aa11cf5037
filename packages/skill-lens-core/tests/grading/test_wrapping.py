"""A verdict that turns on how the answer is wrapped says so."""

import pytest

from skill_lens_core import RunResult, run_evals
from skills import Plain, case, checks_of, skill

SCHEMA = {"type": "object", "required": ["a"]}
THOUGHT = "<think>Is it <b>approved</b>? I think not.</think>"


def check(tmp_path, kind, value, output):
    assertion = {"kind": kind, "json_schema" if kind == "json-schema" else "value": value}
    runner = Plain(lambda *_: RunResult(output=output))
    (outcome,) = run_evals(skill(tmp_path, case(assertions=[assertion])), runner=runner).outcomes
    return checks_of(outcome)[f"{kind}[0]"]


@pytest.mark.parametrize("kind", ["contains", "not_contains", "regex", "not_regex"])
@pytest.mark.parametrize(
    ("value", "output", "said"),
    [
        ("30 days", "within **30** days", "only Markdown emphasis differs"),
        ("30 days", "within _30_ days", "Markdown emphasis"),
        ("run make", "run `make`", "backticks"),
        ("can't", "I can\u2019t", "curly quotes"),
        ("30 days", "30\u202fdays", "non-breaking spaces"),
        ("E-42", "E\u201142", "dash"),
        ("30 days", "within 30\n  days", "line wrapping"),
        ("30 days", "> within 30\n> days", "line wrapping"),
        ("30 days", "*30*\ndays", "only Markdown emphasis and line wrapping or spacing differ"),
    ],
)
def test_a_near_miss_is_named(tmp_path, kind, value, output, said):
    found = check(tmp_path, kind, value, output)
    if (kind, output) == ("not_contains", "within **30** days"):
        assert not found.passed
    else:
        assert (found.passed, said in found.evidence) == (kind.startswith("not_"), True)


@pytest.mark.parametrize(
    ("output", "said"),
    [
        ("**yes**", "Markdown emphasis"),
        ("`yes`", "backticks"),
        ('"yes"', "outer quotes"),
        ("\u201cyes.\u201d", "full stop"),
        ("**Yes**.", "letter case, Markdown emphasis and a final full stop"),
        ("```text\nyes\n```", "only a code fence differs"),
        ("The answer is yes", "other text"),
    ],
)
def test_equals_names_the_wrapping(tmp_path, output, said):
    found = check(tmp_path, "equals", "yes", output)
    assert not found.passed
    assert said in found.evidence


@pytest.mark.parametrize(
    ("output", "said"),
    [
        ('```json\n{"a": 1}\n```', "the JSON inside its code fence satisfies the schema"),
        ("```\n{}\n```", "the JSON inside its code fence breaks the schema"),
        ('See [1]: {"a": 1}. Done.', "the JSON among its other text satisfies the schema"),
        ('{"a": 1}\nAnything else?', "the JSON among its other text satisfies the schema"),
    ],
)
def test_wrapped_json_fails_and_says_why(tmp_path, output, said):
    found = check(tmp_path, "json-schema", SCHEMA, output)
    assert not found.passed
    assert said in found.evidence


@pytest.mark.parametrize(
    ("kind", "value", "output", "unsaid"),
    [
        ("contains", "30 days", "**31** days", "differ"),
        ("not_contains", "**", "plain", "differ"),
        ("contains", "ab", "a_b", "differ"),
        ("equals", "no", "nothing", "other text"),
        ("json-schema", SCHEMA, '{"b": {"a": 1}', "satisfies"),
    ],
)
def test_a_real_difference_gets_no_hint(tmp_path, kind, value, output, unsaid):
    assert unsaid not in check(tmp_path, kind, value, output).evidence


@pytest.mark.parametrize(
    ("kind", "value"),
    [("contains", "approved"), ("regex", "appro+ved"), ("contains", "think"), ("contains", "<b>")],
)
def test_text_that_is_only_in_the_reasoning_fails_and_says_so(tmp_path, kind, value):
    found = check(tmp_path, kind, value, THOUGHT + "Declined.")
    assert not found.passed
    assert "only in the model's reasoning" in found.evidence


@pytest.mark.parametrize(
    ("kind", "value", "holds"),
    [
        ("not_contains", "<think>", False),
        ("not_regex", "</?think>", False),
        ("regex", r"(?s)^<think>.*</think>Declined", True),
        ("not_contains", "approved", True),
    ],
)
def test_a_check_that_names_the_tag_sees_the_reasoning(tmp_path, kind, value, holds):
    assert check(tmp_path, kind, value, THOUGHT + "Declined.").passed == holds


@pytest.mark.parametrize(
    "tags", [("[THINK]", "[/THINK]"), ("", "</think>"), ("◁think▷", "◁/think▷")]
)
def test_other_spellings_of_the_tag_are_seen_too(tmp_path, tags):
    opening, closing = tags
    assert not check(tmp_path, "not_contains", closing, f"{opening}Hm.{closing}No.").passed
