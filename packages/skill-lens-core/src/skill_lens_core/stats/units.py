"""Split a case into the units that a paired test bets on.

A *measure* is something that each run of a case passes or fails. The first is the case's own
verdict, and any others are its checks. A *unit* is one measure, or several that changed alike in
the planned runs. Checks often fail together, and one unlucky run must not look like five.
"""

from collections.abc import Sequence

from skill_lens_core.stats.posterior import PassCounts

VERDICT = 0
"""The index of a case's first measure."""

PairResults = Sequence[tuple[bool, bool]]
"""For each measure, whether the baseline and the candidate passed it in one pair of runs."""


class Unit:
    """Some measures of one case, with their counts. The baseline is the `ahead` arm in these."""

    def __init__(self, case: int, measures: Sequence[int], planned: PassCounts) -> None:
        self.case = case
        self.planned = planned
        self.counts = dict.fromkeys(measures, planned)

    def record(self, results: PairResults) -> None:
        for measure, counts in self.counts.items():
            self.counts[measure] = counts.with_pair(*results[measure])

    def most_dropped(self) -> int:
        """The measure on which the candidate has done worst so far. The first wins a tie."""
        return max(self.counts, key=self.net_losses)

    def most_gained(self) -> int:
        return min(self.counts, key=self.net_losses)

    def net_losses(self, measure: int) -> int:
        """The fresh pairs that the candidate lost on this measure, less those that it won."""
        counts = self.counts[measure]
        baseline_passes = counts.ahead_passed - self.planned.ahead_passed
        candidate_passes = counts.behind_passed - self.planned.behind_passed
        return baseline_passes - candidate_passes


def units_of(case: int, planned: Sequence[PassCounts]) -> list[Unit]:
    """Group a case's measures by their planned counts. The first unit has the verdict."""
    alike: dict[PassCounts, list[int]] = {}
    for measure, counts in enumerate(planned):
        alike.setdefault(counts, []).append(measure)
    units = []
    for counts, measures in alike.items():
        if counts.gap != 0:
            units.append(Unit(case, measures, counts))
        elif VERDICT in measures:
            # These checks add nothing to the verdict, which shows no change.
            units.append(Unit(case, [VERDICT], counts))
        else:
            # Each steady check in a failing case shows how seldom one differs by chance.
            units += [Unit(case, [measure], counts) for measure in measures]
    return units
