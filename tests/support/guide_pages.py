"""Reads a guide's Markdown as the steps that its reader would take.

| In the page                                          | The step                                 |
|------------------------------------------------------|------------------------------------------|
| A block after a line that ends in "`some/file.ext`:" | Write that file                          |
| A `diff` block after such a line                     | Make that edit to the file               |
| A `console` block                                    | Run each `$` line, and expect the others |

A command must exit with 0, unless it ends in a comment such as `# exits 1`. The lines under it
must be in its output, in that order, and `…` stands for any text in a line. Any other block, such
as `sh` or `text`, is only shown.
"""

import difflib
import re
from dataclasses import dataclass

_BLOCK = re.compile(r"(?ms)(?:`(?P<path>[\w./-]+\.\w+)`:\n\n)?^```(?P<kind>\w+)\n(?P<body>.*?)^```")
_COMMAND = re.compile(r"(?m)^\$ (?P<line>(?:.*\\\n)*.*)\n(?P<shown>(?:(?!\$ ).*\n)*)")


@dataclass(frozen=True)
class Write:
    path: str
    text: str


@dataclass(frozen=True)
class Edit:
    path: str
    old: str
    new: str


@dataclass(frozen=True)
class Command:
    line: str
    exit_code: int
    shown: list[str]
    span: tuple[int, int]
    """Where the shown lines stand in the page."""


def steps_of(page):
    for block in _BLOCK.finditer(page):
        if block["kind"] == "console":
            for found in _COMMAND.finditer(page, *block.span("body")):
                comment = re.search(r"# exits (\d+)$", found["line"])
                exit_code = int(comment[1]) if comment else 0
                shown = found["shown"].splitlines()
                yield Command(found["line"], exit_code, shown, found.span("shown"))
        elif block["kind"] == "diff":
            lines = block["body"].splitlines(keepends=True)
            old = "".join(line[1:] for line in lines if line[0] != "+")
            new = "".join(line[1:] for line in lines if line[0] != "-")
            yield Edit(block["path"], old, new)
        elif block["path"]:
            yield Write(block["path"], block["body"])


def as_printed(shown, output):
    """The shown lines as the output has them: in its order, and a stale one in its new words."""
    unused = {number: line.rstrip() for number, line in enumerate(output.splitlines())}
    placed, stale = {}, []
    for line in shown:
        pattern = ".*".join(map(re.escape, line.split("…")))
        numbers = [number for number, text in unused.items() if re.fullmatch(pattern, text)]
        if not numbers:
            stale.append(line)
            continue
        last = max(placed, default=-1)
        number = next((number for number in numbers if number > last), numbers[0])
        placed[number] = line
        del unused[number]
    for line in stale:
        if not unused:
            break
        likeness = {n: difflib.SequenceMatcher(None, line, unused[n]).ratio() for n in unused}
        number = max(likeness, key=likeness.get)
        placed[number] = unused.pop(number)
    return [placed[number] for number in sorted(placed)]
