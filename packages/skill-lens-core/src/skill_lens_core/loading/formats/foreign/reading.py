"""Hand a file to the reader of its tool."""

import re
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name

from skill_lens_core.errors import UserError
from skill_lens_core.loading.formats.foreign.translation import Translation, mapping, reason_of
from skill_lens_core.loading.parsing.json_reader import parse_json
from skill_lens_core.loading.parsing.text import read_text
from skill_lens_core.loading.parsing.validation import LocatedValue
from skill_lens_core.loading.parsing.yaml_reader import parse_yaml
from skill_lens_core.loading.suite_files import TOOLS_READ
from skill_lens_core.models.case import Blocker


def read_translations(file: Path, tool: str) -> list[Translation]:
    """The file's cases. Where it breaks off, one blocked case stands for the rest."""
    read: Callable[[LocatedValue], Iterator[Translation]]
    read = resolve_name(f"{__package__}.{TOOLS_READ[tool]}")
    translations: list[Translation] = []
    try:
        translations.extend(read(LocatedValue(mapping(_parsed(file)), file, line=1)))
    except (UserError, ValueError, OSError, KeyError, RecursionError) as error:
        line = error.problems[0].line if isinstance(error, UserError) else None
        reason = f"{error} is missing" if isinstance(error, KeyError) else reason_of(error)
        blocker = Blocker(f"cannot be read as a suite of {tool}: {reason}")
        translations.append(
            Translation(file.name, file, line, blockers=[blocker], is_unreadable=True)
        )
        translations[-1].skill_name = _skill_named_in(file)
    return translations


def _skill_named_in(file: Path) -> str:
    """The skill's name, found with no parsing, so that a broken suite still blocks its skill."""
    with suppress(UserError):
        if found := re.search(r"""(?:\bskill["']?: *["']?|\bskills/)([\w.-]+)""", read_text(file)):
            return found[1]
    return ""


def _parsed(file: Path) -> object:
    text = read_text(file)
    if file.suffix == ".toml":
        return tomllib.loads(text)
    return parse_json(text, file) if file.suffix == ".json" else parse_yaml(text, file)
