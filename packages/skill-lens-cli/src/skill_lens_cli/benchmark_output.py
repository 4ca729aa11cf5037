"""`--benchmark-output`. Each run gets a new iteration, so nothing is ever replaced or removed."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from skill_lens_cli.messages import tell
from skill_lens_core import Problem, Problems, RunReport


def benchmark_directory(flags: dict[str, Any], problems: Problems) -> Path | None:
    if (name := flags.get("benchmark_output")) is None:
        return None
    directory = Path(os.path.realpath(name))
    places = [place for place in (directory, *directory.parents) if os.path.lexists(place)]
    if name in ("", "-"):
        problems.append(Problem("--benchmark-output needs a directory name"))
    elif not os.path.isdir(places[0]):
        problems.append(Problem("is not a directory, which --benchmark-output needs", places[0]))
    elif skill := next((place for place in places if os.path.isfile(place / "SKILL.md")), None):
        advice = "is a skill, whose agent would see the results; put --benchmark-output outside it"
        problems.append(Problem(advice, skill))
    return Path(name)


def write_benchmark(report: RunReport, directory: Path) -> bool:
    from skill_lens_core.provisional import workspaces

    try:
        for name, files in workspaces(report):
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
    taken = (re.fullmatch("iteration-([0-9]+)", name) for name in os.listdir(workspace))
    number = max((int(found[1]) for found in taken if found), default=0)
    while True:
        number += 1
        # Another run may take the number first.
        with suppress(FileExistsError):
            (iteration := workspace / f"iteration-{number}").mkdir()
            return iteration
