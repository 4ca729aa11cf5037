"""A run on a cluster gives the report of a run on one machine."""

import asyncio
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import msgspec
import pytest
from dask import config
from distributed import Client, LocalCluster

import skill_lens_core
from images import private_engines, use_private_engines, write_image
from model_server import Call, ModelServer, Reply, Stall, Status, Usage, always
from processes import eventually
from shop_repository import GOOD_MODEL, WEAK_MODEL, make_shop
from shop_repository import agent as shop_agent
from skill_lens_core import FakeRunner, load_settings, merge_shards, run_evals
from skill_lens_core.execution.cluster import scheduler, tasks
from skill_lens_core.execution.cluster.files import ContentServer, Mirror
from skill_lens_core.metering.tuning import AUTO_START
from skills import case, commit, contains, refusal, skill, skill_lens, write

EXAMPLES = Path(__file__).parents[2] / "examples"
GUARD = "evals:\n  - {name: gentle, function: 'checks.py:gentle', tool: write_file}\n"
CHECKS = """\
from pathlib import Path

def gentle(context):
    return Path(__file__).with_name("banned.txt").read_text() not in str(context["tool_input"])
"""
HOLD_A_STARTING_WORKER = """\
import pathlib, sys, time

if "--multiprocessing-fork" in sys.argv:
    pathlib.Path("starting").touch()
    while not pathlib.Path("interrupted").exists():
        time.sleep(0.02)
"""


def comparable(report):
    """Without what any two runs differ in."""

    def timeless(value):
        if isinstance(value, str):
            # What unittest and git print: a duration, and the name of a new commit.
            return re.sub(r" in \d\.\d+s\b|\b[0-9a-f]{7}\b", "", value)
        if isinstance(value, dict):
            return {k: timeless(v) for k, v in value.items() if "latency" not in k}
        return [timeless(one) for one in value] if isinstance(value, list | tuple) else value

    return timeless(msgspec.to_builtins(report)) | {"notices": None}


def on(server, **options):
    return {"runner": "pydantic-ai", "base_url": server.base_url, "store": "", **options}


def copyist(request):
    """Copies a fixture and a bundled file into the workspace. As a judge, it is content."""
    if "You grade" in request.system:
        return Reply(json.dumps({"checks": [{"id": "r1", "passed": True, "evidence": "ok"}]}))
    if not request.tool_results:
        return Reply(calls=[Call("read_file", {"path": "in.txt"})])
    if len(request.tool_results) == 1:
        text = request.tool_results[0] + " magic" * ("magic word" in request.system)
        return Reply(calls=[Call("write_file", {"path": "out.txt", "content": text})])
    return Reply("ok")


def copying(root, cases):
    checks = {
        "workspace": {"from": {"in.txt": "in.txt"}},
        "assertions": [contains("fixture magic", file="out.txt")],
        "judge": {"rubric": ["Is polite"]},
    }
    files = {"evals/in.txt": "fixture"}
    return skill(root, *(case(f"c{n}", **checks) for n in range(cases)), files=files)


def keys_used(server):
    return {r.headers.get("authorization", "").removeprefix("Bearer ") for r in server.requests}


def test_workers_use_their_own_keys_and_the_store_stays_here(cluster, checkout):
    path = copying(checkout, 12)
    with ModelServer(copyist, latency=0.1) as server:
        options = on(server, store="store", concurrency=12)
        first = run_evals(path, cluster=cluster.address, **options)
        assert (first.summary.passed, len(server.requests)) == (12, 48)
        assert keys_used(server) == {worker.key for worker in cluster.workers[:2]}
        assert server.peak_in_flight > 4
        assert server.connections < len(server.requests) * 0.75
        for again in (
            run_evals(path, cluster=cluster.address, **options),
            run_evals(path, **options),
        ):
            assert (again.reuse.reused, again.reuse.grades_reused) == (12, 12)
        assert len(server.requests) == 48
    assert [worker.scratch for worker in cluster.workers[:2]] == [[], []]


