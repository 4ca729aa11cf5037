"""Set prompt cache breakpoints in the form that each of LangChain's providers takes."""

from typing import Any

from langchain_core.messages import BaseMessage, SystemMessage

from skill_lens_frameworks.options import RequestOptions

_ANTHROPIC = {"cache_control": {"type": "ephemeral"}}
_OPENAI = {"prompt_cache_breakpoint": {"mode": "explicit"}}


def set_breakpoints(
    messages: list[BaseMessage], provider: str, options: RequestOptions
) -> dict[str, Any]:
    """Marks the system text and the last message. Returns what the call itself must be given."""
    if not options.caches_prefix:
        return {}
    is_bedrock = provider.startswith("bedrock")
    if is_bedrock and options.caches_conversation:
        return dict(_ANTHROPIC)
    system = messages[0]
    if isinstance(system, SystemMessage):
        if is_bedrock:
            system.content = [*_blocks(system), {"cachePoint": {"type": "default"}}]
        else:
            _mark(system, _OPENAI if options.api else _ANTHROPIC)
    # OpenAI sets a breakpoint after the last message by itself.
    if options.caches_conversation and not options.api:
        _mark(messages[-1], _ANTHROPIC)
    return {}


def _mark(message: BaseMessage, breakpoint_fields: dict[str, Any]) -> None:
    *others, last = _blocks(message)
    message.content = [*others, last | breakpoint_fields]


def _blocks(message: BaseMessage) -> list[Any]:
    content = message.content
    return [{"type": "text", "text": content}] if isinstance(content, str) else content
