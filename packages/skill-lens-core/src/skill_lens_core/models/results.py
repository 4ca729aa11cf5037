"""What runners, judges and evaluators return. All of it is plain, serialisable data."""

from math import fsum
from typing import Any, Literal, Self

from msgspec import Struct

CANDIDATE = "candidate"
"""The variant under test: the working tree."""
BASELINE = "baseline"
"""The variant that reports set beside it."""
CONTRACT = "contract"
"""The working tree's skills, on the base commit's form of a case that was removed or edited."""
INTENT = "intent"
"""The base commit's skills, on today's form of an edited case."""

ToolKind = Literal["read", "write", "shell"]
Status = Literal["passed", "failed", "errored"]


class ItemId(Struct, frozen=True, kw_only=True):
    """Names one work item."""

    skill_name: str
    case_name: str
    runner: str
    """The name of its target."""
    arm: str = CANDIDATE
    """The name of its variant."""
    repeat_index: int = 0


class ToolCall(Struct, frozen=True):
    name: str
    arguments: dict[str, Any] = {}
    result: str = ""
    reads_skill: bool = False
    """The call loads the skill or its files, so showing it to a judge would give the arm away."""
    kind: ToolKind | None = None
    """A second name for the tool, the same under every runner."""
    agent: str = ""
    """The subagent that made the call, where the runner can tell."""
    loads_skill: str = ""
    """The name of the skill that this call loaded successfully."""
    ran: bool = True
    """False if a guard denied it, or the run was stopped first."""
    server: str = ""
    """The case's MCP server whose tool it is."""
    hides_calls: bool = False
    """It started a subagent whose own calls the runner could not see."""

    @property
    def full_name(self) -> str:
        return f"mcp__{self.server}__{self.name}" if self.server else self.name

    def is_named(self, name: str) -> bool:
        return name in (self.name, self.kind, self.full_name)


class CommandRun(Struct, frozen=True):
    """A shell command that the agent ran, or a call to one of the case's fake programs."""

    command: str
    exit_code: int | None = None
    """None if it was stopped, or the runner cannot tell."""
    output: str = ""
    is_fake: bool = False
    stopped: str = ""
    """The limit that stopped it, as in "was stopped at ..."."""


class HookRun(Struct, frozen=True, kw_only=True):
    """One of a product's own hooks. It is shown and never scored."""

    name: str
    event: str
    outcome: str
    exit_code: int | None = None
    stdout: str = ""
    stderr: str = ""


class PromptRun(Struct, frozen=True):
    """One prompt's share of a result."""

    output: str
    calls: int
    triggered: bool | None
    forced: str
    """The skill that was forced on, if any."""


class Exchange(Struct, frozen=True):
    """What the agent asked, and what the simulated user said to it."""

    prompt: int
    """The index of the written prompt that it followed."""
    asked: str
    questions: list[str]
    said: str
    calls_before: int | None = None
    """How many tool calls the run had made. None if it was asked with a tool."""


class Completion(Struct, frozen=True, kw_only=True):
    """A model's reply to a plain prompt."""

    text: str = ""
    error: str | None = None
    cost_usd: float = 0.0
    cost_note: str = ""


class Denial(Struct, frozen=True, kw_only=True):
    guard: str
    skill: str
    tool: str
    reason: str
    agent: str = ""


class GuardTally(Struct, kw_only=True):
    """What one guard found, over all the times that it was asked."""

    held: bool = True
    evidence: str = ""
    broke: str = ""
    """Why the guard gave no verdict, if it ever did not."""
    asked: int = 0
    """How many verdicts it gave."""
    sent_back: int = 0
    """How many times it sent the agent back to work."""


class GuardRecord(Struct, kw_only=True):
    """What the guards did while the agent ran."""

    tallies: dict[str, GuardTally] = {}
    denials: list[Denial] = []
    cost_usd: float = 0.0
    cost_note: str = ""


