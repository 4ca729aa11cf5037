"""What the history makes of a series of runs."""

import asyncio
import json
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from skill_lens_core import (
    FakeJudge,
    RunResult,
    Script,
    UserError,
    merge_shards,
    render_history,
    run_evals,
    run_evals_async,
    stored_history,
    stored_report,
)
from skill_lens_core.git import checkout
from skill_lens_core.store import case_history, retention
from skill_lens_core.store.store import Store
from skills import SKILL_MD, Plain, case, commit, contains, git, skill, write

DATABASE = Path(".skill-lens/store.sqlite3")


def agent(**outputs):
    """A reusable runner that answers each named case with its output, and any other with "ok"."""

    def run(skill, case, context):
        output = outputs.get(case.name, "ok")
        return RunResult(error="down") if output is None else RunResult(output=output, cost_usd=0.5)

    runner = Plain(run)
    runner.fingerprint = lambda: 1
    return runner


def series():
    (one,) = stored_history().series
    return one


def edit(path, words):
    write(path, {"SKILL.md": SKILL_MD.format(name=path.name) + words})


def sql(statement, *values):
    with closing(sqlite3.connect(DATABASE)) as db, db:
        return db.execute(statement, values).fetchall()


@pytest.fixture
def path(tmp_path):
    return skill(tmp_path, case("a", tags=["t"]), case("b"))


def test_a_fall_has_its_commit_and_the_case_that_began_to_fail(tmp_path, path):
    commit(tmp_path)
    good = git(tmp_path, "rev-parse", "HEAD")
    run_evals(path, runner=agent())
    for words in ("worse", "no better"):
        edit(path, words)
        run_evals(path, runner=agent(b="no"))
        commit(tmp_path)
    found = series()
    assert [(p.run, p.pass_rate, p.change, p.dirty) for p in found.points] == [
        (1, 1, None, False),
        (2, 0.5, -0.5, True),
        (3, 0.5, 0, True),
    ]
    assert (found.points[0].commit, found.points[0].cost_usd, found.path) == (good, 0.5, "demo")
    (failing,) = found.failing
    assert (failing.case_name, failing.since.run, failing.last_passed.run) == ("b", 2, 1)
    assert (failing.changed, found.flaky) == (["skill"], [])
    text = render_history(stored_history())
    assert f"since run 2 ({good[:7]}+edits)" in text
    assert "-50 points" in text


def test_only_a_skills_own_untracked_files_make_it_dirty(tmp_path, path):
    commit(tmp_path)
    for name in ("report.json", "demo/notes.md"):
        write(tmp_path, {name: ""})
        run_evals(path, runner=agent(), fresh=True)
    assert [point.dirty for point in series().points] == [False, True]


def test_a_run_does_not_wait_for_a_slow_git_status(tmp_path, path, monkeypatch):
    commit(tmp_path)
    monkeypatch.setattr(checkout.Checkouts, "_read_status", lambda *_: asyncio.sleep(600))
    run_evals(path, runner=agent())
    (point,) = series().points
    assert (point.commit, point.dirty) == (git(tmp_path, "rev-parse", "HEAD"), None)


def test_a_reused_result_counts_once(path):
    run_evals(path, runner=agent(b="no"))
    run_evals(path, runner=agent(), fresh=True)
    for options in ({}, {}, {"case": "b"}, {"baseline": "none"}):
        run_evals(path, runner=agent(), **options)
    found = series()
    assert [(point.run, point.spent_usd) for point in found.points] == [(1, 1), (2, 1)]
    assert [(one.case_name, one.passed, one.failed) for one in found.flaky] == [("b", 1, 1)]


def test_the_failure_of_a_flaky_case_is_not_put_down_to_an_edit(path):
    for output in ("no", "ok"):
        run_evals(path, runner=agent(b=output), fresh=True)
    edit(path, "harmless")
    run_evals(path, runner=agent(b="no"))
    assert "last passed in run 2; it is flaky" in render_history(stored_history())


def test_results_that_were_forgotten_do_not_return_by_being_reused(path, monkeypatch):
    monkeypatch.setattr(case_history, "RESULTS_REMEMBERED", 3)
    run_evals(path, runner=agent(b="no"), repeat=4)
    run_evals(path, runner=agent(), fresh=True)
    run_evals(path, runner=agent(), repeat=4)
    assert [(one.passed, one.failed) for one in series().flaky] == [(1, 2)]


