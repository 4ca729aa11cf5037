"""Which of a skill's files an agent may see. Answers and secrets are withheld."""

import os
from collections.abc import Container, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path

from skill_lens_core.loading.editor_files import is_editor_file
from skill_lens_core.loading.names import (
    OWN_FILE,
    SECRET_FILE,
    SECRET_IF_IGNORED,
    SUITE_BESIDE_A_SKILL,
)
from skill_lens_core.loading.parsing.limits import MAX_BUNDLE_BYTES, MAX_BUNDLE_FILES
from skill_lens_core.loading.repository import holds_the_home, ignored_by_git, repository_root
from skill_lens_core.loading.saved_reports import is_saved_report
from skill_lens_core.models.skill import WITHHELD_DIRECTORIES, Bundle

_CODE_AND_PROSE = (".md", ".py", ".js", ".ts", ".sh")


def is_withheld(relative_path: str) -> bool:
    """Whether the name alone keeps this path out of the bundle."""
    segments = relative_path.lower().split("/")
    return (
        segments == ["skill.md"]
        or not WITHHELD_DIRECTORIES.isdisjoint(segments)
        or any(n.fullmatch(segments[-1]) for n in (SUITE_BESIDE_A_SKILL, SECRET_FILE, OWN_FILE))
        # The swap file or backup of an eval file holds its answers.
        or is_editor_file(relative_path)
    )


def scan_bundle(directory: Path, private: Container[str]) -> Bundle:
    """List the files that a skill ships. `private` holds the real paths of more to withhold."""
    scan = _Scan(os.path.realpath(directory), private)
    files: list[str] = []
    total_bytes = 0
    for path, size in scan.files():
        files.append(path)
        total_bytes += size
        if over_cap := bundle_cap_passed(len(files), total_bytes):
            return Bundle(over_cap=over_cap)
    if over_cap := bundle_cap_passed(len(scan.targets), 0):
        return Bundle(over_cap=over_cap)
    if suspects := [one for one in files if scan.is_outside(one) or _may_be_a_secret(one)]:
        files = list(set(files) - ignored_by_git(directory, suspects))
    return Bundle(tuple(sorted(files)), link_targets=tuple(map(Path, sorted(set(scan.targets)))))


def _may_be_a_secret(path: str) -> bool:
    """By its name. Code and prose are left out, which spares most skills a call to git."""
    name = path.rpartition("/")[2]
    return not name.endswith(_CODE_AND_PROSE) and bool(SECRET_IF_IGNORED.search(name))


def shippable_files(place: str, boundary: str, private: Container[str]) -> dict[str, int]:
    """The size of each file at or under a place that an agent may see, up to just past the cap."""
    real = Path(os.path.realpath(place))
    if not real.is_relative_to(boundary) or any(str(p) in private for p in (real, *real.parents)):
        return {}
    # Only a skill's own SKILL.md is withheld, and `./` says that this one is not.
    if is_withheld(f"./{real.relative_to(boundary)}") or is_withheld(f"./{Path(place).name}"):
        return {}
    if os.path.isfile(real):
        return {} if is_saved_report(str(real)) else {place: os.path.getsize(real)}
    files = islice(_Scan(str(real), private).files(), MAX_BUNDLE_FILES + 1)
    return {f"{place}/{path}": size for path, size in files}


def bundle_cap_passed(files: int, total_bytes: int) -> str:
    if files > MAX_BUNDLE_FILES:
        return f"the skill ships more than {MAX_BUNDLE_FILES:,} files"
    if total_bytes > MAX_BUNDLE_BYTES:
        return f"the skill ships more than {MAX_BUNDLE_BYTES >> 20} MiB"
    return ""


class _Scan:
    """Walks a skill's directory, and follows each link that stays inside its repository."""

    def __init__(self, root: str, private: Container[str]) -> None:
        self._root, self._private = root, private
        self.targets: list[str] = []
        """The real path of each link that was followed, whether or not anything is there."""

    def files(self) -> Iterator[tuple[str, int]]:
        """Each file's path in the skill, and its size."""
        pending: list[tuple[str, tuple[str, ...]]] = [("", (self._root,))]
        while pending and len(self.targets) <= MAX_BUNDLE_FILES:
            prefix, directories = pending.pop()
            for entry in _entries(directories[-1]):
                path, real = prefix + entry.name, self._real_path(entry, directories)
                if real is None or real in self._private:
                    continue
                if os.path.isdir(real):
                    if entry.name.lower() not in WITHHELD_DIRECTORIES:
                        pending.append((f"{path}/", (*directories, real)))
                elif os.path.isfile(real) and not is_withheld(path) and not is_saved_report(real):
                    yield path, os.path.getsize(real)

    def is_outside(self, path: str) -> bool:
        """Whether a link takes this file of the bundle out of the skill's directory."""
        return bool(self.targets) and not Path(self._root, path).resolve().is_relative_to(
            self._root
        )

    def _real_path(self, entry: os.DirEntry[str], above: tuple[str, ...]) -> str | None:
        """None for a link that is not followed."""
        if not entry.is_symlink():
            return entry.path
        target = Path(os.path.realpath(entry))
        leads_back = any(Path(directory).is_relative_to(target) for directory in above)
        within = self._root if target.is_relative_to(self._root) else self._boundary
        if leads_back or not target.is_relative_to(within):
            return None
        if is_withheld(target.relative_to(within).as_posix()):
            return None
        folders = (parent for parent in target.parents if parent.is_relative_to(within))
        if any(str(folder) in self._private for folder in folders):
            return None
        self.targets.append(str(target))
        return str(target)

    @cached_property
    def _boundary(self) -> str:
        repository = repository_root(Path(self._root))
        if repository is None or holds_the_home(repository):
            return self._root
        return str(repository)


def _entries(directory: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(directory))
    except OSError:
        return []
