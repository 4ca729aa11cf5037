"""Write `--benchmark-output`. Each run gets a new iteration, so no file is ever replaced."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from skill_lens_cli.messages import tell
from skill_lens_core import Problem, Problems, RunReport


def benchmark_directory(flags: dict[str, Any], problems: Problems) -> Path | None:
    """The directory that was asked for, if any. Mistakes join `problems`."""
    name = flags.get("benchmark_output")
    if name is None:
        return None
    directory = Path(os.path.realpath(name))
    existing = [path for path in (directory, *directory.parents) if os.path.lexists(path)]
    skills = [path for path in existing if os.path.isfile(path / "SKILL.md")]
    if name in ("", "-"):
        problems.append(Problem("--benchmark-output needs a directory name"))
    elif not os.path.isdir(existing[0]):
        problems.append(Problem("is not a directory, which --benchmark-output needs", existing[0]))
    elif skills:
        advice = "is a skill, whose agent would see the results; put --benchmark-output outside it"
        problems.append(Problem(advice, skills[0]))
    return Path(name)


def write_benchmark(report: RunReport, directory: Path) -> bool:
    """Add an iteration to each skill's workspace, and return whether that worked."""
    from skill_lens_core.provisional import benchmark_workspaces

    try:
        for name, files in benchmark_workspaces(report):
            iteration = _new_iteration(directory / name)
            for path, content in files:
                (iteration / path).parent.mkdir(parents=True, exist_ok=True)
                with open(iteration / path, "xb") as file:
                    file.write(content)
    except OSError as error:
        tell("error", [f"{directory}: the benchmark output was not written: {error.strerror}"])
        return False
    return True


def _new_iteration(workspace: Path) -> Path:
    workspace.mkdir(parents=True, exist_ok=True)
    number = 0
    for name in os.listdir(workspace):
        if found := re.fullmatch("iteration-([0-9]+)", name):
            number = max(number, int(found[1]))
    while True:
        number += 1
        iteration = workspace / f"iteration-{number}"
        # Another run may take the number first.
        with suppress(FileExistsError):
            iteration.mkdir()
            return iteration
