"""Simulated agents, run through the real engine and gate. `nox -s simulate` prints the table."""

import argparse
import random
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf
from pathlib import Path
from statistics import fmean

import blame_simulation
import coverage_simulation
from skill_lens_core import RunResult, run_evals
from skill_lens_core.entry_points import _all_entry_points
from skills import case, commit, contains, skill, write

MIXED = [0.98] * 14 + [0.8] * 4 + [0.5] * 2
FIVE_CHECKS = [0.95, 0.95, 0.95, 0.95, 0.1]
FLAKY = [0.8] * 10
RARELY = (0, 0.05)


@dataclass(frozen=True)
class Scenario:
    """`before` and `after` are the first skill's pass rates. Any other skill is unchanged.

    With nothing `before`, the skill is new in a pull request.
    """

    name: str
    before: list
    after: list
    fails: tuple
    most_runs: float = inf
    min_delta: float = 0.0
    skills: int = 1
    errors: float = 0.0
    """The share of baseline runs that error."""
    lucky: bool = False
    """Every planned baseline run passed."""
    share: float = 1.0
    """Of the trials; less for a slow scenario."""
    checks: int = 1
    """For each case. The rates are then of the checks, which hold independently."""
    new_check: str = ""
    """If set, a pull request turns each answer from "ok0 old" to "ok0 new", and checks for this."""
    swaps_model: bool = False
    """The skills stay as they are, and `before` is on the old model and `after` on the new."""


def unchanged(name, rates, fails=RARELY, **options):
    return Scenario(name, rates, rates, fails, **options)


def falls(name, rates, to, least, **options):
    return Scenario(name, rates, [*to, *rates[len(to) :]], (least, 1), **options)


SCENARIOS = [
    unchanged("Mixed, unchanged", MIXED, most_runs=60),
    unchanged("10 cases at 0.8, unchanged", FLAKY, most_runs=40),
    unchanged("50 such skills, all unchanged", FLAKY, skills=50),
    falls("Mixed, one 0.98 case falls to 0.02", MIXED, [0.02], 0.9, most_runs=70),
    falls("Mixed, three 0.98 cases fall to 0.4", MIXED, [0.4] * 3, 0.85, most_runs=80),
    falls("Mixed, every case falls by 0.25", MIXED, [p - 0.25 for p in MIXED], 0.85, most_runs=100),
    falls("5 deterministic cases, one breaks", [1] * 5, [0], 1, most_runs=40),
    unchanged("min_delta 0.1: 10 cases at 0.4, unchanged", [0.4] * 10, (0.95, 1), min_delta=0.1),
    Scenario("min_delta 0.1: the same, lifted to 0.8", [0.4] * 10, FLAKY, (0, 0.15), min_delta=0.1),
    unchanged("3 cases, unchanged", [0.98, 0.8, 0.5]),
    falls("3 cases, one breaks", [0.98, 0.8, 0.5], [0.02], 0.9),
    unchanged("20 cases at 0.5, unchanged", [0.5] * 20),
    unchanged("200 mixed cases, unchanged", MIXED * 10, share=0.2),
    falls("200 mixed cases, one breaks", MIXED * 10, [0.02], 0.85, share=0.2),
    falls("Mixed, three break and one is fixed", [0.02, *MIXED], [0.98, *[0.02] * 3], 0.9),
    Scenario(
        "Mixed, one breaks and three are fixed",
        [*[0.02] * 3, *MIXED],
        [*[0.98] * 3, 0.02, *MIXED[1:]],
        (0.9, 1),
    ),
    unchanged("Mixed, unchanged, 30% of baseline runs error", MIXED, errors=0.3),
    falls("Mixed, one breaks, 30% of baseline runs error", MIXED, [0.02], 0.85, errors=0.3),
    unchanged("Mixed, unchanged, a baseline that passed by luck", MIXED, lucky=True),
    falls("50 skills of 5 cases, one case breaks", MIXED[::4], [0.02], 0.9, skills=50, share=0.2),
    unchanged("20 cases of 5 checks, unchanged", FIVE_CHECKS * 20, checks=5, most_runs=75),
    falls(
        "20 cases of 5 checks, one 0.95 check falls to 0.05",
        FIVE_CHECKS * 20,
        [0.05],
        0.85,
        checks=5,
        most_runs=90,
    ),
    Scenario("A new skill of 10 cases at 0.8", [], FLAKY, RARELY),
    Scenario("A new skill of 10 cases, one of them at 0.02", [], [0.02, *FLAKY[1:]], (0.9, 1)),
    unchanged("A rule changes with its check, in 1 case at 0.7", [0.7], new_check="ok0 new"),
    unchanged("A rule changes with its check, in 5 cases at 0.8", FLAKY[:5], new_check="ok0 new"),
    unchanged(
        "A rule breaks and its check is weakened, at 0.95", [0.95], (0.9, 1), new_check="ok0"
    ),
    unchanged("Model swap: mixed, an equal model", MIXED, most_runs=60, swaps_model=True),
    unchanged("Model swap: 10 cases at 0.8, an equal model", FLAKY, most_runs=40, swaps_model=True),
    falls(
        "Model swap: mixed, one 0.98 case falls to 0.02",
        MIXED,
        [0.02],
        0.9,
        most_runs=70,
        swaps_model=True,
    ),
    falls(
        "Model swap: mixed, every case falls by 0.25",
        MIXED,
        [p - 0.25 for p in MIXED],
        0.85,
        most_runs=100,
        swaps_model=True,
    ),
]


