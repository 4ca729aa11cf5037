"""List every check of a run, whether it passed or not, across all its evaluators."""

from collections.abc import Iterator

from msgspec import Struct

from skill_lens_core.models.results import Check, Outcome, Status


class Finding(Struct, frozen=True):
    """The result of one check, or of an evaluator that has no check to blame."""

    name: str
    status: Status
    evidence: str
    statement: str = ""
    output: str = ""
    judged_id: str = ""
    """Its id, if it is a statement of the rubric."""


def split_vote(check: Check) -> str:
    if not (check.votes_for and check.votes_against):
        return ""
    return f"(split: {check.votes_for} for, {check.votes_against} against)"


def findings(run: Outcome) -> Iterator[Finding]:
    for score in run.scores:
        for check in score.checks:
            name = f"{score.evaluator} {check.id}"
            if check.layer:
                name += f" [{check.skill}, {check.layer}]"
            status: Status = "passed" if check.passed else "failed"
            evidence = f"{check.evidence} {split_vote(check)}".rstrip(" ")
            judged_id = check.id if score.evaluator == "judge" else ""
            statement = (check.statement or check.asks).strip()
            yield Finding(name, status, evidence, statement, check.output, judged_id)
        if score.errored:
            yield Finding(score.evaluator, "errored", score.detail)
        elif not score.passed and all(check.passed for check in score.checks):
            yield Finding(score.evaluator, "failed", score.detail)
