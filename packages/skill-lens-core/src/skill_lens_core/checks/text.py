"""Assertions on the text of the final reply, or of a file."""

import re
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from skill_lens_core.checks import formatting
from skill_lens_core.checks.subjects import texts_within
from skill_lens_core.matching.dialects import Dialect, search_in, valid_in
from skill_lens_core.matching.globs import glob_label
from skill_lens_core.matching.regex import BOM, compile_pattern, reject_match_all, search
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.checks import Assertion
from skill_lens_core.models.conditions import FinishedRun, Verdict
from skill_lens_core.models.fields import Count, Flag
from skill_lens_core.models.results import RunResult
from skill_lens_core.text import count, shorten

# Models spell their tags as <think>, [THINK], ◁think▷ or <|channel|>.
_OPENS, _CLOSES = r"[<\[◁][^\w\s]*", r"[^\w\s]*[>\]▷]"
_EMPHASIS = re.compile(r"(\*{1,3})([^\s*][^*\n]{0,500}?)(?<!\s)\1")
_SHORT_REPLIES = ("q", "7", "?")
_OUTER_TAG = re.compile(r"\A[<\[◁]\|?([\w:]+)\|?[>\]▷]|[<\[◁]/([\w:]+)[>\]▷]\Z")


class TextAssertion(Assertion):
    """An assertion on the final reply, or on the file that `file` or `file_glob` names."""

    negated: ClassVar[bool] = False
    """It holds when `examine` finds no match."""

    @abstractmethod
    async def examine(self, text: str) -> Verdict:
        """Whether the text matches. The evidence follows its subject, as in "has 3 words"."""

    def sought_text(self) -> str:
        """What it looks for. If that is the reasoning's own tag, it is shown the reasoning too."""
        return ""

    async def grade(self, run: FinishedRun) -> Verdict:
        if not self.reads_file:
            return await self._grade_reply(run.result)
        path = run.find_file(self.file, self.file_glob)
        return await self._grade_text(repr(path), await run.readable_text(path))

    async def _grade_reply(self, result: RunResult) -> Verdict:
        if result.reasoning and _names_a_tag(self.sought_text(), result.reasoning):
            whole = result.reasoning + result.output
            return await self._grade_text("the output with its reasoning", whole)
        passed, evidence, *_ = await self._grade_text("the output", result.output)
        is_in_the_output = passed != self.negated
        if result.reasoning and not is_in_the_output:
            with suppress(TimeoutError):
                in_reasoning = await self.examine(_OUTER_TAG.sub("", result.reasoning))
                if in_reasoning.passed:
                    evidence += " (it is only in the model's reasoning)"
        return Verdict(passed, evidence)

    async def _grade_text(self, subject: str, text: str) -> Verdict:
        matched, finding, *_ = await self.examine(text)
        return Verdict(matched != self.negated, f"{subject} {finding}")


class _Search(TextAssertion):
    value: str
    ignore_case: Flag = False
    within: Literal["any-file", "conversation", "reply-and-files"] | None = None
    """Several texts, of which any may have the match."""
    turn: Annotated[Count, Field(ge=1)] | None = None

    @model_validator(mode="after")
    def _is_not_empty(self) -> Self:
        if not self.value:
            raise ValueError(f"{self.kind} with an empty `value` checks nothing")
        return self

    @model_validator(mode="after")
    def _has_one_subject(self) -> Self:
        if self.turn and (self.within or self.reads_file):
            raise ValueError("`turn` names a reply; remove `within` and any file")
        if self.within and self.reads_file != (self.within == "any-file"):
            raise ValueError("`file` and `file_glob` go with `within: any-file`, and no other")
        return self

    def needs_workspace(self) -> bool:
        return self.reads_file or self.within == "reply-and-files"

    def mistakes(self, case: EvalCase) -> Iterator[str]:
        if self.turn and self.turn > len(case.prompts):
            yield f"`turn` is {self.turn}, but the case has {count(len(case.prompts), 'prompt')}"

    async def grade(self, run: FinishedRun) -> Verdict:
        if self.turn:
            replies = [prompt.output for prompt in run.result.prompts]
            return await self._grade_text(
                f"reply {self.turn}", "".join(replies[self.turn - 1 :][:1])
            )
        if self.within is None:
            return await super().grade(run)
        verdicts = []
        async for subject, text in texts_within(self.within, self.globs, run):
            verdicts.append(await self._grade_text(subject, text))
            if verdicts[-1].passed != self.negated:
                return verdicts[-1]
        if not verdicts:
            return Verdict(self.negated, f"no file matches {self.file or glob_label(self.globs)!r}")
        others = f" (nor {count(len(verdicts) - 1, 'other text')})" if verdicts[1:] else ""
        return Verdict(self.negated, verdicts[0].evidence + others)

    def sought_text(self) -> str:
        return self.value