def test_an_edit_that_keeps_a_large_files_size_is_no_flake(path):
    for letter, output in (("x", "ok"), ("y", "no")):
        write(path, {"data.txt": letter * 1_000_001})
        run_evals(path, runner=agent(b=output))
    assert series().flaky == []
    assert "the skill changed" in render_history(stored_history())


def test_another_judge_is_no_flake(tmp_path):
    path = skill(tmp_path, case(judge={"rubric": ["Agrees"]}))
    for name, evidence in (("lenient", "ok"), ("strict", "yes")):
        judge = FakeJudge(Script.model_validate({"evidence": {"Agrees": evidence}}))
        judge.name = name
        run_evals(path, runner=agent(), judge=judge, fresh=True)
    assert series().flaky == []
    assert "the settings changed" in render_history(stored_history())


def test_an_edited_check_changes_a_verdict_and_is_no_flake(tmp_path, path):
    run_evals(path, runner=agent())
    skill(tmp_path, case("a", tags=["t"]), case("b", assertions=[contains("more")]))
    run_evals(path, runner=agent())
    found = series()
    assert [(p.pass_rate, p.new_results, p.spent_usd) for p in found.points] == [
        (1, 2, 1),
        (0.5, 0, 0),
    ]
    assert (found.failing[0].changed, found.flaky) == (["case"], [])


def test_going_back_to_a_stored_version_is_a_point(path):
    for words, output in (("", "ok"), ("worse", "no"), ("", "unasked")):
        edit(path, words)
        run_evals(path, runner=agent(b=output))
    assert ([point.pass_rate for point in series().points], series().failing) == ([1, 0.5, 1], [])


@pytest.mark.parametrize(
    ("outputs", "options"),
    [
        ({}, {"only": ["demo::a"]}),
        ({}, {"tags": ["t"]}),
        ({"b": None}, {}),
        ({}, {"max_spend_usd": 0.4, "concurrency": 1}),
    ],
)
def test_a_run_of_some_cases_is_neither_a_rise_nor_a_fall(path, outputs, options):
    run_evals(path, runner=agent(b="no"))
    run_evals(path, runner=agent(**outputs), fresh=True, **options)
    found = series()
    assert [(p.whole, p.cases, p.change) for p in found.points] == [
        (True, 2, None),
        (False, 1, None),
    ]
    assert found.failing[0].since.run == 1
    text = render_history(stored_history())
    assert ("partial (1 of 2 cases)" in text, "100%" in text) == (True, False)


def test_an_interrupted_run_is_partial_and_its_resumption_is_whole(path):
    async def hang_on_b(skill, case, context):
        if case.name == "b":
            await asyncio.sleep(600)
        return RunResult(output="ok")

    async def interrupted():
        runner = agent()
        runner.run = hang_on_b
        task = asyncio.create_task(
            run_evals_async(path, runner=runner, on_outcome=lambda _: task.cancel())
        )
        await asyncio.wait([task])

    asyncio.run(interrupted())
    run_evals(path, runner=agent())
    assert [(p.whole, p.new_results) for p in series().points] == [(False, 1), (True, 1)]


def test_partial_runs_do_not_crowd_out_the_whole_ones(path):
    run_evals(path, runner=agent())
    for _ in range(3):
        run_evals(path, runner=agent(), case="a", fresh=True)
    (found,) = stored_history(last=2).series
    assert ([point.run for point in found.points], found.earlier_points) == ([1, 3, 4], 1)


def test_shards_count_at_their_merge_and_once(path):
    shards = [run_evals(path, runner=agent(b="no"), shard=f"{n}/2") for n in (1, 2)]
    assert stored_history().series == []
    for _ in range(2):
        merge_shards(shards, runner=agent())
    run_evals(path, runner=agent(), fresh=True)
    assert [point.pass_rate for point in series().points] == [0.5, 1]
    assert [(one.passed, one.failed) for one in series().flaky] == [(1, 1)]


def test_a_changed_set_of_cases_is_not_compared_and_a_removed_case_is_not_listed(tmp_path, path):
    run_evals(path, runner=agent(b="no"))
    skill(tmp_path, case("a"))
    run_evals(path, runner=agent())
    assert ([point.change for point in series().points], series().failing) == ([None, None], [])


def test_a_blocked_case_does_not_make_every_run_partial(tmp_path):
    run_evals(skill(tmp_path, case("a"), case("b", turns=["x", "y"])), runner=agent())
    assert [(p.whole, p.total_cases, p.errored) for p in series().points] == [(True, 1, 0)]


