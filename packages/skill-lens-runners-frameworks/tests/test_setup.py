"""Models, keys and endpoints, and the mistakes that people make with them."""

import subprocess
import sys

import pytest

from skill_lens_core.errors import UserError
from skill_lens_core.llm.chat import ModelChoice
from skill_lens_frameworks import LANGCHAIN, PYDANTIC_AI
from skill_lens_frameworks.endpoint import ModelEndpoint


@pytest.mark.parametrize(
    ("prefix", "api"),
    [("openai", "chat"), ("openai-chat", "chat"), ("openai-responses", "responses")],
)
def test_a_base_url_means_chat_completions_unless_told(connect, server, prefix, api):
    connect(f"{prefix}:org/gpt-5-pro:8b")()
    assert (server.requests[0].api, server.requests[0].model) == (api, "org/gpt-5-pro:8b")


def test_hosted_openai_uses_responses_unless_told(connect, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    monkeypatch.setenv("OPENAI_BASE_URL", "")
    monkeypatch.setattr("skill_lens_frameworks.endpoint._HOSTED_URLS", {"openai": server.base_url})
    connect("openai:gpt-5.4-mini", base_url="")()
    connect("openai-chat:gpt-5.4-mini", base_url="")()
    assert [request.api for request in server.requests] == ["responses", "chat"]
    assert all("prompt_cache_key" in request.body for request in server.requests)


@pytest.mark.parametrize("ending", ["", "/", "/v1", "/v1/"])
def test_an_anthropic_url_works_however_it_ends(connect, server, ending):
    connect("anthropic:m", base_url=server.url + ending)()
    assert server.requests[0].path == "/v1/messages"


@pytest.mark.parametrize(
    ("variable", "model", "api"),
    [
        ("OPENAI_BASE_URL", "openai:m", "chat"),
        ("OPENAI_API_BASE", "openai:m", "chat"),
        ("ANTHROPIC_BASE_URL", "anthropic:m", "messages"),
    ],
)
def test_an_sdks_url_variable_counts(connect, server, monkeypatch, variable, model, api):
    monkeypatch.setenv(variable, server.base_url)
    connect(model, base_url="")()
    assert [request.api for request in server.requests] == [api]


def test_a_base_url_beats_the_variable(choose, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/other")
    assert ModelEndpoint.of(choose()).base_url == server.base_url


@pytest.mark.invariant(17)
def test_a_url_variable_with_credentials_is_refused(framework, choose, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.base_url.replace("//", "//me:hunter2@"))
    with pytest.raises(UserError, match="OPENAI_BASE_URL must not hold a user") as raised:
        framework.connect(choose(base_url=""))
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("prefix", "variable"),
    [
        ("openai", "OPENAI_API_KEY"),
        ("openai-responses", "OPENAI_API_KEY"),
        ("anthropic", "ANTHROPIC_API_KEY"),
        ("google", "GOOGLE_API_KEY"),
        ("groq", "GROQ_API_KEY"),
        ("mistral", "MISTRAL_API_KEY"),
        ("cohere", "CO_API_KEY"),
        ("deepseek", "DEEPSEEK_API_KEY"),
    ],
)
def test_a_hosted_model_needs_its_key(framework, choose, monkeypatch, prefix, variable):
    hosted = choose(f"{prefix}:m", base_url="")
    monkeypatch.setenv(variable, " ")
    assert f"set {variable}" in framework.missing(hosted)
    assert framework.missing(choose(f"{prefix}:m")) == ""
    monkeypatch.setenv(variable, "key")
    assert framework.missing(hosted) == ""


@pytest.mark.parametrize("key", ["sk-one\nsk-two", "sk-one…"])
def test_a_mangled_key_is_named_and_not_shown(framework, choose, monkeypatch, key):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    with pytest.raises(UserError, match="OPENAI_API_KEY holds") as raised:
        framework.connect(choose())
    assert "sk-one" not in str(raised.value)


@pytest.mark.parametrize("model", ["", "gpt-6", "openai:", ":gpt-6", "openai: gpt-6"])
def test_a_model_needs_a_provider_and_a_name(framework, choose, model):
    with pytest.raises(UserError, match="provider:name, such as 'openai:gpt-6"):
        framework.connect(choose(model))


def test_an_unknown_provider_gets_a_suggestion(framework, choose):
    with pytest.raises(UserError, match=r"(?s)'antropic'.*anthropic"):
        framework.connect(choose("antropic:m"))


def test_a_missing_extra_names_the_fix(framework, choose, monkeypatch):
    monkeypatch.setitem(sys.modules, framework.module, None)
    assert f"[{framework.name}] extra" in framework.missing(choose())


def test_half_an_extra_names_the_fix(choose, monkeypatch):
    monkeypatch.setitem(sys.modules, "langchain_anthropic", None)
    with pytest.raises(UserError, match=r"needs langchain_anthropic.*\[langchain\] extra"):
        LANGCHAIN.connect(choose("anthropic:m"))


def test_a_missing_provider_package_names_the_fix(framework, choose, monkeypatch):
    for module in ("xai_sdk", "langchain_xai"):
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(UserError, match=r"pip install .*xai"):
        framework.connect(choose("xai:m"))


def test_a_provider_with_a_fixed_address_refuses_a_base_url(choose):
    with pytest.raises(UserError, match="'gateway/openai' cannot use a base_url"):
        PYDANTIC_AI.connect(choose("gateway/openai:m"))


@pytest.mark.filterwarnings("ignore:.*is deprecated")
def test_a_deprecated_provider_takes_a_base_url(choose):
    with pytest.raises(UserError, match="GITHUB_API_KEY"):
        PYDANTIC_AI.connect(choose("github:m"))


def test_only_what_is_used_is_imported(framework, choose):
    choice = choose()
    program = f"""
import sys
from skill_lens_core.entry_points import load_installed
from skill_lens_core.llm.chat import ModelChoice
from skill_lens_core.models.settings import Settings
def heavy():
    names = {{"pydantic_ai", "langchain_core", "langchain", "openai", "anthropic"}}
    return names & set(sys.modules)
factory = load_installed("runner", {framework.name!r})
factory(Settings()), load_installed("judge", {framework.name!r})(Settings())
factory.__self__.missing({choice!r})
assert not heavy(), heavy()
factory.__self__.connect({choice!r})
assert heavy() == {{{framework.module!r}, "openai"}}, heavy()
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_an_endpoint_that_only_the_sdk_reads_is_part_of_the_models_identity(monkeypatch):
    def served(model, variable, url):
        monkeypatch.setenv(variable, url)
        return ModelEndpoint.of(ModelChoice(model, "", None, None, 1.0)).served_model()

    monkeypatch.setattr("skill_lens_frameworks.endpoint.listed_identity", lambda *_: "listed")
    one, two = (served("azure:m", "AZURE_OPENAI_ENDPOINT", f"http://127.0.0.1:{n}") for n in "12")
    assert one != two
    assert served("ollama:m", "OLLAMA_HOST", "127.0.0.1:1") is None
