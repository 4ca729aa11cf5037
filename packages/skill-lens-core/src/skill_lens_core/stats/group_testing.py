"""Find which few of many changes make a check fail, by noisy adaptive group testing.

A change may be a hunk that is applied or a passage that is taken out. Each run has a group of the
changes, chosen to have about an even chance of failing.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from math import fsum

from skill_lens_core.stats.causes import Cause, Group, Prior, posterior

SURE_ENOUGH = 0.97
# A run that only causes this unlikely would disagree on is not worth its cost.
_LEAST_DOUBT = 0.005


class GroupTest:
    """The search for the cause of one check's failure."""

    def __init__(self, prior: Prior, runs: Sequence[tuple[Group, bool]] = ()) -> None:
        self.prior = prior
        self.runs = list(runs)
        """Each group that was run, with whether it failed."""
        self.belief = posterior(prior, self.runs)

    def record(self, group: Group, *, failed: bool) -> None:
        self.runs.append((group, failed))
        self.belief = posterior(self.prior, self.runs)

    @property
    def likeliest(self) -> Cause:
        return max(self.belief, key=self.belief.__getitem__)

    def answer(self, sure_enough: float = SURE_ENOUGH) -> Cause | None:
        """The cause, once one is likely enough."""
        best = self.likeliest
        return best if self.belief[best] >= sure_enough else None

    def chance_it_breaks(self, group: Group) -> float:
        return self.chance(lambda cause: cause.breaks(group))

    def chance(self, holds: Callable[[Cause], bool]) -> float:
        """The probability that the true cause is one of which this holds."""
        return fsum(chance for cause, chance in self.belief.items() if holds(cause))


def next_group(
    tests: Sequence[GroupTest], can_run: Callable[[Group], bool] = lambda group: True
) -> Group | None:
    """The group that tells these searches most, or None if none that can run tells them anything.

    They are of the checks of one case, so one run serves them all.
    """
    everything = Group(range(tests[0].prior.changes))
    suspects = Group().union(*(test.likeliest.changes for test in tests))
    doubts = _Doubts(tests)
    starts = [Group(), everything, suspects, everything - suspects]
    found = [doubts.improved(start, can_run) for start in starts if can_run(start)]
    useful = [(doubt, group) for doubt, group in found if doubt >= _LEAST_DOUBT]
    return max(useful, key=lambda pair: pair[0])[1] if useful else None


def doubt_about(group: Group, tests: Sequence[GroupTest]) -> float:
    """How unsure the result of a group is: the variance of "it breaks", summed over the tests."""
    return _doubt([test.chance_it_breaks(group) for test in tests])


class _Doubts:
    """Finds groups of more doubt, looking only at the causes that each change is part of."""

    def __init__(self, tests: Sequence[GroupTest]) -> None:
        self._tests = tests
        self._causes_with: dict[int, list[tuple[int, Cause, float]]] = defaultdict(list)
        for place, test in enumerate(tests):
            for cause, chance in test.belief.items():
                for change in cause.changes:
                    self._causes_with[change].append((place, cause, chance))

    def improved(self, group: Group, can_run: Callable[[Group], bool]) -> tuple[float, Group]:
        """Put in or take out each change in turn, wherever that makes the result less sure."""
        breaking = [test.chance_it_breaks(group) for test in self._tests]
        for change in sorted(self._causes_with):
            other, other_breaking = group ^ {change}, list(breaking)
            for place, cause, chance in self._causes_with[change]:
                other_breaking[place] += chance * (cause.breaks(other) - cause.breaks(group))
            if _doubt(other_breaking) > _doubt(breaking) and can_run(other):
                group, breaking = other, other_breaking
        return _doubt(breaking), group


def _doubt(chances: Sequence[float]) -> float:
    return sum(chance * (1 - chance) for chance in chances)
