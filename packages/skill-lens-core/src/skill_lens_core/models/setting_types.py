"""The types of the settings' values, each with the check of what a user may write."""

import re
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    Strict,
)

from skill_lens_core.matching.hosts import Host
from skill_lens_core.models.fields import Amount, NonBlank, either


def _endpoint(url: str) -> str:
    if not url:
        return url
    # The URL stays out of these messages, since it may hold a secret.
    try:
        parts = urlsplit(url.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise ValueError("must be an http(s) URL with a host, such as http://localhost:8080/v1")
    if "@" in parts.netloc:
        raise ValueError("must not hold a user or password; put the key in the environment")
    return url.strip()


def _path_text(path: Any) -> Any:
    return str(path) if isinstance(path, Path) else path


def _no_repeats(names: list[str]) -> list[str]:
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"{name!r} is named twice")
    return names


def _by_extension(interpreters: dict[str, list[str]]) -> dict[str, list[str]]:
    return {key.lower().lstrip("."): argv for key, argv in interpreters.items()}


_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def _seconds(age: Any) -> float:
    if isinstance(age, timedelta):
        return age.total_seconds()
    if found := re.fullmatch(
        r"(\d+(?:\.\d+)?) *(s|m|h|d)(?:econd|inute|our|ay)?s?", str(age).strip()
    ):
        return float(found[1]) * _SECONDS[found[2]]
    raise ValueError(f'must be a number and a unit, such as "7d", "12h" or "30m", not {age!r}')


def _shard(text: Any) -> str:
    found = re.fullmatch(r"\s*(\d{1,4})\s*/\s*(\d{1,4})\s*", str(text))
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise ValueError(f"must be I/N, as in 2/4, with 1 <= I <= N <= 9999, not {text!r}")
    return f"{int(found[1])}/{int(found[2])}"


def _host(text: str) -> str:
    Host.parse(text)
    return text


def _endpoint_host(text: str) -> str:
    if not re.fullmatch(r"[\w.:\[\]-]+", text):
        raise ValueError('must be a host, such as "llm.example.com" or "localhost:8080"')
    return text.lower()


def _target_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise ValueError("a target's name may hold only letters, digits, `_`, `.` and `-`")
    return name


TargetName = Annotated[str, AfterValidator(_target_name)]
ReasoningEffort = Literal["", "none", "minimal", "low", "medium", "high", "xhigh", "max"]
ServiceTier = Literal["", "flex"]
HostEntry = Annotated[str, AfterValidator(_host)]
PathText = Annotated[str, BeforeValidator(_path_text)]
ShardName = Annotated[str, BeforeValidator(_shard)]
Duration = Annotated[float, PlainValidator(_seconds, json_schema_input_type=str)]
Fraction = Annotated[float, Strict(), Field(ge=0, le=1)]
Positive = Annotated[float, Strict(), Field(gt=0)]
Size = Annotated[int, Strict(), Field(gt=0)]
Endpoint = Annotated[str, AfterValidator(_endpoint)]
EndpointHost = Annotated[str, AfterValidator(_endpoint_host)]
Temperature = Annotated[Amount | Literal["unset"], either('a number from 0 up, or "unset"')]
SandboxMode = Literal["required", "auto", "off"]
Names = Annotated[
    list[NonBlank],
    BeforeValidator(
        lambda names: [names] if isinstance(names, str) else names,
        json_schema_input_type=str | list[str],
    ),
    AfterValidator(_no_repeats),
]
Argv = Annotated[list[NonBlank], Field(min_length=1)]


Interpreters = Annotated[dict[str, Argv], AfterValidator(_by_extension)]