class Agent:
    """Each run is seeded by its own name, so concurrency cannot change a trial."""

    name = "simulated"

    def __init__(self, scenario, seed):
        self._scenario, self._seed = scenario, seed

    async def run(self, skill, case, context):
        scenario, item = self._scenario, context.item
        draw = random.Random(f"{scenario.name} {self._seed} {item}").random
        is_baseline = item.arm == "baseline"
        if is_baseline and draw() < scenario.errors:
            return RunResult(error="overloaded")
        rates = scenario.before if is_baseline or item.skill_name != "skill-0" else scenario.after
        by_luck = scenario.lucky and is_baseline and item.repeat_index == 0
        own = rates[int(case.name) * scenario.checks :][: scenario.checks]
        held = [f"ok{n}" for n, rate in enumerate(own) if by_luck or draw() < rate]
        if scenario.new_check:
            held.append("old" if item.arm in ("baseline", "intent") else "new")
        return RunResult(output=" ".join(held) or "no")


class AgentOnAModel:
    """Knows nothing of arms, so it differs between them only if the engine swaps its model."""

    name = "simulated"
    uses_model = True

    def __init__(self, settings):
        options = settings.runners[self.name]
        self._model, self._seed = settings.model, options["seed"]
        self._rates = options["rates"][self._model]

    async def run(self, skill, case, context):
        draw = random.Random(f"{self._seed} {context.item}").random()
        passes = draw < self._rates[int(case.name)]
        return RunResult(output="ok0" if passes else "no", model=self._model)


@contextmanager
def agent_on_a_model_installed():
    """A swap makes its runner once for each model, and so needs one that has an installed name."""
    entry = "[skill_lens.runners]\nsimulated = gate_simulation:AgentOnAModel\n"
    files = {"METADATA": "Name: simulated\nVersion: 1\n", "entry_points.txt": entry}
    with tempfile.TemporaryDirectory() as site:
        write(Path(site, "simulated-1.dist-info"), files)
        sys.path.append(site)
        _all_entry_points.cache_clear()
        try:
            yield
        finally:
            sys.path.remove(site)
            _all_entry_points.cache_clear()


def runner_for(scenario, seed):
    """The arguments of `run_evals` that choose the agent of one trial."""
    if not scenario.swaps_model:
        return {"runner": Agent(scenario, seed)}
    rates = {"old": scenario.before, "new": scenario.after}
    table = {"rates": rates, "seed": f"{scenario.name} {seed}"}
    return {"runner": "simulated", "runners": {"simulated": table}}


def write_skills(root, scenario, texts):
    """Each case checks for these texts. A skill changes when they do."""
    checks = [contains(text) for text in texts]
    names = range(len(scenario.after) // scenario.checks)
    cases = [case(str(name), assertions=checks) for name in names]
    for number in range(scenario.skills):
        files = {"references/answers.md": " ".join(texts)} if scenario.new_check else {}
        skill(root, *cases, name=f"skill-{number}", files=files)


def measure(scenario, seeds):
    """For each trial: whether the gate failed, whether a drop was confirmed, and the runs made."""
    with tempfile.TemporaryDirectory() as root, agent_on_a_model_installed():
        options = {"baseline": "none", "min_delta": scenario.min_delta, "min_pass_rate": 0}
        if scenario.swaps_model:
            options |= {"baseline": "", "model": "new", "baseline_model": "old"}
        if scenario.new_check or not scenario.before:
            options = {"pr": True, "baseline_ref": "main", "blame": False}
            if scenario.new_check:
                write_skills(Path(root), scenario, ["ok0 old"])
            commit(Path(root))
        texts = [f"ok{n}" for n in range(scenario.checks)]
        write_skills(Path(root), scenario, [scenario.new_check] if scenario.new_check else texts)
        reports = (run_evals(root, store="", **runner_for(scenario, s), **options) for s in seeds)
        return [
            (not r.gate.passed, r.confirmation.verdict == "regressed", len(r.all_outcomes))
            for r in reports
        ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--only", default="", help="the scenarios whose name holds this text")
    options, missed = parser.parse_args(), 0
    print("| Scenario | Trials | Gate fails | Drop confirmed | Mean runs | Target |")
    print("|---|---:|---:|---:|---:|---|")
    with ProcessPoolExecutor() as pool:
        for scenario in (s for s in SCENARIOS if options.only in s.name):
            seeds = range(max(round(options.trials * scenario.share), 1))
            parts = pool.map(measure, [scenario] * 8, [seeds[start::8] for start in range(8)])
            trials = [trial for part in parts for trial in part]
            failed, regressed, runs = map(fmean, zip(*trials, strict=True))
            met = scenario.fails[0] <= failed <= scenario.fails[1] and runs <= scenario.most_runs
            missed += not met
            figures = f"{len(trials):,} | {failed:.1%} | {regressed:.1%} | {runs:,.0f}"
            print(f"| {scenario.name} | {figures} | {_target(scenario)}{' MISSED' * (not met)} |")
        missed += blame_simulation.print_table(pool, options.trials, options.only)
        missed += coverage_simulation.print_table(pool, options.trials, options.only)
    return missed


def _target(scenario):
    least, most = scenario.fails
    runs = f", ≤ {scenario.most_runs} runs" if scenario.most_runs < inf else ""
    return ("100%" if least == 1 else f"≥ {least:.0%}" if least else f"≤ {most:.0%}") + runs


if __name__ == "__main__":
    sys.exit(1 if main() else 0)
