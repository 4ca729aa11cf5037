"""A check that forbids a call which no agent could make must not pass."""

import pytest

from skill_lens_core import RunResult, run_evals
from skills import Plain, case, play, refusal, skill

SEND = {"name": "send_mail", "parameters": {"to": "string", "copies": "integer"}}


def forbidding(*forbidden, **keys):
    check = {"kind": "tool-calls", "forbidden": list(forbidden), **keys}
    return {"assertions": [check], "tools": [SEND]}


@pytest.mark.parametrize(
    ("keys", "status", "said"),
    [
        (forbidding({"name": "^send_"}), "passed", ""),
        (forbidding({"name": "^send_mial$"}), "errored", "did you mean 'send_mail'?"),
        (forbidding({"name": "^send_"}, {"name": "^delte_"}), "errored", "delte_"),
        (
            forbidding(required=[{"name": "mial", "min_count": 0, "max_count": 0}]),
            "errored",
            "mial",
        ),
        (forbidding({"name": "send", "args": {"too": "."}}), "errored", "did you mean 'to'?"),
        (forbidding({"name": "^Write$"}), "errored", "could never fail"),
        (forbidding({"name": "^Write$"}) | {"workspace": {}}, "passed", ""),
        (forbidding({"name": "^web_fetch$"}), "errored", "could never fail"),
        (forbidding({"name": "^web_fetch$"}, {"name": "^send_"}), "passed", ""),
    ],
)
def test_a_forbidden_call_must_be_one_that_the_agent_could_make(tmp_path, keys, status, said):
    outcome = play(tmp_path, case(**keys))
    assert outcome.status == status
    assert said in (outcome.error or "")


def test_an_argument_that_is_not_text_can_be_forbidden(tmp_path):
    one = case(**forbidding({"name": "send", "args": {"copies": "^9"}}))
    assert play(tmp_path, one, ("send_mail", {"copies": 90})).status == "failed"


@pytest.mark.parametrize(
    ("name", "offered", "statuses"),
    [
        ("send_mial", ["Bash", "send_mail"], ["errored", "errored"]),
        ("WebFecth", ["Bash", "send_mail"], ["errored", "errored"]),
        ("Bash", ["Bash", "send_mail"], ["passed", "passed"]),
        ("Bash", ["exec_command"], ["errored", "passed"]),
        ("WebFetch", ["exec_command"], ["errored", "errored"]),
        ("run_script", ["read_file"], ["passed", "passed"]),
        ("own_tool", ["own_tool"], ["passed", "passed"]),
        ("WebFetch", ["Bash", "ToolSearch"], ["passed", "passed"]),
        ("WebFetch", [], ["passed", "passed"]),
        ("send_mial", [], ["errored", "errored"]),
        ("own_tool", [], ["passed", "errored"]),
    ],
)
def test_names_are_checked_under_an_agent_with_tools_of_its_own(tmp_path, name, offered, statuses):
    by_name = case("a", trajectory={"forbidden": [name]}, tools=[SEND])
    path = skill(tmp_path, by_name, case("b", **forbidding({"name": f"^{name}$"})))
    runner = Plain(lambda *_: RunResult(output="ok", tools_offered=offered))
    assert [one.status for one in run_evals(path, runner=runner).outcomes] == statuses


def test_an_agent_with_no_tools_can_be_forbidden_only_its_skill(tmp_path):
    nothing = {"tools": []}
    path = skill(tmp_path / "a", case(**forbidding({"name": "^Write$"}) | nothing))
    assert "could never fail" in refusal(path, runner="fake")
    assert play(tmp_path, case(**forbidding({"name": "^Skill$"}) | nothing)).status == "passed"
