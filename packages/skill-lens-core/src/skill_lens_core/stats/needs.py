"""Find the passages that each check of one case needs. A passage is known only by its index."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from skill_lens_core.stats.causes import ALWAYS_FAILS, NEVER_FAILS, Cause, CauseKind, Group, Prior
from skill_lens_core.stats.group_testing import GroupTest, doubt_about, next_group

_KINDS = (
    CauseKind(0.2),
    CauseKind(0.44, alone=1),
    CauseKind(0.17, alone=2),
    CauseKind(0.07, alone=3),
    CauseKind(0.015, alone=4),
    CauseKind(0.005, alone=5),
    # A rule that is stated twice or three times.
    CauseKind(0.05, together=2),
    CauseKind(0.015, together=2, alone=1),
    CauseKind(0.005, together=3),
    CauseKind(0.03, together=0),
)
_SURE_ENOUGH = 0.9
_LIKELY_ENOUGH_IF_UNSETTLED = 0.8
_MOST_CHANCE_OF_NOISE = 0.01
"""A flaky case fails with some cuts by chance, and must not seem to guard those passages."""
_WORTH_SHOWING = 0.6
_WORTH_SUSPECTING = 0.01
_LEAST_SHARE_FOR_A_TIDY_CUT = 0.8


class Expectation(NamedTuple):
    """What an earlier search found for a check, and how likely that is to hold still."""

    cause: Cause
    probability: float
    untested: Group = Group()
    """The passages that it knew nothing of. The check must pass without them, or need them."""


class NeedsSearch:
    """One belief for each check, all fed by the same runs.

    A check needs a passage only once it has failed with that passage alone taken out. A failure
    with half the skill gone could come from the sum of the cuts.
    """

    def __init__(self, passages: int, expected: Mapping[str, Expectation] | None = None) -> None:
        self._passages, self._expected = passages, expected or {}
        self.runs: list[tuple[Group, Mapping[str, bool]]] = []
        """The passages that each run lacked, and whether each check failed in it."""
        self._tests: dict[str, _CheckTest] = {}

    def record(self, group: Group, failed: Mapping[str, bool]) -> None:
        """A check that a run lacks held in it, since some are listed only when they fail."""
        self.runs.append((group, failed))
        for check in dict.fromkeys([*self._tests, *failed]):
            runs = tuple((cut, results.get(check, False)) for cut, results in self.runs)
            self._tests[check] = _shared_test(self._passages, self._expected.get(check), runs)

    def next_group(self, tidied: Callable[[Group], Group] = lambda group: group) -> Group | None:
        """The passages to take out next, or None if there is nothing more to learn.

        `tidied` gives a group that reads better. That is taken unless it would tell much less.
        """
        if not self._tests:
            return Group()
        tests = [test for test in dict.fromkeys(self._tests.values()) if not test.settled_cause]
        for test in tests:
            if (group := test.group_to_show()) is not None:
                return group
        if not tests or (group := _shared_next_group(tuple(tests))) is None:
            return None
        tidy = tidied(group)
        enough = _LEAST_SHARE_FOR_A_TIDY_CUT * doubt_about(group, tests)
        return tidy if doubt_about(tidy, tests) >= enough else group

    @property
    def causes(self) -> dict[str, Cause]:
        """The cause of each check that is settled."""
        answers = {check: test.settled_cause for check, test in self._tests.items()}
        return {check: cause for check, cause in answers.items() if cause}

    @property
    def is_settled(self) -> bool:
        return bool(self._tests) and len(self.causes) == len(self._tests)

    def needs(self) -> dict[Group, list[str]]:
        """Each smallest group that some checks are confirmed to fail without, settled or not."""
        found: dict[Group, list[str]] = {}
        for check, test in self._tests.items():
            for group in filter(None, test.likeliest.smallest_groups):
                if test.is_confirmed(group):
                    found.setdefault(group, []).append(check)
        return found

    def in_doubt(self) -> Collection[int]:
        """The passages that an unsettled check may yet turn out to need."""
        if not self._tests:
            return range(self._passages)
        suspects: set[int] = set()
        for test in self._tests.values():
            if not test.settled_cause:
                suspects.update(test.suspects())
        return suspects


class _CheckTest(GroupTest):
    """One check's belief, with the runs that must be seen before it is acted on.

    It is shared, so a further run makes a new one.
    """

    def __init__(
        self, passages: int, expected: Expectation | None, runs: Sequence[tuple[Group, bool]]
    ) -> None:
        cause, probability, self._untested = expected or Expectation(NEVER_FAILS, 0.0)
        prior = Prior(passages, _KINDS, expected=cause, expected_probability=probability)
        super().__init__(prior, runs)
        self._cleared = Group().union(*(group for group, failed in runs if not failed))

    @cached_property
    def settled_cause(self) -> Cause | None:
        cause = self.answer(_SURE_ENOUGH)
        return cause if cause and self.group_to_show() is None else None

    def group_to_show(self) -> Group | None:
        """A run that the likeliest cause still has to account for."""
        cause = self.likeliest
        for group in cause.smallest_groups:
            if (group, True) not in self.runs and self._chance_of_needing(group) >= _WORTH_SHOWING:
                return group
        if not self.answer(_SURE_ENOUGH) or cause == ALWAYS_FAILS:
            return None
        if cause.changes and self._may_be_noise:
            return min(cause.smallest_groups, key=lambda group: self.runs.count((group, True)))
        return self._untested - cause.changes - self._cleared or None

    def is_confirmed(self, group: Group) -> bool:
        is_likely = self._chance_of_needing(group) >= _LIKELY_ENOUGH_IF_UNSETTLED
        return is_likely and (group, True) in self.runs and not self._may_be_noise

    def suspects(self) -> list[int]:
        """A passage is cleared only by a run that passed without it."""
        chances = dict.fromkeys(range(self.prior.changes), 0.0)
        for cause, chance in self.belief.items():
            for change in cause.changes:
                chances[change] += chance
        return [
            one for one in chances if one not in self._cleared or chances[one] >= _WORTH_SUSPECTING
        ]

    def _chance_of_needing(self, group: Group) -> float:
        return self.chance(lambda cause: group in cause.smallest_groups)

    @cached_property
    def _may_be_noise(self) -> bool:
        return self.chance(lambda cause: not cause.changes) > _MOST_CHANCE_OF_NOISE


# Checks that have always agreed have one belief. So do many cases, since all begin with one cut.
_shared_test = lru_cache(maxsize=64)(_CheckTest)
_shared_next_group = lru_cache(maxsize=64)(next_group)
