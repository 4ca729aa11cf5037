"""A finished run becomes its report."""

from math import fsum

from skill_lens_core.comparison.cases import flaky_and_broken
from skill_lens_core.comparison.delta import compare, pair_up
from skill_lens_core.comparison.gate import decide
from skill_lens_core.comparison.summary import summarise
from skill_lens_core.errors import Problem
from skill_lens_core.execution.finished import FinishedRun
from skill_lens_core.metering.spend import Spend, dollars
from skill_lens_core.models.report import Notice, Reuse, RunReport, ScriptNote, SpendCeiling
from skill_lens_core.models.results import Outcome
from skill_lens_core.text import count, well_formed


def conclude(run: FinishedRun) -> RunReport:
    plan, kind = run.plan, run.settings.baseline_kind
    summary = summarise(run.outcomes, run.not_run, plan.repeat)
    pairs = pair_up(run.outcomes, run.not_run, interrupted=run.interrupted) if kind else []
    every_run = [*run.outcomes, *(run.confirmation.outcomes if run.confirmation else ())]
    flaky, broken = flaky_and_broken(every_run)
    return RunReport(
        runners=plan.runners,
        repeat=plan.repeat,
        scripted=_scripted(run),
        notices=notices_of([*run.notices, *_lost_replies(run.spend)]),
        summary=summary,
        skipped_skills=plan.selection.skipped,
        tag_filtered_skills=plan.selection.tag_filtered,
        case_filtered_skills=plan.selection.case_filtered,
        unchanged_skills=plan.selection.unchanged,
        cases=run.cases,
        skill_diffs=run.skill_diffs,
        outcomes=run.outcomes,
        delta=compare(pairs, kind, plan),
        confirmation=run.confirmation,
        flaky_cases=flaky,
        broken_cases=broken,
        baseline_notes=plan.baseline_notes,
        scripts=run.scripts,
        script_notes=[] if run.settings.allow_scripts else _script_notes(run),
        products=run.products,
        not_run=run.not_run,
        spend_ceiling=_ceiling(run),
        reuse=_reuse(run, every_run),
        interrupted=run.interrupted,
        gate=decide(run, summary, pairs),
    )


def notices_of(problems: list[Problem]) -> list[Notice]:
    return [Notice(problem.topic, well_formed(str(problem))) for problem in problems]


def _reuse(run: FinishedRun, outcomes: list[Outcome]) -> Reuse:
    ages = [outcome.age_seconds for outcome in outcomes if outcome.age_seconds is not None]
    return Reuse(
        reused=len(ages),
        fresh=len(outcomes) - len(ages),
        grades_reused=run.grades_reused,
        oldest_seconds=max(ages, default=0.0),
        spent_usd=run.spend.spent,
        cache_savings_usd=_cache_savings(outcomes),
    )


def _cache_savings(outcomes: list[Outcome]) -> float:
    played = (outcome for outcome in outcomes if outcome.age_seconds is None)
    by_agents = fsum(outcome.cache_savings_usd for outcome in played)
    by_judges = fsum(score.cache_savings_usd for outcome in outcomes for score in outcome.scores)
    return dollars(by_agents + by_judges)


def _lost_replies(spend: Spend) -> list[Problem]:
    if not spend.lost_usd:
        return []
    basis = "the most that it could cost" if spend.ceiling else "an estimate"
    message = (
        f"{count(spend.lost_replies, 'request')} got no whole reply, and may have been billed; "
        f"the spend counts ${spend.lost_usd:.4f} for that, which is {basis}"
    )
    return [Problem(message, topic="spend")]


def _scripted(run: FinishedRun) -> str:
    played = [f"the {name} runner's replies" for name in run.scripted_runners]
    played += ["the judge's grades"] if run.scripted_judge else []
    return f"No model ran for {' or '.join(played)}." if played else ""


def _script_notes(run: FinishedRun) -> list[ScriptNote]:
    products = [product.name for product in run.products if product.name in run.plan.runners]
    note = f"{', '.join(products)} can run them all the same" if products else ""
    return [
        ScriptNote(skill_name=suite.label, script_count=len(scripts), product_note=note)
        for suite in run.plan.selection.suites
        if (scripts := suite.skill.bundle.scripts)
    ]


def _ceiling(run: FinishedRun) -> SpendCeiling | None:
    spend = run.spend
    if spend.ceiling is None:
        return None
    return SpendCeiling(max_spend_usd=spend.ceiling, unpriced=spend.unpriced, spent_usd=spend.spent)
