"""The three steps of a run, called one by one."""

import asyncio
from collections import Counter
from contextlib import AsyncExitStack
from dataclasses import replace
from itertools import product
from pathlib import Path

from msgspec import structs

from simulated import Model, say
from skill_lens_core import RunResult, Settings, render_report
from skill_lens_core.agent.runner import ModelRunner
from skill_lens_core.conclusion.conclude import conclude
from skill_lens_core.execution.execute import execute
from skill_lens_core.execution.local import LocalExecutor
from skill_lens_core.experiments.studies import TASKS
from skill_lens_core.models.comparison import Comparison, Side
from skill_lens_core.models.report import Notice
from skill_lens_core.planner import plan
from skill_lens_core.planning.experiment import Experiment
from skill_lens_core.planning.participants import Participants, make_participants
from skill_lens_core.planning.targets import Target
from skill_lens_core.planning.variants import Variant, without_skills
from skill_lens_core.plugin.registration import register
from skill_lens_core.store.store import Store
from skills import Plain, case, skill


def run(path, settings, participants, study=TASKS, replan=lambda planned: planned):
    async def steps():
        async with AsyncExitStack() as cleanup:
            planned = replan(await plan(path, settings, participants, study, cleanup))
            executor = LocalExecutor(planned)
            assert [*planned.problems, *await executor.preflight()] == []
            await executor.start(cleanup)
            store = cleanup.enter_context(Store(Path("store")))
            return conclude(planned, await execute(planned, executor, store=store))

    return asyncio.run(steps())


def target(name, answer):
    model, settings = (
        Model(lambda request: say(answer(request.system))),
        Settings(model=f"x:{name}"),
    )
    model.served = "weights"
    return Target(name, register("runner", ModelRunner(model, settings), settings), settings)


def with_three_variants(planned):
    (suite,) = planned.selection.suites
    shorter = replace(suite, skill=replace(suite.skill, instructions="Be brief."))
    variants = [
        *planned.variants,
        Variant("shorter", {suite.label: shorter}),
        without_skills("none", [suite]),
    ]
    comparisons = [
        Comparison(f"{variant} on {name}", Side("candidate", name), Side(variant, name))
        for variant, name in product(("shorter", "none"), ("strong", "weak"))
    ]
    swap = Comparison("swap", Side("shorter", "weak"), Side("shorter", "strong"))
    return planned.with_variants(variants, [*comparisons, swap])


def test_three_variants_run_on_two_targets_and_any_two_sides_can_be_compared(tmp_path):
    strong = target("strong", lambda system: "ok" if "# demo" in system else "no")
    weak = target("weak", lambda system: "ok" if "magic word" in system else "no")
    participants = Participants({"strong": strong, "weak": weak})
    settings = Settings(baseline="none", min_delta=0.0, max_extra_runs=400, repeat=2)
    path = skill(tmp_path, *(case(name, task=name) for name in "abc"))

    def replan(planned):
        return with_three_variants(replace(planned, variants=planned.variants[:1]))

    report = run(path, settings, participants, replan=replan)

    passes = Counter((o.arm, o.runner) for o in report.outcomes if o.status == "passed")
    assert len(report.outcomes) == 3 * 2 * 3 * 2
    assert passes == {
        ("candidate", "strong"): 6,
        ("candidate", "weak"): 6,
        ("shorter", "strong"): 6,
    }
    assert {outcome.model for outcome in report.outcomes if outcome.runner == "weak"} == {"weak"}
    assert {delta.runner: delta.pass_rate_delta for delta in report.delta.runners} == {
        "shorter on strong": 0,
        "shorter on weak": 1,
        "none on strong": 1,
        "none on weak": 1,
        "swap": -1,
    }
    regressed = [one.runner for one in report.confirmation.skills if one.verdict == "regressed"]
    assert (regressed, report.gate.exit_code) == (["swap"], 1)
    for name in ("console", "json", "junit", "markdown", "html"):
        assert "demo on swap regressed" in render_report(report, name)
    assert run(path, settings, participants, replan=replan).reuse.fresh == 0


class OneMoreTry(Experiment):
    """Runs each failed case once more, and says how many then passed."""

    retried = None

    @classmethod
    def may_add_runs(cls, settings, planned):
        return any(outcome.status == "failed" for outcome in planned)

    def next_batch(self, planned):
        failed = {outcome.item_id for outcome in planned if outcome.status == "failed"}
        items = [item for item in self.plan.items if item.id in failed]
        return [] if self.retried else [replace(item, purpose="retry") for item in items]

    def record(self, outcomes):
        self.retried = outcomes

    def add_findings(self, report):
        passed = sum(outcome.status == "passed" for outcome in self.retried)
        return structs.replace(report, notices=[Notice("retry", f"{passed} passed when retried")])


def test_a_new_experiment_needs_no_change_to_the_steps(tmp_path):
    replies = iter(["no", "ok", "ok"])
    settings = Settings(concurrency=1)
    runner = Plain(lambda *_: RunResult(output=next(replies)))
    runner.fingerprint = lambda: 1
    study = replace(TASKS, experiments=[OneMoreTry])
    path = skill(tmp_path, case("a"), case("b"))
    report = run(path, settings, make_participants(settings, [runner]), study)
    assert (report.summary.passed, report.notices[0].text) == (1, "1 passed when retried")
