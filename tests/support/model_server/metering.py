"""Counts a reply's output, and holds it to the request's cap."""

from dataclasses import replace

from model_server.prompt import tokens_in

_CAPS = ("max_completion_tokens", "max_output_tokens", "max_tokens")


def _output_tokens(reply):
    calls = "".join(call.name + call.text for call in reply.calls)
    return tokens_in(reply.reasoning + reply.commentary + reply.text + calls)


def _within_cap(request, reply):
    """The reply, or as much of it as the request allows, ended for its length."""
    cap = _cap(request)
    if cap is None or _output_tokens(reply) <= cap:
        return reply
    room, kept = cap * 4, {}
    for name in ("reasoning", "commentary", "text"):
        kept[name] = getattr(reply, name)[:room]
        room -= len(kept[name])
    return replace(reply, **kept, calls=(), finish="length")


def metered(request, reply, input_usage):
    shortened = _within_cap(request, reply)
    output = _output_tokens(reply) if shortened is reply else _cap(request)
    return replace(shortened, usage=replace(input_usage, output=output))


def _cap(request):
    if request.api == "gemini":
        return request.body.get("generationConfig", {}).get("maxOutputTokens")
    return next((request.body[name] for name in _CAPS if request.body.get(name) is not None), None)
