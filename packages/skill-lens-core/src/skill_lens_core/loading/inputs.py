"""Find the files that a case copies into its workspace."""

import os
import posixpath
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from skill_lens_core.loading.bundle import WITHHELD_DIRECTORIES, is_withheld
from skill_lens_core.models.case import InputFile
from skill_lens_core.models.paths import safe_path


class InputFinder:
    """Resolves paths for one eval file. A path that cannot be honoured is a ValueError."""

    def __init__(self, skill_directory: Path, eval_file: Path) -> None:
        self._skill = Path(os.path.realpath(skill_directory))
        self._evals = Path(os.path.realpath(eval_file.parent))
        self._repository = repository_root(self._skill)

    def find(self, written: str) -> list[InputFile]:
        path = posixpath.normpath(written.strip().replace("\\", "/"))
        if path.startswith(("/", "~")) or path[1:3] == ":/":
            raise ValueError(f"{written!r} is outside the repository; commit it beside the evals")
        target = safe_path("/".join(part for part in path.split("/") if part != ".."))
        roots = [self._skill, self._evals]
        if "/" in path and self._repository:
            # A bare name such as AGENTS.md would match at the root by accident.
            roots.append(self._repository)
        tried = [root / path for root in dict.fromkeys(roots)]
        for source in tried:
            if os.path.exists(source):
                return [replace(file, listed_as=target) for file in self._files(source, target)]
        places = ", ".join(os.path.relpath(place) for place in tried)
        raise ValueError(f"{written!r} was not found; add the file (tried {places})")

    def _files(self, source: Path, target: str) -> Iterator[InputFile]:
        real = Path(os.path.realpath(source))
        if not any(map(real.is_relative_to, (self._repository or self._skill, self._evals))):
            raise ValueError(f"{target!r} leads outside the repository; commit it beside the evals")
        if real.is_file():
            yield InputFile(target, real, self._skill_path(real))
        elif real.is_dir():
            for child in sorted(real.iterdir()):
                linked_directory = child.is_symlink() and child.is_dir()
                if child.name not in WITHHELD_DIRECTORIES and not linked_directory:
                    yield from self._files(child, f"{target}/{child.name}")

    def _skill_path(self, file: Path) -> str:
        if not file.is_relative_to(self._skill):
            return ""
        relative = file.relative_to(self._skill).as_posix()
        return relative if relative == "SKILL.md" or not is_withheld(relative) else ""


def repository_root(directory: Path) -> Path | None:
    return next((d for d in (directory, *directory.parents) if os.path.exists(d / ".git")), None)
