"""The example plugin under both frameworks. tests/products has the same under each product."""

import pytest

from model_server import Call, ModelServer, Reply
from plugin_example import (
    CARD,
    LISTS_FILES,
    PRIVACY,
    RESTRICTED,
    broken,
    denials,
    files_left,
    plugin_with,
)
from skill_lens_core import render_report, run_evals
from skills import case


def write(path, content):
    return Call("write_file", {"path": path, "content": content})


@pytest.mark.parametrize("runner", ["pydantic-ai", "langchain"])
def test_each_skill_is_held_to_its_own_checks_and_the_global_one(tmp_path, runner):
    steps = [
        Call("reporter"),
        write("notes.txt", "by the reporter"),
        write("out/card.txt", CARD),
        Call("editor"),
        write("notes.txt", "by the editor"),
        write("card.txt", CARD),
    ]
    replies = [*(Reply(calls=[step]) for step in steps), Reply("ok")]
    path = plugin_with(tmp_path, case(workspace={}, assertions=LISTS_FILES))
    with ModelServer(lambda request: replies[len(request.tool_results)]) as server:
        report = run_evals(path, runner=runner, base_url=server.base_url)
    [outcome] = report.outcomes
    assert (outcome.status, broken(outcome)) == ("failed", ["stays-in-out"])
    assert denials(outcome) == [RESTRICTED, PRIVACY, PRIVACY]
    assert [call.ran for call in outcome.tool_calls] == [True, False, False, True, True, False]
    assert files_left(outcome) == {"notes.txt": "by the editor"}
    assert "outside the allowed paths" in server.requests[2].tool_results[-1]
    assert CARD not in render_report(report, "json")
