"""Both frameworks hand core the same text, stop reason and usage for the same reply."""

import pytest

import model_server as scripted
from model_server import Call, Status, always
from model_server.wires import chat, messages, responses
from skill_lens_core.llm.chat import ChatRequest, Prompt, ToolSpec, Usage

WITH_TOOL = ChatRequest("", [Prompt("go")], [ToolSpec("look", "", {"type": "object"})])


def edited(wire, reply, edit):
    """A script that sends the wire's body for the reply, once `edit` has changed it."""

    def script(request):
        edit(body := wire.whole(request, reply))
        return Status(200, body)

    return script


@pytest.mark.parametrize("word", ["pause_turn", "schema_enforcement_failed", "SPII", "a_new_word"])
def test_the_providers_own_stop_reason_comes_with_the_usage(ask, server, word):
    server.script = always(scripted.Reply("half", finish=word))
    reply = ask()
    assert (reply.stop_reason, reply.usage) == (word, Usage(10, 5))


def test_anthropics_explanation_of_a_blocked_reply_is_no_answer(connect, server):
    details = {"type": "refusal", "category": "cyber", "explanation": "Blocked by policy"}
    blocked = scripted.Reply(finish="refusal")
    server.script = edited(messages, blocked, lambda body: body.update(stop_details=details))
    reply = connect("anthropic:m", max_output_tokens=9)()
    assert (reply.text, reply.cut_by) == ("", "filter")


def refuse_over_chat(body):
    body["choices"][0]["message"].update(content=None, refusal="I cannot help")


def refuse_over_responses(body):
    body["output"][0]["content"] = [{"type": "refusal", "refusal": "I cannot help"}]


@pytest.mark.parametrize(
    ("model", "script"),
    [
        ("openai:m", edited(chat, scripted.Reply("x"), refuse_over_chat)),
        ("openai-responses:m", edited(responses, scripted.Reply("x"), refuse_over_responses)),
    ],
    ids=["chat", "responses"],
)
def test_a_refusal_is_an_answer_and_stays_in_the_history(connect, server, model, script):
    server.script = script
    ask = connect(model)
    reply = ask()
    assert (reply.text, reply.cut_by) == ("I cannot help", None)
    ask(ChatRequest("", [Prompt("hello"), reply, Prompt("please")]))
    assert "I cannot help" in str(server.requests[1].body)


@pytest.mark.parametrize("model", ["openai:gpt-6-luna", "openai-responses:a-deployment"])
def test_the_final_answer_is_the_text_and_both_phases_go_back(connect, server, model):
    server.script = always(scripted.Reply("Declined.", commentary="Is it approved?"))
    ask = connect(model)
    reply = ask()
    assert reply.text == "Declined."
    ask(ChatRequest("", [Prompt("hello"), reply, Prompt("why?")]))
    phases = [item.get("phase") for item in server.requests[1].body["input"]]
    assert phases == [None, "commentary", "final_answer", None]


def test_commentary_alone_is_no_answer(connect, server):
    server.script = always(scripted.Reply(commentary="I will see if it is approved."))
    assert connect("openai-responses:gpt-6-luna")().text == ""


def test_commentary_beside_a_call_is_the_text(connect, server):
    server.script = always(scripted.Reply("Two.", [Call("look")], commentary="One."))
    assert connect("openai-responses:gpt-6-luna")(WITH_TOOL).text == "One.\n\nTwo."


def test_the_blocks_of_one_message_are_joined_as_they_are(connect, server):
    blocks = [{"type": "text", "text": text} for text in ("It is", " ", "in Ghent")]
    server.script = edited(messages, scripted.Reply(), lambda body: body.update(content=blocks))
    assert connect("anthropic:m", max_output_tokens=9)().text == "It is in Ghent"


@pytest.mark.parametrize(
    "text",
    [
        "<think>Is it approved?</think>Declined.",
        "Write `<think>x</think>` in the template.",
        "<think>It is approved, or is it",
        "<thinking>Asked for.</thinking>Declined.",
    ],
)
def test_inline_reasoning_is_left_for_core_to_split(ask, server, text):
    server.script = always(scripted.Reply(text))
    assert ask().text == text


def test_one_hour_cache_writes_are_counted_apart(connect, server):
    usage = scripted.Usage(100, 7, cache_write=30, cache_write_1h=10)
    server.script = always(scripted.Reply("hi", usage=usage))
    assert connect("anthropic:claude-haiku-4-5")().usage == Usage(100, 7, 0, 30, 10)


@pytest.mark.parametrize("model", ["anthropic:claude-haiku-4-5", "openai-responses:gpt-6-luna"])
def test_web_searches_are_counted(connect, server, model):
    server.script = always(scripted.Reply("hi", usage=scripted.Usage(web_searches=2)))
    assert connect(model)().usage.web_searches == 2
