"""The one table of why providers end a reply, for every runner and judge."""

from typing import Literal

CutBy = Literal["length", "filter", "error", "pause", "unknown"]

# From the SDKs of OpenAI, Anthropic, Google, Bedrock, Cohere and Mistral, and from local servers.
_COMPLETE = frozenset(
    {"stop", "end_turn", "stop_sequence", "complete", "completed", "eos", "eos_token"}
    | {"tool_calls", "tool_call", "tool_use", "function_call"}
)
_INCOMPLETE: dict[CutBy, str] = {
    "length": "length max_tokens max_output_tokens model_length model_context_window_exceeded "
    "max_messages reasoning_deadline_exceeded",
    "filter": "content_filter content_filtered refusal safety recitation blocklist language "
    "prohibited_content spii image_safety guardrail_intervened sensitive",
    "error": "error failed timeout server_timeout network_error insufficient_system_resource "
    "schema_enforcement_failed malformed_function_call malformed_model_output malformed_tool_use "
    "unexpected_tool_call",
    "pause": "pause_turn compaction",
}
_CUT_BY = {word: cause for cause, words in _INCOMPLETE.items() for word in words.split()}
_EXPLANATIONS: dict[CutBy, str] = {
    "length": "the reply was cut off by max_output_tokens or by the model's context window",
    "filter": "the provider's content filter stopped the reply",
    "error": "the provider failed in the middle of its reply",
    "pause": "the provider paused the reply before the model had finished",
    "unknown": "the reply ended for a reason that is not known to mean that it is complete",
}


def cut_by(stop_reason: str) -> CutBy | None:
    """What ended a reply before the model had finished, or None if the reply is complete.

    Some servers give no reason for a reply that arrived whole, so an empty one is complete.
    """
    word = stop_reason.lower()
    if not word or word in _COMPLETE:
        return None
    return _CUT_BY.get(word, "unknown")


def why_incomplete(stop_reason: str) -> str:
    """The error for a reply that ended for this reason, or "" if the reply is complete."""
    cause = cut_by(stop_reason)
    return f"{_EXPLANATIONS[cause]} ({stop_reason[:80]})" if cause else ""
