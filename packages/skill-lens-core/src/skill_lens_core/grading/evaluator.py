"""Grade the checks that need no judge, of whatever kind, and weigh them into a score."""

from collections.abc import Sequence
from functools import cache

from msgspec.structs import replace

from skill_lens_core.checks.budget import STOPPED_AT_MAX_REQUESTS
from skill_lens_core.environment.base import Environment
from skill_lens_core.environment.files import Refused
from skill_lens_core.grading.finished_run import RunInEnvironment
from skill_lens_core.guards.code import CodeCheckRunner
from skill_lens_core.guards.context import NoVerdict
from skill_lens_core.matching.regex import REGEX_SECONDS
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.check_words import in_place_of_id
from skill_lens_core.models.conditions import (
    CannotGrade,
    CannotStart,
    CaseCheck,
    FinishedRun,
    NotMeasured,
    NotRecorded,
    Verdict,
)
from skill_lens_core.models.results import Check, EvalScore, RunResult


class CheckEvaluator:
    """Gives the score named `name`, from those of a case's checks that are reported under it."""

    def __init__(self, name: str, code: CodeCheckRunner, environment: Environment) -> None:
        self.name = name
        self._code, self._environment = code, environment

    async def evaluate(self, case: EvalCase, result: RunResult) -> EvalScore:
        checks = self._own_checks(case, result)
        if not checks:
            return empty_score(self.name)
        graded, weights = [], []
        for check in checks:
            run = RunInEnvironment(case, result, self._environment, self._code)
            weight, measured = check.weight, True
            try:
                verdict = await _verdict_of(check, run)
            except NotMeasured as why:
                verdict, weight = Verdict(False, f"not measured: {why}"), 0.0
                measured = False
            except CannotGrade as why:
                return EvalScore.error(self.name, str(why))
            passed, evidence, output, credit = verdict
            graded.append(
                Check(
                    check.id,
                    passed,
                    evidence,
                    check.description,
                    measured=measured,
                    output=output,
                    credit=credit,
                    asks=in_place_of_id(check, case),
                )
            )
            weights.append(weight)
        return weighted_score(self.name, graded, weights)

    def _own_checks(self, case: EvalCase, result: RunResult) -> list[CaseCheck]:
        checks = case.checks
        if result.stopped_by == "max_requests":
            checks = (*checks, STOPPED_AT_MAX_REQUESTS)
        return [check for check in checks if check.evaluator == self.name and not check.needs_judge]


async def _verdict_of(check: CaseCheck, run: FinishedRun) -> Verdict:
    """Grade one check, and name it in the reason if it gives no verdict."""
    try:
        return await check.condition.grade(run)
    except Refused as refusal:
        return Verdict(False, str(refusal))
    except TimeoutError:
        reason = f"ran past {REGEX_SECONDS:g} s; simplify the pattern"
    except NotRecorded as gap:
        reason = f"was not run: this runner does not record {gap}"
    except CannotStart as why:
        reason = f"could not start: {why}"
    except NoVerdict as fault:
        reason = str(fault)
    raise CannotGrade(f"{check.id} {reason}")


@cache
def empty_score(evaluator: str) -> EvalScore:
    """Most outcomes have three of these, so they share them."""
    return EvalScore.of(evaluator, [])


def weighted_score(evaluator: str, checks: list[Check], weights: Sequence[float]) -> EvalScore:
    """It passes if every check held. Its score is the share of the weight that did."""
    score = EvalScore.of(evaluator, checks)
    if score.passed or not any(weights):
        return score
    earned = (1 if check.passed else check.credit for check in checks)
    held = sum(share * weight for share, weight in zip(earned, weights, strict=True))
    return replace(score, score=held / sum(weights))
