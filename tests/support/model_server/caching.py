"""Prompt caching, by each provider's rules."""

import hashlib
import json
import time
from dataclasses import dataclass, field

from model_server.models import GPT_5_6_AND_LATER, by_prefix, provider_of
from model_server.prompt import blocks_of, tokens_in
from model_server.script import Usage

_SECONDS = {"5m": 300, "30m": 1800, "1h": 3600, "12h": 43200}
# platform.claude.com/docs/en/build-with-claude/prompt-caching. It had no figure for the 5.6
# models or Fable 5.2, which take that of the models before them here. The rest have 1,024.
_CLAUDE_MINIMUM = {
    ("claude-haiku-4-5", "claude-opus-4-5", "claude-opus-4-6"): 4096,
    "claude-opus-4-7": 2048,
    ("claude-fable-5", "claude-mythos-5", "claude-opus-5"): 512,
    ("claude-sonnet-5-", "claude-haiku-5-5"): 512,
}
_CLAUDE_LOOKBACK = 20


@dataclass(frozen=True)
class _Prefix:
    key: bytes
    tokens: int
    ttl: str = ""
    """Set where the request marks a breakpoint."""
    position: int = 0
    """Counted in blocks, as Anthropic's lookback counts them."""


@dataclass(frozen=True)
class _Plan:
    readable: list[_Prefix]
    written: list[tuple[_Prefix, str]] = field(default_factory=list)
    """Each prefix to store, shortest first, with its lifetime."""
    charges_writes: bool = True


class PromptCache:
    def __init__(self, clock=time.monotonic):
        self.clock = clock
        self._entries = {}

    def look_up(self, request):
        """The request's input usage, and the entries to `store` once its response begins."""
        blocks = blocks_of(request)
        plan = _plan(request, blocks)
        hits = [prefix for prefix in plan.readable if self._holds(prefix)]
        read = max((prefix.tokens for prefix in hits), default=0)
        written, position = dict.fromkeys(_SECONDS, 0), read
        for prefix, ttl in plan.written:
            if plan.charges_writes and prefix.tokens > position:
                written[ttl] += prefix.tokens - position
                position = prefix.tokens
        usage = Usage(
            input=tokens_in("".join(block.text for block in blocks)),
            output=0,
            cache_read=read,
            cache_write=position - read,
            cache_write_1h=written["1h"],
            cache_write_12h=written["12h"],
        )
        # A read renews an entry at no charge.
        renewed = [(prefix, self._entries[prefix.key][1]) for prefix in hits]
        return usage, plan.written + renewed

    def store(self, entries):
        for prefix, ttl in entries:
            self._entries[prefix.key] = (self.clock() + _SECONDS[ttl], ttl)

    def _holds(self, prefix):
        return prefix.key in self._entries and self.clock() < self._entries[prefix.key][0]


def _plan(request, blocks):
    if request.api == "messages":
        return _anthropic(request, blocks)
    if request.api == "gemini" or provider_of(request.base_model) == "google":
        # ai.google.dev/gemini-api/docs/caching gives the minimum, but no step or lifetime.
        return _automatic(request, blocks, minimum=4096)
    if request.base_model.startswith(GPT_5_6_AND_LATER):
        return _openai_breakpoints(request, blocks)
    # developers.openai.com/api/docs/guides/prompt-caching: writes are free before GPT-5.6.
    return _automatic(request, blocks, minimum=1024)


def _anthropic(request, blocks):
    prefixes = _prefixes(request, blocks)
    minimum = by_prefix(_CLAUDE_MINIMUM, request.base_model, 1024)
    marked = [prefix for prefix in prefixes if prefix.ttl and prefix.tokens >= minimum]
    readable = [
        prefix
        for mark in marked
        for prefix in prefixes
        if prefix.tokens <= mark.tokens and mark.position - prefix.position < _CLAUDE_LOOKBACK
    ]
    return _Plan(readable, [(mark, mark.ttl) for mark in marked])


def _openai_breakpoints(request, blocks):
    # openai/types/responses/response_create_params.py, `PromptCacheOptions`: one implicit
    # breakpoint unless the mode is `explicit`, the latest four written, the latest 80 matched.
    options = request.body.get("prompt_cache_options") or {}
    prefixes = [prefix for prefix in _prefixes(request, blocks) if prefix.tokens >= 1024]
    marked = [prefix for prefix in prefixes if prefix.ttl]
    readable = marked
    if options.get("mode") != "explicit":
        readable = prefixes
        marked = [prefix for prefix in prefixes[:-1] if prefix.ttl] + prefixes[-1:]
    return _Plan(readable[-80:], [(prefix, options.get("ttl", "30m")) for prefix in marked[-4:]])


def _automatic(request, blocks, minimum, step=128):
    """Any prefix of `minimum` tokens or more, in whole steps, with no charge for writing it."""
    text = "".join(block.text for block in blocks)
    digest, prefixes = _digest(request), []
    for tokens in range(step, len(text) // 4 + 1, step):
        digest.update(text[(tokens - step) * 4 : tokens * 4].encode(errors="replace"))
        if tokens >= minimum:
            prefixes.append(_Prefix(digest.digest(), tokens))
    return _Plan(prefixes, [(prefix, "5m") for prefix in prefixes], charges_writes=False)


def _prefixes(request, blocks):
    digest, prefixes = _digest(request), []
    characters, position, last_kind = 0, 0, ""
    for block in blocks:
        # A run of calls, or of results, is one position (pydantic_ai/models/_prompt_cache.py).
        if block.kind != last_kind or block.kind not in ("tool_use", "tool_result"):
            position += 1
        last_kind = block.kind
        digest.update(json.dumps([block.context, block.text]).encode())
        characters += len(block.text)
        if block.cacheable:
            prefixes.append(_Prefix(digest.digest(), characters // 4, block.ttl, position))
    return prefixes


def _digest(request):
    scope = [request.api, request.model, request.body.get("prompt_cache_key")]
    return hashlib.sha256(json.dumps(scope).encode())
