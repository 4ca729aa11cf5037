"""What a framework adapter implements: one model request, with no retry and no loop."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import msgspec

from skill_lens_core.llm import stop_reasons
from skill_lens_core.llm.defaults import ALL_DEFAULTS, Default
from skill_lens_core.models.results import Attachment
from skill_lens_core.models.settings import Settings
from skill_lens_core.text import well_formed

# A gateway that stopped waiting says nothing of whether the model behind it finished.
_GATEWAY_TIMEOUTS = (408, 504, 524)
# Images and PDFs take far fewer tokens than text of their size.
_ATTACHMENT_BYTES_PER_TEXT_BYTE = 10
# A flex request waits in a queue, for which OpenAI's guide allows 15 minutes.
_FLEX_TIMEOUT_SECONDS = 900.0


@dataclass(frozen=True, slots=True)
class ModelChoice:
    """Which model to call, and how."""

    model: str
    """As the user wrote it: `provider:name`."""
    base_url: str
    temperature: float | None
    max_output_tokens: int | None
    timeout_seconds: float
    defaults: frozenset[Default] = ALL_DEFAULTS
    """What the user did not ask for, and so may be left out if the endpoint refuses it."""
    reasoning_effort: str = ""
    service_tier: str = ""
    """An adapter that cannot send one of these two must refuse it, from `missing`."""
    key_variables: Mapping[str, str] = field(default_factory=dict, hash=False)
    """The variable that holds each host's key, in place of the provider's."""

    @property
    def provider(self) -> str:
        return self.model.partition(":")[0]

    @property
    def name(self) -> str:
        return self.model.partition(":")[2]

    @classmethod
    def for_runner(cls, settings: Settings) -> "ModelChoice":
        choice = cls._of(settings, settings.model, settings.base_url, "temperature")
        if settings.service_tier and "request_timeout_seconds" not in settings.model_fields_set:
            choice = replace(choice, timeout_seconds=_FLEX_TIMEOUT_SECONDS)
        return replace(
            choice, reasoning_effort=settings.reasoning_effort, service_tier=settings.service_tier
        )

    @classmethod
    def for_judge(cls, settings: Settings) -> "ModelChoice":
        # The run's endpoint serves the run's model, and perhaps no other.
        base_url = settings.judge_base_url or ("" if settings.judge_model else settings.base_url)
        model = settings.judge_model or settings.model
        choice = cls._of(settings, model, base_url, "judge_temperature")
        if settings.judge_votes > 1 and "judge_temperature" not in settings.model_fields_set:
            # At 0, every vote would repeat the first.
            return replace(choice, temperature=None)
        return choice

    @classmethod
    def _of(
        cls, settings: Settings, model: str, base_url: str, temperature_key: str
    ) -> "ModelChoice":
        temperature = getattr(settings, temperature_key)
        is_chosen = temperature_key in settings.model_fields_set
        return cls(
            model.strip(),
            base_url,
            None if temperature == "unset" else temperature,
            settings.max_output_tokens,
            settings.request_timeout_seconds,
            ALL_DEFAULTS - {"temperature"} if is_chosen else ALL_DEFAULTS,
            key_variables=settings.key_variables,
        )


@dataclass(frozen=True, slots=True)
class ToolSpec:
    name: str
    description: str
    schema: dict[str, Any]
    """Shared between work items: send it unchanged and never modify it."""


@dataclass(frozen=True, slots=True)
class Usage:
    """`input_tokens` is the whole input, cache reads and writes included."""

    input_tokens: int
    output_tokens: int
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cache_write_1h_tokens: int = 0
    """Those of `cache_write_tokens` that are kept for an hour."""
    web_searches: int = 0
    service_tier: str = ""
    """The tier that the reply says served it, which need not be the one that was asked for."""


@dataclass(frozen=True, slots=True)
class RequestedCall:
    id: str
    name: str
    arguments: dict[str, Any] | str
    """An object, or the text that the model sent, which need not be valid JSON."""


@dataclass(frozen=True, slots=True)
class Prompt:
    text: str
    attachments: Sequence[Attachment] = ()


@dataclass(frozen=True, slots=True)
class Reply:
    text: str = ""
    """What the model told the user: no reasoning, and no commentary ahead of a final answer."""
    calls: Sequence[RequestedCall] = ()
    usage: Usage | None = None
    """None when the provider reported none."""
    model: str = ""
    """The model that answered, as the provider names it."""
    stop_reason: str = ""
    """Why the reply ended, in the provider's own word."""
    native: Any = None
    """The framework's own message, sent back as it came so that reasoning blocks survive."""

    @property
    def cut_by(self) -> stop_reasons.CutBy | None:
        """What ended the reply before the model had finished, if anything did."""
        return stop_reasons.cut_by(self.stop_reason)


