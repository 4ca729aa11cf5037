"""What `draft` wrote and what it kept out. These structs are its JSON, key for key."""

from typing import Literal

from msgspec import Struct

AttemptVerdict = Literal[
    "kept",
    "declined",
    "malformed",
    "leaks_its_answer",
    "cannot_run",
    "passes_doing_nothing",
    "fails_with_the_skill",
    "passes_without_the_passage",
    "passes_without_the_skill",
    "errored",
    "untried",
]


class Attempt(Struct, frozen=True, kw_only=True):
    """One drafted case, and what became of it."""

    verdict: AttemptVerdict
    reason: str = ""
    name: str = ""
    text: str = ""
    """The case as YAML or, if it could not be read, the model's reply."""
    task: str = ""
    transcript: str = ""
    """Of the run that kept it out."""


class DraftedPassage(Struct, frozen=True, kw_only=True):
    place: str
    excerpt: str
    attempts: list[Attempt]
    """In order. Only the last can have been kept."""

    @property
    def is_guarded(self) -> bool:
        return bool(self.attempts) and self.attempts[-1].verdict == "kept"


class DraftReport(Struct, frozen=True, kw_only=True):
    skill_name: str
    runner: str
    drafter: str
    file: str = ""
    """The new eval file, or "" if no case was kept."""
    passages: list[DraftedPassage] = []
    triggers: list[Attempt] = []
    already_guarded: int = 0
    left: int = 0
    """Unguarded passages past the limit that no draft has tried. The next takes them first."""
    runs: int = 0
    spent_usd: float = 0.0
    cost_note: str = ""
    """Why some cost is unknown, if any is."""
    obstacle: str = ""
    """What ended it early."""
    scripted: str = ""

    @property
    def kept(self) -> list[Attempt]:
        attempts = [attempt for passage in self.passages for attempt in passage.attempts]
        return [attempt for attempt in (*attempts, *self.triggers) if attempt.verdict == "kept"]
