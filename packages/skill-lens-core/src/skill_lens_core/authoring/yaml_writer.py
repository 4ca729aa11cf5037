"""JSON data as readable YAML in which all text stays text, whoever reads it."""

import re
import sys
from typing import Any

import yaml

from skill_lens_core.models.fields import UnquotedScalar

# Looser than any YAML version's numbers, so that `1e3` and `0o17` are quoted too.
_LIKE_A_NUMBER = re.compile(r"[-+.\d]")
_BEYOND_ASCII = re.compile(r"[^\0-\x7f]")


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    style = None
    # As a block, a text that ends in a blank line would end the whole document with `...`.
    if not text.replace("\n", "").isprintable() or text == "\n" or text.endswith("\n\n"):
        style = '"'
    elif "\n" in text:
        style = "|"
    elif _LIKE_A_NUMBER.match(text):
        style = '"'
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


def _represent_as_written(dumper: _Dumper, scalar: UnquotedScalar) -> yaml.ScalarNode:
    """Bare, as it was read, since it may stand for a number or for its own text."""
    tag = dumper.resolve(yaml.ScalarNode, scalar, (True, False))
    return dumper.represent_scalar(tag, str(scalar))


_Dumper.add_representer(str, _represent_text)
_Dumper.add_representer(UnquotedScalar, _represent_as_written)
_Dumper.add_multi_representer(dict, _Dumper.represent_dict)
_Dumper.add_multi_representer(list, _Dumper.represent_list)


def to_yaml(data: Any) -> str:
    text = yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=sys.maxsize)
    # PyYAML leaves bidi marks as they are. They stand in double quotes, where escapes work.
    return _BEYOND_ASCII.sub(lambda found: _visible(found[0]), text)


def _visible(character: str) -> str:
    return character if character.isprintable() else ascii(character)[1:-1]
