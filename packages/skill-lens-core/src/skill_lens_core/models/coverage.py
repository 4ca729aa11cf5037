"""Which passages of a skill its cases guard, as the JSON report has it."""

from typing import Literal

from msgspec import Struct

from skill_lens_core.models.results import Outcome

CUT = "cut"
"""The variant that lacks some passages."""
NO_SKILL_ARM = "no skill"
IDLE = "idle"
"""No agent runs. The checks are given an untouched workspace and a reply that says nothing."""

PassageKind = Literal["paragraph", "item", "table", "code", "heading", "file"]
PassageStatus = Literal["guarded", "guarded_together", "unguarded", "unsettled"]
EditKind = Literal["added", "changed", "removed"]
CaseFinding = Literal[
    "guards",
    "passes_without_the_skill",
    "needs_no_passage",
    "fails_with_the_skill",
    "unsettled",
    "stopped",
    "errored",
    "blocked",
]


def place_of(file: str, kind: PassageKind, line: int) -> str:
    return file if kind == "file" else f"{file}:{line}"


class GuardingCase(Struct, frozen=True, kw_only=True):
    """A case with checks that are confirmed to fail without a passage."""

    skill_name: str
    case_name: str
    checks: list[str]
    """What each asks, in words."""
    together: list[str] = []
    """If any one of several passages is enough, the place of each, as `FILE:LINE`."""
    runs: list[int]
    """The `repeat_index` of each of its `cut` runs that lacked only this, and failed."""


class ClearingRun(Struct, frozen=True, kw_only=True):
    """A `cut` run that did not miss a passage."""

    skill_name: str
    case_name: str
    run: int


class PassageCoverage(Struct, frozen=True, kw_only=True):
    file: str
    lines: list[tuple[int, int]]
    """The first and last line of each stretch. A list item has two if a list is inside it."""
    kind: PassageKind
    tokens: int
    """Estimated from its length."""
    excerpt: str
    status: PassageStatus
    guarded_by: list[GuardingCase] = []
    cleared_by: list[ClearingRun] = []
    """If it is unguarded, a run of each case that did as well without it."""

    @property
    def place(self) -> str:
        return place_of(self.file, self.kind, self.lines[0][0])


class SkillCoverage(Struct, frozen=True, kw_only=True):
    """The map of one skill on one target."""

    skill_name: str
    runner: str
    file: str
    text: str
    """Its `SKILL.md`."""
    tokens: int
    guarded_tokens: int
    share: float
    passages: list[PassageCoverage]


class CaseCoverage(Struct, frozen=True, kw_only=True):
    """What the search found of one case on one target."""

    skill_name: str
    case_name: str
    runner: str
    finding: CaseFinding
    passes_doing_nothing: bool = False
    failing_checks: list[str] = []
    """Those that fail with the whole skill, and so guard nothing."""
    cuts: dict[int, str] = {}
    """What each of its `cut` runs lacked, by `repeat_index`."""
    obstacle: str = ""
    """Why the search did not settle."""


class Coverage(Struct, frozen=True, kw_only=True):
    """Its runs are in no pass rate, and not in the summary."""

    skills: list[SkillCoverage]
    cases: list[CaseCoverage]
    is_filtered: bool = False
    """Some cases were left out, and may guard more."""
    outcomes: list[Outcome] = []
    total_tokens: int = 0
    total_cost_usd: float = 0.0


class UnguardedEdit(Struct, frozen=True, kw_only=True):
    """A passage that a change touches, and that no case is known to guard."""

    skill_name: str
    file: str
    line: int
    """For one that was removed, its line at the base."""
    change: EditKind
    excerpt: str
