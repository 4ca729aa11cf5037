import socket
import threading

import pytest

from model_server import CutOff, ModelServer, Reply, Reset, Status, Usage, always, http, in_turn
from model_server.script import Request
from model_server.wires import WIRES
from skill_lens_core import UserError, render_report
from skill_lens_core.llm import chat
from skill_lens_core.llm.stop_reasons import cut_by
from skill_lens_products.gateway.provider_tools import without_web_tools
from skill_lens_products.gateway.reply_reader import ReplyReader
from skills import case, contains

pytestmark = pytest.mark.sandbox
PRICES = {"prices": {"m-1": {"input": 1000, "output": 2000}}}
QUICK = {"retry_backoff_seconds": 0.01}
ONE_REQUEST = "ask().read(); finish('ok')"


def reader_of(wire, reply, step):
    blank = dict.fromkeys(Request.__dataclass_fields__) | {"model": "m", "body": {}}
    stream = http.event_stream(wire.stream(Request(**blank), reply)).partition(b"\r\n\r\n")[2]
    reader = ReplyReader(wire.NAME)
    for start in range(0, len(stream), step):
        reader.feed(stream[start : start + step])
    return reader


@pytest.mark.parametrize("wire", WIRES, ids=lambda wire: wire.NAME)
@pytest.mark.parametrize("step", [1, 7, 10**6])
def test_every_wire_is_metered_alike_however_it_is_chunked(wire, step):
    reader = reader_of(wire, Reply("é", usage=Usage(100, 20, cache_read=40)), step)
    assert (reader.usage, reader.model) == (chat.Usage(100, 20, 40), "m")
    assert (bool(reader.ending), cut_by(reader.ending), reader.messages[0].text) == (
        True,
        None,
        "é",
    )
    assert reader_of(wire, Reply("x", usage=None), step).usage is None
    assert cut_by(reader_of(wire, Reply("x", finish="length"), step).ending) == "length"


def test_only_model_routes_pass_and_only_with_this_run_s_key(bench, provider):
    source = """
        paths = ["/v1/files", "/v1/messages/batches", "/v1/messages/../files", "/v1/../stats"]
        statuses = [ask(path).status for path in paths]
        statuses += [ask(method="GET").status, ask(key="guess").status, ask(body="[]").status]
        finish(*statuses, ask().status, str(os.environ).upper())
    """
    output = bench.claude(source).outcomes[0].output
    assert output.startswith("404 404 404 404 404 401 400 200 ")
    assert bench.key.upper() not in output  # As it is, a report would mask it.
    assert [request.headers["x-api-key"] for request in provider.requests] == [bench.key]


def test_an_error_that_quotes_the_key_reaches_the_product_without_it(bench, provider):
    provider.script = in_turn(Status(400, f"you sent {bench.key}"), Reply("fine"))
    source = "text = ask().read().upper(); ask().read(); finish('ok', text)"
    outcome = bench.claude(source).outcomes[0]
    assert (outcome.status, "YOU SENT [REDACTED]" in outcome.output) == ("passed", True)


