"""Write drafted cases as an ordinary eval file."""

import textwrap
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from skill_lens_core.authoring.starter import directory_for_evals
from skill_lens_core.errors import Problem, UserError
from skill_lens_core.models.skill import Skill

_HEADING = """\
A model drafted these cases: {drafter}.
`skill-lens draft` tried them on {runner}. Each passed three times with the skill,
and each that names a passage failed three times without it. Edit them freely."""


def eval_file_text(cases: Iterable[tuple[str, str]], heading: str = "") -> str:
    """`cases` holds the comment and the YAML of each."""
    entries = []
    for comment, text in cases:
        entry = "  - " + textwrap.indent(text, "    ", lambda line: line != "\n")[4:]
        entries.append(f"  {_comment(comment)}{entry}" if comment else entry)
    return "".join(map(_comment, heading.splitlines())) + "cases:\n" + "\n".join(entries)


def write_new_file(
    skill: Skill, cases: Iterable[tuple[str, str]], *, drafter: str, runner: str
) -> Path:
    """Write under the first name that is free, so that nothing is overwritten."""
    text = eval_file_text(cases, _HEADING.format(drafter=drafter, runner=runner))
    directory = directory_for_evals(skill)
    try:
        directory.mkdir(exist_ok=True)
        for number in count(1):
            file = directory / f"drafted{f'-{number}' if number > 1 else ''}.eval.yaml"
            try:
                with file.open("x", encoding="utf-8") as opened:
                    opened.write(text)
            except FileExistsError:
                continue
            break
    except OSError as error:
        message = f"cannot be written: {error.strerror}. These are the kept cases:\n{text}"
        raise UserError(Problem(message, directory)) from None
    return file


def _comment(text: str) -> str:
    """YAML ends a comment at several characters besides a newline, and refuses some others."""
    return f"# {''.join(one if one.isprintable() else ' ' for one in text)}\n"
