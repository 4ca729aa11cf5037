"""10,000 and 100,000 work items with 5 kB transcripts, through the real command."""

import sys

from features import CASES_EACH, FEATURES, Feature, measure

TARGET_MB, REPEAT, ARMS = 500, 5, 2


def main() -> None:
    command = f"{FEATURES['json'].command} --baseline=none --repeat={REPEAT}"
    print("| Work items | Wall | CPU | Peak RSS | CPU for each |\n|--:|--:|--:|--:|--:|")
    for skills in (100, 1000):
        figures = measure(Feature(command, arms=ARMS), skills, REPEAT)
        items = skills * CASES_EACH * ARMS * REPEAT
        print(
            f"| {items:,} | {figures} | {figures.cpu_seconds / items * 1000:.2f} ms |", flush=True
        )
    if figures.peak_mb >= TARGET_MB:
        sys.exit(f"The target of {TARGET_MB} MB was missed.")


if __name__ == "__main__":
    main()
