"""Copy the repository and run commands, for the tests that build and install packages."""

import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
PINS = ROOT / "constraints.txt"
IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "Test"), ("EMAIL", "test@example.com"))
}


def run(*command, cwd, **env):
    inherited = {name: value for name, value in os.environ.items() if name != "UV_PYTHON"}
    done = subprocess.run(
        command, cwd=cwd, env={**inherited, **IDENTITY, **env}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def copy_of_the_repository(copy):
    """The working tree as a repository of its own, so that uncommitted work is tested too."""
    for name in run("git", "ls-files", "-zco", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    for step in (["init"], ["add", "-A"], ["commit", "-m", "All"]):
        run("git", *step, cwd=copy)
    return copy
