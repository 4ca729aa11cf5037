"""Every contest of one run, under one alpha and one budget."""

from collections.abc import Sequence
from math import ceil
from sys import float_info
from typing import NamedTuple

from skill_lens_core.stats.e_process import EProcess, wins_needed
from skill_lens_core.stats.paired_test import PairedTest
from skill_lens_core.stats.posterior import CaseCounts, ChangePosterior

# The weight of the direction that the gate does not ask about, and the least that any wager gets.
_ASIDE, _LEAST_WEIGHT = 0.1, 0.01
# (z(0.95) + z(0.9)) squared, and half as much again for a test that may stop at any time.
_SETTLING_FACTOR = 13


class Draw(NamedTuple):
    """One pair to run."""

    test_index: int
    case: int
    e_process: EProcess


class SequentialTrial:
    """`planned` has a tally for each case of each contest, with the baseline `ahead`.

    They steer, and share out alpha, but are no evidence: the bound holds whatever they are.
    """

    def __init__(
        self, planned: Sequence[Sequence[CaseCounts]], alpha: float, pairs: int, min_delta: float
    ) -> None:
        self.pairs_left = pairs
        self._rivals = 1
        drops = [ChangePosterior(tallies) for tallies in planned]
        gains = [ChangePosterior([tally.swapped() for tally in tallies]) for tallies in planned]
        interest = (_ASIDE, 1.0) if min_delta > 0 else (1.0, _ASIDE)
        weights = {
            posterior: weight * max(posterior.probability, _LEAST_WEIGHT)
            for side, weight in zip((drops, gains), interest, strict=True)
            for posterior in side
        }
        total = sum(weights.values())
        wagers = {s: EProcess(s, alpha * weight / total) for s, weight in weights.items()}
        self.paired_tests = [
            PairedTest(wagers[drop], wagers[gain], min_delta)
            for drop, gain in zip(drops, gains, strict=True)
        ]

    def next_batch(self) -> list[Draw]:
        """Pairs that can run at once; none when all is settled. It depends on results alone."""
        open_wagers = []
        for index, paired_test in enumerate(self.paired_tests):
            wagers = paired_test.worth_testing(paired_test.erroring_cases)
            open_wagers += [(index, w) for w in wagers if w.can_win(self.pairs_left)][:1]
        open_wagers.sort(key=lambda entry: -entry[1].posterior.log_odds)
        # On a tight budget the likeliest go first, since a little for each would confirm none.
        del open_wagers[ceil(self.pairs_left / 10) :]
        self._rivals = len(open_wagers)
        return [
            Draw(index, case, e_process)
            for index, e_process in open_wagers
            for case in e_process.choose(self.paired_tests[index].erroring_cases)
        ][: self.pairs_left]

    def record(self, draw: Draw, pair: tuple[bool, bool] | None) -> None:
        """Whether the baseline and the candidate passed, or None if either errored.

        Record a batch in its own order: the order of finishing could depend on the results.
        """
        left = max(self.pairs_left / self._rivals, 1)
        self.paired_tests[draw.test_index].record(draw.case, pair, draw.e_process, left)
        self.pairs_left -= 1


def fewest_pairs(paired_tests: int, alpha: float) -> int:
    """What it takes to confirm a case that always passed and now always fails."""
    return wins_needed(min(2 * paired_tests / alpha, float_info.max))


def pairs_to_settle(gain: float, disagreement: float) -> int:
    """About how many pairs confirm this gain, when the arms differ in this share of pairs."""
    return ceil(_SETTLING_FACTOR * max(disagreement, gain) / gain**2)
