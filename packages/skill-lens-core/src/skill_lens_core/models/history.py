"""How each skill has done over time. These structs are the JSON of `history`, key for key."""

from msgspec import Struct

HISTORY_SCHEMA_VERSION = 1


class RunStamp(Struct, frozen=True, kw_only=True):
    """Which run it was, and of what."""

    run: int
    """Its number, as `skill-lens report` takes it."""
    created: float
    """In seconds since 1970."""
    commit: str = ""
    dirty: bool | None = None
    """Whether there were uncommitted changes. None if that is not known."""


class Point(RunStamp, frozen=True, kw_only=True):
    """One skill's figures on one target in one run. Errored results are in no rate or mean."""

    whole: bool
    """Every case of the skill was scored. Only such points can be compared."""
    cases: int
    """How many cases were scored, of `total_cases` that could have been."""
    total_cases: int
    passed: int
    failed: int
    errored: int
    new_results: int
    """How many of those did not come from the store."""
    pass_rate: float | None
    """The mean over the cases, so that each weighs the same however many of its runs errored."""
    change: float | None = None
    """In the pass rate since the last whole point, if this is whole and has the same cases."""
    score: float | None
    cost_usd: float | None
    """The agent's mean cost for one result, with no prompt cache. None if it has no price."""
    spent_usd: float
    """What the new results cost, with their grading."""


class FailingCase(Struct, frozen=True, kw_only=True):
    """A case that failed when it was last scored."""

    case_name: str
    since: RunStamp
    last_passed: RunStamp | None
    changed: list[str] | None
    """Which of `skill`, `case` and `settings` differ between those two runs, if that is known."""


class FlakyCase(Struct, frozen=True, kw_only=True):
    """A case that both passed and failed with the same skill, case and settings."""

    case_name: str
    passed: int
    failed: int

    @property
    def flakiness(self) -> tuple[int, int]:
        """For sorting: the count of its rarer verdict, and then of its failures."""
        return min(self.passed, self.failed), self.failed


class SeriesId(Struct, frozen=True, kw_only=True):
    """Identifies a series, which follows one skill's suite on one target."""

    skill_name: str
    path: str = ""
    """The skill's directory in its repository. Empty where only a stored report was left to ask."""
    suite: str = ""
    """`routing`, the path given to `--evals`, or empty for the skill's own cases."""
    runner: str
    model: str = ""
    settings: dict[str, str] = {}


class Series(SeriesId, frozen=True, kw_only=True):
    """The history of one skill on one target."""

    last_run: float
    """When it last ran, in seconds since 1970, even if that added no point."""
    points: list[Point]
    """The oldest first."""
    earlier_points: int
    """How many more the store has."""
    failing: list[FailingCase]
    """Those that began to fail most recently come first."""
    flaky: list[FlakyCase]
    """The flakiest first."""


class History(Struct, frozen=True, kw_only=True):
    """All that `skill-lens history` shows."""

    schema_version: int = HISTORY_SCHEMA_VERSION
    series: list[Series]
    notices: list[str] = []
