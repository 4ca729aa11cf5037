"""waza's graders as our checks. Each reader's keywords are the keys of that grader's `config`."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any, Literal

from skill_lens_core.loading.formats.foreign.translation import (
    Keys,
    TranslationArg,
    mapping,
    read_keys,
    refuse_others,
)
from skill_lens_core.loading.parsing.text import read_text
from skill_lens_core.models.fields import Count, Flag, JsonObject, NonBlank, SafePath

Texts = tuple[str, ...]
_ORDERS = {"exact_match": "exact", "in_order": "given", "any_order": "any"}


def _text(
    translation: TranslationArg,
    /,
    *,
    contains: Texts = (),
    not_contains: Texts = (),
    contains_cs: Texts = (),
    not_contains_cs: Texts = (),
    regex_match: Texts = (),
    regex_not_match: Texts = (),
) -> None:
    for kind, values, keys in (
        ("contains", contains, {"ignore_case": True}),
        ("not_contains", not_contains, {"ignore_case": True}),
        ("contains", contains_cs, {}),
        ("not_contains", not_contains_cs, {}),
        ("regex", regex_match, {"dialect": "go"}),
        ("not_regex", regex_not_match, {"dialect": "go"}),
    ):
        for value in values:
            translation.check(kind, value=value, **keys)


def _regex(
    translation: TranslationArg, /, *, must_match: Texts = (), must_not_match: Texts = ()
) -> None:
    _text(translation, regex_match=must_match, regex_not_match=must_not_match)


def _keyword(
    translation: TranslationArg, /, *, must_contain: Texts = (), must_not_contain: Texts = ()
) -> None:
    _text(translation, contains=must_contain, not_contains=must_not_contain)


def _file(
    translation: TranslationArg,
    /,
    *,
    must_exist: Texts = (),
    must_not_exist: Texts = (),
    content_patterns: tuple[Keys, ...] = (),
) -> None:
    for path in must_exist:
        translation.check("file-exists", file=path, what="anything")
    for path in must_not_exist:
        translation.check("file-absent", file=path)
    for patterns in content_patterns:
        read_keys(_content_patterns, translation, patterns)


def _content_patterns(
    translation: TranslationArg, /, *, path: str, must_match: Texts = (), must_not_match: Texts = ()
) -> None:
    for kind, patterns in (("regex", must_match), ("not_regex", must_not_match)):
        for pattern in patterns:
            translation.check(kind, value=pattern, dialect="go", file=path)


def _diff(translation: TranslationArg, /, *, expected_files: list[Keys]) -> None:
    for file in expected_files:
        read_keys(_expected_file, translation, file)


def _expected_file(
    translation: TranslationArg,
    /,
    *,
    path: str,
    snapshot: SafePath | None = None,
    contains: Texts = (),
) -> None:
    translation.check("file-exists", file=path)
    if snapshot:
        file = translation.source(f"fixtures/{snapshot}", snapshot)
        translation.check("equals", value=read_text(file).strip(), file=path)
    for fragment in contains:
        value = fragment[1:].strip() if fragment.startswith(("+", "-")) else fragment
        translation.check(
            "not_contains" if fragment[:1] == "-" else "contains", value=value, file=path
        )


def _code(
    translation: TranslationArg, /, *, assertions: Texts, language: Literal["python"] = "python"
) -> None:
    for assertion in assertions:
        translation.check("expression", value=assertion)


def _json_schema(translation: TranslationArg, /, *, schema: JsonObject) -> None:
    translation.check("json-schema", json_schema=schema)


def behavior(
    translation: TranslationArg,
    /,
    *,
    max_tool_calls: Count = 0,
    max_tokens: Count = 0,
    max_duration_ms: Count = 0,
    max_response_time_ms: Count = 0,
    required_tools: Texts = (),
    forbidden_tools: Texts = (),
) -> None:
    """A limit of 0 is no limit."""
    if max_tool_calls or required_tools or forbidden_tools:
        required, forbidden = map(_named, required_tools), map(_named, forbidden_tools)
        lists = {"required": list(required), "forbidden": list(forbidden)}
        translation.check("tool-calls", max_calls=max_tool_calls or None, **lists)
    limits = {"max_tokens": max_tokens, "max_latency_ms": max_duration_ms or max_response_time_ms}
    for key, limit in limits.items():
        if limit:
            budget = translation.keys.setdefault("budget", {})
            budget[key] = min(limit, budget.get(key, limit))


def _named(tool: str) -> Keys:
    return {"name": f"^{re.escape(tool)}$"}


def _tool_constraint(
    translation: TranslationArg,
    /,
    *,
    expect_tools: tuple[Any, ...] = (),
    reject_tools: tuple[Any, ...] = (),
) -> None:
    required, forbidden = list(map(_tool, expect_tools)), list(map(_tool, reject_tools))
    translation.check("tool-calls", required=required, forbidden=forbidden)


def _tool(entry: object) -> Keys:
    keys = {"tool": entry} if isinstance(entry, str) else mapping(entry)
    patterns = {f"{argument}_pattern": argument for argument in ("command", "skill", "path")}
    refuse_others(keys, ["tool", *patterns])
    given = {key: f"(?i){str(value).removeprefix('(?i)')}" for key, value in keys.items() if value}
    arguments = {patterns[key]: pattern for key, pattern in given.items() if key != "tool"}
    return {"name": given.get("tool"), "args": arguments}


def _action_sequence(
    translation: TranslationArg,
    /,
    *,
    expected_actions: Texts,
    matching_mode: Literal["exact_match", "in_order_match", "any_order_match"],
) -> None:
    if matching_mode == "any_order_match":
        times = Counter(expected_actions)
        translation.check(
            "tool-calls", required=[_named(one) | {"min_count": times[one]} for one in times]
        )
    else:
        most = len(expected_actions) if matching_mode == "exact_match" else None
        translation.check("tool-calls", order=list(map(_named, expected_actions)), max_calls=most)


def _skill_invocation(
    translation: TranslationArg,
    /,
    *,
    required_skills: list[str] | None = None,
    forbidden_skills: list[str] | None = None,
    mode: Literal["exact_match", "in_order", "any_order"] = "any_order",
    allow_extra: Flag = True,
) -> None:
    names = {"required": required_skills, "forbidden": forbidden_skills}
    translation.check("skills", **names, order=_ORDERS[mode], allow_others=allow_extra)
    translation.keys["mode"] = "offered"


def _prompt(
    translation: TranslationArg,
    /,
    *,
    prompt: NonBlank,
    model: str | None = None,
    continue_session: Flag = False,
) -> None:
    translation.statement(f"A grader with these instructions would pass the work: {prompt.strip()}")
    translation.note_settings(judge_model=model)


GRADERS: dict[str, Callable[..., None]] = {
    "text": _text,
    "regex": _regex,
    "keyword": _keyword,
    "file": _file,
    "diff": _diff,
    "code": _code,
    "json_schema": _json_schema,
    "behavior": behavior,
    "tool_constraint": _tool_constraint,
    "action_sequence": _action_sequence,
    "skill_invocation": _skill_invocation,
    "prompt": _prompt,
}
