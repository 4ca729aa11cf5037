"""CRLF line ends and a byte order mark change no verdict, unless the check spells them."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guarded import act, guarded, put
from skill_lens_core.matching.regex import find_all
from skills import case, held, play

TABLE = "a,b\n1,2\n"


def holds(tmp_path, kind, value, text, in_file):
    assertion = {"kind": kind, "json_schema" if kind == "json-schema" else "value": value}
    one = case(workspace={}, assertions=[assertion | ({"file": "t"} if in_file else {})])
    return held(play(tmp_path, one, put("t", text), output=text))[f"{kind}[0]"]


@pytest.mark.parametrize("in_file", [False, True])
@pytest.mark.parametrize("text", [TABLE.replace("\n", "\r\n"), "\ufeff" + TABLE])
@pytest.mark.parametrize(
    ("kind", "value", "expected"),
    [
        ("not_regex", "(?m)^a,b$", False),
        ("regex", r"^a,b\n1,2$", True),
        ("regex", "b.", False),
        ("regex", r"(?m)^[^\r\n]+,b$", True),
        ("regex", r"^a,b\r?\n1,2$", True),
        ("regex", r"^a,b\n1|\\r", True),
        ("not_regex", r"(?m)[^\S\n]$", True),
        ("contains", "b\n1", True),
        ("not_contains", "b\n1", False),
        ("equals", "a,b\n1,2", True),
    ],
)
def test_the_verdict_is_that_of_plain_text(tmp_path, kind, value, expected, text, in_file):
    assert holds(tmp_path, kind, value, text, in_file) == expected


@pytest.mark.parametrize("in_file", [False, True])
@pytest.mark.parametrize(
    ("kind", "value"),
    [
        *(("regex", p) for p in (r"\r", r"(?m)b\r$", r"\x0D", r"\015", "\r\n", r"^\ufeff")),
        *(("contains", value) for value in ("b\r\n", "\ufeff")),
    ],
)
def test_a_check_that_spells_them_sees_them(tmp_path, kind, value, in_file):
    assert holds(tmp_path / "with", kind, value, "\ufeffa,b\r\n1", in_file)
    assert not holds(tmp_path / "without", kind, value, "a,b\n1", in_file)


def test_json_may_follow_a_byte_order_mark(tmp_path):
    assert holds(tmp_path, "json-schema", {"type": "object"}, "\ufeff{}", in_file=False)


def test_regex_deny_finds_and_masks_text_across_crlf(tmp_path):
    guard = {"name": "key", "check": "regex_deny", "pattern": r"(?m)^BEGIN\n\w+$"}
    (outcome,) = act(guarded(tmp_path, guard), put("k", "a\r\nBEGIN\r\nsecret\r\nb")).outcomes
    assert not held(outcome)["key"]
    assert outcome.tool_calls[0].arguments["content"] == "a\r\n[masked]\r\nb"


@given(st.text("ab\n"), st.sampled_from([r"a\n+b", "(?m)^.+$", r"\n", r"\s*a"]))
def test_matches_are_given_as_they_stand_in_the_text(text, pattern):
    expected = [found.replace("\n", "\r\n") for found in asyncio.run(find_all(pattern, text))]
    assert asyncio.run(find_all(pattern, "\ufeff" + text.replace("\n", "\r\n"))) == expected
