"""The bridge picks a mock's reply with its own copy of core's code. These hold the two equal."""

import io
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skill_lens_core.matching import arguments as matching
from skill_lens_core.models import mocks
from skill_lens_core.models.mocks import MockTool
from skill_lens_mcp_bridge import replies
from skill_lens_mcp_bridge.jsonrpc import serve
from skill_lens_mcp_bridge.server import Server
from skill_lens_mcp_bridge.spec import load_spec
from skill_lens_products import bridge_spec_text

# Few values, and ones that a coercing comparison would confuse, so that near misses are common.
ALIKE = [None, True, False, 0, -0.0, 1, 1.0, "1", "", "é", "{name}", 2**53 + 1, float(2**53)]
SCALARS = st.sampled_from(ALIKE)
KEYS = st.sampled_from("abé")
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=4,
)
CONDITIONS = st.dictionaries(KEYS, VALUES, min_size=1, max_size=2)


@st.composite
def near(draw, value):
    """The value, now and then with a part changed, added or left out, at any depth."""
    change = draw(st.sampled_from(["keep"] * 4 + ["add", "drop", "replace"]))
    if isinstance(value, dict):
        items = [(key, draw(near(item))) for key, item in value.items()]
        return dict(items[change == "drop" :] + [("more", 1)] * (change == "add"))
    if isinstance(value, list):
        return [draw(near(item)) for item in value][change == "drop" :] + [1] * (change == "add")
    return draw(VALUES) if change == "replace" else value


@st.composite
def lookups_and_calls(draw):
    entries = []
    for when in draw(st.lists(CONDITIONS, min_size=1, max_size=4)):
        if not any(matching.matches(earlier["when"], when) for earlier in entries):
            entries.append({"when": when, "value": f"entry {len(entries)}"})
    conditions = [entry["when"] for entry in entries]
    several = {key: value for when in conditions for key, value in when.items()}
    calls = [draw(near(when)) for when in [*conditions, several]]
    return entries + [{"value": "otherwise"}] * draw(st.booleans()), calls


def both_replies(returns, calls):
    """Core's replies, and those of a bridge that got the mock through a spec file."""
    mock = MockTool(name="t", input_schema={"type": "object"}, returns=returns)
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
    lines = [json.dumps({**request, "params": {"name": "t", "arguments": a}}) for a in calls]
    responses = io.BytesIO()
    with TemporaryDirectory() as directory:
        path = Path(directory, "spec.json")
        path.write_text(bridge_spec_text([mock]))
        serve(Server(load_spec(str(path))), io.BytesIO("\n".join(lines).encode()), responses)
    results = [json.loads(line)["result"] for line in responses.getvalue().splitlines()]
    ours = [mock.reply(arguments, index) for index, arguments in enumerate(calls)]
    ours = [text if text.strip() else mocks.NO_OUTPUT for text in ours]
    return ours, [result["content"][0]["text"] for result in results]


@pytest.mark.invariant(21, 24)
@given(lookups_and_calls())
def test_a_lookup_gives_the_same_reply(drawn):
    in_process, bridged = both_replies(*drawn)
    assert bridged == in_process


@pytest.mark.invariant(21, 22)
@given(st.text() | st.lists(st.text(), min_size=1, max_size=4), st.lists(CONDITIONS, max_size=6))
def test_a_text_or_a_sequence_gives_the_same_replies(returns, calls):
    in_process, bridged = both_replies(returns, calls)
    assert bridged == in_process


@pytest.mark.invariant(24)
def test_every_pair_of_lookalikes_matches_in_both_or_in_neither():
    values = [*ALIKE, [], {}, [1, "1"], ["1", 1], {"b": 1}, {"a": 1, "b": 1}, [{"a": 1, "b": 1}]]
    values += [[value] for value in values] + [{"a": value} for value in values]
    pairs = [(expected, actual) for expected in values for actual in values]
    assert [pair for pair in pairs if replies.matches(*pair) != matching.matches(*pair)] == []


def test_a_spec_without_no_match_says_what_core_says():
    assert replies.NO_MATCH == mocks.NO_MATCH
