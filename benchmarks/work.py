"""The work that a tool is timed on, and the files that spell it for skill-lens."""

from dataclasses import dataclass
from pathlib import Path

INSTRUCTIONS = "Look the order up with `track_order` before you say where it is."
_SKILL = "---\nname: {name}\ndescription: Answers questions about orders\n---\n{instructions}\n"
_CASES = {
    0: """\
  - name: order {number}
    task: Where is order {number}?
    assertions:
      - kind: not_contains
        value: order {number} is lost
""",
    1: """\
  - name: order {number}
    task: Where is order {number}?
    assertions:
      - kind: contains
        value: done
""",
    2: """\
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
""",
}


@dataclass(frozen=True, kw_only=True)
class Work:
    cases: int
    requests_each: int = 2
    """With two, a case calls one mock tool and then answers. With none, no model is asked."""
    concurrency: int | None = None
    latency: float = 0.0
    asks: bool = True
    """False where the cases are only read."""

    @property
    def requests(self) -> int:
        return self.cases * self.requests_each * self.asks


def write_skill(directory: Path, cases: str, instructions: str = INSTRUCTIONS) -> Path:
    directory.mkdir(parents=True, exist_ok=True)
    text = _SKILL.format(name=directory.name, instructions=instructions)
    (directory / "SKILL.md").write_text(text)
    (directory / "orders.eval.yaml").write_text(cases)
    return directory


def cases_of(work: Work) -> str:
    case = _CASES[work.requests_each]
    return "cases:\n" + "".join(case.format(number=number) for number in range(work.cases))
