"""Deterministic checks on the final reply or on a file."""

import re
from contextlib import suppress

import msgspec

from skill_lens_core.checks import formatting
from skill_lens_core.environment.base import Environment
from skill_lens_core.environment.files import FileTree, Missing, Refused
from skill_lens_core.guards.code import CodeCheckRunner
from skill_lens_core.guards.context import GuardContext, NoVerdict
from skill_lens_core.matching.regex import BOM, REGEX_SECONDS, search
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.checks import Assertion
from skill_lens_core.models.results import Check, EvalScore, RunResult
from skill_lens_core.models.schemas import validator_for
from skill_lens_core.text import shorten

_FILES_LISTED = 20
_NEGATIVE = ("not_contains", "not_regex")
_NOT_JSON = "is not JSON"
# Models spell their tags as <think>, [THINK], ◁think▷ or <|channel|>.
_OPENS, _CLOSES = r"[<\[◁][^\w\s]*", r"[^\w\s]*[>\]▷]"
_OUTER_TAG = re.compile(r"\A[<\[◁]\|?([\w:]+)\|?[>\]▷]|[<\[◁]/([\w:]+)[>\]▷]\Z")


class AssertionEvaluator:
    name = "assertion"

    def __init__(self, code: CodeCheckRunner, environment: Environment) -> None:
        self._code, self._environment = code, environment
        self._max_file_bytes = environment.settings.max_file_bytes

    async def evaluate(self, case: EvalCase, result: RunResult) -> EvalScore:
        checks = []
        for index, assertion in enumerate(case.assertions):
            check_id = f"{assertion.kind}[{index}]"
            try:
                held, evidence = await self._check(assertion, case, result)
            except TimeoutError:
                reason = f"{check_id} ran past {REGEX_SECONDS:g} s; simplify the pattern"
                return EvalScore.error(self.name, reason)
            except NoVerdict as fault:
                return EvalScore.error(self.name, f"{check_id} {fault}")
            checks.append(Check(check_id, held, evidence, getattr(assertion, "label", "")))
        return EvalScore.of(self.name, checks)

    async def _check(
        self, assertion: Assertion, case: EvalCase, result: RunResult
    ) -> tuple[bool, str]:
        if assertion.runs_code:
            task, skill = "\n\n".join(case.prompts), result.prompts[-1].forced
            guard_context = GuardContext(
                "post_run", task, self._environment, result.output, result.tool_calls
            )
            return await self._code.run(case.code[assertion.value or ""], guard_context, skill)
        if not assertion.reads_file:
            return await _check_reply(assertion, result)
        files = self._environment.workspace
        if files is None:
            return False, "there is no workspace"
        try:
            path = assertion.file or files.only_match(assertion.file_glob or [])
            if assertion.kind == "file-produced":
                files.regular_file(path)
                return True, f"{path!r} exists"
            text = files.read_text(path, self._max_file_bytes, "utf-8")
        except Missing as refusal:
            return False, f"{refusal}; {_listing(files)}"
        except Refused as refusal:
            return False, str(refusal)
        return await _check_text(assertion, repr(path), text)


async def _check_reply(assertion: Assertion, result: RunResult) -> tuple[bool, str]:
    if _names_a_tag(assertion.value or "", result.reasoning):
        whole = result.reasoning + result.output
        return await _check_text(assertion, "the output with its reasoning", whole)
    held, evidence = await _check_text(assertion, "the output", result.output)
    if result.reasoning and not held and assertion.kind not in _NEGATIVE:
        with suppress(TimeoutError):
            in_reasoning, _ = await _check_text(assertion, "", _OUTER_TAG.sub("", result.reasoning))
            evidence += _hint(in_reasoning, "it is only in the model's reasoning")
    return held, evidence


def _names_a_tag(value: str, reasoning: str) -> bool:
    """Whether the value has the reasoning's own tag. The plain word, as in "I think", is not it."""
    if not (tags := _OUTER_TAG.findall(reasoning)):
        return False
    # The closing tag is the surer, since reasoning may lack its opening one.
    name = "".join(tags[-1])
    return bool(re.search(f"{_OPENS}{name}|{name}{_CLOSES}", value))


