"""10,000 and 100,000 work items with 5 kB transcripts, through the real command."""

import sys
from functools import partial

from feature_inputs import CASES_EACH
from features import FEATURES, Feature, measure, runs_of
from measure import RUNS, medians

TARGET_MB, REPEAT, VARIANTS = 500, 5, 2


def main() -> None:
    options = FEATURES["json"].options | {"baseline": "none", "repeat": REPEAT}
    items_each = CASES_EACH * VARIANTS * REPEAT
    feature = Feature(options, says=runs_of(items_each))
    print(f"Each figure is the median of {RUNS}.\n")
    print("| Work items | Wall | CPU | Peak RSS | CPU for each |\n|--:|--:|--:|--:|--:|")
    for skills in (100, 1000):
        (figures,) = medians(RUNS, partial(measure, feature, skills))
        items = skills * items_each
        print(
            f"| {items:,} | {figures} | {figures.cpu_seconds / items * 1000:.2f} ms |", flush=True
        )
    if figures.peak_mb >= TARGET_MB:
        sys.exit(f"The target of {TARGET_MB} MB was missed.")


if __name__ == "__main__":
    main()
