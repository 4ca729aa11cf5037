"""Where the cases of a suite stand."""

import os
from pathlib import Path

PROMPT_FILE = "prompt.md"
CASE_FILE = "case.yaml"

_NOT_CASES = {"results", "mocks", "node_modules", ".git"}


def find_case_directories(evals_directory: Path) -> list[Path]:
    """Cases may be grouped in folders. Whatever lies inside a case belongs to that case."""
    found = []
    for directory, folders, files in os.walk(evals_directory):
        if PROMPT_FILE in files or CASE_FILE in files:
            found.append(Path(directory))
            folders.clear()
        folders[:] = sorted(set(folders) - _NOT_CASES)
    return found