def test_the_examples_shipped_checks_baselines_and_routing(cluster, checkout):
    shutil.copytree(EXAMPLES, checkout, dirs_exist_ok=True)
    settings = load_settings("offline.toml", store="")
    commit(checkout)
    edited = checkout / "skills/refunds/SKILL.md"
    edited.write_text(edited.read_text().replace("description: ", "description: New. "))
    for options in (
        {"baseline": "none", "min_delta": 0.1},
        {"route": True, "baseline_ref": "main"},
    ):
        here = run_evals("skills", settings, **options)
        there = run_evals("skills", settings, cluster=cluster.address, **options)
        assert comparable(there) == comparable(here)
    options = {"baseline": "none", "min_delta": 0.1, "cluster": cluster.address}
    shards = [run_evals("skills", settings, shard=f"{n}/2", **options) for n in (1, 2)]
    assert (
        merge_shards(shards, settings, cluster=cluster.address).confirmation.verdict == "improved"
    )


def test_a_pull_request_plays_the_bases_cases_on_the_bases_model(cluster, checkout):
    shop = make_shop(checkout)
    shop.replace("skill-lens.toml", GOOD_MODEL, WEAK_MODEL)
    shop.cases(window=None)
    with ModelServer(shop_agent) as server:
        options = {"settings": load_settings(), "pr": True, "blame": False, **on(server)}
        there = run_evals("skills/refunds", cluster=cluster.address, **options)
        here = run_evals("skills/refunds", **options)
    assert (there.gate, there.confirmation.verdict) == (here.gate, "regressed")
    assert {run.model for run in there.outcomes if run.arm == "baseline"} == {GOOD_MODEL}


def test_a_shipped_check_runs_in_the_workers_sandbox_with_its_data(cluster, checkout):
    files = {"evals.yaml": GUARD, "checks.py": CHECKS, "banned.txt": "magic"}
    path = write(copying(checkout, 1), files)
    with ModelServer(copyist) as server:
        there = run_evals(path, cluster=cluster.address, **on(server))
        assert comparable(there) == comparable(run_evals(path, **on(server)))
    assert [c.passed for s in there.outcomes[0].scores for c in s.checks if c.skill] == [False]


def test_a_worker_is_killed_and_others_join_fit_or_not(cluster, checkout):
    path, doomed = copying(checkout, 12), cluster.add()
    cluster.wait_for(doomed)
    late = []

    def script(request):
        if doomed.key in request.headers["authorization"] and request.tool_results:
            doomed.kill()
            return Stall()
        # The run must not end before the newcomers have had their turn.
        waiting = late and late[1].key not in keys_used(server)
        return replace(copyist(request), delay=1.0 if waiting else 0.0)

    def add_workers(outcome):
        if not late:
            other = checkout.parents[1] / "other"
            shutil.copytree(Path(skill_lens_core.__file__).parent, other / "skill_lens_core")
            write(other, {"skill_lens_core/newer.py": "NEW = True"})
            late.extend([cluster.add(PYTHONPATH=str(other)), cluster.add()])
            cluster.wait_for(*late)

    with ModelServer(script, latency=0.05) as server:
        options = on(server, concurrency=3, repeat=3)
        there = run_evals(path, cluster=cluster.address, on_outcome=add_workers, **options)
        assert [worker.key in keys_used(server) for worker in late] == [False, True]
        server.script, server.latency = copyist, 0
        here = run_evals(path, **options)
        refused = refusal(path, cluster=cluster.address, **options)
    lost = sum(outcome.retry_cost_usd for outcome in there.outcomes)
    assert there.reuse.spent_usd == pytest.approx(here.reuse.spent_usd + lost)
    there, here = comparable(there) | {"said": there.notices}, comparable(here)
    assert (there["gate"], there["headline"]) == (here["gate"], here["headline"])
    assert [o | {"retry_cost_usd": 0.0} for o in there["outcomes"]] == here["outcomes"]
    said = " ".join(notice.text for notice in there["said"])
    assert "was lost" in said
    assert "another version of skill-lens" in said
    assert "another version of skill-lens" in refused


