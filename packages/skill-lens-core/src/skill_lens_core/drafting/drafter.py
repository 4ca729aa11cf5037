"""The model that writes drafts. Any judge that can reply to a plain prompt can be it."""

from dataclasses import replace
from typing import Any

from skill_lens_core.errors import Problems, UserError, describe
from skill_lens_core.llm.endpoints import provider_of
from skill_lens_core.metering.meter import Meter
from skill_lens_core.metering.pacing import Pacer
from skill_lens_core.metering.spend import CeilingReached, Spend
from skill_lens_core.models.masking import Masker
from skill_lens_core.models.results import Completion
from skill_lens_core.planning.endpoint_mistakes import endpoint_mistakes
from skill_lens_core.planning.judge_choice import JudgeChoice
from skill_lens_core.planning.participants import Participants
from skill_lens_core.plugin.protocols import Preflight
from skill_lens_core.plugin.registration import register

_FIX = "pass --drafter with a model runner or a product"


class Drafter:
    """By default it is the run's judge, which by default is the runner's own model."""

    def __init__(self, participants: Participants) -> None:
        judge, choice = participants.judge, participants.judge_choice
        if judge is None or choice is None:
            raise UserError(f"nothing in this run can draft; {_FIX}")
        if not judge.can_play_a_user:
            raise UserError(f"{judge.name} cannot draft; {_FIX}")
        settings = choice.settings
        Problems(endpoint_mistakes(participants, settings, judged=True)).raise_any()
        model = (judge.capabilities.uses_model and settings.judge_model) or choice.borrowed_model
        self.plugin, self.name = judge, f"{judge.name}@{model}" if model else judge.name
        self.spend = Spend(settings.max_spend_usd)
        """Of the whole draft, with its runs."""
        self._secrets = participants.secrets
        self._pacer = Pacer(settings.concurrency, judge.capabilities.most_at_once)

    async def preflight(self, private_places: frozenset[str]) -> None:
        await self.plugin.preflight(Preflight(suites=(), private_places=private_places))
        if self.spend.ceiling is not None and (reason := await self.plugin.unpriced()):
            raise UserError(f"max_spend_usd cannot be enforced: {reason}")

    async def ask(self, instructions: str, prompt: str) -> Completion | None:
        """The reply, or None if the spend ceiling stopped the request."""
        prompt = Masker(self._secrets.texts_in(prompt)).data(prompt)
        meter = Meter(self.spend, self._pacer)
        try:
            async with meter.item(self.name):
                completion = await self.plugin.complete(instructions, prompt)
                meter.charge_up_to(completion.cost_usd)
        except CeilingReached:
            return None
        except UserError:
            raise
        except Exception as error:
            return Completion(error=describe(error))
        self.spend.unpriced = self.spend.unpriced or completion.cost_note
        return completion


def with_draft_model(participants: Participants, model: str) -> Participants:
    """The same, with their judge on that model.

    One of the target's own provider stays on the target's endpoint. Otherwise a skill that is
    tested on a private server would be sent to the provider's.
    """
    judge, choice = participants.judge, participants.judge_choice
    if not model or judge is None or choice is None:
        return participants
    if not isinstance(choice.judge, str):
        raise UserError(f"draft_model: {judge.name} does not read it, as it is given as an object")
    if judge.capabilities.uses_model:
        (target,) = participants.targets.values()
        is_alike = provider_of(model) == provider_of(target.settings.model)
        endpoint = choice.settings.judge_base_url or (target.settings.base_url if is_alike else "")
        changed: dict[str, Any] = {"judge_model": model, "judge_base_url": endpoint}
    elif judge.is_a_product:
        tables = choice.settings.runners
        changed = {"runners": tables | {judge.name: tables.get(judge.name, {}) | {"model": model}}}
    else:
        raise UserError(f"draft_model: {judge.name} does not read it; {_FIX}")
    choice = JudgeChoice(choice.judge, choice.settings.model_copy(update=changed), model)
    judge = register("judge", choice.judge, choice.settings)
    return replace(participants, judge=judge, judge_choice=choice)
