"""What tells one agent from another, for the store's keys."""

import hashlib
from functools import cache
from pathlib import Path


@cache
def source_digest(*directories: Path) -> str:
    """Our prompts and tools are code, so any change to that code makes another agent."""
    digest = hashlib.sha256()
    files = (file for directory in directories for file in sorted(directory.rglob("*")))
    for file in (file for file in files if file.suffix in (".py", ".js")):
        digest.update(file.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()
