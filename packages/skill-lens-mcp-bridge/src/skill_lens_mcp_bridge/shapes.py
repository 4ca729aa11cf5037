"""The spec that the bridge reads and the events that it records, as plain JSON data."""

from typing import Any, Literal, NotRequired, TypedDict


class Lookup(TypedDict):
    when: NotRequired[dict[str, Any]]
    value: str


class ToolSpec(TypedDict):
    name: str
    description: str
    input_schema: dict[str, Any]
    returns: str | list[str] | list[Lookup]


class Spec(TypedDict):
    version: str
    """What clients are told is the server's version."""
    record: str
    """The file that gains one `Event` a line, or "" for none."""
    no_match: str
    """The reply when no lookup entry matches, with `{name}` and `{arguments}` filled in."""
    tools: list[ToolSpec]


class ListEvent(TypedDict):
    event: Literal["list"]


class CallEvent(TypedDict):
    event: Literal["call"]
    name: str
    arguments: dict[str, Any]


Event = ListEvent | CallEvent
