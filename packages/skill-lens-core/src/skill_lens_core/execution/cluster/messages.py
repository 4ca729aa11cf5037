"""What a client and a worker say to each other. Each direction keeps its order."""

from collections.abc import Hashable
from typing import Any

from msgspec import Struct

from skill_lens_core.cache.agent_keys import AgentKeys
from skill_lens_core.environment.snapshots import SnapshotEntry
from skill_lens_core.models.report import ProductInfo, ScriptStatus
from skill_lens_core.models.results import ItemId, JudgeRequest, RunResult


class Files(Struct):
    places: dict[str, tuple[str, bool]]
    """For each of the client's paths, its content's digest and whether it is executable."""
    contents: dict[str, bytes]
    """Only those that the worker lacks."""


class Opening(Struct):
    settings: bytes
    suites: bytes
    files: Files
    private_places: frozenset[str]
    workers_on_host: int


class Hello(Struct):
    """A worker that passed its preflight."""

    agents: AgentKeys
    products: list[ProductInfo]
    scripts: ScriptStatus | None
    limit: int


class Part(Struct):
    """A skill, a case or a tuple of neighbours, sent once and then named by its token."""

    token: int
    packed: bytes
    files: Files


class Play(Struct):
    item: ItemId
    skill: int
    case: int
    neighbours: int


class Played(Struct):
    result: RunResult
    files: list[SnapshotEntry] = []
    contents: dict[str, bytes] = {}


class Start(Struct):
    job: int
    work: Play | JudgeRequest
    spent: float


class Cancel(Struct):
    job: int


class Ask(Struct):
    """May this model request go out, under the ceiling?"""

    job: int
    ticket: int
    kind: Hashable
    reserve: float | None


class Answer(Struct):
    job: int
    ticket: int
    granted: bool


class Settled(Struct):
    job: int
    ticket: int
    cost: float | None


class Charged(Struct):
    job: int
    amount: float
    lost_reply: bool


class Done(Struct):
    job: int
    value: Any
    """A `Played`, a verdict, or an exception to raise."""


Order = Part | Start | Cancel | Answer
Event = Ask | Settled | Charged | Done


class News(Struct):
    events: list[Event]
    limit: int
    products: list[ProductInfo]
