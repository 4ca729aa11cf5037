"""Shards, merged, give the report of one run."""

import shutil
from collections import Counter

import msgspec
import pytest
from msgspec.structs import replace

from skill_lens_core import (
    RunResult,
    Settings,
    UserError,
    merge_shards,
    render_report,
    run_evals,
)
from skills import SKILL_MD, Plain, case, commit, contains, scripted, skill, write


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def agent(fails=lambda item: False, cost=0.01):
    def run(skill, case, context):
        runner.played.append(context.item)
        output = "no" if fails(context.item) else "ok"
        return RunResult(output=output, tokens=1, cost_usd=cost, latency_ms=1.0)

    runner = Plain(run)
    runner.played = []
    return runner


def catalogue(root, cases=9, names=("a", "b")):
    for name in names:
        skill(root / "skills", *(case(f"c{n}") for n in range(cases)), name=name)


def split(count, path="skills", **options):
    options = {"runner": agent(), "store": "", **options}
    return [run_evals(path, shard=f"{n + 1}/{count}", **options) for n in range(count)]


def merged(shards, **options):
    return merge_shards(shards, **{"runner": agent(), "store": "", **options})


def refused(shards, **options):
    with pytest.raises(UserError) as caught:
        merged(shards, **options)
    return str(caught.value)


def homes(shards):
    return {(o.skill_name, o.case_name): s.shard.index for s in shards for o in s.outcomes}


def breaks_one(item):
    return (item.skill_name, item.case_name, item.arm) == ("b", "c3", "candidate")


@pytest.mark.parametrize("count", [1, 3, 25])
@pytest.mark.parametrize(
    "options",
    [{}, {"min_pass_rate": 0.9, "repeat": 2}, {"baseline": "none", "min_delta": 0.0}],
    ids=["plain", "repeated", "confirmed"],
)
def test_the_merged_report_is_that_of_one_run(tmp_path, count, options):
    catalogue(tmp_path)
    whole = run_evals("skills", runner=agent(breaks_one), store="", **options)
    shards = split(count, runner=agent(breaks_one), **options)
    assert [shard.confirmation for shard in shards] == [None] * count
    assert merged(shards, runner=agent(breaks_one)) == whole
    assert "min_delta" not in options or whole.confirmation.verdict == "regressed"


def test_shards_are_even_keep_a_case_together_and_ignore_the_path(tmp_path):
    catalogue(tmp_path, 200, ["big"])
    shards = split(7, baseline="none", repeat=2)
    assert max(Counter(homes(shards).values()).values()) == 29
    assert {n for s in shards for n in Counter(o.case_name for o in s.outcomes).values()} == {4}
    shutil.copytree("skills", "else/where")
    assert homes(split(7, tmp_path / "else/where")) == homes(shards)
    assert merged(shards, paths=tmp_path / "else/where").summary.passed == 400


def test_a_new_skill_moves_few_cases(tmp_path):
    catalogue(tmp_path, 100)
    before = homes(split(4))
    catalogue(tmp_path, 3, ["aaa"])
    assert len(before.items() - homes(split(4)).items()) < 15


def test_a_shard_never_passes_and_fails_only_when_the_whole_must(tmp_path):
    catalogue(tmp_path)
    lenient = split(25, runner=agent(breaks_one), min_pass_rate=0.9)
    assert {(s.gate.passed, s.gate.exit_code) for s in lenient} == {(False, 0)}
    for format in ("console", "markdown", "junit", "html"):
        assert all("undecided" in render_report(s, format) for s in lenient)
    assert not any("<error" in render_report(s, "junit") for s in lenient)
    assert sorted(s.gate.exit_code for s in split(3, runner=agent(breaks_one))) == [0, 0, 1]


def test_a_shard_that_is_missing_repeated_interrupted_or_foreign_is_named(tmp_path):
    catalogue(tmp_path)
    one, two, three = split(3)
    assert refused([one, three]) == "a shard is missing: 2/3"
    assert refused([one, two, two, three]) == "shard 2/3 is given twice"
    assert "shard 2/3 was interrupted" in refused([one, replace(two, interrupted=True), three])
    assert "shard 2/3 does not hold" in refused([one, replace(two, outcomes=[]), three])
    assert "shard 3/4 is from another split" in refused([one, two, split(4)[2]])
    assert "not a shard's" in refused([replace(one, shard=None)])
    other = split(3, repeat=2)[2]
    assert "3/3 differs from shard 1/3 in the setting repeat;" in refused([one, two, other])
    assert "nothing.json: cannot be read" in refused(["nothing.json"])
    write(tmp_path, {"cut.json": msgspec.json.encode(one)[:90]})
    assert "cut.json: is not the --json-output" in refused(["cut.json"])