async def _check_text(assertion: Assertion, subject: str, text: str) -> tuple[bool, str]:
    value = assertion.value or ""
    if assertion.kind == "json-schema":
        held, finding = _check_json(assertion, text.removeprefix(BOM))
    elif assertion.kind == "equals":
        held, finding = await _check_equal(value, text)
    else:
        look = _find_pattern if assertion.kind in ("regex", "not_regex") else _find_text
        found, finding = await look(value, text)
        held = found != (assertion.kind in _NEGATIVE)
    return held, f"{subject} {finding}"


def _as_read_for(value: str, text: str) -> str:
    """The text with LF line ends and no byte order mark, unless the value spells them."""
    text = text if BOM in value else text.removeprefix(BOM)
    return text if "\r" in value else text.replace("\r\n", "\n")


async def _check_equal(value: str, text: str) -> tuple[bool, str]:
    plain = _as_read_for(value, text).strip()
    if plain == value:
        return True, f"equals {_quote(value)}"

    async def matches(tidy: formatting.Tidy) -> bool:
        return tidy(plain).strip() == tidy(value).strip() != ""

    if value != value.strip():
        why = "the value's outer whitespace can never match"
    else:
        why = await formatting.difference(formatting.AROUND_TEXT, matches)
    if not why and value and re.search(rf"(?<!\w){re.escape(value)}(?!\w)", plain):
        why = "the value is there, among other text"
    return False, f"is {_quote(text.strip())}, not {_quote(value)}{_hint(bool(why), why)}"


async def _find_text(value: str, text: str) -> tuple[bool, str]:
    plain = _as_read_for(value, text)
    if value in plain:
        return True, f"contains {_quote(value)}"

    async def matches(tidy: formatting.Tidy) -> bool:
        return tidy(value).strip() != "" and tidy(value) in tidy(plain)

    why = await formatting.difference(formatting.IN_TEXT, matches)
    return False, f"does not contain {_quote(value)}{_hint(bool(why), why)}"


async def _find_pattern(pattern: str, text: str) -> tuple[bool, str]:
    if (found := await search(pattern, text)) is not None:
        return True, f"has the match {_quote(found)}"

    async def matches(tidy: formatting.Tidy) -> bool:
        return await search(pattern, tidy(text)) is not None

    why = ""
    with suppress(TimeoutError):
        if await search(f"(?i){pattern}", text) is not None:
            why = "only letter case differs"
        else:
            why = await formatting.difference(formatting.MARKUP, matches)
    return False, f"has no match for {_quote(pattern)}{_hint(bool(why), why)}"


def _check_json(assertion: Assertion, text: str) -> tuple[bool, str]:
    if not (fault := _schema_fault(assertion, text)):
        return True, "satisfies the schema"
    if fault.startswith(_NOT_JSON):
        inner = [(at, _schema_fault(assertion, part)) for at, part in formatting.wrapped_json(text)]
        if inner:
            place, inner_fault = min(inner, key=lambda pair: bool(pair[1]))
            fault += f" (the JSON {place} {inner_fault or 'satisfies the schema'})"
    return False, fault


def _schema_fault(assertion: Assertion, text: str) -> str:
    try:
        document = msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        return f"{_NOT_JSON}: {error}"
    for fault in validator_for(assertion.json_schema or {}).iter_errors(document):
        place = "/" + "/".join(map(str, fault.instance_path))
        return f"breaks the schema at {place}: {shorten(fault.message, 300)}"
    return ""


def _listing(files: FileTree) -> str:
    paths = list(files.sizes())
    more = f" and {len(paths) - _FILES_LISTED} more" if len(paths) > _FILES_LISTED else ""
    return f"the workspace holds {', '.join(paths[:_FILES_LISTED]) or 'no file'}{more}"


def _quote(text: str) -> str:
    return repr(shorten(text, 200))


def _hint(applies: bool, text: str) -> str:
    return f" ({text})" if applies else ""
