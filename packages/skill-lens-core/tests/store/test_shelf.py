import json
import tracemalloc

import msgspec
import pytest

from skill_lens_core import RunResult, ToolCall, render_report, run_evals, stored_report
from skill_lens_core.models import shelf
from skill_lens_core.models.shelf import Shelf
from skill_lens_core.reporters.json import printable
from skills import Plain, case, skill


def talk(skill, case, context, words=60):
    said = f"{case.name} {context.item.repeat_index} é\x7f\n::error ##[x] " * words
    output = said + ("no" if case.name == "bad" else "ok")
    calls = [ToolCall("look", {"page": [1]}, said)]
    return RunResult(output=output, tool_calls=calls, remarks={0: said}, latency_ms=1.0)


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(shelf, "IN_MEMORY_BYTES", 0)
    return skill(tmp_path, case("good"), case("bad"))


@pytest.mark.parametrize("format", ["console", "json", "junit", "markdown", "html"])
def test_a_shelf_changes_no_report(path, format):
    options = {"runner": Plain(talk), "repeat": 3, "baseline": "none", "store": ""}
    plain, shelved = run_evals(path, **options), run_evals(path, shelf=Shelf(), **options)
    assert render_report(shelved, format) == render_report(plain, format)
    assert [o.tool_calls for o in shelved.outcomes] == [o.tool_calls for o in plain.outcomes]


@pytest.mark.parametrize("options", [{"case": "absent"}, {}, {"repeat": 101}])
def test_a_report_in_pieces_is_the_whole_report(path, tmp_path, options):
    report = run_evals(path, runner=Plain(talk), store=str(tmp_path / "store"), **options)
    assert render_report(report, "json") == printable(report) + "\n"
    assert stored_report(store=tmp_path / "store") == report


def test_shelved_transcripts_reach_the_store_and_stay_out_of_memory(path, tmp_path):
    runner, store = Plain(lambda *given: talk(*given, words=1000)), tmp_path / "store"
    run_evals(path, runner=runner, store="")
    tracemalloc.start()
    report = run_evals(path, runner=runner, repeat=50, store=str(store), shelf=Shelf())
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    stored = msgspec.json.encode(stored_report(store=store))
    assert json.loads(stored) == json.loads(render_report(report, "json"))
    assert held < len(stored) / 4


def test_a_full_disk_leaves_transcripts_in_memory(path, monkeypatch):
    def full(**options):
        raise OSError("No space left on device")

    monkeypatch.setattr(shelf.tempfile, "TemporaryFile", full)
    report = run_evals(path, runner=Plain(talk), store="", shelf=Shelf())
    assert report.outcomes[0].output.endswith("ok")
