"""The signatures that go out with reasoning. They can be checked without keeping any state."""

import base64
import hashlib
import json
from dataclasses import replace

from model_server.models import provider_of
from model_server.prompt import blocks_of, parts_of

PLAIN = "scripted-signature"
GEMINI = base64.b64encode(PLAIN.encode()).decode()
# pydantic_ai/profiles/anthropic.py: `binds_thinking_blocks`.
_BINDING = (
    "claude-fable-5-",
    "claude-mythos-5-2",
    "claude-opus-5-",
    "claude-sonnet-5-",
    "claude-haiku-5-5",
)
_AFTER = "_after_"


def of_thinking(request, text, before=None):
    """Claude's signature. The newest models sign the text, and all before message `before`."""
    if not (request.base_model or "").startswith(_BINDING):
        return PLAIN
    return f"{PLAIN}-{_digest(text)}/{_digest(_prefix(request, before))}"


def without_prefix(signature):
    return signature.partition("/")[0]


def gemini_signs(request):
    older = ("gemini-1", "gemini-2")
    return provider_of(request.base_model) == "google" and not request.base_model.startswith(older)


def after_reasoning(item_id, reasoning_id):
    """The id of a Responses item that must come back with that reasoning item."""
    return f"{item_id}{_AFTER}{reasoning_id}"


def reasoning_before(item_id):
    return item_id.partition(_AFTER)[2]


def _prefix(request, before):
    """The texts of the tools, the system prompt and the messages, without their thinking."""
    messages = [
        message | {"content": [p for p in parts_of(message["content"]) if p["type"] != "thinking"]}
        for message in request.body["messages"][:before]
    ]
    earlier = replace(request, body=request.body | {"messages": messages}, reply_schema=None)
    return [block.text for block in blocks_of(earlier)]


def _digest(value):
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]
