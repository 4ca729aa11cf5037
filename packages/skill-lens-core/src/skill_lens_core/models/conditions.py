"""The one form of a check, to which every file format is lowered.

A `CaseCheck` gives a `Condition` its id, description and weight. Each kind of check is a subclass
of `Condition`, in `skill_lens_core.checks`. Other code asks a condition what it needs, and never
which kind it is.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Protocol

from skill_lens_core.models.results import RunResult

if TYPE_CHECKING:
    from skill_lens_core.models.case import EvalCase, InputFile
    from skill_lens_core.models.checks import JudgeSpec

LimitName = Literal["max_tokens", "max_cost_usd", "max_calls"]
"""The limits that stop a run while it is going."""


class Verdict(NamedTuple):
    passed: bool
    evidence: str
    output: str = ""
    """What a command printed that explains the verdict."""
    credit: float = 0.0
    """The share of its weight that it earns although it failed."""


class ShellEnding(Protocol):
    """How a check's command ended."""

    @property
    def exit_code(self) -> int | None: ...

    @property
    def output(self) -> str: ...

    @property
    def stopped(self) -> str:
        """The limit that stopped it, as in "was stopped at ...", or ""."""


class CannotGrade(Exception):
    """The run does not allow a verdict, so its outcome errors with this message."""


class NotRecorded(CannotGrade):
    """The runner does not record the thing that the message names."""


class CannotStart(CannotGrade):
    """The check's command did not get as far as the work, for the reason in the message."""


class NotMeasured(Exception):
    """A figure is unknown. The check fails its case, but does not lower its evaluator's score."""


class CodeReference(NamedTuple):
    """A script or a function, as an eval file names it."""

    path: str
    is_function: bool


class ExpectedLoad(NamedTuple):
    """Skills that the agent should load, in this order, or should not load."""

    skills: tuple[str, ...]
    """Empty for the case's own skill."""
    wanted: bool


class RunnerTools(Protocol):
    """Which tools a runner's agent has."""

    tool_kinds: Collection[str]
    has_claude_code_tools: bool


class FinishedRun(Protocol):
    """What a condition grades. A file that is missing or unreadable fails the check that asks."""

    case: "EvalCase"
    result: RunResult

    def find_file(self, path: str | None, globs: list[str] | None) -> str:
        """The path, or else the globs' one match. If it is missing, the evidence lists the rest."""

    def matching_files(self, globs: list[str]) -> list[str]:
        """The sorted paths that match any of the globs."""

    def matching_directories(self, globs: list[str]) -> list[str]: ...

    def exists(self, path: str) -> bool:
        """Whether anything is at this path, even a directory or a broken link."""

    def file_size(self, path: str) -> int:
        """In bytes. It fails the check unless this is a regular file in the workspace."""

    def read_text(self, path: str) -> str:
        """A workspace file as UTF-8, with any byte order mark left in."""

    async def readable_text(self, path: str) -> str:
        """As `read_text`, but a Word, Excel, PowerPoint or PDF file gives the text in it."""

    async def searchable_text(self, path: str) -> str:
        """As `readable_text`, for one of many files: no byte fails it, and its size errors it."""

    def read_bytes(self, path: str) -> bytes: ...

    def created_files(self) -> list[str]:
        """The sorted paths of the files that the agent added."""

    def written_texts(self) -> Iterable[tuple[str, str]]:
        """Each text file that the agent added or changed, with the text that is new in it."""

    def existed(self, path: str) -> bool:
        """Whether the workspace had this file when the agent started."""

    def denied_commands(self) -> list[str]:
        """The shell commands that the agent asked for, and that were not run."""

    def loaded_skills(self) -> list[str]:
        """The names of the skills that the agent loaded, in order."""

    async def run_command(self, command: str, files: "Sequence[InputFile]") -> ShellEnding:
        """Run a shell command in a copy of the finished environment, with these files added."""

    def crash_of(
        self, command: str, files: "Sequence[InputFile]", directory: str, stderr: str
    ) -> str | None:
        """The error which shows that a command, run in `directory`, broke by its own fault."""

    async def run_code(self, reference: CodeReference) -> Verdict:
        """Run the script or the function that `Condition.code` named, in the sandbox."""


