"""Find the files that a case copies into its workspace."""

import os
import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from skill_lens_core.loading.bundle import is_withheld
from skill_lens_core.loading.fixture_history import history_of
from skill_lens_core.loading.names import SECRET_FILE
from skill_lens_core.loading.parsing.limits import MAX_INPUT_FILES
from skill_lens_core.loading.repository import edge_of, repository_root
from skill_lens_core.matching.paths import safe_path
from skill_lens_core.models.case import InputFile
from skill_lens_core.models.skill import WITHHELD_DIRECTORIES

_SAMPLE = (".example", ".sample", ".template")


class InputFinder:
    """Resolves paths for one eval file. A path that cannot be honoured is a ValueError."""

    def __init__(self, skill_directory: Path, eval_file: Path) -> None:
        self._skill = Path(os.path.realpath(skill_directory))
        self._eval_file = Path(os.path.realpath(eval_file))
        self._evals = self._eval_file.parent
        self._repository = repository_root(self._skill)
        self._boundary = self._repository or edge_of(self._skill)

    def find(self, written: str) -> list[InputFile]:
        """The files for an input of `evals.json`. It lands at its path, and the task lists it."""
        path = _relative(written)
        roots = [self._skill, self._evals]
        if self._evals.name == "evals":
            # A suite that is kept apart names its files as it would inside its skill.
            roots.append(self._evals.parent)
        if "/" in path and self._repository:
            # A bare name such as AGENTS.md would match at the root by accident.
            roots.append(self._repository)
        target = safe_path("/".join(part for part in path.split("/") if part != ".."))
        files = self._all_files(_first_existing(written, roots, self._moved(path)), target)
        return [replace(file, listed_as=target) for file in files]

    def copy(self, written: str, target: str | None = None) -> list[InputFile]:
        """The files for `workspace.from`. By default a file, or a folder's content, is on top."""
        source = _first_existing(written, [self._evals, self._skill])
        return self._all_files(source, target or ("" if source.is_dir() else source.name))

    def locate(self, written: str) -> Path:
        """The real path of the file or directory that `copy` reads."""
        return Path(os.path.realpath(_first_existing(written, [self._evals, self._skill])))

    def fixture(self, written: str, *, is_alone: bool) -> list[InputFile]:
        """The files for a `fixture` of `evals.json`, which may name one in `fixtures/`.

        A directory that is alone is the whole project. Any other source keeps its name.
        """
        source = _first_existing(written, [self._evals, self._skill, self._evals / "fixtures"])
        if is_alone and source.is_dir():
            return self._all_files(source, "")
        files = self._all_files(source, source.name)
        return [replace(file, listed_as=source.name) for file in files]

    def is_beside_the_skill(self, path: str) -> bool:
        return any(os.path.exists(root / path) for root in (self._evals, self._skill))

    def _moved(self, path: str) -> Path | None:
        """`skills/NAME/x` is still the skill's own `x` once the skill lies somewhere else."""
        inside = f"/{path}".partition(f"/{self._skill.name}/")[2]
        return self._skill / inside if inside else None

    def files_in(self, directory: Path) -> list[InputFile]:
        """The files that `copy` would take from a directory which is already known."""
        return self._all_files(directory, "")

    def _all_files(self, source: Path, target: str) -> list[InputFile]:
        files = list(islice(self._files(source, target), MAX_INPUT_FILES + 1))
        if len(files) > MAX_INPUT_FILES:
            raise ValueError(f"{source.name!r} holds over {MAX_INPUT_FILES:,} files; name fewer")
        if not files and source.is_file():
            raise ValueError(f"{source.name!r} may hold answers or secrets; use a copy in evals/")
        return files

    def _files(self, source: Path, target: str, above: Sequence[Path] = ()) -> Iterator[InputFile]:
        real = Path(os.path.realpath(source))
        if not any(map(real.is_relative_to, (self._boundary, self._evals))):
            raise ValueError(f"{source.name!r} is outside the repository; keep a copy in evals/")
        if real.is_file() and not self._is_private(real):
            yield InputFile(target, real, self._skill_path(real))
        elif real.is_dir() and real not in above:
            if not self._evals.is_relative_to(real):
                yield from self._files_under(real, target, [*above, real])
            elif not above:
                raise ValueError(f"{source.name!r} holds the eval files; name what is inside it")

    def _files_under(self, directory: Path, target: str, above: list[Path]) -> Iterator[InputFile]:
        yield from history_of(directory, target, self._boundary)
        is_plain = self._holds_plain_fixtures(directory)
        # Among the fixtures, a directory named `evals` is no skill's.
        withheld = WITHHELD_DIRECTORIES - {"evals"} if is_plain else WITHHELD_DIRECTORIES
        for name, entry in sorted((entry.name, entry) for entry in os.scandir(directory)):
            child, place = directory / name, posixpath.join(target, name)
            if name in withheld:
                continue
            if is_plain and entry.is_file(follow_symlinks=False):
                yield InputFile(place, child)
            elif not os.path.exists(child / "pyvenv.cfg"):
                yield from self._files(child, place, above)

    def _holds_plain_fixtures(self, directory: Path) -> bool:
        """Whether no file in it can be private or the skill's, which spares asking about each."""
        return (
            self._evals.is_relative_to(self._skill / "evals") and self._evals in directory.parents
        )

    def _is_private(self, file: Path) -> bool:
        """Whether it holds answers or secrets. A `.env` among the fixtures is only a fixture."""
        if file == self._eval_file or file == self._skill / "evals" / "evals.json":
            return True
        is_fixture = file.is_relative_to(self._evals) and self._evals != self._skill
        is_secret = bool(SECRET_FILE.fullmatch(file.name)) and file.suffix not in _SAMPLE
        return not is_fixture and (is_secret or ".git" in file.parts)

    def _skill_path(self, file: Path) -> str:
        if not file.is_relative_to(self._skill):
            return ""
        relative = file.relative_to(self._skill).as_posix()
        return relative if relative == "SKILL.md" or not is_withheld(relative) else ""


def _relative(written: str) -> str:
    path = posixpath.normpath(written.strip().replace("\\", "/"))
    if path.startswith(("/", "~")) or path[1:3] == ":/":
        raise ValueError(f"{written!r} is an absolute path, never read; keep a copy in evals/")
    return path


def _first_existing(written: str, roots: list[Path], last_resort: Path | None = None) -> Path:
    tried = [root / _relative(written) for root in dict.fromkeys(roots)]
    for source in filter(None, (*tried, last_resort)):
        if os.path.exists(source):
            return source
    places = ", ".join(os.path.relpath(root) for root in dict.fromkeys(roots))
    raise ValueError(f"{written!r} was not found; add the file (looked in {places})")
