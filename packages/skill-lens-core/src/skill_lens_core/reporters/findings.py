"""Every check of a run, held or not, as one flat list."""

from collections.abc import Iterator

from msgspec import Struct

from skill_lens_core.models.results import Outcome, Status


class Finding(Struct, frozen=True):
    name: str
    status: Status
    evidence: str
    statement: str = ""


def findings(run: Outcome) -> Iterator[Finding]:
    for score in run.scores:
        for check in score.checks:
            shipped = f" [{check.skill}, {check.layer}]" if check.layer else ""
            name = f"{score.evaluator} {check.id}{shipped}"
            status: Status = "passed" if check.passed else "failed"
            yield Finding(name, status, check.evidence, check.statement.strip())
        # An evaluator can fail with no check to blame.
        if score.errored or (not score.passed and all(check.passed for check in score.checks)):
            yield Finding(score.evaluator, "errored" if score.errored else "failed", score.detail)
