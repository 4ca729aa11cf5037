"""What a framework adapter implements: one model request, with no retry and no loop."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from skill_lens_core.models.results import Attachment
from skill_lens_core.models.settings import Settings


@dataclass(frozen=True, slots=True)
class ModelChoice:
    """Which model to call, and how."""

    model: str
    """As the user wrote it: `provider:name`."""
    base_url: str
    temperature: float | None
    max_output_tokens: int | None
    timeout_seconds: float

    @property
    def provider(self) -> str:
        return self.model.partition(":")[0]

    @property
    def name(self) -> str:
        return self.model.partition(":")[2]

    @classmethod
    def for_runner(cls, settings: Settings) -> "ModelChoice":
        return cls._of(settings, settings.model, settings.base_url, settings.temperature)

    @classmethod
    def for_judge(cls, settings: Settings) -> "ModelChoice":
        # The run's endpoint serves the run's model, and perhaps no other.
        base_url = settings.judge_base_url or ("" if settings.judge_model else settings.base_url)
        model = settings.judge_model or settings.model
        return cls._of(settings, model, base_url, settings.judge_temperature)

    @classmethod
    def _of(
        cls, settings: Settings, model: str, base_url: str, temperature: float | Literal["unset"]
    ) -> "ModelChoice":
        return cls(
            model.strip(),
            base_url,
            None if temperature == "unset" else temperature,
            settings.max_output_tokens,
            settings.request_timeout_seconds,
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
    calls: Sequence[RequestedCall] = ()
    usage: Usage | None = None
    """None when the provider reported none."""
    model: str = ""
    """The model that answered, as the provider names it."""
    cut_by: Literal["length", "filter", "error"] | None = None
    """Why the provider ended the reply before the model had finished."""
    native: Any = None
    """The framework's own message, sent back as it came so that reasoning blocks survive."""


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
    ) -> None:
        """`transient` marks a timeout, a connection failure or a broken body: no status tells."""
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after
        passing = transient or status in (408, 409, 429) or (status or 0) >= 500
        self.retryable = passing and not too_large
        self.ends_run = out_of_credit or status in (401, 403)


class ChatModel(Protocol):
    async def request(self, request: ChatRequest) -> Reply:
        """Send exactly one request. Any failure is a `ProviderError`."""

    async def aclose(self) -> None: ...


class Framework(Protocol):
    """Opens models. Creating one must be cheap: only `connect` imports the framework.

    An optional `identity(choice)` gives JSON that changes when the framework or the model does.
    """

    name: str

    def missing(self, choice: ModelChoice) -> str:
        """What this machine lacks to call the model, with the fix; empty if nothing."""

    def connect(self, choice: ModelChoice) -> ChatModel:
        """One client for the whole run. Sends nothing; a bad choice is a `UserError`."""
