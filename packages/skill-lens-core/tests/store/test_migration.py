"""A store of format 1 opens whole, whatever happens while it is upgraded."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
import zlib
from contextlib import closing
from pathlib import Path

import pytest

from skill_lens_core import render_history, run_evals, stored_history, stored_report
from skill_lens_core.store import database
from skills import case, skill

FIXTURE = Path(__file__).with_name("format-1")
DIES_AT_A_STATEMENT = """
import os, signal, sqlite3, sys
from skill_lens_core import stored_history

connect = sqlite3.connect

def traced(*args, **options):
    connection = connect(*args, **options)
    # A cache this small makes the transaction reach the disk before it is committed.
    connection.execute("PRAGMA cache_size = 1")
    connection.set_trace_callback(
        lambda sql: sql.startswith(sys.argv[2]) and os.kill(os.getpid(), signal.SIGKILL)
    )
    return connection

sqlite3.connect = traced
stored_history(store=sys.argv[1])
"""


@pytest.fixture
def store(tmp_path):
    return shutil.copytree(FIXTURE, tmp_path / "store")


def sql(store, statement, *values):
    with closing(sqlite3.connect(store / "store.sqlite3")) as db, db:
        return db.execute(statement, values).fetchall()


def old_rows(store):
    return [sql(store, f"SELECT * FROM {name}") for name in ("results", "grades", "blobs", "runs")]


def assert_opens_whole(store, rows, version=2):
    history = stored_history(store=store)
    (series,) = history.series
    assert (series.skill_name, series.runner, series.earlier_points) == ("demo", "plain", 0)
    assert [(point.run, point.whole, point.pass_rate) for point in series.points] == [(1, True, 1)]
    assert stored_report(1, store).outcomes[0].output == "ok"
    assert (old_rows(store), sql(store, "PRAGMA user_version")) == (rows, [(version,)])
    return history


def add_report(store, **statuses):
    """Add a copy of the fixture's report, with an outcome of this status for each case."""
    ((body,),) = sql(store, "SELECT body FROM runs WHERE id = 1")
    report = json.loads(zlib.decompress(body))
    (model,) = report["outcomes"]
    report["outcomes"] = [model | {"case_name": n, "status": s} for n, s in statuses.items()]
    body = zlib.compress(json.dumps(report).encode())
    sql(store, "INSERT INTO runs SELECT NULL, created, summary, ? FROM runs WHERE id = 1", body)


def test_every_row_is_kept_and_the_reports_become_history(store):
    assert assert_opens_whole(store, old_rows(store)).notices == []


def test_an_old_failure_is_listed_until_its_skill_runs_again(tmp_path, store):
    add_report(store, one="failed")
    sql(store, "UPDATE runs SET created = ?", time.time())
    assert "Failing (1)" in render_history(stored_history(store=store))
    run_evals(skill(tmp_path, case()), runner="fake", store=store)
    assert "Failing" not in render_history(stored_history(store=store))


def test_old_reports_give_a_failures_onset_and_no_false_trend(store):
    add_report(store, one="passed", two="passed")
    add_report(store, one="passed", two="failed")
    sql(store, "INSERT INTO runs VALUES (NULL, 0, 'damaged', x'00')")
    add_report(store, one="passed")
    (series,) = stored_history(store=store).series
    found = [(point.run, point.whole, point.change) for point in series.points]
    assert found == [(1, False, None), (2, True, None), (3, True, -0.5), (5, False, None)]
    assert [(one.since.run, one.changed) for one in series.failing] == [(3, None)]
    assert series.flaky == []


@pytest.mark.parametrize(
    "statement",
    [
        "CREATE TABLE IF NOT EXISTS points",
        "INSERT OR REPLACE INTO series",
        "PRAGMA user_version =",
        "COMMIT",
    ],
)
def test_a_kill_in_mid_migration_loses_nothing(store, statement):
    rows = old_rows(store)
    killed = subprocess.run([sys.executable, "-c", DIES_AT_A_STATEMENT, store, statement])
    assert killed.returncode == -signal.SIGKILL
    assert_opens_whole(store, rows)


def test_of_two_that_migrate_at_once_the_second_finds_it_done(store, monkeypatch):
    rows, connect = old_rows(store), sqlite3.connect

    def let_another_go_first(sql):
        if sql == "BEGIN IMMEDIATE":
            code = "import sys, skill_lens_core as c; c.stored_history(store=sys.argv[1])"
            others.append(subprocess.run([sys.executable, "-c", code, store]).returncode)

    def traced(*args, **options):
        connection = connect(*args, **options)
        connection.set_trace_callback(let_another_go_first)
        return connection

    others = []
    monkeypatch.setattr(sqlite3, "connect", traced)
    assert_opens_whole(store, rows)
    assert others == [0]


def test_a_read_only_store_has_a_history_and_stays_as_it_is(store, monkeypatch):
    rows, access = old_rows(store), os.access
    # Permissions would not stop a test that runs as root.
    monkeypatch.setattr(os, "access", lambda path, mode: path != store and access(path, mode))
    assert assert_opens_whole(store, rows, version=1).notices == []


def test_a_locked_store_is_read_now_and_upgraded_later(store, monkeypatch):
    rows = old_rows(store)
    monkeypatch.setattr(database, "_BUSY_SECONDS", 0.01)
    with closing(sqlite3.connect(store / "store.sqlite3")) as other:
        other.execute("BEGIN IMMEDIATE")
        assert_opens_whole(store, rows, version=1)
    assert_opens_whole(store, rows)


def damage(store, table):
    ((page,),) = sql(store, "SELECT rootpage FROM sqlite_master WHERE name = ?", table)
    with (store / "store.sqlite3").open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)


def test_a_store_whose_damage_shows_in_the_upgrade_is_salvaged(store):
    damage(store, "runs")
    assert "was damaged; 2 records were saved" in stored_history(store=store).notices[0]


def test_a_lost_history_is_made_again_from_the_reports(store):
    stored_history(store=store)
    damage(store, "points")
    stored_history(store=store)
    (series,) = stored_history(store=store).series
    assert ([point.run for point in series.points], series.earlier_points) == ([1], 0)


def test_lost_reports_do_not_give_their_numbers_to_new_runs(tmp_path, store):
    path = skill(tmp_path, case())
    run_evals(path, runner="fake", store=store)
    damage(store, "runs")
    run_evals(path, runner="fake", store=store, fresh=True)
    assert [point.run for point in stored_history("demo", store).series[1].points] == [2, 3]
