"""What is timed: the work, and how each tool is told to do it."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

_SKILL = """\
---
name: orders
description: Answers questions about a customer's orders
---
Look the order up with `track_order` before you say where it is.
"""
_CASE = """\
  - name: order {number}
    task: Where is order {number}?
    tools:
      - name: track_order
        description: Find where an order is
        parameters: {{order_id: string}}
        returns: order {number} is in Ghent
    trajectory:
      called: [track_order]
    assertions:
      - kind: contains
        value: order {number} is in Ghent
"""
# The spelling that puts both tools on the same wire.
_CHAT_COMPLETIONS = {"pydantic-ai": "openai-chat:gpt-4o-mini", "langchain": "openai:gpt-4o-mini"}


@dataclass(frozen=True, kw_only=True)
class Work:
    """Cases that each call one mock tool and then answer."""

    cases: int
    concurrency: int
    latency: float = 0.0

    @property
    def requests(self) -> int:
        return 2 * self.cases


@dataclass(frozen=True)
class Launch:
    arguments: list[str]
    count_passed: Callable[[], int]
    """Reads the tool's own report, after it has ended."""


Prepare = Callable[[Work, Path, str], Launch]
"""Writes the work into a directory, for a model at a base URL."""


@dataclass(frozen=True, kw_only=True)
class Row:
    work: Work
    ours: Prepare
    peer: Prepare
    target: float
    """How many times faster than the peer we mean to be."""


def skill_lens(runner: str) -> Prepare:
    """This project and the public skill-lens 0.25.0 take the same files and flags."""

    def prepare(work: Work, directory: Path, base_url: str) -> Launch:
        skill, report = directory / "orders", directory / "report.json"
        skill.mkdir()
        (skill / "SKILL.md").write_text(_SKILL)
        cases = "".join(_CASE.format(number=number) for number in range(work.cases))
        (skill / "orders.eval.yaml").write_text(f"cases:\n{cases}")
        options = {
            "--runner": runner,
            "--model": _CHAT_COMPLETIONS[runner],
            "--base-url": base_url,
            "--concurrency": work.concurrency,
            "--json-output": report,
        }
        flags = [f"{name}={value}" for name, value in options.items()]
        return Launch(
            ["run", str(skill), *flags],
            lambda: json.loads(report.read_bytes())["summary"]["passed"],
        )

    return prepare


def _beside_skill_lens(runner: str, work: Work, target: float) -> Row:
    return Row(work=work, ours=skill_lens(runner), peer=skill_lens(runner), target=target)


_THROUGHPUT = Work(cases=1000, concurrency=32)

ROWS = {
    "throughput-pydantic-ai": _beside_skill_lens("pydantic-ai", _THROUGHPUT, target=6),
    "throughput-langchain": _beside_skill_lens("langchain", _THROUGHPUT, target=3),
}
