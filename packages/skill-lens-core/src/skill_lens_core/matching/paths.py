"""Paths and glob patterns that stay inside the directory they are relative to."""

import re
from fnmatch import fnmatchcase

_DRIVE = re.compile(r"[A-Za-z]:[\\/]")
_UNWRITABLE = re.compile("[\0\ud800-\udfff]")
_BRACKET_SET = re.compile(r"\[!?+(\]?+[^\]]*)(\]?)")
_RANGE = re.compile(r"(.)-(.)", re.DOTALL)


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


def safe_globs(written: str | list[str]) -> list[str]:
    """The patterns of one glob: a string with a wildcard, or two or more alternatives."""
    if isinstance(written, str):
        if not any(wildcard in written for wildcard in "*?["):
            raise ValueError(f"{written!r} has no wildcard; name it as a plain file instead")
        return [_safe_glob(written)]
    patterns = [_safe_glob(pattern) for pattern in written]
    if len(set(patterns)) < max(len(patterns), 2):
        raise ValueError("a list of patterns needs two or more entries, all different")
    return patterns


def glob_matches(patterns: list[str], path: str) -> bool:
    segments = path.split("/")
    return any(
        len(parts) == len(segments) and all(map(fnmatchcase, segments, parts))
        for parts in (pattern.split("/") for pattern in patterns)
    )


def glob_label(patterns: list[str]) -> str:
    return " | ".join(patterns)


def _safe_glob(text: str) -> str:
    if "**" in text:
        raise ValueError(f"{text!r} uses '**'; write one '*' for each directory level")
    if "\\" in text:
        raise ValueError(f"{text!r} holds a backslash; separate directories with '/'")
    if text.strip().endswith(("/", "/.")):
        raise ValueError(f"{text!r} names a directory; end it with a file pattern")
    pattern = safe_path(text)
    for segment in pattern.split("/"):
        for members, closer in _BRACKET_SET.findall(segment):
            if not closer:
                raise ValueError(f"{text!r} has an unclosed '['; write '[[]' for the character")
            if any(low > high for low, high in _RANGE.findall(members)):
                raise ValueError(f"{text!r} has a backwards range, which matches nothing")
    return pattern
