"""Say what became of a drafted case, for the report and for the model that redrafts it."""

import json
from collections.abc import Iterator

from msgspec.structs import replace

from skill_lens_core.drafting.trial import Trial
from skill_lens_core.models.draft import Attempt
from skill_lens_core.models.results import CANDIDATE, Outcome
from skill_lens_core.text import count, shorten

_REASON_CHARACTERS = 300
_STEP_CHARACTERS = 300
_REPLY_CHARACTERS = 1_500
_MOST_STEPS = 20


def after_trial(attempt: Attempt, trial: Trial) -> Attempt:
    run = trial.deciding_run
    if run is None:
        return replace(attempt, verdict=trial.verdict)
    reason = shorten(_reason(trial, run), _REASON_CHARACTERS)
    transcript = "" if trial.verdict == "passes_doing_nothing" else "\n".join(_steps(run))
    return replace(attempt, verdict=trial.verdict, reason=reason, transcript=transcript)


def _reason(trial: Trial, run: Outcome) -> str:
    match trial.verdict:
        case "fails_with_the_skill":
            checks = (check for score in run.scores for check in score.checks)
            why = "; ".join(check.evidence or check.id for check in checks if not check.passed)
            passes = len(trial.of_arm(CANDIDATE)) - 1
            after = f", after {count(passes, 'run')} that passed" if passes else ""
            return f"it fails with the whole skill{after}: {why}"
        case "passes_doing_nothing":
            return "it passes when the agent does nothing, so it needs a check on the work itself"
        case "passes_without_the_passage":
            return "it passes without the passage, so the rest of the skill may say the same"
        case "passes_without_the_skill":
            return "it passes with no skill at all"
    return str(run.error)


def _steps(run: Outcome) -> Iterator[str]:
    for call in run.tool_calls[:_MOST_STEPS]:
        arguments = json.dumps(call.arguments, ensure_ascii=False, default=str)
        yield shorten(f"It called {call.name} with {arguments}", _STEP_CHARACTERS)
        yield shorten(f"and got {call.result!r}.", _STEP_CHARACTERS)
    yield f"It replied {shorten(run.output, _REPLY_CHARACTERS)!r}."