def test_a_worker_is_preflighted(cluster, checkout):
    path = skill(checkout, case())
    options = {"runner": "pydantic-ai", "model": "anthropic:claude-haiku-4-5", "store": ""}
    message = refusal(path, cluster=cluster.address, **options)
    assert (message.count("worker tcp://127.0.0.1"), "ANTHROPIC_API_KEY" in message) == (2, True)
    assert "by its installed name" in refusal(path, cluster=cluster.address, runner=FakeRunner())


def test_one_ceiling_binds_all_the_workers(cluster, checkout):
    path = skill(checkout, *(case(f"c{n}") for n in range(40)))
    prices = {"openai:gpt-6-luna": {"input": 1.0, "output": 0.0}}
    with ModelServer(always(Reply("ok", usage=Usage(100_000, 1))), latency=0.05) as server:
        options = on(server, max_spend_usd=1.0, prices=prices, concurrency=32)
        report = run_evals(path, cluster=cluster.address, **options)
    assert (len(server.requests), len(report.not_run), report.gate.exit_code) == (10, 30, 1)
    assert report.spend_ceiling.spent_usd == pytest.approx(1.0)


def test_a_401_on_a_worker_ends_the_run(cluster, checkout):
    path, bad = skill(checkout, *(case(f"c{n}") for n in range(40))), cluster.workers[1].key
    with ModelServer(
        lambda r: Status(401, f"bad {bad}") if bad in r.headers["authorization"] else Stall()
    ) as server:
        message = refusal(path, cluster=cluster.address, **on(server))
    assert message.startswith("worker tcp://127.0.0.1")
    assert ("was refused" in message, bad in message) == (True, False)
    # No task that was still queued may keep a thread from the next run.
    with Client(cluster.address) as dask:
        eventually(
            lambda: not any(dask.run(lambda dask_worker: len(dask_worker.state.tasks)).values())
        )


def test_no_key_crosses_in_either_direction(cluster, checkout, monkeypatch):
    path = skill(checkout, case())
    with ModelServer(lambda request: Reply(f"ok {request.headers['authorization']}")) as server:
        report = run_evals(path, cluster=cluster.address, **on(server))
        monkeypatch.setenv("MY_TOKEN", "a-long-secret")
        options = on(server, base_url=f"{server.base_url}?key=a-long-secret")
        assert "will not send" in refusal(path, cluster=cluster.address, **options)
    assert "secret variables" in report.outcomes[0].error
    assert "sk-of-worker" not in repr(report)


@pytest.mark.parametrize("where", ["remote", "local"])
def test_ctrl_c_cancels_the_work(cluster, checkout, where):
    skill(checkout, *(case(f"c{n}", workspace={}) for n in range(4)))
    (temporary := checkout / "tmp").mkdir()
    address = cluster.address if where == "remote" else "local"
    with ModelServer(always(Stall())) as server:
        flags = ["--runner=pydantic-ai", "--base-url", server.base_url, "--json-output=r.json"]
        command = [sys.executable, "-m", "skill_lens_cli", "run", "demo", "--cluster", address]
        env = {"PATH": os.environ["PATH"], "HOME": str(checkout), "TMPDIR": str(temporary)}
        with subprocess.Popen(
            [*command, *flags], env=env, stderr=subprocess.PIPE, text=True, start_new_session=True
        ) as client:
            eventually(lambda: len(server.requests) == 4 or client.poll() is not None)
            os.killpg(client.pid, signal.SIGINT)
            errors = [line for line in client.stderr if not line.startswith("progress:")]
        assert (client.returncode, errors) == (130, ["Interrupted.\n"])
        eventually(lambda: server._in_flight == 0)
    assert json.loads((checkout / "r.json").read_bytes())["interrupted"]
    assert [*temporary.iterdir(), *(s for w in cluster.workers[:2] for s in w.scratch)] == []


