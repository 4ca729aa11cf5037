"""The store, through the real command and counted at the model server."""

import json
import os
import random
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from model_server import ModelServer, Reply, always
from model_server import server as server_module
from skills import case, contains, skill, write

KILLS = int(os.environ.get("SKILL_LENS_KILLS", "4"))


@pytest.fixture
def server():
    with ModelServer(always(Reply("ok"))) as server:
        yield server


@pytest.fixture
def start(tmp_path, server):
    (tmp_path / "tmp").mkdir()

    def start(*args, python=()):
        env = {"PATH": os.environ["PATH"], "TMPDIR": str(tmp_path / "tmp")}
        if args[0] == "run":
            args = (*args, "skills", "--runner=langchain", f"--base-url={server.base_url}")
        command = [sys.executable, *python, "-m", "skill_lens_cli", *args]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        return subprocess.Popen(command, cwd=tmp_path, env=env, **pipes)

    return start


@pytest.fixture
def finish(start, server):
    def finish(*args, **options):
        before = len(server.requests)
        process = start(*args, **options)
        stdout, stderr = process.communicate()
        return process.returncode, len(server.requests) - before, stdout + stderr

    return finish


def suite(tmp_path, name, expected="ok", cases=10, **keys):
    tasks = [
        case(f"c{n}", task=f"{name} {n}", assertions=[contains(expected)], **keys)
        for n in range(cases)
    ]
    return skill(tmp_path / "skills", *tasks, name=name)


def test_a_hundred_skills_pay_only_for_what_changed(tmp_path, finish):
    for number in range(100):
        suite(tmp_path, f"s{number}")
    assert finish("run", "--baseline=none")[:2] == (0, 2000)
    code, requests, printed = finish("run", "--baseline=none", python=["-X", "importtime"])
    assert (code, requests) == (0, 0)
    assert not any(f" {name}\n" in printed for name in ("langchain_core", "openai", "genai_prices"))
    write(tmp_path, {"skills/s7/SKILL.md": "Edited."})
    assert finish("run", "--baseline=none")[:2] == (0, 10)
    suite(tmp_path, "s8", expected="never")
    assert finish("run", "--baseline=none")[:2] == (1, 0)


def test_a_server_that_swapped_its_model_or_will_not_say_is_not_trusted(
    tmp_path, finish, monkeypatch
):
    def requests(**entry):
        listing = {"data": [{"id": "local", **entry}] if entry else []}
        monkeypatch.setattr(server_module, "_MODELS", json.dumps(listing).encode())
        return finish("run")[1]

    suite(tmp_path, "a", cases=1)
    assert [requests(size=1), requests(size=1), requests(size=2), requests(), requests()] == [
        1,
        0,
        1,
        1,
        1,
    ]


def test_past_runs_can_be_listed_rendered_and_pruned(tmp_path, finish):
    suite(tmp_path, "a")
    assert "holds no store" in finish("report")[2]
    assert finish("run", "--dry-run")[:2] == (0, 0)
    finish("run", "--json-output=first.json")
    suite(tmp_path, "a", expected="never")
    finish("run")
    assert finish("report", "1", "--format=json")[2] == (tmp_path / "first.json").read_text()
    assert "Gate FAILED" in finish("report")[2]
    assert "its latest runs: 1, 2" in finish("report", "9")[2]
    assert "10 results" in finish("store", "--prune")[2]
    assert "; 0 results" in finish("store", "--prune", "--max-age=0s")[2]


def test_two_runs_share_one_store(tmp_path, start, finish):
    suite(tmp_path, "a", cases=150, workspace={})
    for process in [start("run"), start("run")]:
        printed = "".join(process.communicate())
        assert (process.returncode, "Note" in printed) == (0, False)
    assert finish("run")[:2] == (0, 0)


def test_a_kill_repeats_only_what_was_in_flight(tmp_path, server, start, finish):
    at_once, items, moments = 4, 40 * KILLS + 40, random.Random(0)
    suite(tmp_path, "a", cases=items, workspace={"files": {"a": "a"}})
    server.script = always(Reply("ok", delay=0.02))
    for _ in range(KILLS):
        process, enough = (
            start("run", f"--concurrency={at_once}"),
            len(server.requests) + moments.randint(1, 25),
        )
        while len(server.requests) < enough and process.poll() is None:
            time.sleep(0.001)
        time.sleep(moments.random() / 40)
        process.send_signal(signal.SIGKILL)
        process.communicate()
        with closing(sqlite3.connect(tmp_path / ".skill-lens/store.sqlite3")) as store:
            assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    code, _, printed = finish("run")
    assert (code, "Note" in printed, list((tmp_path / "tmp").iterdir())) == (0, False, [])
    assert items <= len(server.requests) <= items + KILLS * at_once


def test_stored_runs_are_confirmed_with_fresh_ones_and_the_verdict_is_replayed(
    tmp_path, finish, server
):
    server.script = lambda request: Reply("no" if "magic word" in request.system else "ok")
    suite(tmp_path, "demo", cases=1)
    flags = "run", "--baseline=none", "--min-pass-rate=0"
    assert finish(*flags)[:2] == (0, 2)
    code, requests, output = finish(*flags, "--min-delta=0")
    assert (code, requests) == (1, 10)
    assert "demo regressed: 'c0' passed 6 of 6 without the skill and 0 of 6 with it" in output
    assert finish(*flags, "--min-delta=0")[:2] == (1, 0)
    code, requests, output = finish(*flags, "--min-delta=0", "--max-extra-runs=4", "--alpha=0.01")
    assert (code, requests) == (2, 0)
    assert "--max-extra-runs" in output


def test_each_model_has_a_history_and_a_baseline_model_has_none(tmp_path, finish):
    suite(tmp_path, "a", cases=1)
    finish("run", "--model=openai:one", "--model=openai:two")
    finish("run", "--model=openai:one", "--baseline-model=openai:old", "--fresh")
    series = json.loads(finish("history", "--format=json")[2])["series"]
    assert [(one["model"], len(one["points"])) for one in series] == [
        ("openai:one", 2),
        ("openai:two", 1),
    ]
