"""How the default view of `history` grows with the runs in the store. The target is under 3."""

import random
import shutil
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from environments import OURS
from measure import timed
from msgspec.structs import replace

from skill_lens_core import render_history, run_evals, stored_history
from skill_lens_core.store.observations import SuiteFacts, observations_in
from skill_lens_core.store.store import Store

RUNS, SKILLS, CASES, TURNS, TARGET = (50, 5000), 5, 10, 9, 3


def fill(root: Path) -> None:
    """Make one real run, and record it again and again with new verdicts, as a run is recorded."""
    for skill in range(SKILLS):
        (directory := root / f"skills/skill{skill}/evals").mkdir(parents=True)
        (directory.parent / "SKILL.md").write_text(
            f"---\nname: skill{skill}\ndescription: A.\n---\nA."
        )
        case = "  - {{name: c{}, task: ok, assertions: [{{kind: contains, value: ok}}]}}\n"
        (directory / "cases.yaml").write_text("cases:\n" + "".join(map(case.format, range(CASES))))
    report = run_evals(root / "skills", runner="fake", store="")
    cases = {f"c{number}": "skill case" for number in range(CASES)}
    names = [f"skill{number}" for number in range(SKILLS)]
    facts = {name: SuiteFacts(skill_name=name, path=name, cases=cases) for name in names}
    dice, made = random.Random(0), 0
    for runs in RUNS:
        with Store(root / "growing") as store:
            for _ in range(runs - made):
                outcomes = [
                    replace(one, status="passed" if dice.random() < 0.9 else "failed")
                    for one in report.outcomes
                ]
                again = replace(report, outcomes=outcomes)
                store.keep_report(again, observations_in(again, facts, started=time.time()))
        made = runs
        shutil.copytree(root / "growing", root / str(runs))
        first = stored_history(store=root / str(runs)).series[0]
        if len(first.points) + first.earlier_points != runs:
            raise SystemExit(f"the store was to hold {runs:,} runs")


def as_a_command(store: Path) -> float:
    return timed([str(OURS), "history", f"--store={store}"], store.parent).wall_seconds


def in_the_library(store: Path) -> float:
    """Without Python's start, which would hide any growth."""
    started = time.perf_counter()
    render_history(stored_history(store=store))
    return time.perf_counter() - started


def main() -> None:
    with TemporaryDirectory() as directory:
        fill(root := Path(directory))
        print(f"| | {RUNS[0]:,} runs | {RUNS[1]:,} runs | Ratio |\n|---|--:|--:|--:|")
        ratios = []
        for name, measure in (("The command", as_a_command), ("The library", in_the_library)):
            turns = [[measure(root / str(runs)) for runs in RUNS] for _ in range(TURNS)]
            few, many = map(median, zip(*turns, strict=True))
            ratios.append(many / few)
            print(f"| {name} | {few * 1000:.1f} ms | {many * 1000:.1f} ms | {many / few:.2f} |")
    if max(ratios) > TARGET:
        raise SystemExit(f"the target is {TARGET}")


if __name__ == "__main__":
    main()
