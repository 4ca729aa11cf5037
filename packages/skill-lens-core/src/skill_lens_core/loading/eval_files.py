"""Find a skill's eval files. No suite hides another."""

import os
from pathlib import Path

from skill_lens_core.loading.discovery import list_directory

YAML_SUFFIXES = (".yaml", ".yml")
SUITE_SUFFIXES = (".eval.yaml", ".eval.yml")


def find_eval_files(skill_directory: Path) -> list[Path]:
    found = []
    for entry in list_directory(skill_directory):
        name = entry.name.lower()
        if name == "evals" and os.path.isdir(entry):
            found += eval_files_in(skill_directory / entry.name)
        elif _is_file(entry) and (name.endswith(SUITE_SUFFIXES) or name in _SUITE_NAMES):
            found.append(skill_directory / entry.name)
    return sorted(found, key=lambda path: path.name)


def eval_files_in(directory: Path) -> list[Path]:
    return files_named(directory, *YAML_SUFFIXES, also="evals.json")


def files_named(directory: Path, *suffixes: str, also: str = "") -> list[Path]:
    return [
        directory / entry.name
        for entry in list_directory(directory)
        if (entry.name.lower().endswith(suffixes) or entry.name.lower() == also) and _is_file(entry)
    ]


_SUITE_NAMES = ("evals.yaml", "evals.json")


def _is_file(entry: os.DirEntry[str]) -> bool:
    """A broken link counts, so that it is reported; an editor's hidden side file does not."""
    return not entry.name.startswith(("._", ".#")) and not os.path.isdir(entry)