def test_a_bad_address_is_a_mistake(checkout):
    skill(checkout, case())
    done = skill_lens(checkout, "run", "demo", "--runner=fake", "--cluster=nonsense://127.0.0.1:1")
    assert (done.returncode, "no Dask scheduler was reached" in done.stderr) == (2, True)
    assert "Traceback" not in done.stderr


def test_workers_stop_and_clean_up_when_the_client_is_killed(cluster, checkout):
    def set_timers(ping, abandoned):
        from skill_lens_core.execution.cluster import worker

        before = worker.PING_SECONDS, worker.ABANDONED_SECONDS
        worker.PING_SECONDS, worker.ABANDONED_SECONDS = ping, abandoned
        return before

    skill(checkout, *(case(f"c{n}", workspace={}) for n in range(4)))
    with Client(cluster.address) as dask, ModelServer(always(Stall())) as server:
        usual, *_ = dask.run(set_timers, 0.2, 60).values()
        flags = [
            "--runner=pydantic-ai",
            "--base-url",
            server.base_url,
            "--cluster",
            cluster.address,
        ]
        command = [sys.executable, "-m", "skill_lens_cli", "run", "demo", *flags]
        try:
            with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(checkout)}) as client:
                try:
                    eventually(lambda: len(server.requests) == 4 or client.poll() is not None)
                    dask.run(set_timers, 0.2, 10)
                finally:
                    client.kill()
            killed_at = time.monotonic()
            eventually(lambda: server._in_flight == 0)
            # Dask cancelled the requests, before any worker missed the client.
            assert time.monotonic() - killed_at < 5
            assert all(worker.scratch for worker in cluster.workers[:2])
            eventually(lambda: not any(worker.scratch for worker in cluster.workers[:2]))
        finally:
            dask.run(set_timers, *usual)
        assert len(server.requests) == 4


def test_the_work_shows_as_dask_tasks(cluster, checkout):
    def finished(dask_scheduler):
        prefixes = dask_scheduler.task_prefixes.items()
        return Counter({name: prefix.state_counts["memory"] for name, prefix in prefixes})

    def plugins():
        return set().union(*dask.run(lambda dask_worker: list(dask_worker.plugins)).values())

    with Client(cluster.address) as dask, ModelServer(copyist) as server:
        before, plugins_before = dask.run_on_scheduler(finished), plugins()
        run_evals(copying(checkout, 5), cluster=cluster.address, **on(server))
        after = dask.run_on_scheduler(finished)
        assert after - before == {"skill-lens-agent": 5, "skill-lens-judge": 5}
        eventually(
            lambda: not dask.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))
        )
        assert plugins() <= plugins_before


class HeldServer(ModelServer):
    """Takes requests, and answers none until it is released."""

    def __init__(self, script):
        super().__init__(script)
        self.released = threading.Event()

    async def _decide(self, request):
        while not self.released.is_set():
            await asyncio.sleep(0.02)
        return await super()._decide(request)


@contextmanager
def held_run(path, address, script=lambda request: Reply("ok")):
    """Start a run that fills a worker. Yield its server, and a function that lets it finish."""

    def finish():
        server.released.set()
        return run.result()

    with HeldServer(script) as server, ThreadPoolExecutor() as pool:
        run = pool.submit(run_evals, path, cluster=address, **on(server))
        try:
            eventually(lambda: len(server.requests) >= AUTO_START)
            yield server, finish
        finally:
            server.released.set()


def local_cluster(n_workers):
    """A cluster with a manager, which starts a worker again if it dies."""
    return LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
    )


def kill_a_busy_worker(dask):
    busy = [worker for worker in list(dask.scheduler.workers.values()) if worker.long_running]
    os.kill(busy[0].pid, signal.SIGKILL)


