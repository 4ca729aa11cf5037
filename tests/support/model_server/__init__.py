"""A scripted model server on loopback, for tests and benchmarks. Standard library only.

A script is a function from a `Request` to a `Reply` or a fault:

    with ModelServer(in_turn(Status(429), Reply("hello"))) as server:
        run(base_url=server.base_url)
    assert len(server.requests) == 2

A request that its model's provider would refuse is refused here too, and the script is not asked:
see `rules`, and assert `server.rejections == []`.

`ModelProcess` and `python -m model_server` serve from a process of their own.
"""

from model_server.models import CURRENT_MODELS
from model_server.process import ModelProcess
from model_server.script import (
    METERED,
    Call,
    CutOff,
    Reply,
    Request,
    Reset,
    Stall,
    Status,
    StreamError,
    Usage,
    always,
    answer,
    call_then_answer,
    in_turn,
)
from model_server.server import ModelServer

__all__ = [
    "CURRENT_MODELS",
    "METERED",
    "Call",
    "CutOff",
    "ModelProcess",
    "ModelServer",
    "Reply",
    "Request",
    "Reset",
    "Stall",
    "Status",
    "StreamError",
    "Usage",
    "always",
    "answer",
    "call_then_answer",
    "in_turn",
]
