import json
import re

import pytest
from hypothesis import given, strategies

from sample_reports import errored, failed, passed, report_of
from skill_lens_core.models.report import Delta
from skill_lens_core.models.results import Check, EvalScore, ProducedFile
from skill_lens_core.reporters.benchmark import benchmark_workspaces

HELD = [EvalScore.of("judge", [Check("r1", True, "it does", "Names the limit")])]


def files_of(report):
    ((_, files),) = benchmark_workspaces(report)
    return {path: json.loads(data) if path.endswith(".json") else data for path, data in files}


def test_the_summary_compares_like_with_like():
    runs = [
        passed("a", scores=HELD, tokens=300, latency_ms=3000),
        errored("a", repeat_index=1),
        failed("a", arm="baseline", tokens=100, latency_ms=1000),
        failed("no baseline", tokens=9000),
    ]
    files = files_of(report_of(*runs, repeat=2, delta=Delta(baseline_kind="previous")))
    benchmark = files["benchmark.json"]
    assert benchmark["run_summary"]["delta"] == {"pass_rate": 0.5, "time_seconds": 2, "tokens": 200}
    assert [(r["eval_id"], r["configuration"], r["run_number"]) for r in benchmark["runs"]] == [
        (1, "with_skill", 1),
        (1, "with_skill", 2),
        (1, "without_skill", 1),
        (2, "with_skill", 1),
    ]
    assert files["eval-a/old_skill/run-1/grading.json"]["summary"]["pass_rate"] == 0.5
    assert files["eval-a/with_skill/run-1/grading.json"]["assertion_results"] == [
        {"text": "Names the limit", "passed": True, "evidence": "it does"}
    ]


@pytest.mark.parametrize("run", [errored("a"), failed("a", scores=HELD, stop_note="too long")])
def test_a_run_that_did_not_finish_never_looks_green(run):
    assert files_of(report_of(run))["eval-a/with_skill/grading.json"]["summary"]["failed"] == 1


def test_unknown_tokens_are_not_zero():
    files = files_of(report_of(passed("a", usage_note="not reported")))
    assert files["eval-a/with_skill/timing.json"]["total_tokens"] is None
    assert "tokens" not in files["benchmark.json"]["run_summary"]["with_skill"]


def test_outputs_hold_whole_files_and_name_the_rest():
    texts = [ProducedFile(path=p, size=1, kind="text", text=p) for p in ("response.md", "SKILL.md")]
    cut = ProducedFile(path="log", size=9, kind="text", text="start", is_cut=True)
    files = files_of(report_of(passed("a", output="Hi", files=[*texts, cut])))
    assert {
        path.rpartition("/")[2]: data for path, data in files.items() if "outputs/" in path
    } == {
        "response.md": b"Hi",
        "response-2.md": b"response.md",
        "SKILL-2.md": b"SKILL.md",
        "not-included.txt": b"log (text, 9 bytes)\n",
    }


PIECES = ["..", "/", "\\", "a", "A", "-2", "\0", "\n", " ", ":", "é" * 200, "\ud800"]
NAMES = strategies.lists(strategies.sampled_from(PIECES), max_size=3).map("".join)


@given(strategies.lists(strategies.tuples(NAMES, NAMES, NAMES), max_size=6))
def test_any_names_give_safe_and_distinct_paths(names):
    runs = {
        (skill, case): passed(
            case,
            skill_name=skill,
            files=[ProducedFile(path=file, size=0, kind="text", text="")] * 2,
        )
        for skill, case, file in names
    }
    written = benchmark_workspaces(report_of(*runs.values()))
    paths = [f"{name}/{path}".casefold() for name, files in written for path, _ in files]
    assert len(set(paths)) == len(paths) >= 6 * len(runs)
    for segment in {segment for path in paths for segment in path.split("/")}:
        assert re.fullmatch(r"\w([\w.-]*\w)?", segment)
        assert len(segment.encode()) < 255
