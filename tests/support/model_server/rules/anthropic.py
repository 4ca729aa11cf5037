"""What Claude models refuse. The families are those of pydantic_ai/profiles/anthropic.py."""

from model_server import signatures
from model_server.models import CLAUDE_5, by_prefix
from model_server.prompt import parts_of
from model_server.reasoning import claude_thinks
from model_server.rules.rejection import Rejection
from model_server.rules.schemas import anthropic_faults

_FROM_4_7 = ("claude-opus-4-7", "claude-opus-4-8", *CLAUDE_5)
_FROM_4_6 = ("claude-opus-4-6", "claude-sonnet-4-6", *_FROM_4_7)
_5_6 = ("claude-opus-5-6", "claude-sonnet-5-6")
_ALWAYS_THINKING = ("claude-fable-5", "claude-mythos-5", "claude-opus-5-5", *_5_6)
_NO_FORCED_TOOL = ("claude-fable-5-", "claude-mythos-5-", "claude-opus-5-", "claude-sonnet-5-")
_EFFORTS = {
    _FROM_4_7: ("low", "medium", "high", "xhigh", "max"),
    _FROM_4_6: ("low", "medium", "high", "max"),
    "claude-opus-4-5": ("low", "medium", "high"),
}
# anthropic/types/beta/message_create_params.py, without those that go out as headers.
_PARAMETERS = """
    max_tokens messages model billing_policy cache_control compaction container context_management
    diagnostics fallback_credit_token fallbacks inference_geo mcp_servers metadata output_config
    resumption server_timeout_minutes service_tier speed stop_sequences system thinking thread
    tool_choice tools stream temperature top_p top_k output_format
"""
PARAMETERS = frozenset(_PARAMETERS.split())


def _parameters_are_known(request):
    for name in request.body.keys() - PARAMETERS:
        yield Rejection(f"{name}: Extra inputs are not permitted")


def _max_tokens(request):
    # `anthropic_max_output_tokens`; our wording.
    most = 128_000 if request.base_model.startswith(_FROM_4_6) else 64_000
    if (asked := request.body["max_tokens"]) > most:
        yield Rejection(
            f"max_tokens: {asked} > {most}, which is the maximum allowed number of output tokens "
            f"for {request.base_model}"
        )


def _sampling(request):
    given = {name: request.body.get(name) for name in ("temperature", "top_p", "top_k")}
    changed = [name for name, value in given.items() if value not in (None, 1)]
    # `anthropic_disallows_sampling_settings`; reported.
    if changed and request.base_model.startswith(_FROM_4_7):
        yield Rejection(f"`{changed[0]}` is deprecated for this model.")
    # `anthropic_disallows_temperature_with_top_p`; our wording.
    if None not in (given["temperature"], given["top_p"]):
        yield Rejection("`temperature` and `top_p` cannot both be specified for this model.")
    # `anthropic_restricts_sampling_with_thinking`; our wording.
    if not claude_thinks(request):
        return
    if "temperature" in changed:
        yield Rejection("`temperature` may only be set to 1 when thinking is enabled.")
    if "top_p" in changed and given["top_p"] < 0.95:
        yield Rejection("`top_p` must be 0.95 or more when thinking is enabled.")
    if given["top_k"] is not None:
        yield Rejection("`top_k` must be unset when thinking is enabled.")


def _thinking_type(request):
    # platform.claude.com/docs/en/build-with-claude/thinking-troubleshooting; all are reported.
    model, thinking = request.base_model, request.body.get("thinking") or {}
    kind = thinking.get("type")
    refused = {
        "enabled": model.startswith(_FROM_4_7),
        "disabled": model.startswith(_ALWAYS_THINKING),
        "between_tools": not model.startswith("claude-sonnet-5-5"),
    }
    if refused.get(kind):
        yield Rejection(
            f'"thinking.type.{kind}" is not supported for this model. Use "thinking.type.adaptive" '
            'and "output_config.effort" to control thinking behavior.'
        )
    if kind == "adaptive" and not model.startswith(_FROM_4_6):
        yield Rejection("adaptive thinking is not supported on this model")
    if kind == "disabled" and model.startswith("claude-sonnet-5-5"):
        yield Rejection(
            'To turn thinking off on this model, send "thinking": {"type": "between_tools"} '
            'instead of {"type": "disabled"}.'
        )
    interleaved = "interleaved-thinking" in request.headers.get("anthropic-beta", "")
    too_large = thinking.get("budget_tokens", -1) >= request.body["max_tokens"]
    if too_large and not interleaved:
        yield Rejection("`max_tokens` must be greater than `thinking.budget_tokens`.")


