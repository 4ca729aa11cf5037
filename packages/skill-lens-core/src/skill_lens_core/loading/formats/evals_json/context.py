"""What the entries of one `evals.json` share."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from skill_lens_core.loading.findings import Findings
from skill_lens_core.loading.inputs import InputFinder
from skill_lens_core.models.skill import Skill


@dataclass(slots=True)
class FileContext:
    """The file's skill and top-level keys, and the notices that its entries have added."""

    findings: Findings
    finder: InputFinder
    own_names: Collection[str]
    find_skill: Callable[[str], Skill | None]
    members: Collection[str] = ()
    """The names of a plugin's skills."""
    shared_keys: dict[str, Any] = field(default_factory=dict)
    """Top-level keys that apply to every case."""
    ignored_keys: dict[str, None] = field(default_factory=dict)
    notes: set[str] = field(default_factory=set)
