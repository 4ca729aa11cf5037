"""Read a repository's history through the `git` command."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from skill_lens_core.environment.process import run_process
from skill_lens_core.loading.parsing.limits import MAX_BUNDLE_BYTES

TIMEOUT_SECONDS = 10
# A git hook sets these for its own repository, which need not be the skill's.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")


class GitError(Exception):
    pass


class Blob(NamedTuple):
    path: str
    id: str
    size: int
    mode: str


class Repository:
    def __init__(self, root: Path) -> None:
        self.root = root

    @classmethod
    async def around(cls, directory: Path) -> "Repository":
        top = await cls(directory).text("rev-parse", "--show-toplevel")
        return cls(Path(top).resolve())

    async def run(self, *args: str, stdin: bytes = b"") -> bytearray:
        env = {name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES}
        try:
            done = await run_process(
                ["git", "-c", "log.showSignature=false", "-c", "log.follow=false", *args],
                cwd=str(self.root),
                env={**env, "LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0"},
                timeout=TIMEOUT_SECONDS,
                output_limit=2 * MAX_BUNDLE_BYTES,
                stdin=stdin,
            )
        except (OSError, ValueError) as error:
            raise GitError(f"git could not be started: {error}") from None
        if done.exit_code is None:
            raise GitError(f"git {args[0]} took over {TIMEOUT_SECONDS} s")
        if done.exit_code or done.stdout.omitted:
            reason = str(done.stderr).strip().partition("\n")[0].removeprefix("fatal: ")
            raise GitError(f"git {args[0]} failed: {reason or 'it found nothing'}")
        return done.stdout.data

    async def text(self, *args: str) -> str:
        return os.fsdecode(bytes(await self.run(*args))).removesuffix("\n")

    async def fields(self, *args: str) -> list[str]:
        """The output of a command given `-z`."""
        return (await self.text(*args)).split("\0")[:-1]

    async def blobs_under(self, commit: str, directory: str) -> list[Blob]:
        """With paths relative to `directory`, which is empty or ends in a slash."""
        return (await self.trees(commit, [directory]))[0]

    async def trees(self, commit: str, directories: list[str]) -> list[list[Blob]]:
        blobs = []
        for entry in await self.fields("ls-tree", "-rzl", commit, "--", *map(literal, directories)):
            details, _, path = entry.partition("\t")
            mode, kind, blob_id, size = details.split()
            if kind == "blob":
                blobs.append(Blob(path, blob_id, int(size), mode))
        return [
            [b._replace(path=b.path.removeprefix(d)) for b in blobs if b.path.startswith(d)]
            for d in directories
        ]

    async def contents(self, blobs: Sequence[Blob]) -> list[bytes]:
        wanted = "".join(f"{blob.id}\n" for blob in blobs).encode()
        output, offset, contents = await self.run("cat-file", "--batch", stdin=wanted), 0, []
        for blob in blobs:
            header = f"{blob.id} blob {blob.size}\n".encode()
            if not output.startswith(header, offset):
                raise GitError(f"git does not have the content of {blob.path}")
            offset += len(header)
            contents.append(bytes(output[offset : offset + blob.size]))
            offset += blob.size + 1
        return contents

    async def commits_to(self, directory: str, head: str, most: int) -> list[str]:
        """Those that changed a skill's directory, its evals aside. Newest first."""
        touched = literal(directory), literal(f"{directory}evals", ",exclude")
        return (await self.text("log", f"-{most}", "--format=%H", head, "--", *touched)).split()

    async def moved_from(self, path: str, *revisions: str) -> str | None:
        """Where a byte-identical file was before it moved to `path`. A copy is not a move."""
        fields = await self.fields(
            "diff", "-z", "--name-status", "-M100%", "--diff-filter=R", *revisions, "--"
        )
        return dict(zip(fields[2::3], fields[1::3], strict=True)).get(path)


def literal(path: str, magic: str = "") -> str:
    """A pathspec in which `*` and `[` are ordinary characters."""
    return f":(literal{magic}){path or '.'}"
