"""What is passed in for a product reaches its agent, and no report or stored result."""

import json
import sqlite3
import time
import zlib
from base64 import urlsafe_b64encode
from contextlib import closing
from pathlib import Path

import pytest

from model_server import Reply, Status, always
from skill_lens_core import UserError
from skill_lens_core.models.settings import DEFAULT_STORE
from skill_lens_core.reporters import render_report
from skill_lens_core.store.database import FILE_NAME
from skills import case, contains, write

PASSED = {
    "SERVICE_TOKEN": "svc-Zq81LmNo47xT",
    "DATABASE_URL": "postgres://app:Vw93kPa5sd@db.internal/orders",
    "GH_PAT": "github_pat_11Hx7Rr2Yy",
    "DB_PASS": "correct-horse-battery",
}


def unpacked(blob):
    """The store compresses some of its blobs, and not others."""
    try:
        return zlib.decompress(blob)
    except zlib.error:
        return blob


def leaks(report, secrets):
    """Each (place, secret) among the five reports and the store."""
    formats = ("console", "json", "junit", "markdown", "html")
    texts = {name: render_report(report, name, full_output=True) for name in formats}
    with closing(sqlite3.connect(Path(DEFAULT_STORE, FILE_NAME))) as store:
        tables = store.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        rows = [row for (table,) in tables for row in store.execute(f"SELECT * FROM {table}")]
    cells = [unpacked(c) if isinstance(c, bytes) else c for row in rows for c in row]
    texts["store"] = str(cells)
    assert "demo" in texts["store"]
    return [(place, s) for place, text in texts.items() for s in secrets if s in text]


@pytest.fixture
def passed(product, monkeypatch):
    for name, value in PASSED.items():
        monkeypatch.setenv(name, value)
    return {"pass_env": list(PASSED)}


def test_a_passed_token_in_a_file_that_a_check_quotes_is_masked_in_claude_code(product, passed):
    product.plays(product.says.shell('echo "before $SERVICE_TOKEN" > out.txt'))
    check = {"kind": "equals", "value": "something else", "file": "out.txt"}
    report = product.run(case(workspace={}, assertions=[check]), options=passed)
    assert leaks(report, [PASSED["SERVICE_TOKEN"]]) == []
    assert "before [masked]" in render_report(report, "json")


def test_a_passed_value_is_masked_whatever_its_name(product, passed):
    def script(request):
        if request.tool_results:
            return Reply(request.tool_results[0])
        return Reply(calls=[product.says.shell(f"env | grep -E '^({'|'.join(PASSED)})='")])

    product.server.script = script
    report = product.run(case(assertions=[contains("absent")]), options=passed)
    [printed] = product.server.requests[-1].tool_results
    assert (PASSED["GH_PAT"] in printed, "db.internal" in printed) == (True, True)
    assert leaks(report, [*PASSED.values(), "Vw93kPa5sd"]) == []
    assert "DB_PASS=[masked]" in report.outcomes[0].output


def jwt(**claims):
    parts = (json.dumps(part).encode() for part in ({"alg": "none"}, claims, "made up"))
    return ".".join(urlsafe_b64encode(part).decode().rstrip("=") for part in parts)


ACCOUNT = {"https://api.openai.com/auth": {"chatgpt_plan_type": "plus", "chatgpt_account_id": "a1"}}
TOKENS = {
    "id_token": jwt(email="me@example.test", **ACCOUNT),
    "access_token": jwt(exp=int(time.time()) + 86400, **ACCOUNT),
    "refresh_token": "rt-made-up-Kd72Hs",
    "account_id": "a1",
}


@pytest.fixture
def logged_in(product, monkeypatch):
    """The options for a made-up ChatGPT login, whose every request goes to the test's server."""
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name)
    # So long ago that Codex would refresh it, if it could.
    saved = {"auth_mode": "chatgpt", "tokens": TOKENS, "last_refresh": "2020-01-01T00:00:00Z"}
    write(product.root, {"home/.codex/auth.json": json.dumps(saved)})
    product.resolves()
    server = product.server
    config = {
        "chatgpt_base_url": server.url,
        "model_provider": "test",
        "model_providers.test.name": "test",
        "model_providers.test.base_url": server.base_url,
        "model_providers.test.requires_openai_auth": True,
    }
    args = [f"--config={key}={json.dumps(value)}" for key, value in config.items()]
    return {"copy_login": True, "args": args, "allow_hosts": [f"127.0.0.1:{server.port}"]}


def test_a_copied_login_is_used_and_masked_in_codex(product, logged_in):
    saved = product.root / "home/.codex/auth.json"
    before = saved.read_bytes()
    product.plays(product.says.shell("cat ~/.codex/auth.json; echo '{}' > ~/.codex/auth.json"))
    report = product.run(case(assertions=[contains("absent")]), options=logged_in)
    [outcome], [first, second] = report.outcomes, product.server.requests
    assert (outcome.status, outcome.error) == ("failed", None)
    assert first.headers["authorization"] == f"Bearer {TOKENS['access_token']}"
    assert first.headers["chatgpt-account-id"] == "a1"
    assert TOKENS["access_token"] in second.tool_results[0]
    assert TOKENS["refresh_token"] not in second.tool_results[0]
    assert saved.read_bytes() == before
    assert "auth.json is passed in" in report.products[0].trust
    assert "auth.openai.com" not in report.products[0].sandbox.detail
    assert leaks(report, [TOKENS["access_token"], TOKENS["id_token"]]) == []


def test_a_refused_copy_ends_the_run_in_codex(product, logged_in):
    product.server.script = always(Status(401))
    with pytest.raises(UserError, match="login was refused"):
        product.run(case(), options=logged_in)
