"""Catch writes that no call announced, such as a shell's, by comparing the workspace."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from skill_lens_core.guards.path_restrict import FileStamps, allows, changes, file_stamps, outside
from skill_lens_core.models.guards import Guard


@dataclass(frozen=True, slots=True, eq=False)
class PendingCall:
    """A call that is under way."""

    agent: str
    tool: str
    skill: str
    paths: Callable[[], Collection[str | None]] | None
    """Works out what it said it would write, which few runs need; None if there is no telling."""


class WriteDetector:
    def __init__(self, guards: Sequence[Guard], workspace: str) -> None:
        self.ignored: tuple[str, ...] = ()
        self._guards, self._workspace = guards, workspace
        self._seen: FileStamps | None = None
        self._writers: list[PendingCall] = []
        self._unread: set[str] = set()

    def began(self, writer: PendingCall) -> None:
        if writer.paths is None:
            self._unread.add(writer.skill)
            self._seen = file_stamps(self._workspace) if self._seen is None else self._seen
        self._writers.append(writer)

    def ended(self, agent: str, tool: str | None = None) -> None:
        """With no tool named, all of that agent's calls."""
        own = [w for w in self._writers if w.agent == agent and tool in (None, w.tool)]
        for writer in own[:1] if tool else own:
            self._writers.remove(writer)

    def violations(self) -> Iterator[tuple[Guard, str]]:
        """A change breaks a guard only if the guard binds everyone who could have made it."""
        if self._seen is None:
            return
        before, self._seen = self._seen, file_stamps(self._workspace)
        writers = [(w.skill, w.paths() if w.paths else None) for w in self._writers]
        for path in changes(before, self._seen):
            suspects = {skill for skill, paths in writers if paths is None or path in paths}
            for guard in () if path.startswith(self.ignored) else self._guards:
                # With no call under way, a shell left a process in the background.
                bound = (
                    all(map(guard.applies_under, suspects))
                    if suspects
                    else any(map(guard.applies_under, self._unread))
                )
                if bound and not allows(guard, path):
                    yield guard, f"{path!r} was changed, and is {outside(guard)}"
