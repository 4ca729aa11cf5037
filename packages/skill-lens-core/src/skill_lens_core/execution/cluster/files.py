"""Send values and their files by content. A worker lays the files out as the client has them."""

import asyncio
import io
import os
import pickle
from collections.abc import Callable, Coroutine, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from skill_lens_core.environment.snapshots import digest


class Parcel(NamedTuple):
    """A pickled value, with the digest and the mode of each file that it needs, by path."""

    pickled: bytes
    files: dict[str, tuple[str, int]]


class _Pickler(pickle.Pickler):
    def persistent_id(self, value: Any) -> str | None:
        return os.path.abspath(value) if isinstance(value, Path) else None


class ContentServer:
    """The client's side: it packs parcels, and serves their contents by digest."""

    def __init__(self) -> None:
        self._contents: dict[str, bytes | Path] = {}
        self._files: dict[str, tuple[str, int]] = {}
        # By identity, which is safe while the value is held beside its digest.
        self._shared: dict[int, tuple[object, str]] = {}

    def pack(self, value: object, paths: Iterable[Path] = ()) -> Parcel:
        """Make a parcel. Every path in the value will point into the worker's mirror."""
        buffer = io.BytesIO()
        _Pickler(buffer).dump(value)
        files = {}
        for path in paths:
            # Whatever needs a file that has gone reports that, as it would on one machine.
            with suppress(OSError):
                files[os.path.abspath(path)] = self._describe(os.path.abspath(path))
        return Parcel(buffer.getvalue(), files)

    def share(self, value: object, paths: Callable[[], Iterable[Path]]) -> str:
        """Pack a value that many tasks need once, and return the parcel's digest."""
        if id(value) not in self._shared:
            content = pickle.dumps(self.pack(value, paths()))
            self._contents[digest(content)] = content
            self._shared[id(value)] = value, digest(content)
        return self._shared[id(value)][1]

    def read(self, name: str) -> bytes:
        content = self._contents[name]
        return content.read_bytes() if isinstance(content, Path) else content

    def _describe(self, path: str) -> tuple[str, int]:
        if path not in self._files:
            name = digest(Path(path).read_bytes())
            self._contents.setdefault(name, Path(path))
            self._files[path] = name, 0o755 if os.stat(path).st_mode & 0o100 else 0o644
        return self._files[path]


class Mirror:
    """A worker's side: it unpacks parcels, and downloads each content once."""

    def __init__(
        self, directory: Path, download: Callable[[set[str]], Coroutine[Any, Any, dict[str, bytes]]]
    ) -> None:
        self.root = directory / "files"
        self._directory, self._download = directory, download
        self._downloads: dict[str, asyncio.Task[None]] = {}
        self._placed: set[str] = set()
        self._shared: dict[str, Any] = {}

    def place(self, path: str) -> Path:
        return self.root.joinpath(*Path(path).parts[1:])

    async def unpack(self, parcel: Parcel) -> Any:
        await self._fetch({name for name, _ in parcel.files.values()})
        for path in parcel.files.keys() - self._placed:
            name, mode = parcel.files[path]
            target = self.place(path)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes((self._directory / name).read_bytes())
            target.chmod(mode)
            self._placed.add(path)
        return _Unpickler(parcel.pickled, self.place).load()

    async def unpack_shared(self, name: str) -> Any:
        if name not in self._shared:
            await self._fetch({name})
            parcel = pickle.loads((self._directory / name).read_bytes())
            self._shared.setdefault(name, await self.unpack(parcel))
        return self._shared[name]

    async def _fetch(self, names: set[str]) -> None:
        if missing := names.difference(self._downloads):
            self._downloads |= dict.fromkeys(missing, asyncio.create_task(self._save(missing)))
        for download in {self._downloads[name] for name in names}:
            # Other tasks may wait for it too.
            await asyncio.shield(download)

    async def _save(self, names: set[str]) -> None:
        for name, content in (await self._download(names)).items():
            (self._directory / name).write_bytes(content)


class _Unpickler(pickle.Unpickler):
    def __init__(self, pickled: bytes, place: Callable[[str], Path]) -> None:
        super().__init__(io.BytesIO(pickled))
        self._place = place

    def persistent_load(self, path: str) -> Path:
        return self._place(path)