def test_other_skills_or_checks_are_named(tmp_path):
    catalogue(tmp_path)
    old = split(2)
    write(tmp_path, {"skills/a/SKILL.md": SKILL_MD.format(name="a") + "More."})
    cases = (case(f"c{n}", assertions=[contains("o")]) for n in range(9))
    skill(tmp_path / "skills", *cases, name="b")
    assert "2/2 differs from shard 1/2 in the skill a, the cases of b;" in refused(
        [old[0], split(2)[1]]
    )
    assert "differs from this run in the skill a, the cases of b;" in refused(old)


def test_shards_on_different_agents_are_refused(tmp_path):
    catalogue(tmp_path)
    old, new = agent(), agent()
    old.fingerprint, new.fingerprint = lambda: 1, lambda: 2
    shards = split(2, runner=old, store="s")[0], split(2, runner=new, store="s")[1]
    assert "in the agent behind plain" in refused(shards)


def test_merge_needs_no_key_unless_it_has_runs_to_make(tmp_path):
    catalogue(tmp_path)
    keyless = agent()

    def preflight(run):
        raise UserError("no key")

    keyless.preflight = preflight
    assert merged(split(2, baseline="none"), runner=keyless).gate.passed
    assert refused(split(2, baseline="none", min_delta=0.0), runner=keyless) == "no key"


def test_a_shard_cannot_say_what_merge_may_run(tmp_path):
    catalogue(tmp_path)
    shards = split(2, baseline="none", min_delta=0.0, product_sandbox="off")
    assert "repeat the shards' --product-sandbox" in refused(shards)
    assert merged(shards, product_sandbox="off").gate.passed


@pytest.mark.parametrize(("ceiling", "finishes"), [(0.1, False), (1.0, True)])
def test_the_ceiling_is_shared_and_merge_spends_what_is_left(tmp_path, ceiling, finishes):
    catalogue(tmp_path)
    dear = {name for name, index in homes(split(2)).items() if index == 1}

    def run(skill, case, context):
        cost = 0.1 if (skill.name, case.name) in dear else 0.001
        return RunResult(output="ok", tokens=1, cost_usd=cost)

    options = {"runner": Plain(run), "settings": Settings(concurrency=1)}
    shards = split(2, max_spend_usd=ceiling, **options)
    assert [s.spend_ceiling.max_spend_usd for s in shards] == [ceiling / 2] * 2
    assert [(bool(s.not_run), s.gate.exit_code) for s in shards] == [(True, 0), (False, 0)]
    report = merged(shards, **options)
    assert (report.gate.passed, not report.not_run) == (finishes, finishes)
    assert report.spend_ceiling.spent_usd == pytest.approx(0.909 if finishes else 0.109)


def test_merge_makes_the_routing_control_run_and_compares_with_git(tmp_path):
    offered = {"mode": "offered", "trajectory": {"skill_triggered": False}}
    for name in "ab":
        skill(tmp_path / "skills", *(case(f"c{n}", **offered) for n in range(3)), name=name)
    commit(tmp_path)
    write(tmp_path, {"skills/a/SKILL.md": SKILL_MD.format(name="a").replace("demo", "all")})
    options = {"route": True, "baseline_ref": "main", "runner": scripted({"output": "ok"})}
    whole, shards = run_evals("skills", store="", **options), split(2, **options)
    assert [(s.routing.controls, s.gate.exit_code) for s in shards] == [([], 0)] * 2
    report = merged(shards, runner=options["runner"])
    assert (report.routing, report.gate) == (whole.routing, whole.gate)
    assert report.skill_diffs == whole.skill_diffs != []
    assert "measured nothing" in report.headline


@pytest.mark.parametrize("text", ["0/2", "3/2", "2", "a/b", "1/99999"])
def test_a_shard_is_spelt_i_of_n(text):
    with pytest.raises(UserError, match=r"--shard.*must be I/N"):
        run_evals(".", shard=text)