class Condition(ABC):
    """What must be true of a run. Only `grade` is required: by default it needs nothing."""

    counts_loads_as_work: ClassVar[bool] = False
    """An agent that loads a skill and then says nothing has still given it something to grade."""
    asks_for_a_call: ClassVar[bool] = False
    """It looks for a call, so even one that only reads has given it something to grade."""

    @abstractmethod
    async def grade(self, run: FinishedRun) -> Verdict:
        """May raise CannotGrade or NotMeasured."""

    def question(self) -> "JudgeSpec | None":
        """The one statement that the judge decides, in place of `grade`, with what to show it."""
        return None

    def code(self) -> CodeReference | None:
        """The author's code that it runs. Loading finds the file, and a sandbox is set up."""
        return None

    def file_patterns(self) -> Sequence[list[str]]:
        """Each workspace file that it reads, as a path or as alternative globs."""
        return ()

    def needs_workspace(self) -> bool:
        return bool(self.file_patterns())

    def needs_shell(self) -> bool:
        """Whether it runs a command or asks which were run. Its case then has a shell."""
        return False

    def tool_names(self) -> Sequence[str]:
        """The tools of the case that it names, which must exist."""
        return ()

    def fails_only_with_tools(self) -> bool:
        """Whether it always holds for an agent that has no tools but those for its skill."""
        return False

    def expected_load(self) -> ExpectedLoad | None:
        """Set if all that it asks is which skill loads, so that the run may end at that choice."""
        return None

    def skill_names(self) -> Sequence[str]:
        """The skills that it names, which the case must offer."""
        expected = self.expected_load()
        return expected.skills if expected else ()

    def is_about_the_skill(self) -> bool:
        """Whether it asks which skills loaded, which a run with no skill could never satisfy."""
        return self.expected_load() is not None

    def limit(self) -> tuple[LimitName, float] | None:
        """The limit past which it has failed, so that the run is stopped there."""
        return None

    def can_ask_for_no_reply(self) -> bool:
        """Whether passing on an empty reply shows that the author wanted one."""
        return False

    def mistakes(self, case: "EvalCase") -> Iterable[str]:
        """What is wrong with it in this case. Loading reports each at the check's line."""
        return ()

    def unmet_needs(self, check_id: str, runner: RunnerTools) -> Iterable[str]:
        """Why it cannot be graded fairly under this runner. A reason blocks the case."""
        return ()

    def written(self) -> dict[str, Any]:
        """Its keys as YAML spells them, for `list`."""
        return {}

    def identity(self) -> object:
        """JSON that changes whenever its verdicts could, and holds no path of this machine."""
        return [type(self).__name__, vars(self)]


class WithoutSkill(StrEnum):
    """What becomes of a check in a variant that has no skill at all."""

    UNSTATED = "unstated"
    """It is graded if the case is `loaded`. An `offered` case may be about the skill itself."""
    GRADED = "graded"
    """It is about the work alone, so even an `offered` case is run for it."""
    LEFT_OUT = "left out"
    """It is about the skill itself, so grading it there would only flatter the skill."""


@dataclass(frozen=True, slots=True)
class CaseCheck:
    """One check of a case. Grading it gives a `Check`, with the same id."""

    id: str
    condition: Condition
    evaluator: str
    """The name of the score that reports show it under."""
    location: tuple[str | int, ...] = ()
    """The keys in its case at which a mistake in it is reported."""
    description: str = ""
    weight: float = 1.0
    """How much it counts in the score, beside the case's other checks."""
    without_skill: WithoutSkill = WithoutSkill.UNSTATED

    @property
    def needs_judge(self) -> bool:
        return self.condition.question() is not None
