"""Turn pydantic's findings into messages that say what is wrong and how to fix it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from skill_lens_core.checks.assertions import any_kind
from skill_lens_core.errors import Problem, UserError, did_you_mean
from skill_lens_core.loading.parsing.located import Location, describe, line_at, texts_in
from skill_lens_core.models.checks import Assertion
from skill_lens_core.models.fields import PLACEHOLDER, UnquotedScalar
from skill_lens_core.text import count, shorten

Model = TypeVar("Model", bound=BaseModel)
Blame = Callable[[Location, str], Problem]

_EXPECTED = {
    "string_type": "text",
    "int_type": "a whole number",
    "float_type": "a number",
    "finite_number": "a finite number",
    "bool_type": "true or false",
    "list_type": "a list",
    "dict_type": "a mapping of keys to values",
    "model_type": "a mapping of keys to values",
    "greater_than": "above {gt:g}",
    "greater_than_equal": "at least {ge:g}",
    "less_than_equal": "at most {le:g}",
}


@dataclass(frozen=True, slots=True)
class LocatedValue:
    """A value inside a parsed file, able to blame a line for anything in it."""

    data: Any
    file: Path
    line: int | None = None
    subject: str = ""

    def at(self, step: str | int, subject: str = "") -> "LocatedValue":
        line = line_at(self.data, (step,)) or self.line
        return LocatedValue(self.data[step], self.file, line, subject or self.subject)

    def blame(self, location: Location, message: str) -> Problem:
        text = ": ".join(filter(None, (self.subject, describe(location), message)))
        return Problem(text, self.file, line_at(self.data, location) or self.line)

    def placeholders(self) -> Iterator[Problem]:
        for location, text in texts_in(self.data):
            if PLACEHOLDER in text:
                yield self.blame(location, f"replace the placeholder {PLACEHOLDER}")


def validate(model: type[Model], data: Any, blame: Blame) -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        found = error.errors(include_url=False)
    explained = [_explain(model, details) for details in found]
    # A misspelt key is one mistake, although pydantic also finds the right key missing.
    suggested = " ".join(message for _, message in explained)
    raise UserError(
        *(
            blame(location, message)
            for details, (location, message) in zip(found, explained, strict=True)
            if details["type"] != "missing" or f"mean {location[-1]!r}?" not in suggested
        )
    )


def _explain(model: type[BaseModel], details: ErrorDetails) -> tuple[Location, str]:
    # Steps such as "<lookup>" name a member of a union, not a key of the file.
    location = tuple(s for s in details["loc"] if not re.fullmatch(r"<\w+>|\[key\]", str(s)))
    kind, given, context = details["type"], details["input"], details.get("ctx", {})
    if kind == "extra_forbidden":
        hint = did_you_mean(str(location[-1]), _keys_at(model, location[:-1]))
        return location, f"unknown key; {hint}"
    if kind == "missing":
        return location, "is required"
    if kind == "literal_error":
        hint = did_you_mean(str(given), filter(None, context["expected"].split("'")[1::2]))
        return location, f"cannot be {_show(given)}; {hint}"
    if kind == "too_short":
        return location, f"needs at least {count(context['min_length'], 'item')}"
    if kind in _EXPECTED:
        expected = _EXPECTED[kind].format(**context)
        quote = "; put it in quotes" if kind == "string_type" and given is not None else ""
        return location, f"must be {expected}, not {_show(given)}{quote}"
    return location, details["msg"].removeprefix("Value error, ")


def _show(value: Any) -> str:
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    if isinstance(value, str) and not isinstance(value, UnquotedScalar):
        return f"the text {shorten(value, 60)!r}"
    return "empty" if value is None else str(value)


def _keys_at(model: type[BaseModel], location: Location) -> list[str]:
    for step in location:
        if field := model.model_fields.get(str(step)):
            model = next(_models_in(field.annotation), model)
    if model is Assertion:
        model = any_kind()
    return [field.alias or name for name, field in model.model_fields.items()]


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
