"""Read a UTF-8 file, whatever the locale."""

from pathlib import Path
from typing import BinaryIO

from skill_lens_core.errors import Problem, UserError
from skill_lens_core.loading.parsing.limits import MAX_FILE_BYTES

_USUAL_BYTES = 65_536


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = read_at_most(file, MAX_FILE_BYTES + 1)
    except OSError as error:
        raise UserError(Problem(f"cannot be read: {error.strerror}", path)) from None
    return decode(data, path)


def read_at_most(file: BinaryIO, size: int) -> bytes:
    # `read` sets aside all that it is asked for, which takes longer than reading a small file.
    data = file.read(min(size, _USUAL_BYTES))
    return data + file.read(size - len(data)) if len(data) == _USUAL_BYTES else data


def read_stream(stream: BinaryIO, name: Path) -> str:
    """Like `read_text`, for an open stream. Errors call it `name`."""
    return decode(stream.read(MAX_FILE_BYTES + 1), name)


def decode(data: bytes, source: Path) -> str:
    """The text without its BOM, and with every line ending as LF."""
    if len(data) > MAX_FILE_BYTES:
        raise UserError(Problem(f"is over the limit of {MAX_FILE_BYTES:,} bytes; split it", source))
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise _not_utf8(source, error.object.count(b"\n", 0, error.start)) from None
    if "\0" in text:
        raise _not_utf8(source, text.count("\n", 0, text.index("\0")))
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _not_utf8(source: Path, lines_before: int) -> UserError:
    return UserError(Problem("is not UTF-8 text; save it as UTF-8", source, lines_before + 1))


def pasting_slip(text: str, line: int) -> str | None:
    """The fix for a syntax error that copying from a chat or a web page explains."""
    if not text.strip():
        return "the file is empty"
    if text.lstrip().startswith("```"):
        return "remove the Markdown code fence around the file"
    if "\N{NO-BREAK SPACE}" in "".join(text.split("\n")[max(line - 2, 0) : line]):
        return "replace the no-break space on or above this line with a plain one"
    return None