class RunResult(Struct, frozen=True, kw_only=True):
    """What a runner saw. A figure left as None is unknown, so no budget on it can hold."""

    output: str = ""
    error: str | None = None
    error_is_transient: bool = False
    """The error is one that may pass, such as a provider's outage."""
    tool_calls: list[ToolCall] = []
    commands: list[CommandRun] = []
    """If a runner lists none, the engine takes them from its calls of the kind `shell`."""
    skill_triggered: bool | None = None
    tokens: int | None = None
    cost_usd: float | None = None
    cache_savings_usd: float = 0.0
    """How much more it would have cost with no prompt cache. Negative if it paid to write one."""
    retry_cost_usd: float = 0.0
    latency_ms: float | None = None
    model: str = ""
    requested_model: str = ""
    """The name that `model` was asked for by, where an agent may choose among several."""
    usage_note: str = ""
    cost_note: str = ""
    stopped_by: str = ""
    """The limit that ended the run early, such as `max_tokens`; `stop_note` explains it."""
    stop_note: str = ""
    notes: list[str] = []
    """What a reader should know of the agent's setup, such as a description that was cut."""
    hooks: list[HookRun] = []
    remarks: dict[int, str] | None = None
    """What the agent said before a tool call, by the call's index, if the runner records it."""
    handicap: str = ""
    """What the agent had to go without, through no fault of the skill. A failure then errors."""
    fixed_handicap: str = ""
    """A handicap that every try would have, so that the result can be reused and compared."""
    tools_offered: list[str] = []
    """The names of its tools, apart from those that load or read skills. Empty if unknown."""
    workspace_as_seen: str = ""
    """The workspace's path in the agent's calls, where a sandbox gives it another."""
    # The engine fills in the rest before it calls the evaluators.
    workspace: str | None = None
    prompts: list[PromptRun] = []
    exchanges: list[Exchange] = []
    user_cost_usd: float = 0.0
    guards: GuardRecord | None = None
    reasoning: str = ""
    """What the model wrote in tags such as `<think>`, taken out of `output` with those tags."""

    @property
    def has_unseen_calls(self) -> bool:
        """Whether the agent may have made more calls than `tool_calls` and `commands` hold."""
        return any(call.hides_calls for call in self.tool_calls)

    @property
    def uncached_cost_usd(self) -> float | None:
        """The cost with no prompt cache, which does not depend on which run wrote the cache."""
        return None if self.cost_usd is None else self.cost_usd + self.cache_savings_usd


class Check(Struct, frozen=True):
    id: str
    passed: bool
    evidence: str = ""
    statement: str = ""
    """What was asked, where the id does not say: a rubric item's text."""
    skill: str = ""
    layer: str = ""
    """For a shipped check, who ships it, and whether it is `deterministic` or `semantic`."""
    measured: bool = True
    """False if it failed because its figure is unknown."""
    output: str = ""
    """What its command printed, if that failed."""
    quotations: list[str] = []
    """The passages of the work that a model judge's evidence quotes, as they stand there."""
    votes_for: int = 0
    votes_against: int = 0
    """Both are 0 unless the judge was asked several times."""
    credit: float = 0.0
    """The share of its weight that it earned although it failed."""
    asks: str = ""
    """The check in words, if its id is only a position, such as `contains[0]`."""


NOTHING_TO_CHECK = "nothing to check"


class EvalScore(Struct, frozen=True, kw_only=True):
    evaluator: str
    passed: bool
    score: float
    detail: str = ""
    checks: list[Check] = []
    errored: bool = False
    cost_usd: float = 0.0
    cache_savings_usd: float = 0.0
    cost_note: str = ""

    def __post_init__(self) -> None:
        if self.passed and (self.errored or not all(check.passed for check in self.checks)):
            raise ValueError("a score cannot pass when it errored or one of its checks failed")

    @classmethod
    def of(cls, evaluator: str, checks: list[Check]) -> Self:
        """Passes when every check held; the score is the fraction that did."""
        if not checks:
            return cls(evaluator=evaluator, passed=True, score=1.0, detail=NOTHING_TO_CHECK)
        held = sum(check.passed for check in checks)
        return cls(
            evaluator=evaluator,
            passed=held == len(checks),
            score=held / len(checks),
            detail=f"{held} of {len(checks)} held",
            checks=checks,
        )

    @classmethod
    def error(cls, evaluator: str, reason: str) -> Self:
        return cls(evaluator=evaluator, passed=False, score=0.0, detail=reason, errored=True)


class ProducedFile(Struct, frozen=True, kw_only=True):
    """A file that a run wrote or changed. With neither `text` nor `image`, it is only named."""

    path: str
    size: int
    kind: str
    text: str | None = None
    is_cut: bool = False
    image: bytes | None = None
    change: Literal["added", "changed"] = "added"
    diff: str | None = None
    """For a text file that was changed, the hunks of a unified diff."""


class Attachment(Struct, frozen=True):
    media_type: str
    data: bytes


