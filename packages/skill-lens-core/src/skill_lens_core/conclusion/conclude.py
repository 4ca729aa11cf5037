"""The third step of a run: from a plan and its results to the report. Nothing is spent here."""

from collections.abc import Iterable
from dataclasses import replace as evolve
from math import fsum

from msgspec.structs import replace

from skill_lens_core.comparison.cases import flaky_and_broken
from skill_lens_core.comparison.delta import compare
from skill_lens_core.comparison.pairs import Pair, pair_up
from skill_lens_core.comparison.summary import summarise
from skill_lens_core.conclusion.change import accepted_failures, failing_before
from skill_lens_core.conclusion.gate import decide, names_to_accept
from skill_lens_core.conclusion.headline import headline
from skill_lens_core.conclusion.targets import described_targets, target_notices, target_summaries
from skill_lens_core.errors import Problem
from skill_lens_core.execution.redaction import masked_report
from skill_lens_core.execution.results import Results
from skill_lens_core.metering.spend import Spend, round_usd
from skill_lens_core.models.report import (
    Gate,
    Notice,
    Reuse,
    RunReport,
    ScriptNote,
    SpendCeiling,
)
from skill_lens_core.models.results import Outcome
from skill_lens_core.planning.plan import Plan
from skill_lens_core.text import count, well_formed

_NOT_YET_DECIDED = Gate(passed=False, exit_code=1)


def conclude(plan: Plan, results: Results) -> RunReport:
    """Work out the figures, add each experiment's findings, and then decide the gate."""
    outcomes, retired = _split_off_retired(plan, results.outcomes)
    pairs = pair_up(outcomes, plan.comparisons, results.not_run, interrupted=results.interrupted)
    report = _figures(plan, evolve(results, outcomes=outcomes), pairs)
    if plan.change:
        change = replace(
            plan.change.listing,
            outcomes=retired,
            failing_before=failing_before(pairs),
            accepted_failures=accepted_failures(plan, results.outcomes),
        )
        report = replace(report, change=change)
    # A later experiment's findings may bear on an earlier one's, so the last reports first.
    for experiment in reversed(results.experiments):
        report = experiment.add_findings(report)

    every_run = report.all_outcomes
    flaky, broken = flaky_and_broken(every_run, plan.target_names)
    reuse = _reuse(results, every_run)
    report = replace(report, flaky_cases=flaky, broken_cases=broken, reuse=reuse)
    report = replace(report, gate=decide(plan, report, pairs))
    if report.change and plan.settings.gates_a_change and not report.gate.passed:
        names = names_to_accept(plan, report, pairs)
        report = replace(report, change=replace(report.change, to_accept=names))
    report = replace(report, headline=headline(plan, report))
    report = masked_report(report, plan.participants.secrets)
    if plan.slice:
        # Added after masking, which could garble the digests that a merge compares.
        shard = replace(plan.slice.shard, agents=results.agent_keys.described())
        report = replace(report, shard=shard)
    return report


def _split_off_retired(plan: Plan, outcomes: list[Outcome]) -> tuple[list[Outcome], list[Outcome]]:
    """The runs of today's cases, and those of the cases that a change removed or edited."""
    if not plan.change:
        return outcomes, []
    retired = [run for run in outcomes if plan.is_of_a_retired_case(run)]
    return [run for run in outcomes if not plan.is_of_a_retired_case(run)], retired


def notices_of(problems: Iterable[Problem]) -> list[Notice]:
    return [Notice(problem.topic, well_formed(str(problem))) for problem in problems]


def _figures(plan: Plan, results: Results, pairs: list[Pair]) -> RunReport:
    """All of the report that follows from the planned runs alone."""
    selection, repeat = plan.selection, plan.settings.repeat
    near_misses = (notice for one in plan.participants.plugins for notice in one.near_misses())
    notices = [*plan.loaded.notices, *near_misses, *results.notices, *_lost_replies(results.spend)]
    by_target = target_summaries(plan, results.outcomes)
    notices += target_notices(plan, by_target)
    return RunReport(
        runners=plan.target_names,
        targets=described_targets(plan.participants),
        by_target=by_target,
        repeat=repeat,
        scripted=_scripted(plan),
        notices=notices_of(notices),
        summary=summarise(results.outcomes, results.not_run, repeat),
        skipped_skills=selection.skipped,
        tag_filtered_skills=selection.tag_filtered,
        case_filtered_skills=selection.case_filtered,
        unchanged_skills=selection.unchanged,
        cases=results.cases,
        skill_diffs=results.skill_diffs,
        outcomes=results.outcomes,
        delta=compare(pairs, plan),
        baseline_notes=list(plan.baseline_notes),
        scripts=results.scripts,
        script_notes=[] if plan.settings.allow_scripts else _script_notes(plan, results),
        products=results.products,
        not_run=results.not_run,
        spend_ceiling=_ceiling(results.spend),
        interrupted=results.interrupted,
        gate=_NOT_YET_DECIDED,
    )


def _reuse(results: Results, outcomes: list[Outcome]) -> Reuse:
    ages = [outcome.age_seconds for outcome in outcomes if outcome.age_seconds is not None]
    return Reuse(
        reused=len(ages),
        fresh=len(outcomes) - len(ages),
        grades_reused=results.grades_reused,
        oldest_seconds=max(ages, default=0.0),
        spent_usd=results.spend.spent,
        cache_savings_usd=_cache_savings(outcomes),
    )


def _cache_savings(outcomes: list[Outcome]) -> float:
    played = (outcome for outcome in outcomes if outcome.age_seconds is None)
    by_agents = fsum(outcome.cache_savings_usd for outcome in played)
    by_judges = fsum(score.cache_savings_usd for outcome in outcomes for score in outcome.scores)
    return round_usd(by_agents + by_judges)


def _lost_replies(spend: Spend) -> list[Problem]:
    if not spend.lost_usd:
        return []
    basis = "the most that it could cost" if spend.ceiling else "an estimate"
    message = (
        f"{count(spend.lost_replies, 'request')} got no whole reply, and may have been billed; "
        f"the spend counts ${spend.lost_usd:.4f} for that, which is {basis}"
    )
    return [Problem(message, topic="spend")]


def _scripted(plan: Plan) -> str:
    """Says which runner or judge played a script in place of a model, or ""."""
    played = [
        f"the {name} runner's replies"
        for name, target in plan.participants.targets.items()
        if target.runner.capabilities.scripted
    ]
    judge = plan.participants.judge
    if judge and judge.capabilities.scripted and plan.needs_a_judge:
        played.append("the judge's grades")
    return f"No model ran for {' or '.join(played)}." if played else ""


def _script_notes(plan: Plan, results: Results) -> list[ScriptNote]:
    """For a run with scripts off: each skill that ships some."""
    runners = {runner.name for runner in plan.participants.runners}
    products = [product.name for product in results.products if product.name in runners]
    note = f"{', '.join(products)} can run them all the same" if products else ""
    return [
        ScriptNote(skill_name=suite.label, script_count=len(scripts), product_note=note)
        for suite in plan.selection.suites
        if (scripts := suite.skill.bundle.scripts)
    ]


def _ceiling(spend: Spend) -> SpendCeiling | None:
    if spend.ceiling is None:
        return None
    return SpendCeiling(max_spend_usd=spend.ceiling, unpriced=spend.unpriced, spent_usd=spend.spent)
