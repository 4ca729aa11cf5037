"""Hooks on an SDK's HTTP client that tell what failed, whichever framework holds the client."""

import json
import re
from contextlib import suppress
from typing import Any

from skill_lens_core.model_adapter import Rejected, status_of_stream_error
from skill_lens_frameworks.endpoint import ModelEndpoint

# Core's own deadline cannot tell whether a request went out, so these must end before it.
_SHARE_OF_TIMEOUT_TO_CONNECT = 0.8
_MAY_HOLD_AN_ERROR = re.compile(rb'"error"\s*:\s*[{"]|"type"\s*:\s*"error"')
_EVENT_DATA = re.compile(rb"^data:(.*)", re.M)


def add_hooks(client: Any, endpoint: ModelEndpoint) -> None:
    """Add the hooks to an asynchronous httpx client, of either major version."""
    seconds = endpoint.choice.timeout_seconds * _SHARE_OF_TIMEOUT_TO_CONNECT

    async def limit_time_to_connect(request: Any) -> None:
        limits = request.extensions.get("timeout", {})
        request.extensions["timeout"] = limits | {"connect": seconds, "pool": seconds}

    async def raise_error_in_a_200(response: Any) -> None:
        if response.status_code != 200:
            return
        # No reply is used before it is whole, so a stream may as well be read here.
        if not _MAY_HOLD_AN_ERROR.search(await response.aread()):
            return
        is_stream = "event-stream" in response.headers.get("content-type", "")
        error, had_output = _error_and_output(response.content, is_stream=is_stream)
        if error:
            body = json.dumps({"error": error})
            status = status_of_stream_error(body)
            raise Rejected(
                endpoint.source, status, response.headers, body, may_be_billed=had_output
            )

    client.event_hooks["request"].append(limit_time_to_connect)
    client.event_hooks["response"].append(raise_error_in_a_200)


def _error_and_output(content: bytes, *, is_stream: bool) -> tuple[Any, bool]:
    """The first error in a body or a stream, and whether the model had begun to write by then."""
    had_output = False
    parts = _EVENT_DATA.findall(content) if is_stream else [content]
    for part in parts:
        # What is malformed in another way is the framework's to report.
        with suppress(ValueError, RecursionError, AttributeError, TypeError, LookupError):
            data = json.loads(part)
            reply = data.get("response") or data
            choice = (reply.get("choices") or [{}])[0]
            had_output = had_output or _has_output(reply, choice)
            if error := reply.get("error") or choice.get("error"):
                return error, had_output
            if data.get("type") == "error":
                return data, had_output
    return None, had_output


def _has_output(reply: dict[str, Any], choice: dict[str, Any]) -> bool:
    message = choice.get("message") or choice.get("delta") or {}
    usage = reply.get("usage") or {}
    return (
        any(reply.get(name) for name in ("output", "content", "content_block", "delta"))
        or any(value for name, value in message.items() if name != "role")
        or any(usage.get(name) for name in ("output_tokens", "completion_tokens"))
    )