@dataclass(frozen=True, slots=True)
class ToolResults:
    """The answer to each call of the reply before it."""

    results: Sequence[tuple[RequestedCall, str]]


Message = Prompt | Reply | ToolResults


@dataclass(frozen=True, slots=True)
class ChatRequest:
    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    reply_schema: dict[str, Any] | None = None
    """Asks for reply text that is JSON of this shape, where the provider can enforce it."""
    without: frozenset[Default] = frozenset()
    """The defaults that this endpoint has refused, which must not be sent."""
    max_output_tokens: int | None = None
    """A limit that a relayed request carries itself. An adapter sends that of its `ModelChoice`."""

    @property
    def shared_prefix(self) -> bytes:
        """What other requests may begin with too, and so may read from a prompt cache."""
        return msgspec.json.encode([self.tools, well_formed(self.system)])

    @property
    def size(self) -> int:
        """About how many bytes of text the model will read."""
        return len(self.shared_prefix) + sum(map(_size, self.messages))


def _size(message: Message) -> int:
    match message:
        case Prompt(text, attachments):
            attached = sum(len(file.data) for file in attachments)
            return _utf8_size(text) + attached // _ATTACHMENT_BYTES_PER_TEXT_BYTE
        case Reply():
            arguments = "".join(str(call.arguments) for call in message.calls)
            return _utf8_size(message.text + arguments)
        case ToolResults(results):
            return sum(_utf8_size(text) for _, text in results)


def _utf8_size(text: str) -> int:
    return len(text.encode(errors="replace"))


class ProviderError(Exception):
    """A request that failed. Its message must hold no credential."""

    def __init__(
        self,
        message: str,
        *,
        status: int | None = None,
        retry_after: float | None = None,
        transient: bool = False,
        out_of_credit: bool = False,
        too_large: bool = False,
        flagged: bool = False,
        may_be_billed: bool | None = None,
    ) -> None:
        """`transient` marks a timeout, a connection failure or a broken body: no status tells.

        `flagged` marks a refusal of this one prompt, as by moderation. A transient failure may
        have been billed unless `may_be_billed` says otherwise, as when no connection was made.
        """
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after
        passing = transient or status in (408, 409, 429) or (status or 0) >= 500
        self.retryable = passing and not too_large
        self.ends_run = out_of_credit or status == 401
        self.may_be_the_key = status == 403 and not flagged
        """A 403 can be about the key or about one prompt; only other answers tell which."""
        if may_be_billed is None:
            may_be_billed = transient or status in _GATEWAY_TIMEOUTS
        self.may_be_billed = may_be_billed


class ChatModel(Protocol):
    async def request(self, request: ChatRequest) -> Reply:
        """Send exactly one request. Any failure is a `ProviderError`."""

    async def aclose(self) -> None: ...


class Framework(Protocol):
    """Opens models. Creating one must be cheap: only `connect` imports the framework."""

    name: str

    def missing(self, choice: ModelChoice) -> str:
        """What this machine lacks to call the model, with the fix; empty if nothing."""

    def identity(self, choice: ModelChoice) -> Any:
        """JSON that changes when the framework or the model does. With None, nothing is reused."""

    def connect(self, choice: ModelChoice) -> ChatModel:
        """One client for the whole run. Sends nothing; a bad choice is a `UserError`."""
