"""Shards and `merge`, through the real command."""

import json
import shutil
from pathlib import Path

from skills import case, skill, skill_lens, write

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_shards_from_other_checkouts_merge_into_the_reports_of_one_run(tmp_path):
    for checkout in ("one", "two", "last"):
        shutil.copytree(EXAMPLES, tmp_path / checkout, ignore=shutil.ignore_patterns(".skill-lens"))
    last, config = tmp_path / "last", ["--config", "offline.toml", "--store="]
    run = ["run", "skills", *config, "--baseline", "none", "--min-delta", "0.1"]
    for index, checkout in enumerate(("one", "two"), 1):
        part = ["--shard", f"{index}/2", "--json-output", last / f"{index}.json"]
        done = skill_lens(tmp_path / checkout, *run, *part)
        assert (done.returncode, done.stderr) == (0, "")
        assert "Gate undecided" in done.stdout

    reports = ["--json-output=merged.json", "--junit-output=r.xml"]
    done = skill_lens(last, "merge", "2.json", "1.json", *config, *reports)
    # On a busy machine, the confirmation runs last long enough to report their progress.
    said = [line for line in done.stderr.splitlines() if not line.startswith("progress: ")]
    assert (done.returncode, said) == (0, [])
    skill_lens(last, *run, "--json-output=whole.json")
    merged, whole = (json.loads((last / f"{n}.json").read_bytes()) for n in ("merged", "whole"))
    assert (merged["headline"], merged["gate"]) == (whole["headline"], whole["gate"])
    assert merged["confirmation"]["skills"] == whole["confirmation"]["skills"] != []

    done = skill_lens(last, "merge", "2.json", *config, *reports)
    assert (done.returncode, "a shard is missing: 1/2" in done.stderr) == (2, True)
    assert not (last / "r.xml").exists()
    done = skill_lens(last, "merge", "1.json", "2.json", "--json-output=1.json")
    assert (done.returncode, (last / "1.json").exists()) == (2, True)


def test_a_routing_run_merges_and_a_failure_is_rerun_without_its_shard(tmp_path):
    offered = {"mode": "offered", "trajectory": {"skill_triggered": True}}
    skill(tmp_path / "skills", case("a", **offered), case("b", **offered))
    config = '[runners.fake]\nscript = "script.yaml"\n'
    write(tmp_path, {"skill-lens.toml": config, "script.yaml": "replies: [{output: ok}]"})
    for command, headline in (("route", "measured nothing"), ("run", "0 of 2 runs passed")):
        for n in (1, 2):
            flags = ["--runner=fake", f"--shard={n}/2", f"--json-output={n}.json"]
            done = skill_lens(tmp_path, command, "skills", *flags)
            assert (done.returncode, "--shard" in done.stdout) == (1, False)
        done = skill_lens(tmp_path, "merge", "1.json", "2.json")
        assert (done.returncode, headline in done.stdout) == (1, True)
    assert " run skills --runner fake --fresh --only demo::a" in done.stdout
