import asyncio
import os
import re
from contextlib import ExitStack
from dataclasses import replace

import pytest

from model_server import ModelServer
from skill_lens_core.llm.chat import ChatRequest, ModelChoice, Prompt
from skill_lens_frameworks import LANGCHAIN, PYDANTIC_AI

_MODELS = {
    "chat": "openai:gpt-5.4-mini",
    "responses": "openai-responses:gpt-5.4-mini",
    "messages": "anthropic:claude-sonnet-4-6",
}
_HELLO = ChatRequest("", [Prompt("hello")])
_PROVIDER_VARIABLE = re.compile(
    r"_(API_KEY|AUTH_TOKEN|BASE_URL|API_BASE|API_URL)$|^LANG\w+_TRACING"
)


@pytest.fixture(autouse=True)
def no_real_provider(monkeypatch):
    for name in filter(_PROVIDER_VARIABLE.search, list(os.environ)):
        monkeypatch.delenv(name)


@pytest.fixture(params=[PYDANTIC_AI, LANGCHAIN], ids=lambda framework: framework.name)
def framework(request):
    return request.param


@pytest.fixture(params=list(_MODELS))
def wire(request):
    return request.param


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server


@pytest.fixture
def choose(server):
    """Makes a `ModelChoice` for the server."""

    def choose(model="openai:scripted", **changes):
        return replace(ModelChoice(model, server.base_url, 0.0, None, 30.0), **changes)

    return choose


@pytest.fixture
def connect(framework, choose):
    """Opens a model on the server, as a plain function from a request to its reply."""
    with asyncio.Runner() as loop, ExitStack() as models:

        def connect(*model, **changes):
            chat = framework.connect(choose(*model, **changes))
            models.callback(lambda: loop.run(chat.aclose()))
            return lambda request=_HELLO: loop.run(chat.request(request))

        yield connect


@pytest.fixture
def model(wire):
    return _MODELS[wire]


@pytest.fixture
def ask(connect, model):
    """One request, through each framework over each wire."""
    return connect(model)
