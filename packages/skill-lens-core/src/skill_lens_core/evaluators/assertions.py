"""Deterministic checks on the final reply or on a file."""

from contextlib import suppress

import msgspec

from skill_lens_core.guards.code import CheckCode
from skill_lens_core.guards.moment import GuardBroke, Moment
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.checks import Assertion
from skill_lens_core.models.patterns import REGEX_SECONDS, search
from skill_lens_core.models.results import Check, EvalScore, RunResult
from skill_lens_core.models.schemas import validator_for
from skill_lens_core.sandbox.files import FileTree, Missing, Refused
from skill_lens_core.text import shorten

_FILES_LISTED = 20


class AssertionEvaluator:
    name = "assertion"

    def __init__(self, max_file_bytes: int, code: CheckCode | None = None) -> None:
        self._max_file_bytes, self._code = max_file_bytes, code

    async def evaluate(self, case: EvalCase, result: RunResult) -> EvalScore:
        checks = []
        for index, assertion in enumerate(case.assertions):
            check_id = f"{assertion.kind}[{index}]"
            try:
                held, evidence = await self._check(assertion, case, result)
            except TimeoutError:
                reason = f"{check_id} ran past {REGEX_SECONDS:g} s; simplify the pattern"
                return EvalScore.error(self.name, reason)
            except GuardBroke as fault:
                return EvalScore.error(self.name, f"{check_id} {fault}")
            checks.append(Check(check_id, held, evidence, getattr(assertion, "label", "")))
        return EvalScore.of(self.name, checks)

    async def _check(
        self, assertion: Assertion, case: EvalCase, result: RunResult
    ) -> tuple[bool, str]:
        if assertion.runs_code and self._code:
            task, skill = "\n\n".join(case.prompts), result.prompts[-1].forced
            moment = Moment("post_run", task, result.workspace, result.output, result.tool_calls)
            return await self._code.run(case.code[assertion.value or ""], moment, skill)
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