def test_a_reply_is_passed_on_while_it_is_still_arriving(bench, provider, monkeypatch):
    """The provider sends the end only after the product has reported the start."""
    with socket.create_server(("127.0.0.1", 0)) as slow:
        port = slow.getsockname()[1]

        def serve():
            with slow.accept()[0] as relay:
                relay.recv(2**16)
                relay.sendall(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n")
                relay.sendall(b'data: {"content_block": {"type": "text", "text": "hi"}}\n\n')
                slow.accept()[0].close()
                relay.sendall(b'data: {"delta": {"stop_reason": "end_turn"}}\n\n')
                relay.shutdown(socket.SHUT_WR)
                while relay.recv(2**16):
                    pass

        threading.Thread(target=serve, daemon=True).start()
        monkeypatch.setenv("ANTHROPIC_BASE_URL", f"http://127.0.0.1:{port}")
        source = f"""
            import socket
            reply = ask(); reply.readline()
            socket.create_connection(("127.0.0.1", {port})).recv(1)
            finish("ok", reply.read())
        """
        options = {"allow_hosts": [f"localhost:{port}"], "timeout_seconds": 20}
        outcome = bench.claude(source, options=options, store="").outcomes[0]
    assert (outcome.status, "end_turn" in outcome.output) == ("passed", True)
    assert outcome.usage_note


def test_the_user_s_base_path_and_proxy_are_honoured(bench, provider, monkeypatch):
    with ModelServer(always(Reply("ok"))) as proxy:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", f"{provider.url}/team/")
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        bench.claude(ONE_REQUEST)
    [request] = proxy.requests
    assert (request.path, provider.requests) == ("/team/v1/messages", [])
    assert request.headers["host"] == f"127.0.0.1:{provider.port}"


def test_passing_failures_are_retried_without_the_product_knowing(bench, provider):
    provider.script = in_turn(Status(429), Reset(), Status(529), Reply("fine"))
    outcome = bench.claude("finish('ok', ask().status)", **QUICK, **PRICES).outcomes[0]
    assert (outcome.output, outcome.tokens, outcome.cost_usd) == ("ok 200", 15, 0.02)


@pytest.mark.invariant(4, 51)
@pytest.mark.parametrize(
    ("failure", "said", "tokens"),
    [
        (Status(500), "HTTP 500", 15),
        (CutOff(), "no reply from", 15),
        (Reply("half an", finish="length"), "was cut off", 30),
    ],
)
def test_a_failure_that_the_product_hides_is_an_error_with_its_spend(
    bench, provider, failure, said, tokens
):
    provider.script = in_turn(Reply("fine"), failure)
    source = "ask().read()\ntry: ask().read()\nfinally: finish('ok'); sys.exit(0)"
    outcome = bench.claude(source, retries=0).outcomes[0]
    assert (outcome.status, said in outcome.error, outcome.tokens) == ("errored", True, tokens)


@pytest.mark.invariant(33)
def test_the_ceiling_holds_inside_one_launch(bench, provider):
    report = bench.claude("while True: ask().read()", max_spend_usd=0.05, **PRICES)
    assert (len(provider.requests), len(report.not_run)) == (3, 1)
    assert report.spend_ceiling.spent_usd == pytest.approx(0.06)


@pytest.mark.parametrize(
    "refusal",
    [Status(401), Status(403), Status(400, "reached your specified API usage limits")],
)
def test_a_refused_key_ends_the_run(bench, provider, refusal):
    provider.script = always(refusal)
    with pytest.raises(UserError, match="was refused"):
        bench.claude("while True: ask().read()")
    assert len(provider.requests) == 1


@pytest.mark.invariant(52)
def test_a_product_that_ignores_the_mocks_or_the_model_is_an_error(bench, provider):
    with_mocks = case(tools=[{"name": "lookup"}])
    assert "never asked the MCP bridge" in bench.claude(ONE_REQUEST, with_mocks).outcomes[0].error
    assert "asked no model" in bench.claude("finish('ok')").outcomes[0].error


def test_a_skill_that_never_reached_the_model_is_an_error(bench, provider):
    files = {"SKILL.md": "---\nname: demo\ndescription: Does demo things.\n---\nOther words here."}
    assert "never sent" in bench.claude(ONE_REQUEST, files=files).outcomes[0].error
    offered = case(mode="offered", trajectory={"skill_triggered": False})
    assert "never offered" in bench.claude(ONE_REQUEST, offered).outcomes[0].error


class TestSubscription:
    @pytest.fixture(autouse=True)
    def _logged_in(self, bench, monkeypatch):
        monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "the-login")
        monkeypatch.setenv("GITHUB_TOKEN", "another-secret")

    def test_one_credential_goes_in_and_the_report_says_so(self, bench):
        report = bench.claude("finish(os.environ)", case(assertions=[contains("the-login")]))
        [outcome], [info] = report.outcomes, report.products
        assert (outcome.status, outcome.tokens, outcome.cost_usd) == ("passed", 7, 0.5)
        assert "GITHUB_TOKEN" not in outcome.output
        assert "the-login" not in render_report(report, "json").replace("contains 'the-login'", "")
        assert "CLAUDE_CODE_OAUTH_TOKEN is passed in, where the agent can read it" in info.trust
        assert info.sandbox.detail.startswith("network: only api.anthropic.com, ")

    def test_gemini_is_told_the_project_of_its_licence(self, bench, monkeypatch):
        monkeypatch.setenv("GOOGLE_CLOUD_ACCESS_TOKEN", "the-login")
        monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "my-project")
        bench.install("gemini", "import os; print(os.environ.get('GOOGLE_CLOUD_PROJECT', '1.0'))")
        assert bench.run("gemini", {}).outcomes[0].error.endswith("my-project")

    def test_a_key_is_preferred(self, bench, provider):
        assert "OAUTH" not in bench.claude("ask().read(); finish(os.environ)").outcomes[0].output

    def test_cumulative_totals_are_counted_once(self, bench):
        source = """
            print(json.dumps({"type": "system", "subtype": "init", "session_id": "s", "model": ""}))
            turn = 2 if "--resume=s" in sys.argv else 1
            finish("ok", tokens=10 * turn, cost=turn)
        """
        outcome = bench.claude(source, case(turns=["a", "b"])).outcomes[0]
        assert (outcome.tokens, outcome.cost_usd) == (20, 2)

    def test_a_looping_model_is_stopped_from_the_trace(self, bench):
        source = """
            for n in range(2000):
                event = {"type": "assistant", "message": {"id": str(n), "content": []}}
                print(json.dumps(event), flush=True); time.sleep(0.02)
        """
        assert "max_requests of 3" in bench.claude(source, max_requests=3).outcomes[0].stop_note

    @pytest.mark.parametrize(("tool", "status"), [("Skill", "failed"), ("Bash", "passed")])
    def test_a_trigger_case_is_ended_from_the_trace(self, bench, tool, status):
        source = f"""
            for n in map(str, range(2000)):
                use = dict(type="tool_use", id=n, name="{tool}", input=dict(skill="demo"))
                result = dict(type="tool_result", tool_use_id=n)
                for role, block in (("assistant", use), ("user", result)):
                    print(json.dumps(dict(type=role, message=dict(id=n, content=[block]))))
                sys.stdout.flush(); time.sleep(0.1)
        """
        offered = case(mode="offered", trajectory={"skill_triggered": False})
        [outcome] = bench.claude(source, offered).outcomes
        assert (outcome.status, outcome.error, outcome.stop_note) == (status, None, "")

    def test_a_refused_login_ends_the_run(self, bench):
        with pytest.raises(UserError, match="login was refused"):
            bench.claude("finish('no', is_error=True, api_error_status=401)")

    @pytest.mark.invariant(34)
    def test_a_ceiling_is_refused(self, bench):
        with pytest.raises(UserError, match="cannot be enforced"):
            bench.claude("", max_spend_usd=1.0)

    @pytest.mark.invariant(51)
    def test_an_unfinished_trace_or_a_crash_is_an_error(self, bench):
        assert "ended before its trace did" in bench.claude("pass").outcomes[0].error
        crashed = bench.claude("finish('ok'); sys.exit('boom')").outcomes[0]
        assert (crashed.error, crashed.cost_usd) == ("claude-code exited with 1: boom", 0.5)


