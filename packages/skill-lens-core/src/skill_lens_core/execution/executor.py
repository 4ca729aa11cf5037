"""An executor is where agents and the judge do their work: on this machine, or on a cluster."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from contextlib import AsyncExitStack

from skill_lens_core.cache.agent_keys import AgentKeys
from skill_lens_core.environment.base import Environment
from skill_lens_core.environment.digests import FileDigests
from skill_lens_core.environment.factory import environment_for
from skill_lens_core.environment.images.image import ImageSource
from skill_lens_core.environment.machine import Machine
from skill_lens_core.environment.scripts import ScriptSandbox
from skill_lens_core.errors import Problems
from skill_lens_core.execution.evaluator_set import EvaluatorSet
from skill_lens_core.execution.image_setup import image_digests
from skill_lens_core.metering.meter import Meter
from skill_lens_core.metering.pacing import Pacer
from skill_lens_core.models.report import ProductInfo
from skill_lens_core.models.results import RunResult
from skill_lens_core.planning.missing_parts import missing_parts
from skill_lens_core.planning.plan import Plan, WorkItem
from skill_lens_core.plugin.protocols import Judge


class Executor(ABC):
    """Plays work items. The store, the ceiling and the checks stay with `execute`, which calls it.

    The order of calls is `preflight`, `start`, `connect`, `play` for each item, and `products`.
    """

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.pacer = Pacer(plan.settings.concurrency, plan.participants.most_at_once)
        """Decides how many items are played at once."""
        self.judge: Judge | None = plan.participants.judge
        self.machine = Machine(plan.settings, plan.loaded.private_places)
        """This machine's sandbox and kept environments. `preflight` gives it its `scripts`."""
        self.agent_keys = AgentKeys()
        """Set by `start`, in a run that has a store."""
        self.file_digests = FileDigests()
        """Shared by the store's keys and the history, so that each file is read once."""
        self.notices = list(missing_parts(plan.selection.suites, plan.participants.runners))

    @property
    def scripts(self) -> ScriptSandbox | None:
        """The sandbox on this machine for scripts, commands and checks, if any will run."""
        return self.machine.scripts

    def environment_of(self, item: WorkItem) -> Environment:
        target = self.plan.target_of(item)
        # An added evaluator is given the workspace's path, and may do anything with it.
        may_overlay = (
            target.runner.capabilities.accepts_overlays and not self.plan.participants.evaluators
        )
        return environment_for(item.case, target.settings, self.machine, may_overlay=may_overlay)

    @property
    def may_spend(self) -> bool:
        return self.plan.participants.may_spend

    @abstractmethod
    async def preflight(self) -> Problems:
        """The mistakes that show on this machine, such as a missing key or sandbox."""

    @abstractmethod
    async def start(self, cleanup: AsyncExitStack) -> None:
        """Get ready to play, and identify the agents. Raises UserError. Nothing is spent yet."""

    async def image_digests(
        self, announce: Callable[[str], object] | None
    ) -> dict[ImageSource, str]:
        """Get the images on this machine, where the checks run, and return their digests."""
        return await image_digests(self.plan, self.machine, announce)

    @abstractmethod
    async def connect(self, targets: Collection[str], *, judge: bool) -> None:
        """Open the clients of those that have work which the store cannot answer."""

    @abstractmethod
    async def play(
        self, item: WorkItem, environment: Environment, meter: Meter, evaluators: EvaluatorSet
    ) -> RunResult:
        """Run the agent, and leave its files in `environment`, which is open and empty at first."""

    @abstractmethod
    async def products(self) -> list[ProductInfo]:
        """The agent products that were used, for the report."""


class IdleExecutor(Executor):
    """For a plan whose every outcome is known. It needs no key, program or sandbox."""

    @property
    def may_spend(self) -> bool:
        return False

    async def preflight(self) -> Problems:
        return Problems()

    async def start(self, cleanup: AsyncExitStack) -> None:
        return None

    async def image_digests(
        self, announce: Callable[[str], object] | None
    ) -> dict[ImageSource, str]:
        return {}

    async def connect(self, targets: Collection[str], *, judge: bool) -> None:
        return None

    async def play(
        self, item: WorkItem, environment: Environment, meter: Meter, evaluators: EvaluatorSet
    ) -> RunResult:
        raise RuntimeError(f"nothing was expected to be left to run, yet {item.id} is")

    async def products(self) -> list[ProductInfo]:
        return []
