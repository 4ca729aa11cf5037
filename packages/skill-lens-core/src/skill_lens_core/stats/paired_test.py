"""One set of cases, with a wager that some got worse and a wager that some got better."""

from collections import Counter
from collections.abc import Collection
from statistics import fmean, mean, median

from skill_lens_core.stats.e_process import EProcess

_ERRORS_IN_A_ROW = 8
# When a gain is what the gate asks for, only a hopeless one is dropped.
_KEEN = 0.01


class PairedTest:
    """Tallies here have the baseline as the `ahead` arm."""

    def __init__(self, drop: EProcess, gain: EProcess, min_delta: float) -> None:
        self.drop, self.gain = drop, gain
        self.tallies = drop.posterior.tallies
        self._min_delta = min_delta
        gaps = [gap for tally in self.tallies if (gap := tally.gap) is not None]
        self._planned_delta = float(-mean(gaps)) if gaps else 0.0
        self._errors: Counter[int] = Counter()
        self._lost: Counter[int] = Counter()
        # A case is worth a run at these odds of having changed. In a large suite any one case is
        # less likely to be it, and a few more runs weigh less.
        self._bar = min(0.35 / len(self.tallies) + 90 / len(self.tallies) ** 3, 0.2)

    @property
    def erroring_cases(self) -> set[int]:
        """The cases that do nothing but error."""
        return {case for case, errors in self._errors.items() if errors >= _ERRORS_IN_A_ROW}

    def record(
        self, case: int, pair: tuple[bool, bool] | None, e_process: EProcess, left: float
    ) -> None:
        self._errors[case] = 0 if pair else self._errors[case] + 1
        if pair:
            baseline, candidate = pair
            self._lost[case] += baseline - candidate
            self.drop.settle(case, baseline, candidate, left if e_process is self.drop else None)
            self.gain.settle(case, candidate, baseline, left if e_process is self.gain else None)

    def worth_testing(self, erroring_cases: Collection[int] = ()) -> list[EProcess]:
        """The wagers that are neither confirmed nor dismissed, the likelier first."""
        if self._min_delta > 0:
            gain_bar = self._bar * _KEEN
        elif self.drop.confirmed and self._planned_delta >= self._min_delta:
            gain_bar = self._bar
        else:
            # A gain cannot move the gate, so it is worth runs only when it is plain to see.
            gain_bar = 3.0
        bars = (self.drop, self._bar), (self.gain, gain_bar)
        wagers = [w for w, bar in bars if not w.confirmed and _is_suspect(w, bar, erroring_cases)]
        return sorted(wagers, key=lambda e_process: -e_process.posterior.log_odds)

    def changed_cases(self, e_process: EProcess) -> list[int]:
        """The cases behind a confirmed wager, the likeliest first."""
        if not e_process.confirmed:
            return []
        outlooks, sign = e_process.posterior.outlooks(), 1 if e_process is self.drop else -1
        gaps = [tally.gap or 0 for tally in e_process.posterior.tallies]
        ranked = sorted(range(len(gaps)), key=lambda case: (-outlooks[case].changed, -gaps[case]))
        again = [case for case in ranked if sign * self._lost[case] > 0 and gaps[case] > 0]
        return [case for case in again if outlooks[case].changed > 0.5] or (again or ranked)[:1]

    def delta(self) -> float:
        """The planned runs' change or, after a confirmed drop, the middle of three estimates.

        The planned runs are unbiased but noisy, the culprits alone miss a thin and wide change,
        and the Bayesian guess is never exact. So luck elsewhere cannot make up for a drop.
        """
        if not self.drop.confirmed:
            return self._planned_delta
        changed_cases = {*self.changed_cases(self.drop), *self.changed_cases(self.gain)}
        counted = -sum(self.tallies[case].gap or 0 for case in changed_cases) / len(self.tallies)
        guessed = _expected_gap(self.gain) - _expected_gap(self.drop)
        return median([self._planned_delta, float(counted), guessed])


def _expected_gap(e_process: EProcess) -> float:
    return (
        fmean(o.win - o.loss for o in e_process.posterior.outlooks())
        if e_process.confirmed
        else 0.0
    )


def _is_suspect(e_process: EProcess, bar: float, erroring_cases: Collection[int]) -> bool:
    if all(tally.gap is not None and tally.gap <= 0 for tally in set(e_process.posterior.tallies)):
        return False
    chance, outlooks = e_process.posterior.probability, e_process.posterior.outlooks()
    changed = max(
        (o.changed for case, o in enumerate(outlooks) if case not in erroring_cases), default=0
    )
    return chance * changed > bar * (1 - chance)
