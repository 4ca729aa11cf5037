"""Blame on simulated agents, through the real engine and a real git repository."""

import random
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from skill_lens_core import RunResult, run_evals
from skills import SKILL_MD, case, commit, skill, write

HEAD = SKILL_MD.format(name="demo")
FIRST_LINE = HEAD.count("\n") + 1


@dataclass(frozen=True)
class Scenario:
    """Adjacent lines all change. Any one of a few of them takes the case from 0.95 to 0.05."""

    name: str
    hunks: int
    causes: tuple
    least_right: float
    most_runs: float


SCENARIOS = [
    Scenario("Blame: 1 of 8 hunks", 8, (1,), 0.95, 8),
    Scenario("Blame: 1 or 2 of 16 hunks", 16, (1, 2), 0.9, 14),
]


class Agent:
    name = "simulated"

    def __init__(self, scenario, seed):
        self._seed = f"{scenario.name} {seed}"
        chance = random.Random(self._seed)
        self.causes = set(chance.sample(range(scenario.hunks), chance.choice(scenario.causes)))

    async def run(self, skill, case, context):
        is_broken = any(f"Fact {cause} is new" in skill.instructions for cause in self.causes)
        draw = random.Random(f"{self._seed} {context.item}").random()
        return RunResult(output="ok" if draw < (0.05 if is_broken else 0.95) else "no")


def _skill_text(scenario, age):
    return {"SKILL.md": HEAD + "".join(f"- Fact {n} is {age}.\n" for n in range(scenario.hunks))}


def measure(scenario, seeds):
    """For each confirmed regression: whether blame was right, named a sound line, and its runs."""
    trials = []
    with tempfile.TemporaryDirectory() as root:
        directory = skill(Path(root), case(), files=_skill_text(scenario, "old"))
        commit(Path(root))
        write(directory, _skill_text(scenario, "new"))
        for seed in seeds:
            agent = Agent(scenario, seed)
            report = run_evals(root, runner=agent, store="", baseline_ref="main", min_delta=0)
            if report.blame:
                (found,) = report.blame.cases
                named = {hunk.line - FIRST_LINE for hunk in found.hunks}
                is_right = named == agent.causes and not found.together
                trials.append((is_right, bool(named - agent.causes), found.runs))
    return trials


def print_table(pool, trials, only):
    """Print a row for each scenario whose name holds `only`, and return how many missed."""
    missed = 0
    print("\n| Scenario | Confirmed trials | Right | A sound line named | Mean runs | Target |")
    print("|---|---:|---:|---:|---:|---|")
    for scenario in (one for one in SCENARIOS if only in one.name):
        parts = pool.map(measure, [scenario] * 8, [range(start, trials, 8) for start in range(8)])
        confirmed = [trial for part in parts for trial in part]
        right, false, runs = map(fmean, zip(*confirmed, strict=True))
        target = f"≥ {scenario.least_right:.0%}, ≤ {scenario.most_runs} runs"
        if right < scenario.least_right or runs > scenario.most_runs:
            missed += 1
            target += " MISSED"
        figures = f"{len(confirmed):,} | {right:.1%} | {false:.1%} | {runs:.1f}"
        print(f"| {scenario.name} | {figures} | {target} |")
    return missed
