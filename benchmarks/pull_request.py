"""What `pr` costs on 1,000 skills of which one is edited, beside `list` and that skill's runs."""

import subprocess
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import stand_ins
from environments import OURS
from feature_inputs import write_cases
from measure import timed

SKILLS, RUNS = (1000, 10_000), 5
_RUNNER = "--runner=instant --store="
COMMANDS = {
    "list": "list skills",
    "its runs": f"run skills/skill0 {_RUNNER} --baseline=none",
    "pr": f"pr skills {_RUNNER}",
}


def make_repository(root: Path, skills: int) -> None:
    for number in range(skills):
        write_cases(root / "skills" / f"skill{number}")
    git = ["git", "-c", "user.name=b", "-c", "user.email=b@example.com", "-c", "gc.auto=0"]
    for command in ("init --quiet -b main", "add --all", "commit --quiet -m start"):
        subprocess.run([*git, *command.split()], cwd=root, check=True)
    with (root / "skills/skill0/SKILL.md").open("a") as file:
        file.write("Be brief.\n")


def measure(skills: int) -> dict[str, float]:
    """The median wall time of each command. They take turns."""
    seconds: dict[str, list[float]] = {name: [] for name in COMMANDS}
    with TemporaryDirectory() as directory:
        root = Path(directory)
        variables = stand_ins.register(root)
        make_repository(root, skills)
        for _ in range(RUNS):
            for name, command in COMMANDS.items():
                figures = timed([str(OURS), *command.split()], root, **variables)
                seconds[name].append(figures.wall_seconds)
            if "20 runs on" not in (said := (root / "output.txt").read_text()):
                raise SystemExit(f"pr was to make 20 runs:\n{said[:1000]}")
    return {name: median(times) for name, times in seconds.items()}


def main() -> None:
    print("| Skills | `list` | That skill's runs alone | `pr` | `pr` over `list` |")
    print("|--:|--:|--:|--:|--:|")
    for skills in SKILLS:
        seconds = measure(skills)
        times = " | ".join(f"{one:.2f} s" for one in seconds.values())
        print(f"| {skills:,} | {times} | {seconds['pr'] / seconds['list']:.2f} |", flush=True)


if __name__ == "__main__":
    main()
