"""What loading has to tell the user."""

from dataclasses import dataclass, field

from skill_lens_core.errors import Problem, Problems


@dataclass(kw_only=True)
class Findings:
    problems: Problems = field(default_factory=Problems)
    """Mistakes, any of which stops a run."""
    notices: list[Problem] = field(default_factory=list)
