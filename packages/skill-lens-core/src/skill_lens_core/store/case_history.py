"""What the history remembers of one case on one target. Its size does not grow with the runs."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from skill_lens_core.models.history import FailingCase, FlakyCase, RunStamp
from skill_lens_core.store.observations import CaseResults, Result

RESULTS_REMEMBERED = 30
_VERSION_PARTS = ("skill", "case", "settings")


class _Sample(Struct, array_like=True, gc=False):
    """One result, as it was last graded."""

    mark: int
    created: float
    version: str
    passed: bool


class CaseHistory(Struct, omit_defaults=True):
    """A case's latest results, and when it began to fail."""

    samples: list[_Sample] = []
    is_unpassed: bool = False
    """It failed or errored when it last ran."""
    last_passed: RunStamp | None = None
    passing_version: str = ""
    failing_since: RunStamp | None = None
    changed: list[str] | None = None

    def add(self, results: CaseResults, stamp: RunStamp, version: str, *, is_merged: bool) -> None:
        """`version` has a digest for each of `_VERSION_PARTS`, or is "" if they are unknown."""
        scored = [one for one in (*results.planned, *results.confirming) if one.status != "errored"]
        # Of two unknown versions, only those of one run are sure to be the same.
        self._add_samples(scored, stamp, version or f"run {stamp.run}", is_merged)

        statuses = {result.status for result in results.planned}
        may_end_a_failure = not results.is_cut_short and not results.is_overruled
        if "failed" in statuses:
            if self.failing_since is None:
                self.failing_since = stamp
                self.changed = _differences(self.passing_version, version)
        elif "passed" in statuses and may_end_a_failure:
            self.last_passed, self.passing_version = stamp, version
            self.failing_since = self.changed = None
        if statuses != {"passed"}:
            self.is_unpassed = True
        elif may_end_a_failure:
            self.is_unpassed = False

    def _add_samples(
        self, results: Sequence[Result], stamp: RunStamp, version: str, is_merged: bool
    ) -> None:
        earlier = {sample.mark: sample for sample in self.samples}
        for result in results:
            passed = result.status == "passed"
            may_be_known = is_merged or result.created is not None
            if may_be_known and (sample := earlier.pop(result.mark, None)):
                # An edited check may have changed its verdict, but it is still one result.
                sample.version, sample.passed = version, passed
            else:
                created = result.created or stamp.created
                self.samples.append(_Sample(result.mark, created, version, passed))
        # A reused result that was forgotten sorts first, and so is forgotten again.
        self.samples.sort(key=lambda sample: sample.created)
        del self.samples[:-RESULTS_REMEMBERED]

    def as_failing(self, name: str) -> FailingCase | None:
        if self.failing_since is None:
            return None
        return FailingCase(
            case_name=name,
            since=self.failing_since,
            last_passed=self.last_passed,
            changed=self.changed,
        )

    def as_flaky(self, name: str) -> FlakyCase | None:
        """Counts only the versions that have both passed and failed, since an edit is no flake."""
        passes = Counter(sample.version for sample in self.samples if sample.passed)
        failures = Counter(sample.version for sample in self.samples if not sample.passed)
        if not (mixed := passes.keys() & failures.keys()):
            return None
        return FlakyCase(
            case_name=name,
            passed=sum(passes[version] for version in mixed),
            failed=sum(failures[version] for version in mixed),
        )


def _differences(before: str, now: str) -> list[str] | None:
    if not before or not now:
        return None
    parts = zip(_VERSION_PARTS, before.split(), now.split(), strict=False)
    return [name for name, old, new in parts if old != new]
