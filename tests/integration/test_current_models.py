"""Every current model through both frameworks, on a server that refuses what its provider does."""

import json
from importlib.util import find_spec

import pytest

from model_server import CURRENT_MODELS, METERED, Call, ModelServer, Reply
from skill_lens_core import run_evals
from skills import case, contains, skill

MODELS = [
    # Google's and DeepSeek's models are reached on their OpenAI-compatible URLs.
    f"{'anthropic' if provider == 'anthropic' else 'openai'}:{name}"
    for provider, names in CURRENT_MODELS.items()
    for name in names
]
MOCKS = [{"name": "track", "returns": "in Ghent"}, {"name": "notify"}]
TURNS = ["Where is order 7?", "And order 8?"]


@pytest.fixture(params=["pydantic-ai", "langchain"])
def framework(request):
    if not find_spec(request.param.replace("-", "_")):
        pytest.skip(f"needs the {request.param} extra")
    return request.param


@pytest.fixture
def run(tmp_path, framework, monkeypatch):
    """Runs one case, which must pass, and gives the server."""
    for variable in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.delenv(variable, raising=False)

    def run(one_case, model, script):
        with ModelServer(script) as server:
            settings = {"model": model, "base_url": server.base_url, "retries": 0, "store": ""}
            report = run_evals(skill(tmp_path, one_case), runner=framework, **settings)
        assert [(each.status, each.error) for each in report.outcomes] == [("passed", None)]
        return server

    return run


def calling_both_mocks(request):
    if len(request.tool_results) < len(MOCKS) * len(request.user_texts):
        calls = [Call(mock["name"]) for mock in MOCKS]
        return Reply(calls=calls, commentary="Looking.", reasoning="Which tool?", usage=METERED)
    return Reply(f"It is {request.tool_results[-2]}.", reasoning="Found it.", usage=METERED)


def greeting_then_judging(request):
    if "It greets" not in request.user_texts[0]:
        return Reply("Hello", usage=METERED)
    verdict = {"checks": [{"id": "r1", "evidence": "Hello", "passed": True}]}
    return Reply(json.dumps(verdict), commentary="Grading.", reasoning="It does.", usage=METERED)


@pytest.mark.parametrize("model", MODELS)
def test_as_a_runner(run, model):
    asking = case(tools=MOCKS, turns=TURNS, assertions=[contains("in Ghent")])
    server = run(asking, model, calling_both_mocks)
    assert (server.rejections, len(server.requests)) == ([], 4)


@pytest.mark.parametrize("model", MODELS)
def test_as_a_judge(run, model):
    server = run(case(judge={"rubric": ["It greets"]}), model, greeting_then_judging)
    assert (server.rejections, len(server.requests)) == ([], 2)
