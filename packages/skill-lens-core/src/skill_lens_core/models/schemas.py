"""JSON Schema 2020-12, with no reference ever fetched."""

import json
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator

from skill_lens_core.models.fields import JsonObject
from skill_lens_core.text import shorten

if TYPE_CHECKING:
    from jsonschema_rs import Draft202012Validator


def validator_for(schema: dict[str, Any]) -> "Draft202012Validator":
    return _compile(json.dumps(schema))


@lru_cache(maxsize=1024)
def _compile(schema: str) -> "Draft202012Validator":
    # Imported late: most suites have no schema.
    from jsonschema_rs import Draft202012Validator

    return Draft202012Validator(json.loads(schema), validate_formats=False, retriever=_refuse)


def _refuse(uri: str) -> Any:
    raise ValueError("references are never fetched; put the schema under $defs")


def valid_schema(schema: dict[str, Any]) -> dict[str, Any]:
    try:
        validator_for(schema)
    except Exception as error:
        reason = shorten(str(error).partition("\n")[0], 300)
        raise ValueError(f"not a valid JSON Schema: {reason}") from None
    return schema


JsonSchema = Annotated[JsonObject, AfterValidator(valid_schema)]
