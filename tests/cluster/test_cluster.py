"""A run on a cluster gives the report of a run on one machine."""

import asyncio
import json
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import msgspec
import pytest

import skill_lens_core
from model_server import Call, ModelServer, Reply, Stall, Status, Usage, always
from processes import eventually
from skill_lens_core import FakeRunner, load_settings, merge_shards, run_evals
from skill_lens_core.execution.cluster import station
from skill_lens_core.execution.cluster.files import Mirror, Sent
from skills import case, commit, contains, refusal, skill, skill_lens, write

EXAMPLES = Path(__file__).parents[2] / "examples"
GUARD = "evals:\n  - {name: gentle, function: 'checks.py:gentle', tool: write_file}\n"
CHECKS = """\
from pathlib import Path

def gentle(context):
    return Path(__file__).with_name("banned.txt").read_text() not in str(context["tool_input"])
"""


def comparable(report):
    """Without what any two runs differ in."""

    def timeless(value):
        if isinstance(value, dict):
            return {k: timeless(v) for k, v in value.items() if "latency" not in k}
        return [timeless(one) for one in value] if isinstance(value, list | tuple) else value

    return timeless(msgspec.to_builtins(report)) | {"notices": None}


def on(server, **options):
    return {"runner": "pydantic-ai", "base_url": server.base_url, "store": "", **options}


def copyist(request):
    """Copies a fixture and a bundled file into the workspace. As a judge, it is content."""
    if "You grade" in request.system:
        return Reply(json.dumps({"checks": [{"id": "r1", "passed": True, "evidence": "fine"}]}))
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


def test_a_worker_stops_the_work_of_a_client_that_has_gone(checkout, monkeypatch):
    monkeypatch.setattr(station, "ABANDONED_SECONDS", 0.05)

    async def abandon():
        left = station.Station("run")
        await asyncio.wait([left._watchdog])
        return left._mirror.root

    assert not asyncio.run(abandon()).exists()


def test_each_content_is_sent_once(tmp_path):
    write(tmp_path, {"a": "same", "b": "same", "c": "same"})
    (tmp_path / "c").chmod(0o755)
    sent, mirror = Sent(), Mirror(tmp_path / "mirror")
    batches = [sent.news(tmp_path / name for name in names) for names in ("ab", "abc")]
    assert [(len(files.places), len(files.contents)) for files in batches] == [(2, 1), (1, 0)]
    for files in batches:
        mirror.add(files)
    copies = [mirror.place(str(tmp_path / name)) for name in "abc"]
    assert [(c.read_text(), os.access(c, os.X_OK)) for c in copies] == [
        ("same", name == "c") for name in "abc"
    ]
