"""What the loopback model says to every tool that is timed."""

from model_server import Call, Reply, Request

_CALLS_AT_MOST = 2
_ARGUMENTS = {
    "find_order": {"order_id": "1041", "with_items": True},
    "issue_refund": {"order_id": "1041", "amount": 42.5, "reason": "The lid was cracked."},
}


def reply(request: Request) -> Reply:
    """Call the first tools one at a time, then answer with their results."""
    if waiting := list(request.tools)[len(request.tool_results) : _CALLS_AT_MOST]:
        return Reply(calls=[Call(waiting[0], _ARGUMENTS.get(waiting[0], {}))])
    return Reply(" ".join(["done", *request.tool_results]))
