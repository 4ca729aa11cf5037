"""The part of a report that `route` adds."""

from typing import Literal

from msgspec import Struct

from skill_lens_core.text import count


class Proportion(Struct, frozen=True):
    """`hits` out of `total`, with its 95% Wilson interval."""

    hits: int
    total: int
    low: float
    high: float


class SkillRouting(Struct, frozen=True, kw_only=True):
    """How well one skill takes its own prompts, and leaves the others'."""

    name: str
    recall: Proportion
    """Of the prompts meant for it, those that it took."""
    precision: Proportion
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

    @property
    def mistake(self) -> str:
        taker = f"`{self.chosen}`" if self.chosen else "no skill"
        whose = f"meant for `{self.skill}`" if self.should_trigger else "that it should leave"
        return f"in {count(self.runs, 'run')}, {taker} took a prompt {whose}"


class RoutingShift(Struct, frozen=True, kw_only=True):
    """Prompts that went to the right place in the baseline, and now do not."""

    skill: str
    should_trigger: bool
    chosen: str | None
    runner: str = ""
    """Named when there are several."""
    changed: str
    """The skill that was chosen, unless none was or only their own was edited."""
    change: Literal["new skill", "new description", ""]
    cases: list[str]
    confirmed: bool = False

    @property
    def sentence(self) -> str:
        actor = f"`{self.changed}`"
        if self.change == "new description":
            actor = f"the new description of {actor}"
        elif self.change == "new skill":
            actor = f"the new skill {actor}"
        prompts = count(len(self.cases), "prompt")
        if not self.should_trigger:
            move = f"took {prompts} that it should leave"
        elif self.changed == self.skill:
            taker = f"`{self.chosen}`" if self.chosen else "no skill"
            move = f"lost {prompts} to {taker}"
        else:
            move = f"took {prompts} from `{self.skill}`"
        where = f" on {self.runner}" if self.runner else ""
        return f"{actor} {move}{where} ({'confirmed' if self.confirmed else 'not confirmed'})"


class RoutingControl(Struct, frozen=True, kw_only=True):
    """A run whose prompt asks for a control skill by name.

    It is made when no skill ever loaded, to tell a broken detector from bad descriptions.
    """

    runner: str
    fired: bool
    error: str | None = None


class Routing(Struct, frozen=True, kw_only=True):
    """Which skills took which prompts."""

    catalogue: list[str]
    skills: list[SkillRouting]
    matrix: list[Cell]
    shifts: list[RoutingShift] = []
    detours: list[Cell] = []
    """Runs in which `chosen` loaded before the right skill did. They pass."""
    controls: list[RoutingControl] = []
    listed: bool = False
    """The model runners were given a list and one tool, in place of a tool for each skill."""

    @property
    def wrong_cells(self) -> list[Cell]:
        """The cells of the matrix that are mistakes, the commonest first."""
        wrong = [cell for cell in self.matrix if cell.is_wrong]
        return sorted(wrong, key=lambda cell: -cell.runs)