class Exhibit(Struct, frozen=True):
    """Something the agent produced, or a note that says why it cannot be shown."""

    label: str
    text: str = ""
    note: str = ""
    attachment: Attachment | None = None
    """An image or PDF, for a judge that can look at one. Any other judge gets the text or note."""
    is_context: bool = False
    """It is not the agent's work, so quoting it is no evidence."""
    is_unshown: bool = False
    """Its content is there, and only our limits keep it from the judge."""
    is_asked_for: bool = False
    """The case names it under `artifacts`."""


class JudgeRequest(Struct, frozen=True, kw_only=True):
    """All that a judge may know. Nothing in it tells one arm from the other."""

    prompts: list[str]
    expected: str = ""
    earlier_replies: list[str] = []
    """The reply to each prompt before the last."""
    output: str
    exhibits: list[Exhibit] = []
    statements: dict[str, str]
    """The statements to grade, by check id."""
    guidance: str = ""
    """For long work, which part of it this is."""
    vote: int = 0
    """How many times the judge has been asked this before."""


BLOCKED = "blocked: "
"""How reports begin the error of a blocked case."""
OWN_EFFORT = "a skill set the reasoning effort to "
"""How a runner begins the note that a skill's frontmatter overrode the effort."""


class Outcome(ItemId, frozen=True, kw_only=True):
    """A finished work item. `error` is set exactly when the status is `errored`."""

    status: Status
    score: float | None = None
    """From 0 to 1. None if it errored, or was graded by a version that gave no score."""
    threshold: float = 1.0
    file: str = ""
    line: int | None = None
    """Where the case is written."""
    scores: list[EvalScore] = []
    output: str = ""
    reasoning: str = ""
    """What the model wrote in tags such as `<think>`. It is no part of `output`."""
    error: str | None = None
    error_is_transient: bool = False
    tool_calls: list[ToolCall] = []
    remarks: dict[int, str] = {}
    """What the agent said before a tool call, by the call's index."""
    earlier_replies: list[PromptRun] = []
    """To each prompt before the one that `output` answers."""
    exchanges: list[Exchange] = []
    user_cost_usd: float = 0.0
    files: list[ProducedFile] = []
    more_files: int = 0
    removed_files: list[str] = []
    commands: list[CommandRun] = []
    skill_triggered: bool | None = None
    denials: list[Denial] = []
    tokens: int = 0
    latency_ms: float = 0.0
    cost_usd: float = 0.0
    cache_savings_usd: float = 0.0
    model: str = ""
    cost_note: str = ""
    usage_note: str = ""
    stop_note: str = ""
    fixed_limit: str = ""
    """The limit of ours that a failure met, where a comparison keeps that from being an error."""
    retry_cost_usd: float = 0.0
    notes: list[str] = []
    hooks: list[HookRun] = []
    tools_offered: list[str] = []
    workspace: str | None = None
    shown_to_judge: JudgeRequest | None = None
    """Kept so that a person can label the verdicts, unless it is long or has a picture."""
    shell_command: str = ""
    """Opens a shell in the environment, if that was kept."""
    age_seconds: float | None = None
    """Set when the run came from the store. Its checks were computed now."""

    @property
    def uncached_cost_usd(self) -> float:
        """The cost with no prompt cache, which does not depend on which run wrote the cache."""
        return self.cost_usd + self.cache_savings_usd

    @property
    def total_cost_usd(self) -> float:
        """The agent's cost, with discarded attempts, the simulated user and the judge."""
        by_the_judge = fsum(score.cost_usd for score in self.scores)
        return self.cost_usd + self.retry_cost_usd + self.user_cost_usd + by_the_judge

    @property
    def was_blocked(self) -> bool:
        """Whether its case could not be run faithfully, so that no agent was started."""
        return self.error is not None and self.error.startswith(BLOCKED)

    @property
    def own_efforts(self) -> list[str]:
        """The reasoning efforts that its skills chose in place of the runner's."""
        return [note.removeprefix(OWN_EFFORT) for note in self.notes if note.startswith(OWN_EFFORT)]

    @property
    def item_id(self) -> ItemId:
        return ItemId(**{name: getattr(self, name) for name in ItemId.__struct_fields__})


class JudgeVerdict(Struct, frozen=True, kw_only=True):
    checks: list[Check] = []
    error: str | None = None
    cost_usd: float | None = None
    cache_savings_usd: float = 0.0
    cost_note: str = ""
    model: str = ""
    """The model that answered, as its provider names it."""
    unseen: list[str] = []
    """The labels of the exhibits whose attachment it could not look at."""