def test_an_adaptive_cluster_grows_from_nothing_and_survives_a_kill(checkout, monkeypatch):
    # A run would give up at once, if it took this for a fixed cluster.
    monkeypatch.setattr(scheduler, "PATIENCE_SECONDS", 0.01)
    path = copying(checkout, 48)

    def busy_workers():
        return sum(bool(worker.long_running) for worker in list(dask.scheduler.workers.values()))

    with local_cluster(0) as dask:
        dask.adapt(minimum=0, maximum=3, interval="200ms")
        assert not dask.workers
        with held_run(path, dask.scheduler_address, copyist) as (server, finish):
            eventually(lambda: busy_workers() > 1)
            kill_a_busy_worker(dask)
            there = finish()
            here = run_evals(path, **on(server))
        eventually(lambda: not dask.scheduler.workers)
    assert "was lost" in " ".join(notice.text for notice in there.notices)
    assert here.summary.passed == 48
    outcomes = [outcome | {"retry_cost_usd": 0.0} for outcome in comparable(there)["outcomes"]]
    assert outcomes == comparable(here)["outcomes"]


def test_an_item_that_keeps_killing_workers_errors_and_counts_at_its_reserve(checkout):
    def script(request):
        kill_a_busy_worker(dask)
        return Stall()

    prices = {"openai:gpt-6-luna": {"input": 1.0, "output": 0.0}}
    with local_cluster(1) as dask, ModelServer(script) as server:
        dask.scheduler.allowed_failures = 1
        options = on(server, max_spend_usd=1.0, prices=prices)
        report = run_evals(skill(checkout, case()), cluster=dask.scheduler_address, **options)
    [outcome] = report.outcomes
    assert (outcome.error, len(server.requests)) == ("2 workers were lost while they ran it", 2)
    assert outcome.retry_cost_usd == pytest.approx(report.spend_ceiling.spent_usd)
    assert outcome.retry_cost_usd > 0


def test_an_item_that_only_waited_on_a_lost_worker_does_not_error(empty_cluster, checkout):
    def allow_no_failure(dask_scheduler):
        dask_scheduler.allowed_failures = 0

    path = skill(checkout, *(case(f"c{n}") for n in range(12)))
    doomed = empty_cluster.add(threads=16)
    empty_cluster.wait_for(doomed)
    with (
        Client(empty_cluster.address) as dask,
        held_run(path, empty_cluster.address) as (_, finish),
    ):
        dask.run_on_scheduler(allow_no_failure)
        eventually(lambda: sum(map(len, dask.processing().values())) == 12)
        doomed.kill()
        empty_cluster.add()
        report = finish()
    assert (report.summary.errored, report.summary.passed) == (AUTO_START, 12 - AUTO_START)


def test_a_worker_that_joins_takes_what_waits_on_a_full_one(empty_cluster, checkout):
    path = skill(checkout, *(case(f"c{n}") for n in range(2 * AUTO_START)))
    empty_cluster.wait_for(empty_cluster.add(threads=16))
    with held_run(path, empty_cluster.address) as (server, finish):
        late = empty_cluster.add(threads=16)
        eventually(lambda: late.key in keys_used(server))
        assert finish().summary.passed == len(server.requests) == 2 * AUTO_START


def test_a_run_with_no_free_slot_does_not_block_another(empty_cluster, checkout):
    path = skill(checkout, *(case(f"c{n}") for n in range(24)))
    empty_cluster.wait_for(empty_cluster.add())
    with (
        ThreadPoolExecutor() as pool,
        ModelServer(always(Reply("ok"))) as server,
        held_run(path, empty_cluster.address) as (_, finish),
    ):
        other = pool.submit(run_evals, path, cluster=empty_cluster.address, **on(server))
        eventually(other.done)
        assert (other.result().summary.passed, finish().summary.passed) == (24, 24)


