"""Keep a large run's transcripts on disk, and encode its report a part at a time."""

import os
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any, get_type_hints

import msgspec
from msgspec.structs import asdict, replace

from skill_lens_core.models.report import RunReport
from skill_lens_core.models.results import Outcome
from skill_lens_core.text import encodable

IN_MEMORY_BYTES = 16_000_000
_BULKY = ("output", "reasoning", "tool_calls", "remarks", "earlier_replies", "hooks")
_WORTH_SHELVING_BYTES = 200
_OUTCOMES_IN_A_PART = 100


class _Place:
    """No dataclass, which msgspec would encode as if it were the transcript."""

    __slots__ = ("shelf", "size", "start")

    def __init__(self, shelf: "Shelf", start: int, size: int) -> None:
        self.shelf, self.start, self.size = shelf, start, size


class _Shelved(Outcome, frozen=True, kw_only=True):
    """Reads like any outcome. A bulky field's slot may hold a `_Place`, read on each access."""


def _fetching(name: str, kind: Any) -> property:
    slot = getattr(Outcome, name)

    def fetch(outcome: Outcome) -> Any:
        value = slot.__get__(outcome)
        if isinstance(value, _Place):
            return msgspec.json.decode(value.shelf.read(value), type=kind)
        return value

    return property(fetch)


for _name in _BULKY:
    setattr(_Shelved, _name, _fetching(_name, get_type_hints(Outcome)[_name]))


class Shelf:
    """Past an allowance, transcripts go to a nameless file that lasts as long as they do."""

    def __init__(self) -> None:
        self._room = IN_MEMORY_BYTES
        self._file: IO[bytes] | None = None

    def put(self, outcome: Outcome) -> Outcome:
        bodies = {name: msgspec.json.encode(getattr(outcome, name)) for name in _BULKY}
        self._room -= sum(map(len, bodies.values()))
        bulky = {name: body for name, body in bodies.items() if len(body) >= _WORTH_SHELVING_BYTES}
        if bulky and self._room < 0:
            # On a full disk it stays in memory.
            with suppress(OSError):
                places: dict[str, Any] = {name: self._write(body) for name, body in bulky.items()}
                return _Shelved(**asdict(outcome) | places)
        return outcome

    def read(self, place: _Place) -> bytes:
        assert self._file is not None
        self._file.seek(place.start)
        return self._file.read(place.size)

    def _write(self, body: bytes) -> _Place:
        if self._file is None:
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        start = self._file.seek(0, os.SEEK_END)
        if self._file.write(body) < len(body):
            raise OSError("the disk is full")
        return _Place(self, start, len(body))


def encodable_report(report: RunReport) -> RunReport:
    """Like `encodable`, and reads nothing back from a shelf."""
    outcomes = [o if isinstance(o, _Shelved) else encodable(o) for o in report.outcomes]
    return replace(encodable(replace(report, outcomes=[])), outcomes=outcomes)


def json_parts(report: RunReport) -> tuple[bytes, Iterator[bytes]]:
    """The report with no outcomes, and JSON arrays that hold them a few at a time."""
    report, step = encodable_report(report), _OUTCOMES_IN_A_PART
    parts = (report.outcomes[n : n + step] for n in range(0, len(report.outcomes), step))
    return msgspec.json.encode(replace(report, outcomes=[])), map(_encoded, parts)


def _encoded(outcomes: list[Outcome]) -> bytes:
    return msgspec.json.encode(outcomes, enc_hook=lambda at: msgspec.Raw(at.shelf.read(at)))