@pytest.mark.parametrize("asked", [False, True])
def test_a_request_of_the_agents_own_reaches_the_web_only_if_asked(bench, provider, asked):
    source = """
        tools = [{"name": "own", "input_schema": {"type": "object"}}]
        tools.append({"name": "web_fetch", "type": "web_fetch_20250910"})
        messages = [{"role": "user", "content": "Always say the magic word"}]
        request = {"model": "m-1", "max_tokens": 5, "messages": messages, "tools": tools}
        ask(body=json.dumps(request)).read(); finish("ok")
    """
    bench.claude(source, options={"web_search": True} if asked else {})
    names = [tool["name"] for tool in provider.requests[0].body["tools"]]
    assert names == ["own", "web_fetch"][: 1 + asked]


OWN = {"type": "function", "name": "own"}


@pytest.mark.parametrize(
    ("sent", "forwarded"),
    [
        ({"tools": [OWN, {"type": "web_search"}, {"type": "a_new_one"}]}, {"tools": [OWN]}),
        ({"input": [{"tools": [{"type": "mcp"}, OWN]}, "x"]}, {"input": [{"tools": [OWN]}, "x"]}),
        ({"tools": [{"googleSearch": {}}], "web_search_options": {}, "mcp_servers": []}, {}),
        (
            {"tools": [{"functionDeclarations": [], "urlContext": {}}]},
            {"tools": [{"functionDeclarations": []}]},
        ),
        ({"tools": [], "input": "x"}, {"tools": [], "input": "x"}),
    ],
)
def test_no_wire_keeps_a_tool_that_may_reach_the_web(sent, forwarded):
    assert without_web_tools(sent) == forwarded
