"""Find the stack traces of Python, pytest and Node in a program's output."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_PYTHON = re.compile(r'^(?P<frames>  File ".*\n(?:  .*\n)*+)(?P<error>[\w.]+(?:: .*)?)$', re.M)
_PYTHON_SIGNAL = re.compile(r"^(?P<error>Fatal Python error: .*)\n(?P<frames>(?s:.*))", re.M)
_PYTHON_FRAME = re.compile(r'File "(?P<file>.+)", line (?P<line>\d+)')
_PYTEST_SHORT = re.compile(
    r"^(?P<frames>(?:\S.*:\d+: in .*\n(?:    .*\n)*+)++(?:E {4,}.*\n)*+)E   (?P<error>.*)", re.M
)
_PYTEST_LONG = re.compile(r"^E +(?P<error>\w+Error: .*)\n(?:E.*\n)*+\n(?P<frames>\S.*:\d+: )", re.M)
_PYTEST_FRAME = re.compile(r'^(?:E +File ")?(?P<file>\S.*?)(?::|", line )(?P<line>\d+)', re.M)
_NODE = re.compile(
    r"^(?P<frames>\S.*:\d+\n(?:.*\n){1,4}?(?P<error>\w*Error\b.*)\n(?:.+\n)*+)\nNode\.js v", re.M
)
_NODE_FRAME = re.compile(
    r"(?:^|[ (])(?:file://)?(?P<file>/[^():\n]+|\[eval\]|\[stdin\]):?(?P<line>\d*)", re.M
)


class Frame(NamedTuple):
    file: str
    line: int


class StackTrace(NamedTuple):
    error: str
    """The exception's name and the first line of its message."""
    frames: list[Frame]
    """For Python, the outermost comes first."""


def python_traces(output: str) -> Iterator[StackTrace]:
    yield from _traces(_PYTHON, _PYTHON_FRAME, output)
    for error, innermost_first in _traces(_PYTHON_SIGNAL, _PYTHON_FRAME, output):
        yield StackTrace(error, innermost_first[::-1])


def pytest_traces(output: str) -> Iterator[StackTrace]:
    yield from _traces(_PYTEST_SHORT, _PYTEST_FRAME, output)
    yield from _traces(_PYTEST_LONG, _PYTEST_FRAME, output)


def node_traces(output: str) -> Iterator[StackTrace]:
    return _traces(_NODE, _NODE_FRAME, output)


def _traces(trace: re.Pattern[str], frame: re.Pattern[str], output: str) -> Iterator[StackTrace]:
    for found in trace.finditer(output):
        frames = []
        for place in frame.finditer(found["frames"]):
            frames.append(Frame(place["file"], int(place["line"] or 0)))
        yield StackTrace(found["error"], frames)