def test_a_judges_request_that_is_lost_with_its_worker_is_in_the_cost(empty_cluster, checkout):
    def script(request):
        if "You grade" in request.system and doomed.key in request.headers["authorization"]:
            doomed.kill()
            empty_cluster.add()
            return Stall()
        return copyist(request)

    doomed = empty_cluster.add()
    empty_cluster.wait_for(doomed)
    with ModelServer(script) as server:
        options = on(server, max_spend_usd=5.0)
        report = run_evals(copying(checkout, 1), cluster=empty_cluster.address, **options)
    [outcome] = report.outcomes
    assert (outcome.status, len(server.requests)) == ("passed", 5)
    assert outcome.total_cost_usd == pytest.approx(report.spend_ceiling.spent_usd)


def test_a_frozen_worker_fails_its_preflight(empty_cluster, checkout, monkeypatch):
    monkeypatch.setattr(tasks, "_PREFLIGHT_SECONDS", 0.2)
    monkeypatch.setattr(tasks, "_CLOSING_SECONDS", 0.2)
    frozen = empty_cluster.add()
    empty_cluster.wait_for(frozen)
    os.kill(int((frozen.home / "pid").read_text()), signal.SIGSTOP)
    options = {"runner": "fake", "store": "", "cluster": empty_cluster.address}
    assert "did not finish its preflight in 0.2 s" in refusal(skill(checkout, case()), **options)


