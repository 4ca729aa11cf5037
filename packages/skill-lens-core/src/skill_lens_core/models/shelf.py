"""Keep a large run's transcripts on disk, and encode its report a part at a time."""

import os
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import suppress
from operator import attrgetter
from typing import IO, Any, get_type_hints

import msgspec
from msgspec.structs import asdict, replace

from skill_lens_core.models.report import RunReport
from skill_lens_core.models.results import Outcome
from skill_lens_core.text import encodable

IN_MEMORY_BYTES = 16_000_000
_BULKY_FIELDS = (
    *("output", "reasoning", "tool_calls", "remarks", "earlier_replies"),
    *("hooks", "commands", "exchanges", "shown_to_judge"),
)
_bulky_fields_of = attrgetter(*_BULKY_FIELDS)
_WORTH_SHELVING_BYTES = 200
_OUTCOMES_PER_ARRAY = 100


class _Extent:
    """Where one field's JSON is in a shelf's file.

    It is no dataclass, since msgspec would encode one as if it were the transcript.
    """

    __slots__ = ("shelf", "size", "start")

    def __init__(self, shelf: "Shelf", start: int, size: int) -> None:
        self.shelf, self.start, self.size = shelf, start, size


class _ShelvedOutcome(Outcome, frozen=True, kw_only=True):
    """An outcome whose bulky fields may be on disk. It reads them back on each access."""


def _lazy_field(name: str, kind: Any) -> property:
    """A property that reads the field from its shelf, if its slot holds an `_Extent`."""
    slot = getattr(Outcome, name)

    def fetch(outcome: Outcome) -> Any:
        value = slot.__get__(outcome)
        if isinstance(value, _Extent):
            return msgspec.json.decode(value.shelf.read(value), type=kind)
        return value

    return property(fetch)


for _name in _BULKY_FIELDS:
    setattr(_ShelvedOutcome, _name, _lazy_field(_name, get_type_hints(Outcome)[_name]))


class Shelf:
    """Moves transcripts to disk once they fill `IN_MEMORY_BYTES`.

    They go to a nameless file, which lasts as long as they do.
    """

    def __init__(self) -> None:
        self._bytes_left = IN_MEMORY_BYTES
        self._file: IO[bytes] | None = None

    def put(self, outcome: Outcome) -> Outcome:
        """The outcome itself while there is room, and then one whose bulky fields are on disk."""
        if self._bytes_left >= 0:
            self._bytes_left -= len(msgspec.json.encode(_bulky_fields_of(outcome)))
        if self._bytes_left >= 0:
            return outcome
        bodies = {name: msgspec.json.encode(getattr(outcome, name)) for name in _BULKY_FIELDS}
        bulky = {name: body for name, body in bodies.items() if len(body) >= _WORTH_SHELVING_BYTES}
        if bulky:
            # On a full disk it stays in memory.
            with suppress(OSError):
                extents: dict[str, Any] = {name: self._write(body) for name, body in bulky.items()}
                return _ShelvedOutcome(**asdict(outcome) | extents)
        return outcome

    def read(self, extent: _Extent) -> bytes:
        assert self._file is not None
        self._file.seek(extent.start)
        return self._file.read(extent.size)

    def _write(self, body: bytes) -> _Extent:
        if self._file is None:
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        start = self._file.seek(0, os.SEEK_END)
        if self._file.write(body) < len(body):
            raise OSError("the disk is full")
        return _Extent(self, start, len(body))


def encodable_report(report: RunReport) -> RunReport:
    """The report with no lone surrogate, as from `encodable`, with nothing read from a shelf."""
    outcomes = list(map(_encodable, report.outcomes))
    return replace(encodable(replace(report, outcomes=[])), outcomes=outcomes)


def json_parts(report: RunReport) -> tuple[bytes, Iterator[bytes]]:
    """The report with no outcomes, and JSON arrays that hold them a few at a time."""
    starts = range(0, len(report.outcomes), _OUTCOMES_PER_ARRAY)
    batches = (report.outcomes[start : start + _OUTCOMES_PER_ARRAY] for start in starts)
    return msgspec.json.encode(encodable(replace(report, outcomes=[]))), map(_encoded, batches)


def _encodable(outcome: Outcome) -> Outcome:
    return outcome if isinstance(outcome, _ShelvedOutcome) else encodable(outcome)


def _encoded(outcomes: list[Outcome]) -> bytes:
    try:
        return msgspec.json.encode(outcomes, enc_hook=_shelved_json)
    except UnicodeEncodeError:
        return msgspec.json.encode(list(map(_encodable, outcomes)), enc_hook=_shelved_json)


def _shelved_json(extent: _Extent) -> msgspec.Raw:
    return msgspec.Raw(extent.shelf.read(extent))
