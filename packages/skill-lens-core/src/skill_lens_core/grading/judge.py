"""Rubric checks. The judge grades each statement; the score is computed here."""

from msgspec.structs import replace

from skill_lens_core.environment.base import Environment
from skill_lens_core.errors import UserError, describe
from skill_lens_core.grading.evaluator import weighted_score
from skill_lens_core.grading.exhibits import exhibits
from skill_lens_core.grading.verdicts import MalformedVerdict, in_asked_order
from skill_lens_core.metering.spend import CeilingReached
from skill_lens_core.models.case import EvalCase, rubric_of
from skill_lens_core.models.results import Check, EvalScore, JudgeRequest, JudgeVerdict, RunResult
from skill_lens_core.plugin.calling import call
from skill_lens_core.plugin.protocols import Judge
from skill_lens_core.text import shorten

OUTPUT_CHARACTERS = 100_000


class JudgeEvaluator:
    """Puts all of a case's questions to the judge in one request."""

    name = "judge"

    def __init__(self, judge: Judge | None, environment: Environment) -> None:
        self._judge = judge
        self._environment = environment

    async def evaluate(self, case: EvalCase, result: RunResult) -> EvalScore:
        checks = [check for check in case.checks if check.needs_judge]
        if (spec := rubric_of(checks)) is None:
            return EvalScore.of(self.name, [])
        if self._judge is None:
            return EvalScore.error(self.name, "there is no judge for the rubric")
        earlier = [prompt.output for prompt in result.prompts[:-1]] if case.turns else []
        request = JudgeRequest(
            prompts=case.prompts,
            expected=spec.expected,
            earlier_replies=[shorten(reply, OUTPUT_CHARACTERS) for reply in earlier],
            output=shorten(result.output, OUTPUT_CHARACTERS),
            exhibits=exhibits(spec, result, self._environment),
            statements={check.id: text for check, text in zip(checks, spec.rubric, strict=True)},
        )
        verdict = await _verdict_from(self._judge, request)
        unknown = "the judge reported no cost" if verdict.cost_usd is None else ""
        return replace(
            self._score(request, verdict, [check.weight for check in checks]),
            cost_usd=verdict.cost_usd or 0.0,
            cache_savings_usd=verdict.cache_savings_usd,
            cost_note=verdict.cost_note or unknown,
        )

    def _score(
        self, request: JudgeRequest, verdict: JudgeVerdict, weights: list[float]
    ) -> EvalScore:
        if verdict.error is not None:
            return EvalScore.error(self.name, verdict.error)
        try:
            checks = in_asked_order(verdict.checks, list(request.statements))
        except MalformedVerdict as fault:
            return EvalScore.error(self.name, f"the judge's reply could not be used: {fault}")
        graded = [_evidenced(check, request.statements[check.id]) for check in checks]
        return weighted_score(self.name, graded, weights)


async def _verdict_from(judge: Judge, request: JudgeRequest) -> JudgeVerdict:
    """Ask the judge. If it raises, the verdict is an error and the run goes on."""
    try:
        verdict = await call(judge.judge, request)
        if not isinstance(verdict, JudgeVerdict):
            raise TypeError(f"judge() must return a JudgeVerdict, not {verdict!r:.80}")
    except (UserError, CeilingReached):
        raise
    except Exception as error:
        return JudgeVerdict(error=describe(error), cost_usd=0.0)
    return verdict


def _evidenced(check: Check, statement: str) -> Check:
    evidence = check.evidence.strip()
    if check.passed and not evidence:
        return Check(check.id, False, "the judge passed it without evidence", statement)
    return Check(check.id, check.passed, evidence, statement)
