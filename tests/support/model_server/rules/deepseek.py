"""What DeepSeek refuses. The rules are from pydantic_ai/providers/deepseek.py."""

from model_server.reasoning import deepseek_thinks
from model_server.rules.rejection import Rejection


def _reasoning_comes_back(request):
    # Each call of the current turn needs the field, if only empty. The wording is reported.
    lost = False
    for message in request.body["messages"]:
        if message["role"] == "user":
            lost = False
        elif message.get("tool_calls") and message.get("reasoning_content") is None:
            lost = True
    if lost and deepseek_thinks(request):
        yield Rejection(
            "The `reasoning_content` in the thinking mode must be passed back to the API."
        )


def _forced_tool(request):
    if request.body.get("tool_choice") not in (None, "auto", "none") and deepseek_thinks(request):
        yield Rejection("Thinking mode does not support this tool_choice")


def _no_reply_schema(request):
    if request.reply_schema is not None:
        yield Rejection("This response_format type is unavailable now")


CHAT = (_reasoning_comes_back, _forced_tool, _no_reply_schema)
