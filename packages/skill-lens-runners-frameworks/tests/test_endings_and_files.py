import base64
import json

import pytest

from model_server import Reply, Status, always
from skill_lens_core.llm.chat import ChatRequest, Prompt, ProviderError
from skill_lens_core.models.results import Attachment


@pytest.mark.parametrize(("finish", "cut_by"), [("stop", None), ("length", "length")])
def test_a_reply_that_ran_out_of_tokens_says_so(server, ask, finish, cut_by):
    server.script = always(Reply("half", finish=finish))
    assert ask().cut_by == cut_by


@pytest.mark.parametrize(("reason", "cut_by"), [("content_filter", "filter"), ("error", "error")])
def test_a_filtered_or_failed_reply_is_never_taken_for_an_answer(server, connect, reason, cut_by):
    choice = {"index": 0, "finish_reason": reason, "message": {"role": "assistant", "content": ""}}
    body = {"id": "1", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice]}
    server.script = always(Status(200, body))
    try:
        assert connect()().cut_by == cut_by
    except ProviderError as error:
        assert (reason, error.retryable) == ("error", True)  # noqa: PT017


def test_a_request_too_large_for_the_rate_limit_is_not_waited_for(server, ask):
    server.script = always(Status(429, "Request too large for gpt-4o on tokens per min (TPM)"))
    with pytest.raises(ProviderError) as caught:
        ask()
    assert not caught.value.retryable


def test_images_and_pdfs_reach_the_model(server, ask):
    files = [Attachment("image/png", b"\x89PNG\r\n"), Attachment("application/pdf", b"%PDF-1.4")]
    ask(ChatRequest("", [Prompt("look", files)]))
    sent = json.dumps(server.requests[0].body)
    for file in files:
        assert file.media_type in sent
        assert base64.b64encode(file.data).decode() in sent
