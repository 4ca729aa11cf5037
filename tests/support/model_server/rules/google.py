"""What Gemini refuses, on its own wire and on the OpenAI-compatible one."""

import base64
import re

from model_server import signatures
from model_server.rules.rejection import Rejection
from model_server.rules.schemas import nodes

# pydantic_ai/models/google.py: the documented stand-in for a signature, as text or as bytes.
_SKIP = "skip_thought_signature_validator"
_ACCEPTED = (signatures.GEMINI, _SKIP, base64.b64encode(_SKIP.encode()).decode())


def _parts_with(turn, key):
    return [part for part in turn["parts"] if key in part]


def _turns_have_parts(request):
    # Reported.
    for index, turn in enumerate(request.body["contents"]):
        if not turn["parts"]:
            yield Rejection(
                f"* GenerateContentRequest.contents[{index}].parts: "
                "contents.parts must not be empty."
            )


def _calls_are_answered(request):
    # Reported.
    waiting = 0
    for turn in [*request.body["contents"], {"parts": []}]:
        if len(_parts_with(turn, "functionResponse")) != waiting:
            yield Rejection(
                "Please ensure that the number of function response parts is equal to the number "
                "of function call parts of the function call turn."
            )
        waiting = len(_parts_with(turn, "functionCall"))


def _function_names(request):
    # Reported, with a greatest length of 64 or of 128.
    for index, name in enumerate(request.tools):
        if not re.fullmatch(r"[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}", name):
            yield Rejection(
                f"* GenerateContentRequest.tools[0].function_declarations[{index}].name: "
                "Invalid function name. Must start with a letter or an underscore."
            )


def _parameters_are_openapi(request):
    # Reported. `parametersJsonSchema` takes these keywords.
    tools = request.body.get("tools") or ()
    functions = [function for tool in tools for function in tool.get("functionDeclarations", ())]
    for index, function in enumerate(functions):
        for _, node in nodes(function.get("parameters")):
            for key in node.keys() & {"additionalProperties", "$ref", "$defs"}:
                yield Rejection(
                    f'Invalid JSON payload received. Unknown name "{key}" at '
                    f"'tools[0].function_declarations[{index}].parameters': Cannot find field."
                )


def _native_signatures(request):
    steps = []
    for turn in request.body["contents"]:
        if turn["role"] == "user" and not _parts_with(turn, "functionResponse"):
            steps = []
        elif calls := _parts_with(turn, "functionCall"):
            steps.append(calls[0].get("thoughtSignature"))
    yield from _signed(request, steps)


def _chat_signatures(request):
    steps = []
    for message in request.body["messages"]:
        if message["role"] == "user":
            steps = []
        elif calls := message.get("tool_calls"):
            extra = calls[0].get("extra_content") or {}
            steps.append(extra.get("google", {}).get("thought_signature"))
    yield from _signed(request, steps)


def _signed(request, steps):
    # ai.google.dev/gemini-api/docs/thought-signatures: the first call of each step of the current
    # turn. The wording is reported.
    for signature in steps if signatures.gemini_signs(request) else ():
        if not signature:
            yield Rejection(
                "Function call is missing a thought_signature in functionCall parts. "
                "This is required for tools to work correctly."
            )
        elif signature not in _ACCEPTED:
            yield Rejection("Corrupted thought signature.")


WIRE = (_turns_have_parts, _calls_are_answered, _function_names, _parameters_are_openapi)
NATIVE = (_native_signatures,)
CHAT = (_function_names, _chat_signatures)
