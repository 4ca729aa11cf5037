"""The part of a report that `route` adds."""

from typing import Literal

from msgspec import Struct

from skill_lens_core.text import count


class Share(Struct, frozen=True):
    """`hits` out of `total`, with its 95% Wilson interval."""

    hits: int
    total: int
    low: float
    high: float


class SkillRouting(Struct, frozen=True, kw_only=True):
    name: str
    recall: Share
    """Of the prompts meant for it, those that it took."""
    precision: Share
    """Of the prompts that it took and that are known to be or not to be its own, those that are."""


class Cell(Struct, frozen=True, kw_only=True):
    """One entry of the confusion matrix. Entries of 0 are left out."""

    skill: str
    should_trigger: bool
    chosen: str | None
    """None is the column "none"."""
    runs: int
    example: str

    @property
    def is_wrong(self) -> bool:
        return (self.chosen == self.skill) != self.should_trigger


class Shift(Struct, frozen=True, kw_only=True):
    """Prompts that went to the right place in the baseline, and now do not."""

    skill: str
    should_trigger: bool
    chosen: str | None
    change: Literal["new skill", "new description", ""]
    """What changed in the skill that was chosen or, if none was, in their own."""
    cases: list[str]
    confirmed: bool = False

    @property
    def sentence(self) -> str:
        actor = f"`{self.chosen or self.skill}`"
        if self.change:
            actor = f"the {self.change} {'of ' * (self.change == 'new description')}{actor}"
        prompts = count(len(self.cases), "prompt")
        state = "confirmed" if self.confirmed else "not confirmed"
        if not self.should_trigger:
            return f"{actor} took {prompts} that it should leave ({state})"
        if self.chosen is None:
            return f"{actor} lost {prompts} to no skill ({state})"
        return f"{actor} took {prompts} from `{self.skill}` ({state})"


class Control(Struct, frozen=True, kw_only=True):
    """Run when no skill ever loaded, to tell a broken detector from bad descriptions."""

    runner: str
    fired: bool
    error: str | None = None


class Routing(Struct, frozen=True, kw_only=True):
    catalogue: list[str]
    skills: list[SkillRouting]
    matrix: list[Cell]
    shifts: list[Shift] = []
    controls: list[Control] = []
    listed: bool = False
    """The model runners were given a list and one tool, in place of a tool for each skill."""
