"""Coverage on simulated agents, through the real engine."""

import random
import tempfile
from dataclasses import dataclass
from math import inf
from pathlib import Path

from skill_lens_core import RunResult, run_evals
from skills import SKILL_MD, case, skill

HEAD = SKILL_MD.format(name="demo").removesuffix("Always say the magic word.\n")
FIRST_LINE = HEAD.count("\n") + 1
USUAL_NEEDS = (0, 0, 1, 1, 1, 1, 1, 2, 2, 3)


@dataclass(frozen=True)
class Scenario:
    """One case, which passes at the first rate with the passages it needs, else at the second."""

    name: str
    passages: int
    rates: tuple
    needs: tuple = USUAL_NEEDS
    stated_twice: bool = False
    most_runs: float = inf
    least_recall: float = 0.0
    least_precision: float = 0.0
    most_marked: float = 1.0
    share: float = 1.0


def _row(passages, rates, most_runs, recall, precision, share=1.0):
    name = f"Coverage: {passages} passages, {rates[0]} / {rates[1]}"
    return Scenario(
        name, passages, rates, USUAL_NEEDS, False, most_runs, recall, precision, 1, share
    )


SCENARIOS = [
    _row(20, (0.95, 0.1), 15, 0.95, 0.95),
    _row(40, (0.95, 0.1), 18, 0.95, 0.95),
    _row(20, (0.8, 0.2), 35, 0.8, 0.9),
    _row(200, (0.95, 0.1), 25, 0.9, 0.9, share=0.2),
    Scenario("Coverage: a rule stated twice in 20", 20, (0.95, 0.1), (2,), True, 30, 0.9, 0.9),
    Scenario("Coverage: ignores the skill, passes at 0.7", 20, (0.7, 0.7), (0,), most_marked=0.05),
]


class Agent:
    name = "simulated"

    def __init__(self, scenario, seed):
        self._scenario, self._seed = scenario, f"{scenario.name} {seed}"
        size = scenario.needs[seed % len(scenario.needs)]
        self.needs = set(random.Random(self._seed).sample(range(scenario.passages), size))
        self.runs = 0

    async def run(self, skill, case, context):
        self.runs += 1
        enough = any if self._scenario.stated_twice else all
        knows = enough(f"Fact {need} " in skill.instructions for need in self.needs)
        draw = random.Random(f"{self._seed} {context.item}").random()
        return RunResult(output="ok" if draw < self._scenario.rates[not knows] else "no")


def facts(count):
    return {"SKILL.md": HEAD + "".join(f"- Fact {n} holds.\n" for n in range(count))}


def measure(scenario, seeds):
    """For each trial: the passages rightly marked, all marked, all needed, and the agent's runs."""
    trials = []
    status = "guarded_together" if scenario.stated_twice else "guarded"
    with tempfile.TemporaryDirectory() as root:
        skill(Path(root), case(), files=facts(scenario.passages))
        for seed in seeds:
            agent = Agent(scenario, seed)
            (found,) = run_evals(root, runner=agent, store="", coverage=True).coverage.skills
            marked = {n: one.status for n, one in enumerate(found.passages) if one.guarded_by}
            right = sum(marked.get(need) == status for need in agent.needs)
            trials.append((right, len(marked), len(agent.needs), agent.runs))
    return trials


def print_table(pool, trials, only):
    """Print a row for each scenario whose name holds `only`, and return how many missed."""
    missed = 0
    print("\n| Scenario | Trials | Mean runs | Recall | Precision | Marks a passage | Target |")
    print("|---|---:|---:|---:|---:|---:|---|")
    for scenario in (one for one in SCENARIOS if only in one.name):
        seeds = range(max(round(trials * scenario.share), 10))
        parts = pool.map(measure, [scenario] * 8, [seeds[start::8] for start in range(8)])
        results = [trial for part in parts for trial in part]
        right, marked, needed, runs = map(sum, zip(*results, strict=True))
        runs /= len(results)
        marks = sum(trial[1] > 0 for trial in results) / len(results)
        met = runs <= scenario.most_runs and marks <= scenario.most_marked
        accuracy, target = " | ", f"marks in ≤ {scenario.most_marked:.0%}"
        if needed:
            recall, precision = right / needed, right / max(marked, 1)
            met = met and recall >= scenario.least_recall and precision >= scenario.least_precision
            accuracy = f"{recall:.1%} | {precision:.1%}"
            target = f"≤ {scenario.most_runs} runs, recall ≥ {scenario.least_recall:.0%}, "
            target += f"precision ≥ {scenario.least_precision:.0%}"
        missed += not met
        figures = f"{len(results):,} | {runs:.1f} | {accuracy} | {marks:.1%}"
        print(f"| {scenario.name} | {figures} | {target}{' MISSED' * (not met)} |")
    return missed
