"""Just enough HTTP/1.1, over asyncio streams."""

import json
import socket
import struct
from dataclasses import dataclass
from urllib.parse import urlsplit


@dataclass(frozen=True)
class Incoming:
    method: str
    path: str
    headers: dict[str, str]
    body: bytes


async def read(reader):
    head = await reader.readuntil(b"\r\n\r\n")
    first, *lines = head.decode("latin-1").rstrip("\r\n").split("\r\n")
    method, target, _ = first.split(" ")
    headers = {name.lower(): value.strip() for name, value in (x.split(":", 1) for x in lines)}
    if headers.get("transfer-encoding") == "chunked":
        body = await _read_chunks(reader)
    else:
        body = await reader.readexactly(int(headers.get("content-length", 0)))
    return Incoming(method, urlsplit(target).path, headers, body)


async def _read_chunks(reader):
    chunks = []
    while size := int(await reader.readline(), 16):
        chunks.append((await reader.readexactly(size + 2))[:-2])
    await reader.readline()
    return b"".join(chunks)


def response(code, body, headers=None):
    """`body` is bytes, or a value to send as JSON."""
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    fields = {"content-type": "application/json", "content-length": len(data)}
    fields |= {name.lower(): value for name, value in (headers or {}).items()}
    lines = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
    return f"HTTP/1.1 {code} Scripted\r\n{lines}\r\n".encode("latin-1") + data


def event_stream(events):
    text = "".join(_event(name, data) for name, data in events)
    return response(200, text.encode(), {"content-type": "text/event-stream"})


def _event(name, data):
    line = f"data: {data if isinstance(data, str) else json.dumps(data)}\n\n"
    return f"event: {name}\n{line}" if name else line


def first_half(message):
    """A response's whole head and half of its body."""
    body_size = len(message.partition(b"\r\n\r\n")[2])
    return message[: len(message) - body_size // 2]


def reset(writer):
    no_linger = struct.pack("ii", 1, 0)
    writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, no_linger)
    writer.transport.abort()
