"""One request writes the prompt cache, and no verdict depends on which one it was."""

import asyncio

import pytest

from simulated import Model, run_on
from skill_lens_core import Settings, render_report, run_evals
from skill_lens_core.agent.runner import ModelRunner
from skill_lens_core.llm.chat import ProviderError, Reply, Usage
from skills import SKILL_MD, case, commit, skill, write

RATES = {"input": 1, "output": 0, "cache_read": 0.1, "cache_write": 1.25}
PRICES = {"model": "openai:m", "prices": {"m": RATES}}
TOKENS = 1_000_000


def caching(seconds=1.0):
    """An entry can be read once the reply that wrote it has come."""
    cached = set()

    async def reply(request):
        is_hit = request.system in cached
        model.writes += not is_hit
        await asyncio.sleep(seconds)
        cached.add(request.system)
        return Reply("ok", usage=Usage(TOKENS, 0, *((TOKENS, 0) if is_hit else (0, TOKENS))))

    model = Model(reply)
    model.writes = 0
    return model


def long_skill(root, *cases, name="demo"):
    text = SKILL_MD.format(name=name) + "A rule. " * 1000
    return skill(root, *cases, name=name, files={"SKILL.md": text})


@pytest.mark.parametrize("concurrency", ["auto", 64])
def test_each_skill_is_written_once_and_reports_say_what_that_saved(tmp_path, concurrency):
    for name in "ab":
        long_skill(tmp_path, case(), name=name)
    report = run_on(model := caching(), tmp_path, repeat=10, concurrency=concurrency, **PRICES)
    assert model.writes == 2
    assert (report.reuse.spent_usd, report.reuse.cache_savings_usd) == (4.3, 15.7)
    for name in ("console", "markdown"):
        assert "prompt caching saved" in render_report(report, name)


def test_a_budget_does_not_depend_on_who_wrote_the_cache(tmp_path):
    def statuses(limit):
        path = long_skill(tmp_path, case(budget={"max_cost_usd": limit, "max_tokens": TOKENS}))
        return {o.status for o in run_on(caching(), path, repeat=5, **PRICES).outcomes}

    assert (statuses(1.0), statuses(0.99)) == ({"passed"}, {"failed"})


def test_the_arms_cost_does_not_depend_on_who_wrote_the_cache(tmp_path):
    path = long_skill(tmp_path, case())
    commit(tmp_path, {"demo/notes.md": ""})
    write(path, {"notes.md": "The arms differ, and share their prompt."})
    settings = Settings(baseline="previous", **PRICES)
    report = run_evals(path, settings, runner=ModelRunner(caching(0.01), settings))
    assert sorted(outcome.cost_usd for outcome in report.outcomes) == [0.1, 1.25]
    (compared,) = report.delta.cases
    assert (report.delta.cost_usd_delta, report.delta.tokens_delta) == (0, 0)
    assert compared.candidate.mean_cost_usd == compared.baseline.mean_cost_usd == 1


def test_nobody_waits_long_for_a_slow_writer_or_at_all_for_a_short_prompt(tmp_path):
    run_on(slow := caching(500), long_skill(tmp_path / "long", case()), repeat=2, **PRICES)
    run_on(short := caching(500), skill(tmp_path / "short", case()), repeat=2, **PRICES)
    assert (round(slow.times[1]), round(short.times[1])) == (15, 0)


def test_a_writer_that_fails_holds_nobody_up(tmp_path):
    async def refuse(request):
        await asyncio.sleep(1)
        raise ProviderError("bad", status=400)

    run_on(model := Model(refuse), long_skill(tmp_path, case()), repeat=4, **PRICES)
    assert [round(time) for time in model.times] == [0, 1, 1, 1]
