"""Rubric checks. The judge grades each statement; the score is computed here."""

from collections.abc import Sequence

from msgspec.structs import replace

from skill_lens_core.environment.base import Environment
from skill_lens_core.grading.asking import ask_judge, combined_verdict
from skill_lens_core.grading.evaluator import empty_score, weighted_score
from skill_lens_core.grading.exhibits import exhibits, with_skill_reads
from skill_lens_core.grading.long_work import JudgeInParts
from skill_lens_core.grading.skill_reads import read_check
from skill_lens_core.grading.unshown import why_ungradable
from skill_lens_core.grading.votes import VotingJudge
from skill_lens_core.matching.statements import is_about_skill_reads, skill_read_in
from skill_lens_core.models.case import EvalCase, rubric_of
from skill_lens_core.models.conditions import CaseCheck
from skill_lens_core.models.results import Check, EvalScore, JudgeRequest, JudgeVerdict, RunResult
from skill_lens_core.models.settings import GradingSettings
from skill_lens_core.plugin.protocols import Judge

_FILES_ALONE = " The replies are withheld. Grade what the assistant left behind."


def as_configured(judge: Judge, settings: GradingSettings) -> Judge:
    """The judge as it grades a rubric: with its votes, and reading long work in parts."""
    if settings.judge_votes > 1:
        judge = VotingJudge(judge, settings.judge_votes)
    return JudgeInParts(judge, settings.judge_part_characters)


class JudgeEvaluator:
    """Puts a case's questions to the judge, in one request where it can."""

    name = "judge"

    def __init__(self, judge: Judge | None, environment: Environment) -> None:
        self._judge = judge
        self._environment = environment
        self.request: JudgeRequest | None = None
        """What the judge was shown, once it has been asked."""

    async def evaluate(self, case: EvalCase, result: RunResult) -> EvalScore:
        checks = [check for check in case.checks if check.needs_judge]
        if not checks:
            return empty_score(self.name)
        if self._judge is None:
            return EvalScore.error(self.name, "there is no judge for the rubric")
        statements = {check.id: _statement_of(check) for check in checks}
        graded: dict[str, Check] = {}
        for check_id, statement in statements.items():
            read = skill_read_in(statement) if result.skill_triggered is not None else None
            if read and (by_the_trace := read_check(check_id, read, result)):
                graded[check_id] = by_the_trace
        verdicts: list[JudgeVerdict] = []
        for request in await self._requests(case, result, checks, graded):
            verdict = await ask_judge(self._judge, request)
            verdicts.append(
                replace(verdict, error=verdict.error or why_ungradable(request, verdict))
            )
            graded |= {check.id: check for check in verdict.checks}
        total = combined_verdict(verdicts, [])
        if total.error is not None:
            score = EvalScore.error(self.name, total.error)
        else:
            ordered = [replace(graded[one], statement=text) for one, text in statements.items()]
            score = weighted_score(self.name, ordered, [check.weight for check in checks])
        return replace(
            score,
            cost_usd=total.cost_usd or 0.0,
            cache_savings_usd=total.cache_savings_usd,
            cost_note=total.cost_note,
        )

    async def _requests(
        self,
        case: EvalCase,
        result: RunResult,
        checks: Sequence[CaseCheck],
        graded: dict[str, Check],
    ) -> list[JudgeRequest]:
        """The requests for the checks that are not yet `graded`.

        Reads of the skill give the arm away, so statements about them go in a request of their own.
        """
        checks = [check for check in checks if check.id not in graded]
        if (spec := rubric_of(checks)) is None:
            return []
        about_the_work: dict[str, str] = {}
        about_reads: dict[str, str] = {}
        for check, statement in zip(checks, spec.rubric, strict=True):
            (about_reads if is_about_skill_reads(statement) else about_the_work)[check.id] = (
                statement
            )
        request = JudgeRequest(
            prompts=case.prompts,
            expected=spec.expected,
            earlier_replies=[prompt.output for prompt in result.prompts[:-1]],
            output=result.output,
            exhibits=await exhibits(spec, case, result, self._environment),
            statements=about_the_work,
        )
        if not spec.show_replies:
            request = replace(request, earlier_replies=[], output="", guidance=_FILES_ALONE)
        self.request = request if about_the_work else None
        shown = with_skill_reads(request.exhibits, result) if about_reads else []
        requests = [request, replace(request, statements=about_reads, exhibits=shown)]
        return [one for one in requests if one.statements]


def _statement_of(check: CaseCheck) -> str:
    question = check.condition.question()
    assert question is not None
    return question.rubric[0]
