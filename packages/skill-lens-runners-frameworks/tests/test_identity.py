"""The store's key changes when what a framework sends does, and at no other edit of ours."""

import hashlib
import json
import re
from dataclasses import replace
from importlib.metadata import version

import pytest

from model_server import Call, Reply, in_turn
from skill_lens_core.llm.chat import ChatRequest, Prompt, ToolResults, ToolSpec
from skill_lens_core.models.results import Attachment
from skill_lens_frameworks import PYDANTIC_AI

MODELS = (
    "openai:local",
    "openai:gemini-3.8-flash",
    "openai-responses:local",
    "openai:gpt-6-luna",
    "anthropic:claude-haiku-4-5",
    "anthropic:claude-opus-5-6",
)
SCHEMA = {
    "type": "object",
    "properties": {"q": {"type": "array", "items": {"type": "string"}, "maxItems": 2}},
    "required": ["q"],
    "additionalProperties": False,
}
TOOLS = [ToolSpec("look", "Look it up", SCHEMA)]
# The server numbers its messages, and signs with what it has numbered.
VOLATILE = re.compile(r'"(id|signature|encrypted_content)": "[^"]*"')


def converse(ask, server):
    calls = [Call("look", {"q": ["a"]}, id="call_a"), Call("look", {"q": []}, id="call_b")]
    server.script = in_turn(
        Reply(calls=calls, commentary="Looking.", reasoning="Which tool?"),
        Reply("<think>Done?</think>Found."),
    )
    history = [Prompt("Find it.")]
    history.append(reply := ask(ChatRequest("Be brief.", history, TOOLS)))
    history.append(ToolResults([(call, "a result") for call in reply.calls]))
    history.append(ask(ChatRequest("Be brief.", history, TOOLS)))
    ask(ChatRequest("Be brief.", [*history, Prompt(""), Prompt("Again.")], TOOLS))
    files = [Attachment("image/png", b"\x89PNG\r\n"), Attachment("application/pdf", b"%PDF-1.4")]
    ask(ChatRequest("Grade it.", [Prompt("The work.", files)], reply_schema=SCHEMA))


def test_the_digest_is_that_of_the_requests(framework, connect, server):
    for model in MODELS:
        converse(connect(model), server)
        connect(model, max_output_tokens=99)()
    bodies = json.dumps([request.body for request in server.requests], sort_keys=True)
    digest = hashlib.sha256(VOLATILE.sub("", bodies).encode()).hexdigest()[:12]
    assert framework.requests_digest == digest, (
        f"what {framework.name} sends has changed. If that is meant, set its requests_digest in "
        f"skill_lens_frameworks/__init__.py to {digest!r}; users then pay for stored results again"
    )


@pytest.mark.parametrize("framework", [PYDANTIC_AI])
def test_sparing_the_sdk_its_walk_changes_no_request(connect, server, monkeypatch):
    def sent():
        earlier = len(server.requests)
        for model in MODELS:
            converse(connect(model), server)
        return VOLATILE.sub("", json.dumps([request.body for request in server.requests[earlier:]]))

    quick = sent()
    monkeypatch.setattr("skill_lens_frameworks.via_pydantic_ai.large_fields.LARGE_FIELDS", ())
    assert sent() == quick


def test_the_identity_holds_the_digest_and_the_frameworks_version(framework, choose, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    hosted = choose("openai:gpt-6-luna", base_url="")
    assert replace(framework, requests_digest="abc").identity(hosted) == [
        framework.name,
        version(framework.distribution),
        "abc",
        "https://api.openai.com/v1",
        ["gpt-6-luna", {}],
    ]
