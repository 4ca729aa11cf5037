"""What blame found. These structs are the JSON report's `blame`, key for key."""

from typing import Literal

from msgspec import Struct

from skill_lens_core.models.results import Outcome

BLAME = "blame"
"""The `arm` of a run on a version that has some hunks of an edit and not others."""

Change = Literal[
    "added",
    "removed",
    "changed",
    "moved",
    "file added",
    "file removed",
    "file changed",
    "mode changed",
]
Unsettled = Literal[
    "", "skipped", "no_cause", "inseparable", "max_runs", "spend_ceiling", "errors", "interrupt"
]


class BlamedHunk(Struct, frozen=True, kw_only=True):
    """A change that causes a regression."""

    file: str
    line: int
    """In the candidate's file. For a removed line, it is where that line was."""
    change: Change
    text: str = ""
    """The line as it is now, or as it was if it was removed. Empty for a whole file."""
    old_text: str = ""
    """What a changed line was before."""


class CaseBlame(Struct, frozen=True, kw_only=True):
    """The hunks behind one regressed case, or why none is named."""

    skill_name: str
    case_name: str
    runner: str
    hunks: list[BlamedHunk] = []
    together: bool = False
    """The case fails only with all of `hunks`. Otherwise each is enough."""
    runs: int = 0
    unsettled: Unsettled = ""
    detail: str = ""
    """The error, or why the case was skipped."""


class Blame(Struct, frozen=True, kw_only=True):
    """The search for the causes of confirmed regressions. Its runs are in no pass rate."""

    cases: list[CaseBlame]
    outcomes: list[Outcome] = []
    total_tokens: int = 0
    total_cost_usd: float = 0.0
    """Includes retries and the judge."""
