"""JSON Schemas of the files that people write, for editors."""

from typing import Any, Literal

from pydantic import BaseModel

from skill_lens_core.loading.libraries import ToolLibrary
from skill_lens_core.models.case import WrittenCase
from skill_lens_core.models.fields import UserModel
from skill_lens_core.models.guards import GuardSpec
from skill_lens_core.models.mocks import MockTool, Returns
from skill_lens_core.models.settings import Config

FileKind = Literal["evals", "library", "config"]


class ToolRef(UserModel):
    ref: str
    returns: Returns = ""


class Case(WrittenCase):
    tools: list[MockTool | ToolRef] = []  # type: ignore[assignment]  # noqa: RUF012


class EvalFile(BaseModel):
    cases: list[Case] = []
    evals: list[GuardSpec] = []
    ignore: list[str] = []
    tool_libraries: list[str] = []


def json_schema(kind: FileKind) -> dict[str, Any]:
    models: dict[str, type[BaseModel]] = {
        "evals": EvalFile,
        "library": ToolLibrary,
        "config": Config,
    }
    schema = models[kind].model_json_schema()
    if kind != "config":
        _allow_bare_values(schema)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _allow_bare_values(schema: Any) -> None:
    """In YAML, a bare number or boolean is read as text where text is expected."""
    if isinstance(schema, dict):
        if schema.get("type") == "string" and "enum" not in schema:
            schema["type"] = ["string", "number", "boolean"]
        schema = list(schema.values())
    for inner in schema if isinstance(schema, list) else ():
        _allow_bare_values(inner)