def _effort(request):
    # `anthropic_supports_effort`, `..._xhigh_effort`, `..._max_effort` and
    # `anthropic_disallows_top_effort_when_thinking_disabled`; our wording.
    model, effort = request.base_model, (request.body.get("output_config") or {}).get("effort")
    if effort and effort not in by_prefix(_EFFORTS, model, ()):
        yield Rejection(f"This model does not support effort level '{effort}'.")
    capped = model.startswith(("claude-opus-5", "claude-sonnet-5-5", "claude-haiku-5-5"))
    if capped and effort in ("xhigh", "max") and not claude_thinks(request):
        yield Rejection(f"output_config.effort '{effort}' is not supported when thinking is off.")


def _forced_tool(request):
    # `supports_forced_tool_choice`. The first is reported; the second is our wording.
    if (request.body.get("tool_choice") or {}).get("type") not in ("any", "tool"):
        return
    if request.base_model.startswith(_NO_FORCED_TOOL):
        yield Rejection('tool_choice: type "tool" and "any" are not supported for this model.')
    if (request.body.get("thinking") or {}).get("type") == "enabled":
        yield Rejection("Thinking may not be enabled when tool_choice forces tool use.")


def _prefill(request):
    # anthropic/types/message_create_params.py; reported for Claude 4.6 and later.
    last = request.body["messages"][-1]
    if last["role"] == "assistant" and request.base_model.startswith(_FROM_4_6):
        yield Rejection(
            "This model does not support assistant message prefill. "
            "The conversation must end with a user message."
        )


def _strict_schemas(request):
    for fault in anthropic_faults(request.reply_schema):
        yield Rejection(f"output_config.format.schema: {fault}")
    strict = [(i, t) for i, t in enumerate(request.body.get("tools") or ()) if t.get("strict")]
    for index, tool in strict:
        for fault in anthropic_faults(tool["input_schema"]):
            yield Rejection(f"tools.{index}.custom: {fault}")
    # `_STANDARD_MAX_STRICT_TOOLS` and `_RAISED_MAX_STRICT_TOOLS`; our wording.
    most = 256 if request.base_model.startswith(_5_6) else 20
    if len(strict) > most:
        yield Rejection(f"Too many strict tools ({len(strict)}). The maximum is {most}.")


def _thinking_is_unchanged(request):
    # platform.claude.com/docs/en/build-with-claude/preserved-thinking and, for the wording,
    # .../preserved-thinking/fix-bound-to-a-different-conversation.
    binding = (request.body.get("thinking") or {}).get("block_binding") or {}
    drops = binding.get("prefix_mismatch_behavior") == "drop_block"
    for index, message in enumerate(request.body["messages"]):
        for number, part in enumerate(parts_of(message["content"])):
            if part["type"] != "thinking":
                continue
            invalid = f"messages.{index}.content.{number}: Invalid `signature` in `thinking` block"
            expected = signatures.of_thinking(request, part["thinking"], before=index)
            given = part.get("signature") or ""
            if signatures.without_prefix(given) != signatures.without_prefix(expected):
                yield Rejection(invalid)
            elif given != expected and not drops:
                yield Rejection(
                    f"{invalid}. The block is bound to a different conversation. Remove the block, "
                    'or set `thinking.block_binding.prefix_mismatch_behavior` to "drop_block".'
                )


RULES = (
    _parameters_are_known,
    _max_tokens,
    _thinking_type,
    _sampling,
    _effort,
    _forced_tool,
    _prefill,
    _strict_schemas,
    _thinking_is_unchanged,
)
