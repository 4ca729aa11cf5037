"""This project beside its peers, on the same work."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from math import ceil

from measure import Figures, measure, medians
from tools import (
    INSPECT,
    PROMPTFOO,
    VALLY,
    Tool,
    listing,
    namesake,
    ours,
    running,
    running_vallys_suite,
    version,
)
from work import Work


@dataclass(frozen=True)
class Row:
    work: Work
    ours: Tool
    peer: Tool
    faster: float = 0.0
    """The targets: this many times faster, in this share of the memory, this near to the floor."""
    memory: float = 0.0
    floor: float = 0.0


def _same_flags(work: Work, prepare: Callable, **targets: float) -> Row:
    return Row(work, ours(prepare), namesake(prepare), **targets)


_PYDANTIC_AI, _LANGCHAIN = running("pydantic-ai"), running("langchain")
_THROUGHPUT = Work(cases=1000, concurrency=32)
_LONG = replace(_THROUGHPUT, requests_each=3)
_LATENCY = Work(cases=200, concurrency=64, latency=0.5)
_OFFLINE = Work(cases=10_000, requests_each=0)

ROWS = {
    "throughput-pydantic-ai": _same_flags(_THROUGHPUT, _PYDANTIC_AI, faster=6),
    "throughput-langchain": _same_flags(_THROUGHPUT, _LANGCHAIN, faster=3),
    "long-pydantic-ai": _same_flags(_LONG, _PYDANTIC_AI, faster=6),
    "long-langchain": _same_flags(_LONG, _LANGCHAIN, faster=3),
    "inspect": Row(_THROUGHPUT, ours(_PYDANTIC_AI), INSPECT, faster=5),
    "promptfoo": Row(
        replace(_THROUGHPUT, requests_each=1), ours(_PYDANTIC_AI), PROMPTFOO, faster=2, memory=0.5
    ),
    "vally": Row(replace(_THROUGHPUT, requests_each=0), ours(running_vallys_suite), VALLY),
    "unchanged": Row(_THROUGHPUT, ours(_LANGCHAIN, stored=True), namesake(_LANGCHAIN), faster=10),
    "latency-pydantic-ai": _same_flags(_LATENCY, _PYDANTIC_AI, floor=1.4),
    "latency-langchain": _same_flags(_LATENCY, _LANGCHAIN, floor=1.4),
    "defaults": _same_flags(Work(cases=60, latency=0.5), _PYDANTIC_AI, faster=10),
    "list": _same_flags(Work(cases=10_000, asks=False), listing, faster=3),
    "fake": _same_flags(_OFFLINE, running("fake"), faster=3),
    "version": _same_flags(Work(cases=1, requests_each=0), version, faster=2),
}


def compare(names: list[str], runs: int) -> None:
    print(f"Each figure is the median of {runs}.\n")
    print("| Row | Tool | Wall | CPU | Peak RSS | Result |\n|---|---|--:|--:|--:|---|")
    for name in names:
        row = ROWS[name]
        mine, theirs = _in_turn(row, runs)
        print(f"| `{name}` | {row.ours.name} | {mine} | {'; '.join(_result(row, mine, theirs))} |")
        print(f"| | {row.peer.name} | {theirs} | |", flush=True)


def _in_turn(row: Row, runs: int) -> list[Figures]:
    tools = row.ours, row.peer
    for tool in tools:
        _warm_up(tool, replace(row.work, cases=1, latency=0.0, concurrency=1))
    return medians(runs, *(partial(measure, tool, row.work) for tool in tools))


_warm_up = cache(measure)


def _result(row: Row, mine: Figures, theirs: Figures) -> Iterator[str]:
    times = theirs.wall_seconds / mine.wall_seconds
    yield f"{times:.1f} times faster" + _target(row.faster, times >= row.faster)
    if row.memory:
        share = mine.peak_mb / theirs.peak_mb
        yield f"{share:.2f} of the memory" + _target(row.memory, share <= row.memory)
    if row.floor and (work := row.work).concurrency:
        floor = ceil(work.cases / work.concurrency) * work.requests_each * work.latency
        over = mine.wall_seconds / floor
        yield f"{over:.2f} times the floor" + _target(row.floor, over <= row.floor)


def _target(target: float, met: bool) -> str:
    return f" (target {target:g}, {'met' if met else 'missed'})" if target else ""
