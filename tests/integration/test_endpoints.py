"""A transcript or a key goes only where the config plainly says."""

import socket

import pytest

from model_server import ModelServer, Reply
from skill_lens_core import Settings, UserError, check_judge, draft_evals, load_settings, run_evals
from skill_lens_core.llm.chat import ModelChoice
from skill_lens_core.llm.endpoints import why_key_is_exposed
from skill_lens_core.planning.endpoint_mistakes import endpoint_mistakes
from skill_lens_core.planning.participants import make_participants
from skill_lens_frameworks.endpoint import ModelEndpoint
from skill_lens_products.access import find_access
from skill_lens_products.presets.claude_code import PRODUCT
from skills import case, commit, refusal, skill, write

JUDGED = case(judge={"rubric": ["Greets"]})
VERDICT = '{"checks": [{"id": "r1", "passed": false, "evidence": "It is not"}]}'
GATEWAY, OTHER = "https://gateway.example/v1", "https://other.example/v1"


@pytest.fixture
def private():
    with ModelServer(lambda one: Reply(VERDICT if one.reply_schema else "ok")) as server:
        yield server


@pytest.fixture
def hosted(monkeypatch):
    """Stands in for the provider's own endpoint."""
    with ModelServer(lambda _: Reply("{}")) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.base_url)
        monkeypatch.setenv("OPENAI_API_KEY", "providers-key")
        yield server


def on(server, **options):
    return {"runner": "pydantic-ai", "base_url": server.base_url, "store": "", **options}


def target(base_url, **keys):
    return {"runner": "pydantic-ai", "base_url": base_url, **keys}


@pytest.mark.parametrize("one", [JUDGED, case(user={"facts": "I like tea"})])
@pytest.mark.parametrize("judge_model", ["openai:big", "openai-chat:big"])
def test_a_judge_that_may_mean_either_endpoint_is_refused(
    tmp_path, private, hosted, one, judge_model
):
    message = refusal(skill(tmp_path, one), **on(private, judge_model=judge_model))
    assert "set `judge_base_url`" in message
    assert private.requests == hosted.requests == []


def test_a_judge_on_another_runner_does_not_leave_a_targets_endpoint(tmp_path, private, hosted):
    targets = {"own": target(private.base_url, model="openai:small")}
    options = {"runner": "own", "targets": targets, "judge": "langchain", "store": ""}
    assert "set `judge_base_url`" in refusal(skill(tmp_path, JUDGED), **options)
    assert hosted.requests == []


def test_the_drafter_and_judge_check_are_refused_too(tmp_path, private, hosted):
    options = on(private, judge_model="openai:big")
    with pytest.raises(UserError, match="set `judge_base_url`"):
        draft_evals(skill(tmp_path, case()), **options)
    settings = load_settings(base_url=private.base_url, store="")
    report = run_evals(skill(tmp_path, JUDGED), settings, runner="pydantic-ai")
    with pytest.raises(UserError, match="set `judge_base_url`"):
        check_judge(report, settings, judges=["pydantic-ai"], models=["openai:big"])
    assert hosted.requests == []


def test_a_draft_model_on_another_wire_stays_on_the_runs_endpoint(tmp_path, private, hosted):
    draft_evals(skill(tmp_path, case()), **on(private, draft_model="openai-chat:big"))
    assert "big" in {request.model for request in private.requests}
    assert hosted.requests == []


def test_judge_check_measures_the_judge_that_a_run_borrows(tmp_path, private, hosted):
    targets = {"own": target(private.base_url, model="openai:small")}
    settings = load_settings(default_runner="own", targets=targets, store="")
    report = run_evals(skill(tmp_path, JUDGED), settings)
    before = len(private.requests)
    check_judge(report, settings)
    assert {request.model for request in private.requests[before:]} == {"small"}
    assert hosted.requests == []


def test_a_judge_that_is_not_asked_needs_no_endpoint(tmp_path, private, hosted):
    assert run_evals(skill(tmp_path, case()), **on(private, judge_model="openai:big")).gate.passed


def test_each_host_gets_its_own_key(tmp_path, private, hosted, monkeypatch):
    monkeypatch.setenv("GATEWAY_KEY", "gateways-key")
    variables = {private.url.removeprefix("http://"): "GATEWAY_KEY"}
    options = on(private, judge_model="openai:big", judge_base_url="", key_variables=variables)
    run_evals(skill(tmp_path, JUDGED), **options)
    assert {one.headers["authorization"] for one in private.requests} == {"Bearer gateways-key"}
    assert {one.headers["authorization"] for one in hosted.requests} == {"Bearer providers-key"}
    monkeypatch.delenv("GATEWAY_KEY")
    assert "set GATEWAY_KEY" in refusal(skill(tmp_path, JUDGED), **options)


