"""Deterministic checks on the final reply or on a file."""

import asyncio
import re
from contextlib import suppress

import msgspec

from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.checks import Assertion
from skill_lens_core.models.results import Check, EvalScore, RunResult
from skill_lens_core.models.schemas import validator_for
from skill_lens_core.sandbox.files import FileTree, Missing, Refused
from skill_lens_core.text import shorten

REGEX_SECONDS = 2.0
# A search that outlasts this moves to a thread, so that it holds up no other work item.
_REGEX_INLINE_SECONDS = 0.01
_FILES_LISTED = 20
# The `regex` package, used for its time limit, gives `{e}` and `[[:digit:]]` meanings of its own.
_EXTENDED = re.compile(
    r"\\[NpP]\{[^}]*\}|\\.|(?P<set>\[\^?+\]?+(?:\\.|[^\]\\])*\])|(?P<brace>\{(?!(\d+|\d*,\d*)\}))",
    re.DOTALL | re.ASCII,
)


class AssertionEvaluator:
    name = "assertion"

    def __init__(self, max_file_bytes: int) -> None:
        self._max_file_bytes = max_file_bytes

    async def evaluate(self, case: EvalCase, result: RunResult) -> EvalScore:
        checks = []
        for index, assertion in enumerate(case.assertions):
            check_id = f"{assertion.kind}[{index}]"
            try:
                held, evidence = await self._check(assertion, result)
            except TimeoutError:
                reason = f"{check_id} ran past {REGEX_SECONDS:g} s; simplify the pattern"
                return EvalScore.error(self.name, reason)
            checks.append(Check(check_id, held, evidence, getattr(assertion, "label", "")))
        return EvalScore.of(self.name, checks)

    async def _check(self, assertion: Assertion, result: RunResult) -> tuple[bool, str]:
        if not assertion.reads_file:
            return await _check_text(assertion, "the output", result.output)
        if result.workspace is None:
            return False, "there is no workspace"
        files = FileTree(result.workspace)
        try:
            path = assertion.file or files.only_match(assertion.file_glob or [])
            if assertion.kind == "file-produced":
                files.regular_file(path)
                return True, f"{path!r} exists"
            text = files.read_text(path, self._max_file_bytes)
        except Missing as refusal:
            return False, f"{refusal}; {_listing(files)}"
        except Refused as refusal:
            return False, str(refusal)
        return await _check_text(assertion, repr(path), text)


async def _check_text(assertion: Assertion, subject: str, text: str) -> tuple[bool, str]:
    value = assertion.value or ""
    if assertion.kind == "json-schema":
        fault = _schema_fault(assertion, text)
        return not fault, f"{subject} {fault or 'satisfies the schema'}"
    if assertion.kind == "equals":
        if text.strip() == value:
            return True, f"{subject} equals {_quote(value)}"
        hint = _hint(text.strip().lower() == value.lower(), "only letter case differs")
        hint += _hint(value != value.strip(), "the value's outer whitespace can never match")
        return False, f"{subject} is {_quote(text.strip())}, not {_quote(value)}{hint}"
    if assertion.kind in ("regex", "not_regex"):
        wanted = assertion.kind == "regex"
        if (found := await search(value, text)) is not None:
            return wanted, f"{subject} has the match {_quote(found)}"
        hint = _hint(wanted and await _matches_in_any_case(value, text), "only letter case differs")
        return not wanted, f"{subject} has no match for {_quote(value)}{hint}"
    if value in text:
        return assertion.kind == "contains", f"{subject} contains {_quote(value)}"
    hint = _hint(value.lower() in text.lower(), "only letter case differs")
    return assertion.kind != "contains", f"{subject} does not contain {_quote(value)}{hint}"


async def search(pattern: str, text: str) -> str | None:
    """The first match. Raises TimeoutError past the time limit."""
    # Imported late: many suites have no regex.
    import regex

    pattern = _EXTENDED.sub(_as_re_reads_it, pattern)
    try:
        found = regex.search(pattern, text, timeout=_REGEX_INLINE_SECONDS)
    except TimeoutError:
        found = await asyncio.to_thread(
            regex.search, pattern, text, timeout=REGEX_SECONDS, concurrent=True
        )
    return found[0] if found else None


def _as_re_reads_it(token: re.Match[str]) -> str:
    if token["set"]:
        return "[" + re.sub(r"(\\.)|\[", lambda part: part[1] or r"\[", token[0][1:], flags=re.S)
    return r"\{" if token["brace"] else token[0]


async def _matches_in_any_case(pattern: str, text: str) -> bool:
    with suppress(TimeoutError):
        return await search(f"(?i){pattern}", text) is not None
    return False


def _schema_fault(assertion: Assertion, text: str) -> str:
    try:
        document = msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        return f"is not JSON: {error}"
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
