"""Which real model the live tests call."""

import os

import pytest

_HOSTED = {
    "OPENAI_API_KEY": "openai:gpt-6-luna",
    "ANTHROPIC_API_KEY": "anthropic:claude-haiku-4-5",
}
_NO_MODEL = (
    "the live tests need a model: set OPENAI_API_KEY or ANTHROPIC_API_KEY, or set "
    "SKILL_LENS_LIVE_BASE_URL to an OpenAI-compatible server such as http://127.0.0.1:8080/v1. "
    "SKILL_LENS_LIVE_MODEL (provider:name) picks the model."
)


def _variable(name):
    return os.environ.get(name, "").strip()


def _endpoints():
    """What was named, or else a small model for each key that is set."""
    base_url, model = _variable("SKILL_LENS_LIVE_BASE_URL"), _variable("SKILL_LENS_LIVE_MODEL")
    if base_url or model:
        return [{"model": model or "openai:local", "base_url": base_url}]
    return [{"model": hosted} for key, hosted in _HOSTED.items() if _variable(key)]


@pytest.fixture(params=_endpoints() or [{}], ids=lambda found: found.get("model", "no model"))
def endpoint(request):
    """The settings that name the model."""
    if not request.param:
        pytest.fail(_NO_MODEL, pytrace=False)
    return request.param
