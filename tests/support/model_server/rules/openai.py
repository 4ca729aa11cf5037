"""What OpenAI's models refuse."""

from model_server import signatures
from model_server.models import GPT_5_6_AND_LATER, by_prefix
from model_server.reasoning import openai_effort
from model_server.rules.rejection import Rejection
from model_server.rules.schemas import openai_faults
from model_server.wires.responses import items_of, tools_of

# openai/types/chat/completion_create_params.py and responses/response_create_params.py.
# `client_metadata` is in neither, but Codex sends it.
_SHARED = """
    model metadata moderation parallel_tool_calls prompt_cache_key prompt_cache_options
    prompt_cache_retention safety_identifier service_tier store stream stream_options temperature
    tool_choice tools top_logprobs top_p user
"""
_CHAT_ONLY = """
    messages audio frequency_penalty function_call functions logit_bias logprobs max_tokens
    max_completion_tokens modalities n prediction presence_penalty reasoning_effort
    response_format seed stop verbosity web_search_options
"""
_RESPONSES_ONLY = """
    access_programs background background_options client_metadata context_management conversation
    image include input instructions max_output_tokens max_tool_calls previous_response_id prompt
    reasoning storage_routing text truncation
"""
PARAMETERS = {
    "chat": frozenset((_SHARED + _CHAT_ONLY).split()),
    "responses": frozenset((_SHARED + _RESPONSES_ONLY).split()),
}
# langchain_openai/chat_models/base.py, `_model_prefers_responses_api`. It also lists gpt-5.6-sol,
# which pydantic-ai has verified on Chat Completions.
_NOT_FOR_CHAT = ("gpt-5.2-pro", "gpt-5.4-pro", "gpt-5.5-pro", "gpt-5.3-codex")
# pydantic_ai/profiles/openai.py, `_REASONING_SUPPORT_BY_PREFIX`, and providers/openai.py.
_ALWAYS_REASONING = ("gpt-6-astra", "gpt-6.1-sol", "gpt-6.2-", "gpt-6.3-")
_EFFORTS = {
    _ALWAYS_REASONING: ("low", "medium", "high", "xhigh", "max"),
    GPT_5_6_AND_LATER: ("none", "low", "medium", "high", "xhigh", "max"),
    ("gpt-5.2-pro", "gpt-5.4-pro", "gpt-5.5-pro"): ("medium", "high", "xhigh"),
    "gpt-5.": ("none", "low", "medium", "high", "xhigh"),
}
# pydantic_ai/profiles/openai.py, `SAMPLING_PARAMS`, each with the default that is still taken.
_SAMPLING = {
    "temperature": 1,
    "top_p": 1,
    "presence_penalty": 0,
    "frequency_penalty": 0,
    "logit_bias": None,
    "logprobs": False,
}


def _unsupported(name, advice=""):
    message = f"Unsupported parameter: '{name}' is not supported with this model.{advice}"
    return Rejection(message, name, "unsupported_parameter")


def _parts(request):
    """Each part of each message, with its path."""
    key = "messages" if request.api == "chat" else "input"
    items = request.body["messages"] if request.api == "chat" else items_of(request.body)
    for index, item in enumerate(items):
        for field in ("content", "output"):
            if isinstance(item.get(field), list):
                for number, part in enumerate(item[field]):
                    yield f"{key}[{index}].{field}[{number}]", part


def _parameters_are_known(request):
    # Reported, for `cache_control` at the top and on a part.
    unknown = [name for name in request.body if name not in PARAMETERS[request.api]]
    unknown += [f"{at}.cache_control" for at, part in _parts(request) if "cache_control" in part]
    for name in unknown:
        yield Rejection(f"Unknown parameter: '{name}'.", name, "unknown_parameter")


def _effort(request):
    # Our wording. Chat Completions takes `max` from no model (profiles/openai.py).
    chat = request.api == "chat"
    name = "reasoning_effort" if chat else "reasoning.effort"
    reasoning = request.body.get("reasoning") or {}
    effort = request.body.get("reasoning_effort") or reasoning.get("effort")
    allowed = [e for e in by_prefix(_EFFORTS, request.base_model, ()) if not (chat and e == "max")]
    if effort and not allowed:
        yield _unsupported(name)
    elif effort and effort not in allowed:
        message = (
            f"Unsupported value: '{name}' does not support '{effort}' with this model. "
            f"Supported values are: {', '.join(map(repr, allowed))}."
        )
        yield Rejection(message, name, "unsupported_value")


