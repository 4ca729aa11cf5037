"""Which commit is checked out, and whether there are uncommitted changes."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from skill_lens_core.git.repository import GitError, Repository

_GRACE_SECONDS = 0.2
_STATUS = (
    # Without optional locks, it cannot make the user's own git command fail.
    *("--no-optional-locks", "-c", "core.fsmonitor=false", "status", "--porcelain=v2", "-z"),
    *("--branch", "--no-ahead-behind", "--no-renames", "--untracked-files=normal"),
)


@dataclass(slots=True)
class Checkout:
    """The state of one working tree, as far as it is known."""

    commit: str = ""
    has_edits: bool | None = None
    untracked: list[str] = field(default_factory=list)
    """Paths from the root. A directory's ends in a slash."""

    def is_dirty_for(self, directory: str) -> bool | None:
        """Whether any tracked file is edited, or this directory has files that are not tracked.

        Untracked files elsewhere, such as a run's own reports, do not count.
        """
        inside = "" if directory == "." else f"{directory}/"
        for path in self.untracked:
            if path.startswith(inside) or (path.endswith("/") and inside.startswith(path)):
                return True
        return self.has_edits


class Checkouts:
    """Asks git about each repository in the background, so that a run does not wait to start."""

    def __init__(self, roots: Iterable[Path]) -> None:
        self.by_root = {root: Checkout() for root in roots}
        self._tasks = [asyncio.create_task(self._read_status(root)) for root in self.by_root]

    async def finish(self) -> None:
        """Wait briefly for the answers. In a tree too large for that, settle for the commit."""
        if not self._tasks:
            return
        await asyncio.wait(self._tasks, timeout=_GRACE_SECONDS)
        for (root, checkout), task in zip(self.by_root.items(), self._tasks, strict=True):
            if not task.done():
                with suppress(GitError):
                    checkout.commit = await Repository(root).text("rev-parse", "--verify", "HEAD")

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _read_status(self, root: Path) -> None:
        try:
            entries = await Repository(root).fields(*_STATUS)
        except GitError:
            return
        checkout = self.by_root[root]
        checkout.has_edits = False
        for entry in entries:
            kind, _, rest = entry.partition(" ")
            if kind == "?":
                checkout.untracked.append(rest)
            elif kind != "#":
                checkout.has_edits = True
            elif rest.startswith("branch.oid ") and not rest.endswith("(initial)"):
                checkout.commit = rest.removeprefix("branch.oid ")