class Contains(_Search):
    """The text holds `value`."""

    async def examine(self, text: str) -> Verdict:
        value = self.value
        plain = _as_read_for(value, text)
        if value in plain or (self.ignore_case and value.lower() in plain.lower()):
            return Verdict(True, f"contains {_quote(value)}")

        async def matches(tidy: formatting.Tidy) -> bool:
            return tidy(value).strip() != "" and tidy(value) in tidy(plain)

        hint = ""
        if formatting.letters_and_digits(value) in formatting.letters_and_digits(plain):
            hint = await formatting.difference(formatting.IN_TEXT, matches)
        return _miss(f"does not contain {_quote(value)}", hint)


class NotContains(Contains):
    """The text does not hold `value`. A reply's emphasis, as in `**30** days`, hides nothing."""

    negated: ClassVar[bool] = True

    async def examine(self, text: str) -> Verdict:
        as_written = await super().examine(text)
        if as_written.passed or "*" not in text or self.reads_file or self.within:
            return as_written
        as_read = await super().examine(_EMPHASIS.sub(r"\2", text))
        return as_read if as_read.passed else as_written


class Regex(_Search):
    """The pattern `value` matches somewhere in the text."""

    dialect: Dialect | None = None
    """Whose syntax it is, if not Python's."""

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if self.dialect:
            valid_in(self.dialect, self.value)
        else:
            reject_match_all(self.value)
        if self.ignore_case:
            raise ValueError("a regex has its own flags; start it with (?i)")
        return self

    def can_ask_for_no_reply(self) -> bool:
        if self.reads_file or self.negated or self.dialect:
            return False
        # A pattern such as `^(?!.*refund)` allows an empty reply, but does not ask for one.
        pattern = compile_pattern(self.value)
        return not any(pattern.search(reply) for reply in _SHORT_REPLIES)

    async def examine(self, text: str) -> Verdict:
        pattern = self.value
        if self.dialect:
            if (found := await search_in(self.dialect, pattern, text)) is None:
                return Verdict(False, f"has no match for {_quote(pattern)}")
            return Verdict(True, f"has the match {_quote(found)}")
        if (found := await search(pattern, text)) is not None:
            return Verdict(True, f"has the match {_quote(found)}")

        async def matches(tidy: formatting.Tidy) -> bool:
            return await search(pattern, tidy(text)) is not None

        hint = ""
        with suppress(TimeoutError):
            if await search(f"(?i){pattern}", text) is not None:
                hint = "only letter case differs"
            else:
                hint = await formatting.difference(formatting.MARKUP, matches)
        return _miss(f"has no match for {_quote(pattern)}", hint)


class NotRegex(Regex):
    """The pattern `value` matches nowhere in the text."""

    negated: ClassVar[bool] = True


class Equals(TextAssertion):
    """The text is `value`, but for whitespace around it."""

    value: str

    def sought_text(self) -> str:
        return self.value

    def can_ask_for_no_reply(self) -> bool:
        return not self.reads_file

    async def examine(self, text: str) -> Verdict:
        value = self.value
        plain = _as_read_for(value, text).strip()
        if plain == value:
            return Verdict(True, f"equals {_quote(value)}")

        async def matches(tidy: formatting.Tidy) -> bool:
            tidied = tidy(value).strip()
            return tidied != "" and tidied == tidy(plain).strip()

        if value != value.strip():
            hint = "the value's outer whitespace can never match"
        else:
            hint = await formatting.difference(formatting.AROUND_TEXT, matches)
        if not hint and value and re.search(rf"(?<!\w){re.escape(value)}(?!\w)", plain):
            hint = "the value is there, among other text"
        return _miss(f"is {_quote(text.strip())}, not {_quote(value)}", hint)


def _names_a_tag(value: str, reasoning: str) -> bool:
    """Whether the value has the reasoning's own tag. The plain word, as in "I think", is not it."""
    if not (tags := _OUTER_TAG.findall(reasoning)):
        return False
    # The closing tag is the surer, since reasoning may lack its opening one.
    name = "".join(tags[-1])
    return bool(re.search(f"{_OPENS}{name}|{name}{_CLOSES}", value))


def _as_read_for(value: str, text: str) -> str:
    """The text with LF line ends and no byte order mark, unless the value spells them."""
    if BOM not in value:
        text = text.removeprefix(BOM)
    if "\r" not in value:
        text = text.replace("\r\n", "\n")
    return text


def _miss(finding: str, hint: str) -> Verdict:
    return Verdict(False, f"{finding} ({hint})" if hint else finding)


def _quote(text: str) -> str:
    return repr(shorten(text, 200))
