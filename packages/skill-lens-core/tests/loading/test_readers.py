import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from skill_lens_core import UserError
from skill_lens_core.loading.parsing.json_reader import parse_json
from skill_lens_core.loading.parsing.limits import MAX_FILE_BYTES
from skill_lens_core.loading.parsing.located import line_at
from skill_lens_core.loading.parsing.text import decode
from skill_lens_core.loading.parsing.yaml_reader import parse_yaml
from skill_lens_core.models.fields import plain_json

FILE = Path("f")
words = st.text(st.characters(codec="utf-8"), max_size=8)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=10,
)


@pytest.mark.invariant(12)
@pytest.mark.parametrize(
    ("source", "value"),
    [
        *((text, text) for text in ("yes", "no", "on", "Off", "tRue", "0012", "12:30", "0x1F")),
        *((text, text) for text in ("2024-01-02", "2024-13-45", "1.2.3")),
        ("TRUE", True),
        ("false", False),
        ("2.10", 2.1),
        ("6_000", 6000),
        ("1e3", 1000.0),
        ("-7", -7),
    ],
)
def test_a_bare_scalar_keeps_its_source_text(source, value):
    parsed = parse_yaml(f"key: {source}", FILE)["key"]
    assert str(parsed) == source
    assert (plain_json(parsed), type(plain_json(parsed))) == (value, type(value))


def test_anchors_and_merge_keys_work_and_the_nearer_key_wins():
    text = "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 3, <<: [*a, *b]}"
    assert plain_json(parse_yaml(text, FILE)["c"]) == {"x": 3, "y": 1, "z": 2}


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))
TOWER = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(99))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2\na: 3", "f:3: the key 'a' repeats line 1"),
        ("a: 1\n---\nb: 2", "f:3: a second YAML document"),
        ("a: !!python/object/apply:os.system [x]", "is not read"),
        ("a: &a [*a]", "names no finished anchor"),
        ("a: {{name}}", "a key must be text"),
        ("a:\n\tb: 1", "f:2: not valid YAML.*not tabs"),
        ('a: "C:\\docs"', "single quotes"),
        ("a: 1\nb: \x1b", "f:2: holds a control character"),
        ("```yaml\na: 1\n```", "code fence"),
        ("- a:\xa0b\n  c: d", "no-break space"),
        ("a: {<<: 1}", "merges mappings only"),
        pytest.param("[" * 100_000, "nests deeper", id="deep"),
        pytest.param(BOMB, "aliases expand", id="bomb"),
        pytest.param(TOWER, "nests deeper", id="tower"),
    ],
)
def test_bad_yaml_is_refused_with_its_cause(text, message):
    with pytest.raises(UserError, match=message):
        parse_yaml(text, FILE)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": 1,\n"a": 2}', "f:2: the key 'a' repeats line 1"),
        ('{"a": [1,\n]}', "remove the comma"),
        ('{\n// why\n"a": 1}', "f:2: .*remove the comment"),
        ("{'a': 1}", "straight double quotes"),
        ("", "the file is empty"),
        pytest.param("[" * 100_000, "nests deeper", id="unclosed"),
        pytest.param("[" * 100 + "]" * 100, "nests deeper", id="deep"),
        pytest.param("9" * 5000, "too long", id="long"),
    ],
)
def test_bad_json_is_refused_with_its_cause(text, message):
    with pytest.raises(UserError, match=message):
        parse_json(text, FILE)


def test_json_values_know_their_lines():
    data = parse_json('{"a": "[{\\"",\n"b": [\n1,\n{"c":\nnull}]}', FILE)
    assert [line_at(data, at) for at in (["a"], ["b", 0], ["b", 1, "c"], ["b", 9])] == [1, 3, 4, 2]


@given(json_values, st.sampled_from([None, 1]))
def test_json_reads_back_what_was_written(value, indent):
    assert parse_json(json.dumps(value, indent=indent), FILE) == value


@given(json_values | st.just({"<<": 1}))
def test_yaml_reads_back_what_was_written(value):
    assert plain_json(parse_yaml(yaml.safe_dump(value, default_style='"'), FILE)) == value


@given(st.text("ab1-: \n\t[]{},&*!|>'\"#<?\\%é", max_size=30))
def test_any_text_parses_or_is_a_user_error(text):
    for parse in (parse_yaml, parse_json):
        try:
            assert isinstance(parse(text, FILE), dict | list | str | int | float | None)
        except UserError as error:
            assert str(error).startswith("f")  # noqa: PT017


def test_a_bom_and_windows_line_endings_change_nothing():
    assert decode("\ufeffé\r\nb\r".encode(), FILE) == "é\nb\n"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_is_named(encoding):
    with pytest.raises(UserError, match="save it as UTF-8"):
        decode("café".encode(encoding), FILE)


def test_a_file_past_the_limit_is_refused():
    with pytest.raises(UserError, match="over the limit"):
        decode(b" " * (MAX_FILE_BYTES + 1), FILE)


def test_a_large_json_file_is_refused_for_its_depth_before_it_is_built(monkeypatch):
    def nested(depth):
        return "[" + json.dumps('\\"[{' * 200_000) + "," + "[" * (depth - 1) + "]" * depth

    assert len(parse_json(nested(64), FILE)) == 2
    with pytest.raises(UserError, match="not valid JSON"):
        parse_json(nested(64)[:-3], FILE)
    monkeypatch.delattr(json, "loads")
    with pytest.raises(UserError, match="nests deeper"):
        parse_json(nested(65), FILE)
