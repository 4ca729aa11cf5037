"""Read one check: a sentence for the judge, or an object that may be deterministic."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic import ValidationError

from skill_lens_core.checks.assertions import read_assertion
from skill_lens_core.loading.formats.evals_json import vocabulary as words
from skill_lens_core.loading.parsing.located import listed
from skill_lens_core.models.checks import Assertion
from skill_lens_core.models.fields import MAX_WEIGHT
from skill_lens_core.text import shorten

_GLOBAL_FLAGS = re.compile(r"\A\(\?([aimsux]+)\)(.*)", re.DOTALL)
_OPERAND_KEYS = (*words.LITERAL_KEYS, *words.PATTERN_KEYS, *words.PATH_KEYS)
_SUBJECT_ASSUMED = (
    "a check with no `path` is taken to be about the reply; a negative one covers new files too"
)


class UnsupportedCheck(Exception):
    """The check cannot be run as its author meant it, which blocks its case."""


class LabelledAssertion(NamedTuple):
    """An assertion, with the words in which its author described it."""

    assertion: Assertion
    label: str


@dataclass(slots=True)
class CheckCollector:
    """The checks of one entry, as they are read."""

    rubric: list[str] = field(default_factory=list)
    assertions: list[LabelledAssertion] = field(default_factory=list)
    notes: set[str] = field(default_factory=set)
    rubric_weights: dict[str, float] = field(default_factory=dict)
    """By statement, for those that were given one."""
    given_weights: list[float] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    """Why a threshold over these checks might not mean what its author did."""

    def add(self, check: Any, prefix: str = "") -> None:
        if isinstance(check, dict):
            self._add_object({words.normal(key): value for key, value in check.items()}, prefix)
        elif not isinstance(check, str):
            raise UnsupportedCheck(f"{as_text(check)} is not a check; write a sentence")
        elif check.strip():
            self.rubric.append(prefix + check)

    def add_literal(self, text: Any) -> None:
        self.assertions += _deterministic("all", {"value": text}, label="")

    def _add_object(self, check: dict[str, Any], prefix: str) -> None:
        for key in words.RANK_KEYS:
            if key in check:
                self.notes.add(f"`{key}` is ignored: it is no number to weigh a check by")
            if check.get(key) not in (None, False):
                self.doubts.append(f"a check with `{key}` may be one that must hold")
        weight = self._weight_of(check)
        check = {k: v for k, v in check.items() if k not in words.CHECK_METADATA and v is not None}
        kind, prose, rest = _take_apart(check)
        meaning = words.CHECK_KINDS.get(kind, "unknown") if kind else "prose"
        has_operand = any(key in rest for key in (*words.LITERAL_KEYS, *words.PATTERN_KEYS))
        if meaning in words.ON_A_PATH:
            has_operand = has_operand or any(key in rest for key in words.PATH_KEYS)
        if meaning not in ("prose", "unknown") and has_operand:
            if kind.startswith("file_") and meaning not in words.ON_A_PATH and not _path(rest):
                raise UnsupportedCheck(f"{kind} names no file; give it a `path`")
            parts = _deterministic(meaning, rest, prose)
            if meaning.startswith(("all", "any", "none")) and not (_path(rest) or "output" in kind):
                self.notes.add(_SUBJECT_ASSUMED)
                if meaning.startswith("none"):
                    both = {"within": "reply-and-files"}
                    parts = [
                        one._replace(assertion=one.assertion.model_copy(update=both))
                        for one in parts
                    ]
            self._add_assertions(parts, weight)
        elif not prose:
            raise UnsupportedCheck(
                f"{shorten(as_text(check), 120)} is no known check; add a `text`"
            )
        elif meaning == "prose" and not rest:
            self._add_statement(prefix + prose, weight)
        else:
            self.notes.add(f"checks of the kind {kind or ', '.join(rest)!r} go to the judge whole")
            self.doubts += [f"a check has `{key}`, which only the judge reads" for key in rest]
            self._add_statement(f"{prefix}{prose} {as_text(check)}", weight)

    def _weight_of(self, check: dict[str, Any]) -> float | None:
        given = [check[key] for key in words.WEIGHT_KEYS if check.get(key) is not None]
        if not given:
            return None
        weight = given[0]
        if type(weight) in (int, float) and 0 < weight <= MAX_WEIGHT and weight == given[-1]:
            self.given_weights.append(weight)
            return float(weight)
        self.notes.add("a weight that is not one positive number counts as 1")
        self.doubts.append("a check's weight is no positive number")
        return None

    def _add_statement(self, statement: str, weight: float | None) -> None:
        self.rubric.append(statement)
        if weight is not None:
            self.rubric_weights[statement] = weight

    def _add_assertions(self, parts: list[LabelledAssertion], weight: float | None) -> None:
        """Add the assertions that one written check became. They share its weight."""
        if len(parts) > 1:
            self.doubts.append("a check with several values would earn credit for some of them")
        for assertion, label in parts:
            if weight is not None:
                assertion = assertion.model_copy(update={"weight": weight / len(parts)})
            self.assertions.append(LabelledAssertion(assertion, label))


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def statements_in(value: Any) -> list[str]:
    """A sentence, or sentences under labels of the author's own; otherwise nothing."""
    if not isinstance(value, dict):
        return [value] if _is_sentence(value) else []
    reserved = {*words.KIND_KEYS, *words.PROSE_KEYS, *words.LABEL_KEYS}
    for label, sentence in value.items():
        name = words.normal(label)
        if name in reserved or words.GRADE.match(name) or not _is_sentence(sentence):
            return []
    return [f"{label}: {sentence}" for label, sentence in value.items()]


def _is_sentence(value: Any) -> bool:
    # Chinese and Japanese have no spaces.
    return isinstance(value, str) and (" " in value.strip() or not value.isascii())


