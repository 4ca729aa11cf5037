"""The `skills` assertion."""

from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from skill_lens_core.checks.trajectory import which_loaded
from skill_lens_core.checks.unseen_calls import require_every_call
from skill_lens_core.models.checks import RunAssertion
from skill_lens_core.models.conditions import FinishedRun, Verdict
from skill_lens_core.models.fields import Flag, NonBlank


class Skills(RunAssertion):
    """The agent loaded each `required` skill, and no `forbidden` one."""

    counts_loads_as_work: ClassVar[bool] = True

    required: list[NonBlank] = Field(default_factory=list)
    forbidden: list[NonBlank] = Field(default_factory=list)
    order: Literal["any", "given", "exact"] = "any"
    allow_others: Flag = True

    @model_validator(mode="after")
    def _names_a_skill(self) -> Self:
        if not self.required and not self.forbidden:
            raise ValueError("skills needs `required` or `forbidden`")
        return self

    def skill_names(self) -> list[str]:
        return [*self.required, *self.forbidden]

    def is_about_the_skill(self) -> bool:
        return True

    async def grade(self, run: FinishedRun) -> Verdict:
        loaded = run.loaded_skills()
        remaining = iter(loaded)
        has_required = {
            "any": set(self.required) <= set(loaded),
            "given": all(skill in remaining for skill in self.required),
            "exact": loaded == self.required,
        }[self.order]
        unwanted = set(self.forbidden) if self.allow_others else set(loaded) - set(self.required)
        rules_some_out = self.forbidden or not self.allow_others or self.order == "exact"
        if unwanted.isdisjoint(loaded) and (rules_some_out or not has_required):
            require_every_call(run)
        return Verdict(has_required and unwanted.isdisjoint(loaded), which_loaded(loaded))
