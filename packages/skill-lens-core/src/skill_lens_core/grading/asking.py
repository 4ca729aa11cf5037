"""Ask any judge, and add up what several of its verdicts cost."""

from collections.abc import Sequence
from math import fsum

from msgspec.structs import replace

from skill_lens_core.errors import UserError, describe
from skill_lens_core.grading.verdicts import MalformedVerdict, in_asked_order
from skill_lens_core.metering.spend import CeilingReached, round_usd
from skill_lens_core.models.results import Check, JudgeRequest, JudgeVerdict
from skill_lens_core.plugin.calling import call
from skill_lens_core.plugin.protocols import Judge


async def ask_judge(judge: Judge, request: JudgeRequest) -> JudgeVerdict:
    """A check for each statement, in order, or else an error. The run goes on either way."""
    try:
        verdict = await call(judge.judge, request)
        if not isinstance(verdict, JudgeVerdict):
            raise TypeError(f"judge() must return a JudgeVerdict, not {verdict!r:.80}")
    except (UserError, CeilingReached):
        raise
    except Exception as error:
        return JudgeVerdict(error=describe(error), cost_usd=0.0)
    if verdict.error is not None:
        return verdict
    try:
        checks = in_asked_order(verdict.checks, list(request.statements))
    except MalformedVerdict as fault:
        return replace(verdict, error=f"the judge's reply could not be used: {fault}")
    return replace(verdict, checks=list(map(_failed_if_no_evidence, checks)))


def _failed_if_no_evidence(check: Check) -> Check:
    evidence = check.evidence.strip()
    if check.passed and not evidence:
        return Check(check.id, False, "the judge passed it without evidence")
    return replace(check, evidence=evidence)


def combined_verdict(verdicts: Sequence[JudgeVerdict], checks: list[Check]) -> JudgeVerdict:
    """One verdict with these checks, the first error of the others, and the cost of all."""
    is_priced = all(verdict.cost_usd is not None for verdict in verdicts)
    notes = [verdict.cost_note for verdict in verdicts if verdict.cost_note]
    return JudgeVerdict(
        checks=checks,
        error=next((verdict.error for verdict in verdicts if verdict.error is not None), None),
        cost_usd=round_usd(fsum(verdict.cost_usd or 0.0 for verdict in verdicts)),
        cache_savings_usd=round_usd(fsum(verdict.cache_savings_usd for verdict in verdicts)),
        cost_note=notes[0] if notes else "" if is_priced else "the judge reported no cost",
        unseen=[label for verdict in verdicts for label in verdict.unseen],
    )