def _take_apart(check: dict[str, Any]) -> tuple[str, str, dict[str, Any]]:
    """The check's kind, its prose with any label in front, and its other fields."""
    rest = dict(check)
    kinds = [
        words.normal(str(rest.pop(key)))
        for key in words.KIND_KEYS
        if key in rest and (key != "check" or len(str(rest[key]).split()) == 1)
    ]
    # `type` may be only a category beside the `check_method` that says what to do.
    kinds.sort(key=lambda kind: words.CHECK_KINDS.get(kind, "prose") == "prose")
    sentences = [as_text(rest.pop(key)) for key in words.PROSE_KEYS if key in rest]
    labels = [as_text(rest.pop(key)) for key in words.LABEL_KEYS if key in rest]
    sentences = [sentence for sentence in sentences if sentence.strip()]
    if "name" in check and (sentences or " " in labels[0]):
        sentences.insert(0, labels[0])
    return kinds[0] if kinds else "", ": ".join(dict.fromkeys(sentences)), rest


def _deterministic(meaning: str, fields: dict[str, Any], label: str) -> list[LabelledAssertion]:
    asked = [fields.pop(key, None) is True for key in words.IGNORE_CASE_KEYS]
    ignores_case = fields.pop("case_sensitive", True) is False or any(asked)
    flags = set(as_text(fields.pop("flags", ""))) - set("gu")
    if flags - set("ims"):
        raise UnsupportedCheck(f"the flag {min(flags - set('ims'))!r} is not supported")
    ignores_case = ignores_case or "i" in flags
    flags |= {"i"} if ignores_case else set()
    if unknown := [key for key in fields if key not in _OPERAND_KEYS]:
        raise UnsupportedCheck(
            f"{unknown[0]!r} in a deterministic check is not understood; remove it"
        )
    literals, patterns = (
        _operands(fields, words.LITERAL_KEYS),
        _operands(fields, words.PATTERN_KEYS),
    )
    if meaning in words.ON_A_PATH:
        return [_on_a_path(meaning, path, label) for path in _paths_to_look_for(fields)]
    if meaning == "command":
        if _path(fields) or patterns:
            raise UnsupportedCheck("a command check takes only its `command`")
        return [_assertion("command", command, None, label) for command in literals]
    wanted, _, all_are_patterns = meaning.partition("_")
    if all_are_patterns:
        literals, patterns = [], literals + patterns
    elif ignores_case or (wanted == "any" and len(literals + patterns) > 1):
        literals, patterns = [], [*map(re.escape, literals), *patterns]
    if not literals + patterns:
        raise UnsupportedCheck("a deterministic check has nothing to look for; give it a `value`")
    if wanted == "any" and len(patterns) > 1:
        patterns = [_any_of(patterns)]
    if flags:
        patterns = [f"(?{''.join(sorted(flags))}){pattern}" for pattern in patterns]
    literal_kind = "not_contains" if wanted == "none" else "contains"
    pattern_kind = "not_regex" if wanted == "none" else "regex"
    path = _path(fields)
    return [
        *(_assertion(literal_kind, text, path, label) for text in literals),
        *(_assertion(pattern_kind, pattern, path, label) for pattern in patterns),
    ]


def _operands(fields: dict[str, Any], keys: tuple[str, ...]) -> list[str]:
    given = [fields[key] for key in keys if key in fields]
    return [as_text(one) for value in given for one in listed(value)]


def _path(fields: dict[str, Any]) -> str | None:
    """The one file that a check on text reads, if it names any."""
    paths = set(_operands(fields, words.PATH_KEYS))
    if len(paths) > 1:
        raise UnsupportedCheck("a check on text names several files; write one check for each")
    return next(iter(paths), None)


def _paths_to_look_for(fields: dict[str, Any]) -> list[str]:
    """The paths of a check such as `file_exists`. They may stand under any one key."""
    # `"value": true` only says that the check is to hold.
    keys = tuple(key for key in _OPERAND_KEYS if key in fields and fields[key] is not True)
    if len(keys) > 1:
        raise UnsupportedCheck(f"has both `{keys[0]}` and `{keys[1]}`; give one whole `path`")
    if not (paths := _operands(fields, keys)):
        raise UnsupportedCheck("names no file; give it a `path`")
    return paths


def _any_of(patterns: list[str]) -> str:
    if any(re.search(r"\\[1-9]", pattern) for pattern in patterns[1:]):
        raise UnsupportedCheck("alternative patterns cannot use numbered groups; name the groups")
    return "|".join(_GLOBAL_FLAGS.sub(r"(?\1:\2)", pattern) for pattern in patterns)


def _on_a_path(meaning: str, path: str, label: str) -> LabelledAssertion:
    if meaning == "absent":
        return _assertion("file-absent", None, path.rstrip("/"), label)
    if meaning == "directory":
        return _assertion("file-exists", None, path.rstrip("/"), label, what="directory")
    if _is_a_glob(path):
        return _assertion("file-exists", None, path, label, what="new-file")
    return _assertion("file-produced", None, path, label)


def _is_a_glob(path: str | None) -> bool:
    # A name such as `[id].tsx` is common, so brackets alone make no glob.
    return path is not None and ("*" in path or "?" in path)


def _assertion(
    kind: str, value: str | None, path: str | None, label: str, what: str | None = None
) -> LabelledAssertion:
    keys = {"kind": kind, "value": value, "file_glob" if _is_a_glob(path) else "file": path}
    keys["what"] = what
    given = {key: entry for key, entry in keys.items() if entry is not None}
    try:
        return LabelledAssertion(read_assertion(given), label)
    except ValidationError as error:
        raise UnsupportedCheck(error.errors()[0]["msg"].removeprefix("Value error, ")) from None
