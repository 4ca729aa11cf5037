"""What prompt caching saves on input, by Anthropic's cache rules and list prices."""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import timed
from work import write_skill

from model_server import METERED, Call, ModelServer, Reply, Request, Usage

TARGET = 0.2
CASES, REQUESTS_EACH, SKILL_TOKENS, LATENCY = 20, 3, 6000, 0.3
MODEL = "claude-sonnet-5-6"
# Its list prices, in dollars for a million tokens, as genai-prices has them.
INPUT, CACHE_READ, CACHE_WRITE_5M, CACHE_WRITE_1H = 2.0, 0.1, 2.5, 4.0
COMMAND = Path(sys.executable).with_name("skill-lens")


def call_twice_then_answer(request: Request) -> Reply:
    if len(request.tool_results) == REQUESTS_EACH - 1:
        return Reply(request.tool_results[-1], usage=METERED)
    tool = next(name for name in request.tools if name.startswith("track_order"))
    return Reply(calls=[Call(tool, {"order_id": str(len(request.tool_results))})], usage=METERED)


def main() -> None:
    print("| Runner | Mock tools | Uncached | Billed | Ratio | Target |\n|---|---|--:|--:|--:|--:|")
    missed = False
    for same_tools in (True, False):
        for runner in ("pydantic-ai", "langchain"):
            billed = _run(runner, same_tools)
            uncached = sum(usage.input for usage in billed) * INPUT / 1e6
            cost = sum(map(_input_cost, billed))
            tools, target = (
                ("the same", TARGET) if same_tools else ("different in each case", "none")
            )
            print(
                f"| `{runner}` | {tools} | ${uncached:.4f} | ${cost:.4f} "
                f"| {cost / uncached:.3f} | {target} |"
            )
            missed |= same_tools and cost / uncached > TARGET
    if missed:
        sys.exit("A target was missed.")


def _input_cost(usage: Usage) -> float:
    return (
        (usage.input - usage.cache_read - usage.cache_write) * INPUT
        + usage.cache_read * CACHE_READ
        + (usage.cache_write - usage.cache_write_1h) * CACHE_WRITE_5M
        + usage.cache_write_1h * CACHE_WRITE_1H
    ) / 1e6


def _run(runner: str, same_tools: bool) -> list[Usage]:
    """Runs the suite on a cold cache. It exits unless every case passes."""
    cases = [_case(number, same_tools) for number in range(CASES)]
    sentence = "Look the order up before you say where it is.\n"
    instructions = sentence * (SKILL_TOKENS * 4 // len(sentence))
    with (
        TemporaryDirectory() as name,
        ModelServer(call_twice_then_answer, latency=LATENCY) as server,
    ):
        skill = write_skill(Path(name, "orders"), json.dumps({"cases": cases}), instructions)
        options = [f"--runner={runner}", f"--model=anthropic:{MODEL}", f"--base-url={server.url}"]
        timed(
            [str(COMMAND), "run", str(skill), *options], Path(name), ANTHROPIC_API_KEY="not-a-key"
        )
    if len(server.billed) != CASES * REQUESTS_EACH or server.rejections:
        sys.exit(f"{runner} got {len(server.billed)} replies, and refusals: {server.rejections}")
    return server.billed


def _case(number: int, same_tools: bool) -> dict:
    tool = {
        "name": "track_order" if same_tools else f"track_order_{number}",
        "description": "Find where an order is",
        "parameters": {"order_id": "string"},
        "returns": f"order {number} is in Ghent",
    }
    return {
        "name": f"order {number}",
        "task": f"Where is order {number}?",
        "tools": [tool],
        "assertions": [{"kind": "contains", "value": tool["returns"]}],
    }


if __name__ == "__main__":
    main()
