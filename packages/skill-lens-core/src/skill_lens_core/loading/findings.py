"""What loading has to tell the user."""

from dataclasses import dataclass, field
from pathlib import Path

from skill_lens_core.errors import Problem, Problems


@dataclass(kw_only=True)
class Findings:
    problems: Problems = field(default_factory=Problems)
    """Mistakes, any of which stops a run."""
    notices: list[Problem] = field(default_factory=list)

    def notice(self, topic: str, message: str, file: Path, line: int | None = None) -> None:
        self.notices.append(Problem(message, file, line, topic))
