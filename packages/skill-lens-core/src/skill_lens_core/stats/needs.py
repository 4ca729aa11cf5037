"""Find the passages that each check of one case needs. A passage is known only by its index."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from skill_lens_core.stats.causes import Cause, CauseKind, Group, Prior
from skill_lens_core.stats.group_testing import GroupTest, next_group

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


class Expectation(NamedTuple):
    """What an earlier search found for a check, and how likely that is to hold still."""

    cause: Cause
    probability: float


class NeedsSearch:
    """One belief for each check, all fed by the same runs.

    A check needs a passage only once it has failed with that passage alone taken out. A failure
    with half the skill gone could come from the sum of the cuts.
    """

    def __init__(self, passages: int, expected: Mapping[str, Expectation] | None = None) -> None:
        self._passages, self._expected = passages, expected or {}
        self.runs: list[tuple[Group, Mapping[str, bool]]] = []
        """The passages that each run lacked, and whether each check failed in it."""
        self._tests: dict[str, GroupTest] = {}

    def record(self, group: Group, failed: Mapping[str, bool]) -> None:
        self.runs.append((group, failed))
        # Checks that have always agreed have one belief, which is worked out once.
        shared: dict[object, GroupTest] = {}
        for check in failed:
            runs = tuple((cut, results[check]) for cut, results in self.runs if check in results)
            expected = self._expected.get(check)
            if (key := (runs, expected)) not in shared:
                shared[key] = GroupTest(self._prior(expected), runs)
            self._tests[check] = shared[key]

    def _prior(self, expected: Expectation | None) -> Prior:
        prior = Prior(self._passages, _KINDS)
        if expected is None:
            return prior
        return prior._replace(expected=expected.cause, expected_probability=expected.probability)

    def next_group(self) -> Group | None:
        """The passages to take out next, or None if there is nothing more to learn."""
        if not self._tests:
            return Group()
        tests = [test for test in dict.fromkeys(self._tests.values()) if not _answer(test)]
        for test in tests:
            for group in _not_yet_shown(test, test.likeliest):
                if _chance_of_needing(test, group) >= _WORTH_SHOWING:
                    return group
        for test in tests:
            if test.answer(_SURE_ENOUGH) and _may_be_noise(test):
                return min(
                    test.likeliest.smallest_groups, key=lambda one: test.runs.count((one, True))
                )
        return next_group(tests) if tests else None

    @property
    def causes(self) -> dict[str, Cause]:
        """The cause of each check that is settled."""
        answers = {check: _answer(test) for check, test in self._tests.items()}
        return {check: cause for check, cause in answers.items() if cause}

    @property
    def is_settled(self) -> bool:
        return bool(self._tests) and len(self.causes) == len(self._tests)

    def needs(self) -> dict[Group, list[str]]:
        """Each smallest group that some checks are confirmed to fail without, settled or not."""
        found: dict[Group, list[str]] = {}
        for check, test in self._tests.items():
            for group in filter(None, test.likeliest.smallest_groups):
                if _is_confirmed(test, group):
                    found.setdefault(group, []).append(check)
        return found

    def in_doubt(self) -> Collection[int]:
        """The passages that an unsettled check may yet turn out to need."""
        if not self._tests:
            return range(self._passages)
        suspects: set[int] = set()
        for test in self._tests.values():
            if not _answer(test):
                suspects.update(_suspects(test))
        return suspects


def _answer(test: GroupTest) -> Cause | None:
    cause = test.answer(_SURE_ENOUGH)
    if cause is None or _not_yet_shown(test, cause):
        return None
    return None if cause.changes and _may_be_noise(test) else cause


def _is_confirmed(test: GroupTest, group: Group) -> bool:
    is_likely = _chance_of_needing(test, group) >= _LIKELY_ENOUGH_IF_UNSETTLED
    return is_likely and (group, True) in test.runs and not _may_be_noise(test)


def _may_be_noise(test: GroupTest) -> bool:
    return test.chance(lambda cause: not cause.changes) > _MOST_CHANCE_OF_NOISE


def _not_yet_shown(test: GroupTest, cause: Cause) -> Sequence[Group]:
    return [group for group in cause.smallest_groups if (group, True) not in test.runs]


def _chance_of_needing(test: GroupTest, group: Group) -> float:
    return test.chance(lambda cause: group in cause.smallest_groups)


def _suspects(test: GroupTest) -> Collection[int]:
    """A passage is cleared only by a run that passed without it."""
    cleared = Group().union(*(group for group, failed in test.runs if not failed))
    chances = dict.fromkeys(range(test.prior.changes), 0.0)
    for cause, chance in test.belief.items():
        for change in cause.changes:
            chances[change] += chance
    return [one for one in chances if one not in cleared or chances[one] >= _WORTH_SUSPECTING]