def _no_sampling_while_reasoning(request):
    if openai_effort(request) == "none":
        return
    for name, default in _SAMPLING.items():
        value = request.body.get(name)
        if value in (None, default):
            continue
        if (request.api, name) == ("chat", "temperature"):
            message = (
                f"Unsupported value: 'temperature' does not support {value} with this model. "
                "Only the default (1) value is supported."
            )
            yield Rejection(message, name, "unsupported_value")
        else:
            yield _unsupported(name)


def _cache_options(request):
    # `PromptCacheOptions` in the SDK, and pydantic_ai/providers/openai.py. The first is reported.
    options = request.body.get("prompt_cache_options")
    used = ["prompt_cache_options"] if options else []
    used += [key for _, part in _parts(request) for key in part if key == "prompt_cache_breakpoint"]
    if used and not request.base_model.startswith(GPT_5_6_AND_LATER):
        yield Rejection(f"{used[0]} is not supported on this model", used[0], "invalid_parameter")
    lifetimes = ("30m",) if request.api == "chat" else ("30m", "12h")
    if (ttl := (options or {}).get("ttl", "30m")) not in lifetimes:
        yield Rejection(f"Invalid value: '{ttl}'.", "prompt_cache_options.ttl", "invalid_value")


def _strict_schemas(request):
    body = request.body
    if request.api == "chat":
        functions = [tool.get("function", {}) for tool in body.get("tools") or ()]
        reply = (body.get("response_format") or {}).get("json_schema", {})
    else:
        functions, reply = tools_of(body), (body.get("text") or {}).get("format", {})
    holders = [("function", function, "parameters") for function in functions]
    for kind, holder, key in [*holders, ("response_format", reply, "schema")]:
        for fault in openai_faults(holder.get(key)) if holder.get("strict") else ():
            yield Rejection(f"Invalid schema for {kind} '{holder.get('name')}': {fault}")


def _served_on_chat(request):
    if request.base_model.startswith(_NOT_FOR_CHAT):
        message = "This model is only supported in v1/responses and not in v1/chat/completions."
        yield Rejection(message, "model", status=404)


def _max_tokens(request):
    # Reported for every reasoning family.
    if request.body.get("max_tokens") and by_prefix(_EFFORTS, request.base_model):
        yield _unsupported("max_tokens", " Use 'max_completion_tokens' instead.")


def _no_tools_while_reasoning(request):
    # pydantic_ai/profiles/openai.py, `openai_chat_function_tools_require_reasoning_off`.
    refuses = request.base_model.startswith(("gpt-5.4", *GPT_5_6_AND_LATER))
    if refuses and request.tools and openai_effort(request) != "none":
        yield Rejection(
            f"Function tools with reasoning_effort are not supported for {request.base_model} in "
            "/v1/chat/completions. To use function tools, use /v1/responses or set "
            "reasoning_effort to 'none'.",
            "reasoning_effort",
        )


def _tool_count(request):
    # Reported.
    if (count := len(request.body.get("tools") or ())) > 128:
        message = (
            "Invalid 'tools': array too long. Expected an array with maximum length 128, "
            f"but got an array with length {count} instead."
        )
        yield Rejection(message, "tools", "array_above_max_length")


def _reasoning_comes_back(request):
    # All three are reported.
    items = items_of(request.body)
    stored = request.body.get("store") is not False
    ids = {item.get("id") for item in items}
    for item in items:
        kind, name, content = item.get("type"), item.get("id"), item.get("encrypted_content")
        if kind == "reasoning" and content and content != signatures.PLAIN:
            message = (
                f"The encrypted content for item {name} could not be verified. "
                "Reason: Encrypted content could not be decrypted or parsed."
            )
            yield Rejection(message, "input", "invalid_encrypted_content")
        if kind in ("reasoning", "item_reference") and name and not content and not stored:
            message = (
                f"Item with id '{name}' not found. Items are not persisted when `store` is set to "
                "false. Try again with `store` set to true, or remove this item from your input."
            )
            yield Rejection(message, "input", status=404)
        if stored and (needed := signatures.reasoning_before(name or "")) and needed not in ids:
            message = (
                f"Item '{name}' of type '{kind}' was provided without its required "
                f"'reasoning' item: '{needed}'."
            )
            yield Rejection(message, "input")


_BOTH = (
    _parameters_are_known,
    _effort,
    _no_sampling_while_reasoning,
    _cache_options,
    _strict_schemas,
)
CHAT = (_served_on_chat, _no_tools_while_reasoning, _max_tokens, _tool_count, *_BOTH)
RESPONSES = (*_BOTH, _reasoning_comes_back)
