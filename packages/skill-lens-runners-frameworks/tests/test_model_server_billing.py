"""Metered replies: token counts, output caps and each provider's prompt cache."""

from concurrent.futures import ThreadPoolExecutor

import anthropic
import openai
import pytest

from model_server import METERED, CutOff, ModelServer, Reply, Stall, Usage, always, in_turn

MARK = {"type": "ephemeral"}
SONNET = "claude-sonnet-4-6"


def words(tokens, letter="s", **fields):
    return {"type": "text", "text": letter * 4 * tokens} | fields


SKILL = words(2000, cache_control=MARK)


@pytest.fixture
def server():
    with ModelServer(always(Reply("done", usage=METERED))) as server:
        yield server


@pytest.fixture
def gpt(server):
    with openai.OpenAI(base_url=server.base_url, api_key="none", max_retries=0) as client:
        yield client


@pytest.fixture
def claude(server):
    """Sends a request, and returns the tokens that it read from the cache and wrote to it."""

    def ask(system, *parts, model=SONNET, **fields):
        messages = [{"role": "user", "content": list(parts) or [words(10, "u")]}]
        usage = client.messages.create(
            model=model, max_tokens=9, system=[system], messages=messages, **fields
        ).usage
        return usage.cache_read_input_tokens, usage.cache_creation_input_tokens

    with anthropic.Anthropic(base_url=server.url, api_key="none", max_retries=0) as client:
        yield ask


def test_claude_caches_up_to_a_breakpoint(server, claude):
    assert [claude(words(2000)), claude(words(2000))] == [(0, 0), (0, 0)]
    assert [claude(SKILL), claude(SKILL, words(10, "x"))] == [(0, 2000), (2000, 0)]
    assert server.billed[-1] == Usage(2010, 1, cache_read=2000)
    assert claude(SKILL, model="claude-sonnet-5-6") == (0, 2000)


def test_automatic_caching_writes_only_at_the_last_block(claude):
    first, second = words(10, "a"), words(10, "b")
    assert claude(words(2000), first, cache_control=MARK) == (0, 2010)
    assert claude(words(2000), first, second, cache_control=MARK) == (2010, 10)
    assert claude(words(2000), second, cache_control=MARK) == (0, 2010)


def test_tools_come_before_the_system_prompt(claude):
    def read(name):
        return claude(SKILL, tools=[{"name": name, "input_schema": {"type": "object"}}])[0]

    assert (read("a"), read("b")) == (0, 0)
    assert read("a") > 2000


@pytest.mark.parametrize(
    ("model", "minimum"), [(SONNET, 1024), ("claude-haiku-4-5", 4096), ("claude-sonnet-5-5", 512)]
)
def test_a_short_prefix_is_not_cached(claude, model, minimum):
    assert claude(words(minimum - 1, cache_control=MARK), model=model) == (0, 0)
    assert claude(words(minimum, cache_control=MARK), model=model) == (0, minimum)


@pytest.mark.parametrize(("blocks", "read"), [(19, 2000), (20, 0)])
def test_the_lookback_is_twenty_blocks(claude, blocks, read):
    claude(SKILL)
    assert claude(words(2000), *[words(1)] * blocks, cache_control=MARK)[0] == read


@pytest.mark.parametrize(("ttl", "seconds"), [("5m", 300), ("1h", 3600)])
def test_an_entry_lives_from_its_last_use(server, claude, ttl, seconds):
    def read_at(now):
        server.cache.clock = lambda: now
        return claude(words(2000, cache_control=MARK | {"ttl": ttl}))[0]

    times = [0, seconds - 1, 2 * seconds - 2, 3 * seconds]
    assert [read_at(now) for now in times] == [0, 2000, 2000, 0]
    assert server.billed[0].cache_write_1h == (2000 if ttl == "1h" else 0)


def test_concurrent_first_requests_each_pay_for_a_write(server, claude):
    server.latency = 1.5
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(claude, [SKILL] * 3)) == [(0, 2000)] * 3
    server.latency = 0
    assert claude(SKILL) == (2000, 0)


def cache_use(server):
    return [(usage.cache_read, usage.cache_write) for usage in server.billed]


@pytest.mark.parametrize(
    ("model", "tokens", "read"),
    [
        ("gpt-5.5", 2000, 1920),
        ("gpt-5.5", 1000, 0),
        ("gemini-3.8-flash", 4000, 0),
        ("gemini-3.8-flash", 4100, 4096),
    ],
)
def test_automatic_caches_need_no_mark_and_charge_no_write(server, gpt, model, tokens, read):
    for letter in "ab":
        parts = [words(tokens), words(10, letter)]
        gpt.chat.completions.create(model=model, messages=[{"role": "user", "content": parts}])
    assert cache_use(server) == [(0, 0), (read, 0)]


@pytest.mark.parametrize(
    ("marked", "mode", "expected"),
    [
        (False, "implicit", [(0, 2010), (0, 2010)]),
        (True, "implicit", [(0, 2010), (2000, 10)]),
        (True, "explicit", [(0, 2000), (2000, 0)]),
        (False, "explicit", [(0, 0), (0, 0)]),
    ],
)
def test_newer_gpt_models_cache_at_breakpoints(server, gpt, marked, mode, expected):
    mark = {"prompt_cache_breakpoint": {"mode": "explicit"}} if marked else {}
    for letter in "ab":
        items = [{"role": "user", "content": [words(2000, **mark), words(10, letter)]}]
        gpt.responses.create(model="gpt-6-luna", input=items, prompt_cache_options={"mode": mode})
    assert cache_use(server) == expected


@pytest.mark.parametrize(("model", "read"), [("gpt-6-luna", 2001), ("gpt-6.2-sol", 0)])
def test_the_newest_gpt_models_do_not_cache_instructions(server, gpt, model, read):
    for _ in range(2):
        gpt.responses.create(model=model, instructions="s" * 8000, input="task")
    assert server.billed[1].cache_read == read


def test_output_stops_at_the_request_s_cap(server, gpt):
    server.script = always(Reply("x" * 400, usage=METERED))
    short = gpt.responses.create(model="m", input="go", max_output_tokens=20)
    whole = gpt.responses.create(model="m", input="go", max_output_tokens=100)
    assert (short.status, len(short.output_text)) == ("incomplete", 80)
    assert (whole.status, len(whole.output_text)) == ("completed", 400)
    assert [usage.output for usage in server.billed] == [20, 100]


@pytest.mark.parametrize("lose", [CutOff, Stall])
def test_a_lost_reply_is_billed(server, gpt, lose):
    server.script = in_turn(lose(Reply("x" * 400, usage=METERED)), Stall())
    for _ in range(2):
        with pytest.raises(openai.APIConnectionError):
            gpt.responses.create(model="m", input="task", timeout=0.5)
    assert server.billed == [Usage(1, 100)]
