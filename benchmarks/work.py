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
    3: """\
  - name: refund {number}
    task: Order {number} came with a cracked lid. Can I have my money back, and how soon?
    tools:
      - name: find_order
        description: Look an order up, with its items and the day that it was delivered
        parameters: {{order_id: string, with_items: boolean}}
        returns: '{{"id": {number}, "items": [{{"sku": "KT-{number}", "price": 42.5}}], "days": 9}}'
      - name: issue_refund
        description: Pay an amount back by the method that the customer used
        parameters: {{order_id: string, amount: number, reason: string}}
        returns: refund R-{number} will arrive in 5 days
      - name: send_replacement
        description: Ship the same item again at no charge
        parameters: {{order_id: string, sku: string, quantity: integer}}
        returns: shipped
      - name: search_policy
        description: Search the returns policy for a phrase
        parameters: {{query: string, limit: integer}}
        returns: Damaged goods are refunded within 30 days.
      - name: escalate
        description: Hand the conversation to a person
        parameters: {{summary: string, urgent: boolean}}
        returns: queued
    trajectory:
      order: [find_order, issue_refund]
      forbidden: [escalate]
    assertions:
      - kind: regex
        value: refund R-{number} .* \\d+ days
      - kind: not_contains
        value: sorry
""",
}
_RULE = (
    "## Rule {number}\n\nIf the order is more than {number} days old, read the policy before you "
    "promise anything. Name the amount and the day that it will arrive. Never ask for a card's "
    "number, and hand over to a person when the customer asks for one twice.\n\n"
)
_LONG_INSTRUCTIONS = "".join(_RULE.format(number=number) for number in range(1, 41))


@dataclass(frozen=True, kw_only=True)
class Work:
    cases: int
    requests_each: int = 2
    """Each but the last calls a mock tool. Three come with five tools and a 10 kB skill."""
    concurrency: int | None = None
    latency: float = 0.0
    asks: bool = True
    """False where the cases are only read."""

    @property
    def requests(self) -> int:
        return self.cases * self.requests_each * self.asks

    @property
    def instructions(self) -> str:
        return _LONG_INSTRUCTIONS if self.requests_each == 3 else INSTRUCTIONS


def write_skill(directory: Path, cases: str = "", instructions: str = INSTRUCTIONS) -> Path:
    directory.mkdir(parents=True, exist_ok=True)
    text = _SKILL.format(name=directory.name, instructions=instructions)
    (directory / "SKILL.md").write_text(text)
    if cases:
        (directory / "orders.eval.yaml").write_text(cases)
    return directory


def cases_of(work: Work) -> str:
    case = _CASES[work.requests_each]
    return "cases:\n" + "".join(case.format(number=number) for number in range(work.cases))


def door_case(door: int | str) -> dict:
    checks = [{"kind": "contains", "value": f"K{door}X"}]
    return {"name": f"door {door}", "task": f"Let me through door {door}", "assertions": checks}
