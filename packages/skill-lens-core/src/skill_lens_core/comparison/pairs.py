"""Each case's runs on the two sides of a comparison."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from skill_lens_core.models.comparison import Comparison, Side, against_the_baseline
from skill_lens_core.models.report import RunReport
from skill_lens_core.models.results import ItemId, Outcome


class Runs(list[Outcome]):
    """Some runs on one side of a comparison."""

    @classmethod
    def joined(cls, parts: Iterable["Runs"]) -> "Runs":
        return cls(run for part in parts for run in part)

    @property
    def scored(self) -> list[Outcome]:
        """Those that did not error."""
        return [run for run in self if run.status != "errored"]

    @property
    def passed(self) -> int:
        return sum(run.status == "passed" for run in self)

    @property
    def failed(self) -> int:
        return sum(run.status == "failed" for run in self)

    @property
    def pass_rate(self) -> Fraction:
        """Over those that did not error."""
        return Fraction(self.passed, max(len(self.scored), 1))


@dataclass(slots=True)
class Pair:
    """One case in one comparison."""

    skill_name: str
    case_name: str
    comparison: Comparison
    treatment: Runs = field(default_factory=Runs)
    control: Runs = field(default_factory=Runs)
    stopped_by: str = ""
    """What kept some of its runs from finishing, if anything did."""

    @property
    def runner(self) -> str:
        return self.comparison.name

    @property
    def names(self) -> dict[str, Any]:
        """The fields that name this pair in a report."""
        return {"skill_name": self.skill_name, "case_name": self.case_name, "runner": self.runner}

    @property
    def by_variant(self) -> list[tuple[str, Runs]]:
        """The treatment's runs and then the control's, each with the name of its variant."""
        sides = self.comparison
        return [(sides.treatment.variant, self.treatment), (sides.control.variant, self.control)]

    @property
    def exclusion_reason(self) -> str:
        """Why the two sides cannot be compared, or ""."""
        if self.stopped_by:
            return f"{self.stopped_by} stopped some of its runs"
        for variant, runs in self.by_variant:
            if not runs.scored:
                return f"every {variant} run errored" if runs else f"no {variant} run"
        return ""

    def emptied(self) -> "Pair":
        return Pair(self.skill_name, self.case_name, self.comparison)


def pair_up(
    outcomes: Sequence[Outcome],
    comparisons: Sequence[Comparison],
    not_run: Sequence[ItemId] = (),
    *,
    interrupted: bool = False,
) -> list[Pair]:
    """A pair for each case and comparison that has an outcome on either side."""
    comparisons_of: dict[Side, list[Comparison]] = defaultdict(list)
    for comparison in comparisons:
        comparisons_of[comparison.treatment].append(comparison)
        comparisons_of[comparison.control].append(comparison)
    pairs: dict[tuple[str, str, Comparison], Pair] = {}
    for outcome in outcomes:
        side = Side(outcome.arm, outcome.runner)
        for comparison in comparisons_of[side]:
            key = (outcome.skill_name, outcome.case_name, comparison)
            if key not in pairs:
                pairs[key] = Pair(*key)
            runs = pairs[key].treatment if side == comparison.treatment else pairs[key].control
            runs.append(outcome)
    for item in not_run:
        for comparison in comparisons_of[Side(item.arm, item.runner)]:
            if pair := pairs.get((item.skill_name, item.case_name, comparison)):
                pair.stopped_by = "an interrupt" if interrupted else "the spend ceiling"
    return list(pairs.values())


def pairs_in(report: RunReport) -> list[Pair]:
    """The report's cases as reporters show them: the candidate, beside any baseline."""
    comparisons = against_the_baseline(report.runners)
    return pair_up(report.outcomes, comparisons, report.not_run, interrupted=report.interrupted)


def pooled(pairs: Sequence[Pair]) -> tuple[Runs, Runs]:
    """All the treatment's runs, and all the control's."""
    treatment = Runs.joined(pair.treatment for pair in pairs)
    control = Runs.joined(pair.control for pair in pairs)
    return treatment, control


def pass_rates(pairs: Sequence[Pair]) -> tuple[Fraction, Fraction]:
    """The treatment's pass rate and the control's, pooled over the runs that did not error."""
    treatment, control = pooled(pairs)
    return treatment.pass_rate, control.pass_rate
