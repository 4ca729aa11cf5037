"""Paths that stay inside the directory they are relative to."""

import re

_DRIVE = re.compile(r"[A-Za-z]:[\\/]")
_UNWRITABLE = re.compile("[\0\ud800-\udfff]")


def safe_path(text: str) -> str:
    """The path in normal form; a ValueError if it could name something outside its root."""
    path = text.strip()
    if _UNWRITABLE.search(path):
        raise ValueError(f"{text!r} holds a character that no file name can")
    if path.startswith(("/", "\\")) or _DRIVE.match(path):
        raise ValueError(f"{text!r} is absolute; use a relative path")
    if ".." in path.replace("\\", "/").split("/"):
        raise ValueError(f"{text!r} holds '..'; use a path that stays inside")
    segments = [segment for segment in path.split("/") if segment not in ("", ".")]
    if not segments:
        raise ValueError(f"{text!r} names no file")
    return "/".join(segments)
