"""What is compared with what."""

from collections.abc import Iterable
from typing import NamedTuple

from skill_lens_core.models.results import BASELINE, CANDIDATE


class Side(NamedTuple):
    """One variant on one target."""

    variant: str
    target: str


class Comparison(NamedTuple):
    """A treatment and its control. Reports give its name where they say `runner`."""

    name: str
    treatment: Side
    control: Side


def against_the_baseline(targets: Iterable[str]) -> list[Comparison]:
    """The candidate against the baseline, on each target."""
    return [Comparison(name, Side(CANDIDATE, name), Side(BASELINE, name)) for name in targets]
