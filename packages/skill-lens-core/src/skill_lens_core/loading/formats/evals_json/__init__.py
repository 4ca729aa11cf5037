"""Read `evals.json` and trigger sets, in the shapes that people really write them."""

from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from skill_lens_core.errors import UserError
from skill_lens_core.loading.findings import Findings
from skill_lens_core.loading.formats.evals_json import vocabulary as words
from skill_lens_core.loading.formats.evals_json.context import FileContext
from skill_lens_core.loading.formats.evals_json.entry import JsonCase
from skill_lens_core.loading.inputs import InputFinder
from skill_lens_core.loading.names import TRIGGER_SET
from skill_lens_core.loading.parsing.json_reader import parse_json
from skill_lens_core.loading.parsing.text import read_text
from skill_lens_core.loading.parsing.validation import LocatedValue
from skill_lens_core.loading.skill_index import SkillIndex
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.skill import Skill

_LABELS = ("should_trigger", "should_not_trigger")
_LISTS = ("cases", "triggers", *_LABELS)
_LIST_KEYS = tuple(key for key, role in words.TOP_LEVEL.items() if role in _LISTS)
Entries = list[tuple[LocatedValue, bool]]
"""Each entry, and whether it belongs to a trigger set."""


def read_json_cases(
    file: Path,
    skill: Skill,
    index: SkillIndex,
    findings: Findings,
    *,
    named: bool = False,
    members: Collection[str] = (),
) -> list[EvalCase] | None:
    """The file's cases, or None if only its name made it look like a trigger set."""
    suite = LocatedValue(parse_json(read_text(file), file), file, line=1)
    is_trigger_file = bool(TRIGGER_SET.fullmatch(file.name)) and _has_trigger_shape(suite.data)
    if not (named or is_trigger_file or file.name.lower() == "evals.json"):
        return None
    own_names = {
        name.lower() for name in (skill.name, skill.directory.resolve().name, *members) if name
    }
    finder, find_skill = (
        InputFinder(skill.directory, file),
        partial(index.named, near=skill.directory),
    )
    context = FileContext(findings, finder, own_names, find_skill, members)
    cases, positions = [], {False: 0, True: 0}
    top_level = words.TRIGGER_TOP_LEVEL if is_trigger_file else words.TOP_LEVEL
    for part, is_trigger in _entries(suite, context, top_level):
        is_trigger = is_trigger or is_trigger_file
        positions[is_trigger] += 1
        if isinstance(part.data, dict):
            entry = JsonCase(part, context, in_trigger_set=is_trigger)
            cases.append(entry.case(positions[is_trigger]))
        else:
            findings.problems.append(part.blame((), "a case must be an object with a `prompt`"))
    if context.ignored_keys:
        findings.notice("metadata", f"read as metadata: {', '.join(context.ignored_keys)}", file)
    for note in sorted(context.notes):
        findings.notice("check", note, file)
    return cases


def _has_trigger_shape(data: Any) -> bool:
    if isinstance(data, dict):
        roles = ((words.TRIGGER_TOP_LEVEL.get(words.normal(k)), v) for k, v in data.items())
        return any(
            isinstance(value, list) if role in _LABELS else _has_trigger_shape(value)
            for role, value in roles
            if role in _LISTS
        )
    entries = [entry for entry in data if isinstance(entry, dict)] if isinstance(data, list) else []
    return any(
        words.TRIGGER_CASE.get(name) == "triggers" or words.near_miss(name, _LABELS)
        for entry in entries
        for name in map(words.normal, entry)
    )


def _entries(suite: LocatedValue, context: FileContext, top_level: dict[str, str]) -> Entries:
    if isinstance(suite.data, list):
        return [(part, False) for part in _items(suite)]
    if not isinstance(suite.data, dict):
        raise UserError(suite.blame((), "must be an object with an `evals` list"))
    roles = {key: top_level.get(words.normal(key)) for key in suite.data}
    lists = [key for key in roles if _holds_entries(roles[key], suite.data[key])]
    if not lists and any(words.CASE.get(words.normal(key)) in ("prompt", "turns") for key in roles):
        return [(suite, False)]
    for key, role in roles.items():
        if key not in lists:
            _read_top_level_key(suite, key, role, context)
    rivals = [key for key in lists if roles[key] == "cases" and suite.data[key]]
    if len(rivals) > 1:
        raise UserError(suite.blame((rivals[1],), f"rivals the list {rivals[0]!r}; merge the two"))
    if not lists:
        raise UserError(suite.blame((), "has no list of cases; put them under `evals`"))
    entries: Entries = []
    for key in lists:
        entries += _listed_under(suite.at(key), roles[key], context)
    return entries


def _holds_entries(role: str | None, value: Any) -> bool:
    if role == "triggers":
        # Bare phrases under `triggers` describe the skill, and say nothing of what should happen.
        has_objects = isinstance(value, list) and any(isinstance(e, dict) for e in value)
        return value == [] or has_objects or _has_trigger_shape(value)
    return role in _LISTS and isinstance(value, list)


def _listed_under(
    entries: LocatedValue, role: str | None, context: FileContext
) -> Iterator[tuple[LocatedValue, bool]]:
    if isinstance(entries.data, dict):
        yield from ((part, True) for part, _ in _entries(entries, context, words.TRIGGER_TOP_LEVEL))
        return
    for part in _items(entries):
        if role in _LABELS:
            data = part.data if isinstance(part.data, dict) else {"query": part.data}
            part = LocatedValue(
                {"should_trigger": role == "should_trigger", **data}, part.file, part.line
            )
        yield part, role != "cases"


def _items(entries: LocatedValue) -> list[LocatedValue]:
    return [entries.at(index, f"case {index + 1}") for index in range(len(entries.data))]


def _read_top_level_key(
    suite: LocatedValue, key: str, role: str | None, context: FileContext
) -> None:
    name, value = words.normal(key), suite.data[key]
    if role == "label":
        if isinstance(value, str) and value.lower() not in context.own_names:
            message = f"{key} is {value!r}, which is not this skill's name"
            context.findings.notice("label", message, suite.file)
    elif role == "metadata" or words.TOP_LEVEL_METADATA.match(name):
        return
    elif role == "threshold":
        why = "at the top of a file it may be a share of cases; put it in each case"
        context.notes.add(f"`{key}` is ignored and every check must hold, as {why}")
    elif role == "triggers":
        context.ignored_keys[key] = None
    elif role in _LISTS and isinstance(value, dict):
        raise UserError(suite.blame((key,), "must be a list"))
    elif role or words.SUGGESTS_CHECKS.search(name):
        context.shared_keys[key] = value
    elif isinstance(value, list) and (meant := words.near_miss(name, _LIST_KEYS)):
        raise UserError(suite.blame((key,), f"unknown key; did you mean {meant!r}?"))
    elif isinstance(value, list) and any(map(_has_prompt, value)):
        raise UserError(suite.blame((key,), "holds cases that would not run; move them to `evals`"))
    else:
        context.ignored_keys[key] = None


def _has_prompt(entry: Any) -> bool:
    return isinstance(entry, dict) and not {"prompt", "query", "question"}.isdisjoint(entry)
