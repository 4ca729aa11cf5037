"""Someone who is logged in to a product, and has no key."""

import json
from base64 import urlsafe_b64encode

import pytest

from skill_lens_core import UserError
from skill_lens_core.models.settings import Settings
from skill_lens_products.installation import Installation
from skill_lens_products.presets import claude_code, cli, codex
from skills import write

COPY = {"copy_login": True}
TOKENS = {"id_token": "the-id", "access_token": "the-access", "refresh_token": "the-refresh"}
EXPIRED = f"e30.{urlsafe_b64encode(json.dumps({'exp': 1}).encode()).decode().rstrip('=')}.e30"


def log_in(bench, saved, directory="home/.codex"):
    text = saved if isinstance(saved, str) else json.dumps(saved)
    write(bench.root / directory, {"auth.json": text})


def exposed(preset, table, **settings):
    runners = {preset.PRODUCT.name: table}
    return preset.runner(Settings(runners=runners, **settings)).exposed_secrets()


@pytest.mark.parametrize(
    ("runner", "table", "step"),
    [
        ("claude-code", {}, "`claude setup-token`"),
        ("codex", {}, "`copy_login = true`"),
        ("copilot", {}, "`gh auth token`"),
        ("gemini", {}, "~/.gemini/oauth_creds.json"),
        ("opencode", {"model": "openai/gpt-6-luna"}, 'product_sandbox = "off"'),
    ],
)
def test_each_product_names_its_own_steps(bench, runner, table, step):
    log_in(bench, {"tokens": TOKENS})
    with pytest.raises(UserError, match="has no credential") as caught:
        bench.run(runner, table)
    assert step in str(caught.value)


@pytest.mark.parametrize(
    ("saved", "said"),
    [
        (None, "cli_auth_credentials_store"),
        ("the-access {", "holds no ChatGPT login"),
        ([], "holds no ChatGPT login"),
        ({"tokens": TOKENS | {"access_token": None}}, "holds no ChatGPT login"),
        ({"tokens": TOKENS | {"access_token": EXPIRED}}, "has expired"),
    ],
)
def test_a_saved_login_that_cannot_work_is_named_and_not_shown(bench, saved, said):
    if saved is not None:
        log_in(bench, saved)
    with pytest.raises(UserError, match=said) as caught:
        bench.run("codex", COPY)
    assert "the-" not in str(caught.value)


def test_a_copied_login_s_tokens_are_secrets_before_preflight(bench, monkeypatch):
    log_in(bench, {"tokens": TOKENS}, "elsewhere")
    monkeypatch.setenv("CODEX_HOME", str(bench.root / "elsewhere"))
    tokens = {"auth.json id_token": "the-id", "auth.json access_token": "the-access"}
    assert (exposed(codex, COPY), exposed(codex, {})) == (tokens, {})
    monkeypatch.setenv("OPENAI_API_KEY", "sk-comes-first")
    assert exposed(codex, COPY) == {}


def test_a_saved_api_key_is_relayed_and_not_copied(bench):
    log_in(bench, {"auth_mode": "apikey", "OPENAI_API_KEY": "sk-saved", "tokens": None})
    access = Installation(codex.PRODUCT, Settings(runners={"codex": COPY})).access
    assert (access.key, access.base_url) == ("sk-saved", "https://api.openai.com/v1")
    assert exposed(codex, COPY) == {}


def test_the_secrets_are_what_goes_in(bench, monkeypatch):
    inside = {"CLAUDE_CODE_OAUTH_TOKEN": "the-login", "DB": "whatever its name"}
    outside = {"OTHER_TOKEN": "not-passed-in"}
    proxy = {"HTTPS_PROXY": "http://me:hunter2@127.0.0.1:1"}
    for name, value in (inside | outside | proxy).items():
        monkeypatch.setenv(name, value)
    table = {"pass_env": ["DB", "UNSET"]}
    assert exposed(claude_code, table) == inside
    assert exposed(claude_code, table, product_sandbox="auto") == inside | proxy
    assert exposed(claude_code, table, product_sandbox="off") == inside | outside | proxy
    assert exposed(cli, table) == {"DB": "whatever its name"}
