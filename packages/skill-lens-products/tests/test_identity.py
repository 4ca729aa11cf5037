"""A product's results are reused, until anything changes that could change them."""

import pytest

from model_server import ModelServer, server
from skills import write

pytestmark = pytest.mark.sandbox
AGENT = "ask().read(); finish('ok')"


@pytest.fixture
def reuses(bench, provider, monkeypatch):
    """Whether a run, with these changes to the first one, comes from the store."""
    data = write(bench.root / "project", {"data.txt": "1"})
    monkeypatch.setenv("MY_MODEL", "small")
    monkeypatch.setenv("MY_TOKEN", "first-secret")

    def run(options=None, **settings):
        table = {"pass_env": ["MY_MODEL", "MY_TOKEN"], "read_paths": [str(data)], **(options or {})}
        [outcome] = bench.claude(AGENT, options=table, store=data / "kept", **settings).outcomes
        assert outcome.status == "passed"
        return outcome.age_seconds is not None

    assert not run()
    return run


def test_a_new_key_or_token_is_the_same_agent(reuses, provider, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-another-key")
    monkeypatch.setenv("MY_TOKEN", "second-secret")
    assert (reuses(), len(provider.requests)) == (True, 1)


def test_other_settings_make_another_agent(reuses):
    for options in ({"model": "m-2"}, {"args": ["-x"]}, {"allow_hosts": ["localhost:1"]}):
        assert not reuses(options)
    assert not reuses(prices={"m-1": {"input": 1, "output": 2}})
    assert not reuses(product_sandbox="auto")


def test_other_surroundings_make_another_agent(reuses, bench, monkeypatch):
    monkeypatch.setenv("MY_MODEL", "large")
    assert not reuses()
    monkeypatch.delenv("MY_TOKEN")
    assert not reuses()
    write(bench.root / "project", {"data.txt": "2"})
    assert not reuses()
    monkeypatch.setattr(server, "_MODELS", {"data": [{"id": "swapped"}]})
    assert not reuses()
    install = bench.install
    bench.install = lambda name, source: install(name, source.replace("9.8.7", "9.8.8"))
    assert [reuses(), reuses()] == [False, True]
    with ModelServer() as other:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", other.url)
        assert not reuses()


def test_an_agent_that_cannot_be_identified_is_never_reused(reuses, bench, monkeypatch):
    for _ in range(2):
        assert not reuses(product_sandbox="off")
        assert not reuses({"command": ["claude", "{prompt}"]})
        assert bench.shell("echo ok").outcomes[0].age_seconds is None
    monkeypatch.setattr(server, "_MODELS", {})
    assert [reuses(), reuses()] == [False, False]


def test_a_reused_result_still_names_the_host_that_was_blocked(bench, provider):
    with ModelServer() as second:
        fetch = f"import urllib.request as r\ntry: r.urlopen('{second.url}')\nexcept OSError: "
        _, again = (bench.claude(fetch + AGENT).outcomes[0] for _ in range(2))
    [note] = again.notes
    assert f'allow_hosts = ["127.0.0.1:{second.port}"]' in note
    assert (len(provider.requests), second.connections) == (1, 0)
