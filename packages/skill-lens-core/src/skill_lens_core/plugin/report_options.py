"""The second argument of a reporter."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from skill_lens_core.errors import UserError

if TYPE_CHECKING:
    from skill_lens_core.models.results import Outcome


@dataclass(frozen=True, slots=True)
class ReportOptions:
    full_output: bool = False
    """Show a failure's whole output and hook streams."""
    max_chars: int | None = None
    """The longest that a Markdown report may be."""
    rerun: "Callable[[Outcome], str] | None" = None
    """The command that runs an outcome's case again, already safe to print."""
    compact: bool = False
    """For a console whose reader has seen the cases: leave them out, and clip the advice."""

    def __post_init__(self) -> None:
        if self.max_chars is not None and self.max_chars < 1:
            raise UserError(f"max_chars={self.max_chars} must be at least 1")
