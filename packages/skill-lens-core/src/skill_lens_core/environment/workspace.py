"""The private directory of one work item."""

import os
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from skill_lens_core.environment.files import FileTree, Refused
from skill_lens_core.models.settings import WorkspaceSettings
from skill_lens_core.models.skill import Skill


class Workspace(FileTree):
    """A directory that can be written to, within the caps on its size."""

    def __init__(self, root: str | Path, settings: WorkspaceSettings) -> None:
        super().__init__(root)
        self._settings = settings

    def fill(self, files: Mapping[str, bytes | Path]) -> None:
        """Create these files, each from its content or as a copy of another file."""
        sizes = {}
        for path, source in files.items():
            sizes[path] = len(source) if isinstance(source, bytes) else source.stat().st_size
        self._check_caps(sizes, new=sizes)
        for path, source in files.items():
            if isinstance(source, bytes):
                self._prepare_path(path).write_bytes(source)
            else:
                copy_file(source, self._prepare_path(path))

    def write(self, path: str, data: bytes) -> None:
        """Create or replace a file. Raises Refused."""
        real = self.resolve(path)
        if os.path.lexists(real) and not os.path.isfile(real):
            raise Refused(f"{path!r} is not a regular file")
        relative = Path(real).relative_to(self.root).as_posix()
        self._check_caps(self.sizes() | {relative: len(data)}, new=[relative])
        try:
            self._prepare_path(path).write_bytes(data)
        except (OSError, RecursionError) as error:
            reason = getattr(error, "strerror", "it nests too deep")
            raise Refused(f"{path!r} cannot be written: {reason}") from None

    def cap_exceeded(self) -> str:
        """Say which cap the files now exceed, or "". A script writes without a check beforehand."""
        sizes = self.sizes()
        try:
            self._check_caps(sizes, new=sizes)
        except Refused as refusal:
            return str(refusal)
        return ""

    def _prepare_path(self, path: str) -> Path:
        """The real path for a new file, with its directories made."""
        real = Path(self.resolve(path))
        real.parent.mkdir(parents=True, exist_ok=True)
        return real

    def _check_caps(self, sizes: dict[str, int], new: Iterable[str]) -> None:
        caps = self._settings
        for path in new:
            if sizes[path] > caps.max_file_bytes:
                raise Refused(f"{path!r} is over max_file_bytes ({caps.max_file_bytes:,})")
        if len(sizes) > caps.max_files:
            raise Refused(f"{len(sizes):,} files are over max_files ({caps.max_files:,})")
        total = sum(sizes.values())
        if total > caps.max_total_bytes:
            raise Refused(f"{total:,} bytes are over max_total_bytes ({caps.max_total_bytes:,})")


def copy_bundle(skill: Skill, destination: Path) -> None:
    """Copy the files that a skill ships, and none of those that are withheld."""
    for path in skill.bundle.files:
        (destination / path).parent.mkdir(parents=True, exist_ok=True)
        copy_file(skill.directory / path, destination / path)


def copy_file(source: Path, target: Path) -> None:
    """Make a writable copy that is executable if the source is."""
    shutil.copyfile(source, target)
    if source.stat().st_mode & 0o100:
        target.chmod(0o755)