def test_namesakes_targets_and_routing_each_have_their_own_series(tmp_path, monkeypatch):
    trigger = case(mode="offered", trajectory={"skill_triggered": True})
    for place in "xy":
        skill(tmp_path / place, trigger)
    commit(tmp_path)
    monkeypatch.chdir(tmp_path)
    run_evals(tmp_path, runner="fake")
    run_evals("x", runner="fake", fresh=True)
    run_evals("y", runner=agent())
    run_evals("y", runner="fake", route=True)
    found = [
        (s.skill_name, s.path, s.suite, s.runner, len(s.points)) for s in stored_history().series
    ]
    assert found == [
        ("demo", "x/demo", "", "fake", 2),
        ("demo", "y/demo", "", "fake", 1),
        ("demo", "y/demo", "", "plain", 1),
        ("demo", "y/demo", "routing", "fake", 1),
    ]
    assert len(stored_history("x/demo/").series) == 1
    with pytest.raises(UserError, match="did you mean 'demo'"):
        stored_history("demos")


def test_the_failures_of_a_target_that_is_no_longer_run_are_not_listed(path, monkeypatch):
    with monkeypatch.context() as long_ago:
        long_ago.setattr(time, "time", lambda: 1e9)
        run_evals(path, runner=agent(b="no"))
    assert "Failing (1)" in render_history(stored_history())
    run_evals(path, runner="fake")
    assert "Failing" not in render_history(stored_history())


def test_names_stay_text_in_every_format(tmp_path):
    name = "\x1b[2J</script>'; --\n::error::x"
    run_evals(skill(tmp_path, case(name, assertions=[contains("never")])), runner=agent())
    text, data, page = (render_history(stored_history(), one) for one in ("text", "json", "html"))
    assert json.loads(data)["series"][0]["failing"][0]["case_name"] == name
    assert ("\x1b" in text + data + page, "\n::error" in text) == (False, False)
    assert page.count("</script>") == 3


def test_a_damaged_record_is_passed_over_and_then_replaced(path):
    run_evals(path, runner=agent(b="no"))
    sql("UPDATE cases SET body = x'ff00'")
    assert "damaged record" in stored_history().notices[0]
    run_evals(path, runner=agent())
    assert (stored_history().notices, len(series().failing)) == ([], 1)


def test_old_reports_go_with_a_notice_and_their_summaries_stay(path, monkeypatch):
    monkeypatch.setattr(retention, "REPORTS_KEPT_AT_ANY_AGE", 2)
    for _ in range(4):
        assert run_evals(path, runner=agent(), fresh=True).notices == []
    sql("UPDATE runs SET created = ?", time.time() - 31 * 86_400)
    (notice,) = run_evals(path, runner=agent(), fresh=True).notices
    assert "deleted 3 reports older than 30 days" in notice.text
    assert (sql("SELECT id FROM runs"), len(series().points)) == ([(4,), (5,)], 5)
    with pytest.raises(UserError, match="kept for 30 days"):
        stored_report(1)


def test_the_oldest_reports_go_to_fit_the_size_but_never_the_newest(path, monkeypatch):
    for _ in range(3):
        run_evals(path, runner=agent())
    ((size,),) = sql("SELECT max(length(body)) FROM runs")
    monkeypatch.setattr(retention, "REPORT_BYTES", size * 2.5)
    assert "deleted 2 reports to stay within" in run_evals(path, runner=agent()).notices[0].text
    monkeypatch.setattr(retention, "REPORT_BYTES", 1)
    run_evals(path, runner=agent())
    assert sql("SELECT id FROM runs") == [(5,)]


def test_only_an_asked_for_pruning_removes_coverage(path):
    run_evals(path, runner=agent())
    sql("INSERT INTO coverage VALUES ('key', 0, x'00')")
    run_evals(path, runner=agent())
    assert sql("SELECT key FROM coverage") == [("key",)]
    with Store(DATABASE.parent) as store:
        store.prune(time.time(), shrink=True)
    assert (sql("SELECT key FROM coverage"), len(series().points)) == ([], 1)


def test_a_store_moves_with_its_history(tmp_path):
    def run_in(checkout):
        commit(skill(tmp_path / checkout, case()).parent)
        run_evals(tmp_path / checkout, runner=agent(), store="cache", fresh=True)
        shutil.rmtree(tmp_path / checkout)

    run_in("first")
    run_in("second")
    assert [len(one.points) for one in stored_history(store="cache").series] == [2]
