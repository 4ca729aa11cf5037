"""What the wires have in common."""


def texts(content):
    """The texts in a message's content, which is a string or a list of parts."""
    if isinstance(content, str):
        return [content]
    return [part["text"] for part in content or () if "text" in part]


def texts_from(messages, *roles):
    return [text for m in messages if m.get("role") in roles for text in texts(m.get("content"))]


def said(reply):
    """A reply's texts on a wire that has no phases, where commentary comes only with calls."""
    return [text for text in (reply.commentary if reply.calls else "", reply.text) if text]


def model_and_stream(body):
    return {"model": body.get("model", ""), "stream": bool(body.get("stream"))}


def typed_event(kind, **fields):
    return kind, {"type": kind, **fields}


def served_tier(request):
    """OpenAI's replies name the tier that served them. This server has any that is asked for."""
    tier = request.body.get("service_tier")
    return {"service_tier": tier} if tier else {}
