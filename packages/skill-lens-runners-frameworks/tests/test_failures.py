"""Every failure is one request and one `ProviderError`."""

import socket
import time
import traceback
from email.utils import formatdate

import pytest

from model_server import (
    Call,
    CutOff,
    ModelServer,
    Reply,
    Reset,
    Stall,
    Status,
    StreamError,
    always,
    http,
)
from model_server.wires import chat, messages, responses
from skill_lens_core.llm.chat import ProviderError


def failure(ask, server, action):
    server.script = always(action)
    before = len(server.requests)
    with pytest.raises(ProviderError) as raised:
        ask()
    assert len(server.requests) == before + 1
    return raised.value


def test_a_status_decides_what_happens_next(ask, server):
    retryable, fatal = {408, 409, 429, 500, 503, 529}, {401, 402}
    for status in [400, 403, 404, 413, 422, *retryable, *fatal]:
        error = failure(ask, server, Status(status, "the reason"))
        assert str(error) == f"HTTP {status} from 127.0.0.1:{server.port}: the reason"
        assert error.status == status
        assert (error.retryable, error.ends_run) == (status in retryable, status in fatal)


@pytest.mark.parametrize(
    "fault",
    [
        Reset(),
        CutOff(),
        Status(200, b"<html>Sign in</html>", {"content-type": "text/html"}),
        Status(200, b'{"choices": ['),
        Status(200, b""),
        Status(200, {}),
        Status(200, {"error": {"message": "upstream failed"}}),
    ],
    ids=["reset", "cut off", "html", "bad json", "no body", "no reply", "error in a 200"],
)
def test_a_broken_connection_or_body_is_transient(ask, server, fault):
    error = failure(ask, server, fault)
    assert (error.retryable, error.ends_run) == (True, False)
    assert f"127.0.0.1:{server.port}" in str(error)


def test_a_stall_times_out(connect, server, model):
    server.script = always(Stall())
    with pytest.raises(ProviderError, match=r"(?i)timeout|timed out") as raised:
        connect(model, timeout_seconds=0.2)()
    assert raised.value.retryable


def test_a_stream_that_ends_early_is_no_reply(connect, server):
    def script(request):
        if not request.stream:
            return CutOff()
        events = list(messages.stream(request, Reply("half an answer")))[:-2]
        body = http.event_stream(events).partition(b"\r\n\r\n")[2]
        return Status(200, body, {"content-type": "text/event-stream"})

    server.script = script
    with pytest.raises(ProviderError) as raised:
        connect("anthropic:claude-sonnet-4-6")()
    assert raised.value.retryable


def test_a_stopped_server_is_named(connect, model):
    with ModelServer() as stopped:
        ask = connect(model, base_url=stopped.base_url)
    with pytest.raises(ProviderError, match=f"127.0.0.1:{stopped.port}") as raised:
        ask()
    assert (raised.value.retryable, raised.value.may_be_billed) == (True, False)


def test_a_handshake_that_never_ends_is_given_up_early_and_not_billed(connect, model):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"https://127.0.0.1:{silent.getsockname()[1]}/v1"
        with pytest.raises(ProviderError) as raised:
            connect(model, base_url=url, timeout_seconds=0.3)()
    assert (raised.value.retryable, raised.value.may_be_billed) == (True, False)


@pytest.mark.parametrize("fault", [Reset(), CutOff(), Status(200, b'{"choices": [')], ids=repr)
def test_a_lost_reply_may_have_been_billed(ask, server, fault):
    assert failure(ask, server, fault).may_be_billed


@pytest.mark.parametrize(
    ("code", "kind"), [(429, ""), (401, ""), (500, ""), (429, "insufficient_quota")]
)
def test_an_error_in_a_200_body_acts_as_its_status(ask, server, wire, code, kind):
    body = (messages if wire == "messages" else chat).error(code, "the reason", kind)
    plain, hidden = (failure(ask, server, Status(status, body)) for status in (code, 200))
    assert (str(hidden), vars(hidden)) == (str(plain), vars(plain) | {"body": hidden.body})


