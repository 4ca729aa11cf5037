"""The two-sided test of one set of cases: an e-process for a drop, and another for a gain."""

from collections import Counter
from collections.abc import Collection
from statistics import fmean, mean, median

from skill_lens_core.stats.e_process import EProcess

_MAX_CONSECUTIVE_ERRORS = 8
# When a gain is what the gate asks for, only a hopeless one is dropped.
_REQUIRED_GAIN_ODDS_FACTOR = 0.01
# A gain that cannot move the gate is worth runs only when it is plain to see.
_IRRELEVANT_GAIN_MIN_ODDS = 3.0


class PairedTest:
    """Tests whether the candidate is worse than the baseline on some case, and whether better."""

    def __init__(self, drop: EProcess, gain: EProcess, min_delta: float) -> None:
        self.drop = drop
        self.gain = gain
        self._min_delta = min_delta
        # The baseline is the `ahead` arm in these, so a positive gap is a drop.
        self._counts = drop.posterior.counts
        gaps = [gap for counts in self._counts if (gap := counts.gap) is not None]
        self._planned_delta = float(-mean(gaps)) if gaps else 0.0
        self._consecutive_errors: Counter[int] = Counter()
        # For each case, the fresh pairs that the candidate lost, less those that it won.
        self._net_losses: Counter[int] = Counter()
        # A case is worth a run at these odds of having changed. In a large suite any one case is
        # less likely to be it, and a few more runs weigh less.
        cases = len(self._counts)
        self._min_odds = min(0.35 / cases + 90 / cases**3, 0.2)

    @property
    def erroring_cases(self) -> set[int]:
        """The cases that do nothing but error."""
        errors = self._consecutive_errors
        return {case for case in errors if errors[case] >= _MAX_CONSECUTIVE_ERRORS}

    def record(
        self, case: int, pair: tuple[bool, bool] | None, drawn_for: EProcess, pairs_left: float
    ) -> None:
        """Give both e-processes a pair: whether the baseline and the candidate passed.

        `pair` is None if either run errored.
        """
        if pair is None:
            self._consecutive_errors[case] += 1
            return
        self._consecutive_errors[case] = 0
        baseline, candidate = pair
        self._net_losses[case] += int(baseline) - int(candidate)
        self.drop.observe(case, baseline, candidate, pairs_left if drawn_for is self.drop else None)
        self.gain.observe(case, candidate, baseline, pairs_left if drawn_for is self.gain else None)

    def worth_testing(self, excluded: Collection[int] = ()) -> list[EProcess]:
        """The e-processes that are neither confirmed nor dismissed, the likelier first."""
        undecided = []
        for e_process, min_odds in (self.drop, self._min_odds), (self.gain, self._gain_min_odds()):
            if not e_process.confirmed and _is_plausible(e_process, min_odds, excluded):
                undecided.append(e_process)
        return sorted(undecided, key=lambda e_process: -e_process.posterior.log_odds)

    def changed_cases(self, e_process: EProcess) -> list[int]:
        """The cases behind a confirmed change, the likeliest first. There is at least one."""
        if not e_process.confirmed:
            return []
        predictions = e_process.posterior.predictions()
        gaps = [counts.gap or 0 for counts in e_process.posterior.counts]
        ranked = sorted(
            range(len(gaps)), key=lambda case: (-predictions[case].changed, -gaps[case])
        )
        sign = 1 if e_process is self.drop else -1
        reproduced = [
            case for case in ranked if sign * self._net_losses[case] > 0 and gaps[case] > 0
        ]
        if likely := [case for case in reproduced if predictions[case].changed > 0.5]:
            return likely
        return reproduced[:1] or ranked[:1]

    def delta(self) -> float:
        """The planned runs' change or, after a confirmed drop, the median of three estimates.

        The planned runs are unbiased but noisy, the changed cases alone miss a small change in
        many cases, and the posterior mean is never exact. So luck elsewhere cannot make up for
        a drop.
        """
        if not self.drop.confirmed:
            return self._planned_delta
        changed = {*self.changed_cases(self.drop), *self.changed_cases(self.gain)}
        total_drop = sum(self._counts[case].gap or 0 for case in changed)
        from_changed_cases = float(-total_drop / len(self._counts))
        from_posterior = _posterior_mean_gap(self.gain) - _posterior_mean_gap(self.drop)
        return median([self._planned_delta, from_changed_cases, from_posterior])

    def _gain_min_odds(self) -> float:
        """The odds at which a gain is worth runs, which depend on whether it can move the gate."""
        if self._min_delta > 0:
            return self._min_odds * _REQUIRED_GAIN_ODDS_FACTOR
        is_a_tolerance = self._min_delta < 0
        if is_a_tolerance and self.drop.confirmed and self._planned_delta >= self._min_delta:
            return self._min_odds
        return _IRRELEVANT_GAIN_MIN_ODDS


def _posterior_mean_gap(e_process: EProcess) -> float:
    """The expected gap between the arms over all cases, or 0 if no change is confirmed."""
    if not e_process.confirmed:
        return 0.0
    predictions = e_process.posterior.predictions()
    return fmean(prediction.win - prediction.loss for prediction in predictions)


def _is_plausible(e_process: EProcess, min_odds: float, excluded: Collection[int]) -> bool:
    """Whether the odds of the likeliest changed case, against no change, exceed `min_odds`."""
    posterior = e_process.posterior
    gaps = (counts.gap for counts in set(posterior.counts))
    if all(gap is not None and gap <= 0 for gap in gaps):
        return False
    predictions = enumerate(posterior.predictions())
    likeliest = max((p.changed for case, p in predictions if case not in excluded), default=0)
    probability = posterior.probability
    return probability * likeliest > min_odds * (1 - probability)
