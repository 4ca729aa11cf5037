"""Ask whether git tracks a file."""

import os
from pathlib import Path

from skill_lens_core.git.repository import GitError, Repository
from skill_lens_core.loading.inputs import repository_root


async def tracks_any(directory: Path, pattern: str) -> bool:
    """Whether the repository around `directory` tracks a file there that matches the glob."""
    real = Path(os.path.realpath(directory))
    if repository_root(real) is None:
        return False
    try:
        return bool(await Repository(real).fields("ls-files", "-z", "--", pattern))
    except GitError:
        # As when git is not installed, or the directory is yet to be made.
        return False
