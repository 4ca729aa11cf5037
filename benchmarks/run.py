"""Time skill-lens beside a peer on the same work, against the scripted model server."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from statistics import median_low

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "support"))

from measure import Figures, measure
from rows import ROWS, Row


def main() -> None:
    options = _parse_arguments()
    print("| Row | Tool | Wall | CPU | Peak RSS | Times faster | Target |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for name in options.rows or ROWS:
        row = ROWS[name]
        ours, peer = _compare(row, options.ours.absolute(), options.peer.absolute(), options.runs)
        ratio = peer.wall_seconds / ours.wall_seconds
        verdict = "met" if ratio >= row.target else "missed"
        print(f"| {name} | ours | {_cells(ours)} | {ratio:.1f} | {row.target:g}, {verdict} |")
        print(f"| | peer | {_cells(peer)} | | |", flush=True)


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(ROWS)}; default all")
    parser.add_argument("--ours", type=Path, required=True, help="our skill-lens executable")
    parser.add_argument("--peer", type=Path, required=True, help="that of skill-lens 0.25.0")
    parser.add_argument("--runs", type=int, default=3, help="the median run is shown (default 3)")
    options = parser.parse_args()
    if unknown := [name for name in options.rows if name not in ROWS]:
        parser.error(f"no row {unknown[0]!r}; use one of: {', '.join(ROWS)}")
    if absent := [path for path in (options.ours, options.peer) if not path.is_file()]:
        parser.error(f"no executable at {absent[0]}")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    return options


def _compare(row: Row, ours: Path, peer: Path, runs: int) -> tuple[Figures, Figures]:
    """The two take turns, so that a busy spell on the machine slows both."""
    sides = [(ours, row.ours), (peer, row.peer)]
    for side in sides:
        # One case first leaves bytecode compiled and files cached.
        measure(*side, replace(row.work, cases=1))
    rounds = [[measure(*side, row.work) for side in sides] for _ in range(runs)]
    our_runs, peer_runs = zip(*rounds, strict=True)
    return median_low(our_runs), median_low(peer_runs)


def _cells(figures: Figures) -> str:
    return f"{figures.wall_seconds:.1f} s | {figures.cpu_seconds:.1f} s | {figures.peak_mb:.0f} MB"


if __name__ == "__main__":
    main()