@pytest.mark.parametrize("text", ["", "half"])
def test_a_failed_response_may_be_billed_once_output_had_begun(connect, server, text):
    def script(request):
        error = {"code": "rate_limit_exceeded", "message": "slow down"}
        body = responses.whole(request, Reply(text, usage=None))
        return Status(200, body | {"status": "failed", "error": error})

    server.script = script
    with pytest.raises(ProviderError) as raised:
        connect("openai-responses:m")()
    assert (raised.value.status, raised.value.may_be_billed) == (429, bool(text))


def test_an_error_inside_a_choice_acts_as_its_status(connect, server):
    choice = {"message": {"content": "half"}, "error": {"code": 402, "message": "no credit"}}
    error = failure(connect(), server, Status(200, {"choices": [choice]}))
    assert (error.ends_run, error.may_be_billed) == (True, True)


@pytest.mark.parametrize("after", [None, Reply(), Reply("half")], ids=["first", "begun", "text"])
@pytest.mark.parametrize("code", [429, 529, 402])
def test_an_error_in_a_stream_acts_as_its_status(connect, server, code, after):
    error = failure(connect("anthropic:claude-haiku-4-5"), server, StreamError(code, after=after))
    had_output = server.requests[0].stream and bool(after and after.text)
    assert (error.status, error.ends_run, error.may_be_billed) == (code, code == 402, had_output)


def test_an_error_that_the_model_only_writes_about_is_none(ask, server):
    arguments = {"type": "error", "error": {"code": 500}}
    server.script = always(Reply(calls=[Call("log", arguments)]))
    assert ask().calls[0].name == "log"


def test_retry_after_is_read_in_each_form(ask, server):
    def wait(headers):
        return failure(ask, server, Status(429, headers=headers)).retry_after

    assert wait({"Retry-After": "7"}) == 7
    assert wait({"Retry-After": "1", "retry-after-ms": "250"}) == 0.25
    assert 500 < wait({"Retry-After": formatdate(time.time() + 600, usegmt=True)}) <= 600
    assert wait({"Retry-After": formatdate(0, usegmt=True)}) == 0
    assert [wait({"Retry-After": bad}) for bad in ("soon", "nan", "inf", "-1")] == [None] * 4
    assert wait({}) is None


def test_only_exhaustion_that_waiting_cannot_cure_ends_the_run(ask, server):
    def ends_run(status, headers=(), **error):
        body = {"error": {"message": "You exceeded your current quota"} | error}
        return failure(ask, server, Status(status, body, dict(headers))).ends_run

    assert ends_run(429, code="insufficient_quota")
    assert ends_run(429, code="project_spend_limit_exceeded")
    assert ends_run(429, details={"error_code": "enforced_spend_limit_reached"})
    assert ends_run(400, message="Your credit balance is too low to access the Anthropic API.")
    assert ends_run(400, message="You have reached your specified workspace API usage limits.")
    assert ends_run(429, details=[{"violations": [{"quotaId": "RequestsPerDayPerProject"}]}])
    assert ends_run(400, details=[{"reason": "API_KEY_INVALID"}])
    assert not ends_run(429, details=[{"violations": [{"quotaId": "RequestsPerMinute"}]}])
    assert not ends_run(429, code="rate_limit_exceeded")
    assert not ends_run(429, {"Retry-After": "2"}, code="insufficient_quota")


def test_a_quoted_key_is_redacted(connect, server, model, monkeypatch):
    key = "sk-" + "hunter2" * 3
    monkeypatch.setenv("OPENAI_API_KEY", f"{key}\n")
    monkeypatch.setenv("ANTHROPIC_API_KEY", f"{key}\n")
    error = failure(connect(model), server, Status(401, f"{'x' * 560} bad key {key}"))
    assert "sk-" not in "".join(traceback.format_exception(error))
    assert key in str(server.requests[0].headers)


def test_an_error_page_is_cut_to_one_line(ask, server):
    page = Status(502, b"<p>Bad gateway</p>\n" * 10_000, {"content-type": "text/html"})
    message = str(failure(ask, server, page))
    assert "Bad gateway" in message
    assert "\n" not in message
    assert len(message) < 700