@pytest.mark.parametrize(
    ("keys", "mistake"),
    [
        ({"base_url": GATEWAY, "judge_model": "anthropic:big"}, ""),
        ({"base_url": GATEWAY, "judge_model": "openai:big", "judge_base_url": GATEWAY}, ""),
        ({"base_url": "https://api.openai.com/v1", "judge_model": "openai:big"}, ""),
        ({"base_url": GATEWAY, "judge_model": "openai:big", "judge_base_url": ""}, "one key"),
        ({"judge_base_url": GATEWAY}, "one key"),
        ({"judge_base_url": GATEWAY, "key_variables": {"gateway.example": ""}}, ""),
        ({"judge_base_url": "http://192.168.1.4:8080"}, ""),
        ({"targets": {"t": target(GATEWAY)}}, "one key"),
        ({"targets": {"t": target(GATEWAY)}, "base_url": OTHER}, "one key"),
        ({"targets": {"t": target(GATEWAY, model="anthropic:m")}}, ""),
        ({"targets": {"t": target("http://localhost:8080")}, "judge_model": "openai:big"}, ""),
        ({"key_variables": {"gateway.example": "GATEWAY"}}, "mask"),
    ],
)
def test_one_key_is_not_sent_to_two_public_hosts(keys, mistake):
    settings = Settings(default_runner=["pydantic-ai", *keys.get("targets", ())], **keys)
    found = list(map(str, endpoint_mistakes(make_participants(settings), settings, judged=True)))
    assert [mistake in one for one in found] == ([True] if mistake else [])


def test_a_change_of_endpoint_does_not_send_one_key_to_both(tmp_path, hosted, names):
    demo, config = skill(tmp_path, case()), tmp_path / "skill-lens.toml"
    commit(write(tmp_path, {config.name: 'default_runner = "pydantic-ai"\n'}))
    config.write_text(f'{config.read_text()}base_url = "{GATEWAY}"\n')
    settings = load_settings(config, pr=True, baseline_ref="HEAD", store="")
    assert "one key would be sent to openai itself and gateway" in refusal(demo, settings=settings)
    assert hosted.requests == []


@pytest.fixture
def names(monkeypatch):
    """No test asks a real resolver."""
    known = {"llm.corp.example": "10.1.2.3", "public.example": "93.184.215.14"}

    def look_up(host, *_, **__):
        if host not in known:
            raise socket.gaierror
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", (known[host], 0))]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)


@pytest.mark.parametrize(
    ("url", "is_exposed"),
    [
        ("https://public.example", False),
        ("http://localhost:8080", False),
        ("http://[::1]:8080", False),
        ("http://192.168.1.4", False),
        ("http://100.100.1.1", False),
        ("http://gpu-box:8080", False),
        ("http://host.docker.internal", False),
        ("http://llm.corp.example", False),
        ("http://public.example", True),
        ("HTTP://93.184.215.14", True),
        ("http://unknown.example", True),
        ("http://a..example", True),
    ],
)
def test_plain_http_carries_a_key_only_on_a_private_network(names, url, is_exposed):
    assert bool(why_key_is_exposed(url, "A_KEY")) == is_exposed


@pytest.mark.parametrize("provider", ["openai", "azure"])
def test_a_model_with_a_key_is_refused_over_public_http(names, monkeypatch, provider):
    variable = {"openai": "OPENAI_API_KEY", "azure": "AZURE_OPENAI_API_KEY"}[provider]
    settings = Settings(model=f"{provider}:m", base_url="http://public.example/v1")
    monkeypatch.setenv(variable, "a-key")
    with pytest.raises(UserError, match=f"{variable} .* unencrypted"):
        ModelEndpoint.of(ModelChoice.for_runner(settings))
    keyless = settings.model_copy(update={"key_variables": {"public.example": ""}})
    assert ModelEndpoint.of(ModelChoice.for_runner(keyless)).api_key == "no-key"


def test_a_product_with_a_key_is_refused_over_public_http(names):
    environment = {"ANTHROPIC_BASE_URL": "http://public.example"}
    assert find_access(PRODUCT, "", environment).key == ""
    with pytest.raises(ValueError, match="unencrypted"):
        find_access(PRODUCT, "", environment | {"ANTHROPIC_API_KEY": "a-key"})
