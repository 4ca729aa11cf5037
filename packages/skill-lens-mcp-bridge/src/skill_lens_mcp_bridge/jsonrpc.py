"""JSON-RPC 2.0 over two byte streams, one message a line."""

from __future__ import annotations

import json
import re
from itertools import islice

from skill_lens_mcp_bridge.decoding import NotJson, OverLimit, decode, without_surrogates

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, BinaryIO, Protocol

    class Server(Protocol):
        takes_batches: bool

        def answer(
            self, method: str, params: dict[str, Any], *, batched: bool
        ) -> dict[str, Any]: ...


MAX_LINE_BYTES = 8 * 2**20
MAX_LINE_VALUES = 250_000
_END_BYTES = 1024

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603


class RpcError(Exception):
    """An error to send back in place of a result."""

    def __init__(self, code: int, message: str, **data: object) -> None:
        self.error: dict[str, object] = {"code": code, "message": message}
        if data:
            self.error["data"] = data

    def response(self, request_id: object = None) -> dict[str, Any]:
        return {"jsonrpc": "2.0", "id": request_id, "error": self.error}


def serve(server: Server, requests: BinaryIO, responses: BinaryIO) -> None:
    """Answer each line of `requests` until the stream ends."""
    for line, whole in _lines(requests):
        responses.writelines(_output(server, line, whole))
        responses.flush()


def _lines(stream: BinaryIO) -> Iterator[tuple[bytes, bool]]:
    """Each line and whether it is whole. Of one over the limit, only the two ends are kept."""
    while line := stream.readline(MAX_LINE_BYTES + 1):
        if line.endswith(b"\n") or len(line) <= MAX_LINE_BYTES:
            if not line.isspace():
                yield line, True
            continue
        tail = line[-_END_BYTES:]
        while not tail.endswith(b"\n") and (more := stream.readline(2**16)):
            tail = (tail + more)[-_END_BYTES:]
        yield line[:_END_BYTES] + tail, False


def _output(server: Server, line: bytes, whole: bool) -> Iterator[bytes]:
    """The bytes that answer one line. A notification gets none."""
    response: dict[str, Any] | None
    try:
        _check_size(line, whole)
        message = decode(line)
    except OverLimit as error:
        response = RpcError(INVALID_REQUEST, f"The line {error}").response(_outer_id(line))
    except NotJson as error:
        response = RpcError(PARSE_ERROR, f"The line {error}").response()
    else:
        if isinstance(message, list) and message and server.takes_batches:
            yield from _batch_output(server, message)
            return
        response = _respond(server, message)
    if response:
        yield _encode(response) + b"\n"


def _check_size(line: bytes, whole: bool) -> None:
    """Raise OverLimit if the line has too many bytes or too many values.

    Values are counted before parsing, since a two-byte `[]` takes sixty bytes as a list.
    """
    if not whole:
        raise OverLimit(f"is over the limit of {MAX_LINE_BYTES:,} bytes")
    if len(line) > MAX_LINE_VALUES:
        # A value follows each bracket or comma that is outside a string.
        tokens = re.finditer(rb'"(?:[^"\\]++|\\.)*+"?|([\[{,])', line)
        value_starts = (token for token in tokens if token[1])
        past_the_limit = islice(value_starts, MAX_LINE_VALUES, None)
        if any(past_the_limit):
            raise OverLimit(f"holds more than the limit of {MAX_LINE_VALUES:,} values")


def _batch_output(server: Server, messages: list[Any]) -> Iterator[bytes]:
    """A batch's answer, one response at a time, since a short batch can ask for a great deal."""
    is_open = False
    for message in messages:
        if response := _respond(server, message, batched=True):
            yield (b"," if is_open else b"[") + _encode(response)
            is_open = True
    if is_open:
        yield b"]\n"


def _respond(server: Server, message: Any, *, batched: bool = False) -> dict[str, Any] | None:
    """The response to one message.

    A notification gets None. So does a response, which two peers could otherwise bounce for ever.
    """
    if not isinstance(message, dict):
        reason = "A request is one JSON object; only protocol 2025-03-26 has batches of them"
        return RpcError(INVALID_REQUEST, reason).response()
    if "method" not in message and ("result" in message or "error" in message):
        return None
    request_id = message["id"] if type(message.get("id")) in (str, int, float) else None
    try:
        if message.get("jsonrpc") != "2.0" or not isinstance(message.get("method"), str):
            raise RpcError(INVALID_REQUEST, 'A request needs "jsonrpc": "2.0" and a method name')
        if "id" not in message:
            return None
        if request_id is None:
            raise RpcError(INVALID_REQUEST, "A request's id must be a string or a number")
        result = server.answer(message["method"], _params(message), batched=batched)
    except RpcError as error:
        return error.response(request_id)
    return {"jsonrpc": "2.0", "id": request_id, "result": result}


def _params(message: dict[str, Any]) -> dict[str, Any]:
    params = message.get("params")
    if not isinstance(params, dict | None):
        raise RpcError(INVALID_PARAMS, "params must be an object")
    return without_surrogates(params) if params else {}


def _outer_id(line: bytes) -> object:
    """The id of a refused line, so that its sender is not left waiting.

    Only an id with nothing but plain members between it and an outer brace is surely the
    request's own. Clients write it just there, before or after `params`.
    """
    plain = rb'(?:"[^"\\]*"|-?\d+)'
    member = rb'\s*"\w+"\s*:\s*' + plain + rb"\s*"
    id_member = rb'\s*"id"\s*:\s*(' + plain + rb")\s*"
    before_params = re.match(rb"\s*\{(?:" + member + rb",)*" + id_member + b",", line[:_END_BYTES])
    after_params = re.search(
        b"," + id_member + rb"(?:," + member + rb")*\}\s*$", line[-_END_BYTES:]
    )
    found = before_params or after_params
    if found is None:
        return None
    try:
        return decode(found[1])
    except NotJson:
        return None


def _encode(response: dict[str, Any]) -> bytes:
    # ASCII, so that no reader mistakes a character such as U+2028 for the end of the line.
    return json.dumps(response, separators=(",", ":")).encode()