def test_ctrl_c_while_local_workers_start_is_quiet(checkout):
    skill(checkout, case())
    write(checkout, {"site/sitecustomize.py": HOLD_A_STARTING_WORKER})
    (temporary := checkout / "tmp").mkdir()
    command = [sys.executable, "-m", "skill_lens_cli", "run", "demo", "--runner=fake"]
    env = {"HOME": str(checkout), "TMPDIR": str(temporary), "PYTHONPATH": str(checkout / "site")}
    with subprocess.Popen(
        [*command, "--cluster=local"],
        env=env | {"PATH": os.environ["PATH"]},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as client:
        eventually((checkout / "starting").exists)
        os.killpg(client.pid, signal.SIGINT)
        (checkout / "interrupted").touch()
        errors = [line for line in client.stderr if not line.startswith("progress:")]
    assert (client.returncode, errors, list(temporary.iterdir())) == (130, ["Interrupted.\n"], [])


def test_a_cluster_with_no_worker_is_a_mistake(empty_cluster, checkout, monkeypatch):
    path = skill(checkout, case())
    monkeypatch.setattr(scheduler, "PATIENCE_SECONDS", 0.2)
    with local_cluster(0) as dask:
        options = {"runner": "fake", "store": "", "cluster": dask.scheduler_address}
        with config.set({"distributed.scheduler.no-workers-timeout": "300ms"}):
            assert "no worker joined the cluster in 0.3 s" in refusal(path, **options)
    message = refusal(path, runner="fake", store="", cluster=empty_cluster.address)
    assert "no worker joined the cluster in 0.2 s" in message


def test_each_content_is_sent_once(tmp_path):
    write(tmp_path, {"a": "same", "b": "same", "c": "same"})
    (tmp_path / "c").chmod(0o755)
    (tmp_path / "mirror").mkdir()
    server, sent = ContentServer(), []

    async def download(names):
        sent.extend(names)
        return {name: server.read(name) for name in names}

    async def unpack_together():
        parcels = [server.pack(None, [tmp_path / n for n in names]) for names in ("ab", "abc")]
        await asyncio.gather(*map(mirror.unpack, parcels))

    mirror = Mirror(tmp_path / "mirror", download)
    asyncio.run(unpack_together())
    assert len(sent) == 1
    copies = [mirror.place(str(tmp_path / name)) for name in "abc"]
    assert [(c.read_text(), os.access(c, os.X_OK)) for c in copies] == [
        ("same", name == "c") for name in "abc"
    ]


def test_a_worker_sets_an_environment_up_and_sends_back_the_difference(cluster, checkout):
    workspace = {"from": "app", "git": True, "setup": "echo installed > tool"}
    fake = {"name": "gh", "returns": [{"stdout": "opened"}]}
    checks = [contains("installed\nopened", file="a.txt"), contains("installed", file="tool")]
    one = case(workspace=workspace, commands=[fake], assertions=checks)
    path = skill(checkout, one, files={"evals/app/a.txt": "", "evals/app/b.txt": ""})

    def agent(request):
        command = "cat tool > a.txt; gh pr create >> a.txt; git rm -q b.txt; git commit -qam work"
        work = Reply(calls=[Call("run_command", {"command": command})])
        return Reply("ok") if request.tool_results else work

    with ModelServer(agent) as server:
        there = run_evals(path, cluster=cluster.address, **on(server, repeat=2))
        here = run_evals(path, **on(server, repeat=2))
    assert there.summary.passed == 2
    assert there.outcomes[0].removed_files == ["b.txt"]
    assert comparable(there)["outcomes"] == comparable(here)["outcomes"]


@pytest.mark.images
def test_a_worker_builds_an_image_and_the_result_is_reused(
    empty_cluster, tmp_path, tmp_path_factory, monkeypatch
):
    use_private_engines(tmp_path_factory, monkeypatch)
    empty_cluster.wait_for(empty_cluster.add(**private_engines(tmp_path / "engines")))
    check = {"kind": "command", "value": "grep hello /opt/said"}
    one = case(workspace={"dockerfile": "image/Dockerfile"}, assertions=[check])
    path = skill(empty_cluster.checkouts, one)
    write_image(path / "evals/image")

    def agent(request):
        work = Reply(calls=[Call("run_command", {"command": "only-here > /opt/said"})])
        return Reply("ok") if request.tool_results else work

    with ModelServer(agent) as server:
        options = on(server, cluster=empty_cluster.address, allow_images=True, store="store")
        first, second = (run_evals(path, **options) for _ in range(2))
    assert (first.outcomes[0].error, first.summary.passed) == (None, 1)
    assert (second.reuse.reused, second.summary.passed) == (1, 1)

    # The two builds are different images, so one name cannot stand for both.
    for variables in ({}, private_engines(tmp_path / "engines")):
        build = ["podman", "build", "--layers", "--tag=localhost/mine", path / "evals/image"]
        subprocess.run(build, env=os.environ | variables, check=True, capture_output=True)
    skill(empty_cluster.checkouts, one | {"workspace": {"image": "localhost/mine"}})
    with ModelServer(agent) as server:
        [outcome] = run_evals(path, **options | {"base_url": server.base_url}).outcomes
    assert "its image is another" in outcome.error


def test_a_setup_that_comes_out_differently_on_a_worker_errors_the_case(cluster, checkout):
    path = skill(checkout, case(workspace={"setup": "date +%s%N > token"}))
    with ModelServer(lambda _: Reply("ok")) as server:
        # The worker then builds its own, although it has this machine's cache.
        report = run_evals(path, cluster=cluster.address, **on(server, fresh=True))
    assert "its setup left other files or commits this time" in report.outcomes[0].error


def test_workers_make_the_same_targets_and_old_model(tmp_path):
    targets = {"named": {"runner": "pydantic-ai", "model": "openai:b", "reasoning_effort": "low"}}
    options = {"runner": ["pydantic-ai", "named"], "model": ["openai:a", "openai:c"]}
    with ModelServer(always(Reply("ok"))) as server:
        options = on(server, **options, targets=targets, baseline_model="openai:old")
        path = skill(tmp_path, case())
        there = run_evals(path, cluster="local", **options)
        assert comparable(there) == comparable(run_evals(path, **options))
    assert [run.model for run in there.outcomes] == ["a", "c", "b", "old", "old", "old"]
