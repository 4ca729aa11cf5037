"""Keep a run's secrets out of all that leaves it: outcomes, the report, errors and the judge."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace as evolve

from msgspec.structs import replace

from skill_lens_core.errors import UserError, describe
from skill_lens_core.models.blame import BLAME
from skill_lens_core.models.coverage import CUT, NO_SKILL_ARM
from skill_lens_core.models.masking import Masker
from skill_lens_core.models.report import Notice, RunReport
from skill_lens_core.models.results import (
    BASELINE,
    CANDIDATE,
    CONTRACT,
    INTENT,
    JudgeRequest,
    JudgeVerdict,
    Outcome,
)
from skill_lens_core.planning.participants import Participants
from skill_lens_core.planning.plan import WorkItem
from skill_lens_core.plugin.calling import call
from skill_lens_core.plugin.protocols import Judge
from skill_lens_core.secrets import Secrets
from skill_lens_core.text import encodable, well_formed

_OTHER_ARMS = (BLAME, CONTRACT, INTENT, CUT, NO_SKILL_ARM)


def masked_outcome(
    outcome: Outcome, item: WorkItem, secrets: Secrets, denied: Sequence[str]
) -> Outcome:
    """`denied` is the text that the case's `regex_deny` checks matched."""
    if not (found := [*denied, *secrets.texts_in(outcome)]):
        return outcome
    skills = (skill.name for skill in (item.skill, *item.neighbours))
    names = {item.id.skill_name, item.id.case_name, item.id.runner, item.id.arm, *skills}
    # Runs are compared by their checks' ids, and a guard is often named for what it denies.
    names.update(check.id for check in item.case.checks)
    names.update(name for guard in item.case.guards for name in (guard.spec.name, guard.key))
    # A picture cannot be masked.
    files = [replace(file, image=None) for file in outcome.files]
    if any("\n" in text for text in found):
        # A diff can break up a text of several lines.
        files = [replace(file, diff=None) for file in files]
    return Masker(found, names).data(replace(outcome, files=files))


def masked_report(report: RunReport, secrets: Secrets) -> RunReport:
    """Masks all but the outcomes, each of which was masked as it finished."""
    tested = report.confirmation
    rest = replace(report, outcomes=[], confirmation=tested and replace(tested, outcomes=[]))
    if not (found := secrets.texts_in(encodable(rest))):
        return report
    names = {name for case in report.cases for name in (case.skill_name, case.case_name)}
    rest = Masker(found, {*names, *report.runners, CANDIDATE, BASELINE, *_OTHER_ARMS}).data(rest)
    if rest.confirmation and tested:
        tested = replace(rest.confirmation, outcomes=tested.outcomes)
    return replace(rest, outcomes=report.outcomes, confirmation=tested)


def masked_notices(notices: list[Notice], secrets: Secrets) -> list[Notice]:
    return Masker(secrets.texts_in(notices)).data(notices)


@contextmanager
def masked_errors(participants: Participants) -> Iterator[None]:
    """Raise any error from inside without the secrets in its text."""
    # The secrets are read only afterwards, since a runner's preflight may find a login.
    try:
        yield
    except UserError as error:
        raise masked_error(error, participants.secrets) from None
    except Exception as error:
        # Its traceback would show the secret.
        secrets = participants.secrets
        if secrets.texts_in(well_formed(describe(error))):
            raise masked_error(UserError(describe(error)), secrets) from None
        raise


def masked_error(error: UserError, secrets: Secrets) -> UserError:
    masker = Masker(secrets.texts_in(well_formed(str(error))))
    return UserError(*(evolve(one, message=masker.text(one.message)) for one in error.problems))


class MaskingJudge:
    """Shows a judge the work without its secrets, as the judge may be another company's model."""

    def __init__(self, judge: Judge, secrets: Secrets) -> None:
        self.name = judge.name
        self._judge, self._secrets = judge, secrets

    async def judge(self, request: JudgeRequest) -> JudgeVerdict:
        request = encodable(request)
        masker = Masker(self._secrets.texts_in(request), request.statements, self._placeholder)
        return await call(self._judge.judge, masker.data(request))

    def _placeholder(self, secret: str) -> str:
        """Two values must not read alike, and a leak must not read as the agent's own care."""
        return f"[the real value of {self._secrets.name_of(secret)}, hidden only from the judge]"
