"""Ask a judge several times, and take the majority for each statement."""

from msgspec.structs import replace

from skill_lens_core.grading.asking import ask_judge, combined_verdict
from skill_lens_core.models.results import Check, JudgeRequest, JudgeVerdict
from skill_lens_core.plugin.protocols import Judge


class VotingJudge:
    """Stops asking about a statement once its majority of `votes` is settled."""

    def __init__(self, judge: Judge, votes: int) -> None:
        self.name, self._judge, self._majority = judge.name, judge, votes // 2 + 1

    async def judge(self, request: JudgeRequest) -> JudgeVerdict:
        cast: dict[str, list[Check]] = {check_id: [] for check_id in request.statements}
        verdicts: list[JudgeVerdict] = []
        statements = request.statements
        while statements:
            ballot = replace(request, statements=statements, vote=len(verdicts))
            verdicts.append(await ask_judge(self._judge, ballot))
            if verdicts[-1].error is not None:
                return combined_verdict(verdicts, [])
            for check in verdicts[-1].checks:
                cast[check.id].append(check)
            statements = {one: text for one, text in statements.items() if self._is_open(cast[one])}
        return combined_verdict(verdicts, [self._decided(checks) for checks in cast.values()])

    def _is_open(self, checks: list[Check]) -> bool:
        passes = sum(check.passed for check in checks)
        return max(passes, len(checks) - passes) < self._majority

    def _decided(self, checks: list[Check]) -> Check:
        """The last vote is the one that settled it."""
        passes = sum(check.passed for check in checks)
        return replace(checks[-1], votes_for=passes, votes_against=len(checks) - passes)
