"""Files travel by content, and a worker lays them out as the client has them."""

import io
import os
import pickle
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from skill_lens_core.environment.snapshots import digest
from skill_lens_core.execution.cluster.messages import Files


class _Packer(pickle.Pickler):
    def persistent_id(self, value: Any) -> str | None:
        return os.path.abspath(value) if isinstance(value, Path) else None


def pack(value: object) -> bytes:
    """Every path in it will point into the worker's mirror."""
    _Packer(buffer := io.BytesIO()).dump(value)
    return buffer.getvalue()


class Sent:
    """What one worker has been given."""

    def __init__(self) -> None:
        self._paths: set[str] = set()
        self._digests: set[str] = set()

    def news(self, paths: Iterable[Path]) -> Files:
        files = Files({}, {})
        for path in set(map(os.path.abspath, paths)) - self._paths:
            self._paths.add(path)
            # Whatever needs a file that has gone reports that, as it would on one machine.
            with suppress(OSError):
                name = digest(data := Path(path).read_bytes())
                files.places[path] = name, bool(os.stat(path).st_mode & 0o100)
                if name not in self._digests:
                    self._digests.add(name)
                    files.contents[name] = data
        return files


class Mirror:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._first_copy: dict[str, Path] = {}

    def place(self, path: str) -> Path:
        return self.root.joinpath(*Path(path).parts[1:])

    def add(self, files: Files) -> None:
        for path, (name, executable) in files.places.items():
            (target := self.place(path)).parent.mkdir(parents=True, exist_ok=True)
            if self._first_copy.setdefault(name, target) == target:
                target.write_bytes(files.contents[name])
            else:
                shutil.copyfile(self._first_copy[name], target)
            target.chmod(0o755 if executable else 0o644)

    def unpack(self, packed: bytes) -> Any:
        place = self.place

        class Unpacker(pickle.Unpickler):
            def persistent_load(self, path: str) -> Path:
                return place(path)

        return Unpacker(io.BytesIO(packed)).load()
