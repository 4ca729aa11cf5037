"""What loading needs to know of the git repository around a skill."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def repository_root(directory: Path) -> Path | None:
    for place in (str(directory), *parents_of(str(directory))):
        if os.path.exists(os.path.join(place, ".git")):
            return Path(place)
    return None


def parents_of(path: str) -> Iterator[str]:
    """Like `Path.parents`, which is too slow to ask of every file in a catalogue."""
    while (parent := os.path.dirname(path) or ".") != path:
        yield parent
        path = parent


def edge_of(directory: Path, otherwise: Path | None = None) -> Path:
    """The repository around it. Without git, the working directory stands for one."""
    if repository := repository_root(directory):
        return repository
    here = Path.cwd()
    is_a_project = directory.is_relative_to(here) and not Path.home().is_relative_to(here)
    return here if is_a_project else otherwise or directory


def holds_the_home(repository: Path) -> bool:
    """Whether it holds the user's keys too, so that no link may lead from a skill into it."""
    return Path.home().resolve().is_relative_to(repository)


def ignored_by_git(directory: Path, paths: list[str]) -> set[str]:
    """Those of the skill's paths that lead to an ignored file, which is where secrets are kept."""
    by_repository: dict[Path | None, dict[bytes, set[str]]] = {}
    for path in paths:
        real = (directory / path).resolve()
        own = by_repository.setdefault(repository_root(real.parent), {})
        own.setdefault(os.fsencode(real), set()).add(path)
    ignored: set[str] = set()
    for repository, files in by_repository.items():
        for file in _check_ignore(repository, list(files)):
            ignored |= files[file]
    return ignored


def _check_ignore(repository: Path | None, files: list[bytes]) -> list[bytes]:
    """The files that git ignores or, if it cannot say, all of them."""
    if repository is None:
        return []
    # A copy of a commit has an empty `.git`, and nothing that is ignored.
    if (repository / ".git").is_dir() and not os.listdir(repository / ".git"):
        return []
    command = ["git", "check-ignore", "-z", "--stdin"]
    with suppress(OSError):
        done = subprocess.run(command, cwd=repository, input=b"\0".join(files), capture_output=True)
        if done.returncode in (0, 1):
            return done.stdout.split(b"\0")[:-1]
    return files
