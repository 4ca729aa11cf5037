"""Where the history says that a skill is, in a way that holds from checkout to checkout."""

import os
from functools import cache
from pathlib import Path

from skill_lens_core.loading.repository import repository_root


class Places:
    """A path counts from its repository or, with none, from the directory that holds the store."""

    def __init__(self, store_directory: Path) -> None:
        self._home = Path(os.path.realpath(store_directory)).parent
        self._repository_around = cache(repository_root)
        self._real = cache(Path.resolve)

    def of(self, path: Path) -> str:
        start = self.repository_of(path) or self._home
        return Path(os.path.relpath(self._real(path), start)).as_posix()

    def repository_of(self, path: Path) -> Path | None:
        real = self._real(path)
        # Most skills share their parent, so that is searched only once.
        return real if os.path.exists(real / ".git") else self._repository_around(real.parent)
