"""How each tool is told to do the same work."""

import json
import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from environments import OURS, executable
from work import INSTRUCTIONS, Work, cases_of, write_skill

# The spelling that puts every tool on the same wire.
_CHAT_COMPLETIONS = {"pydantic-ai": "openai-chat:gpt-4o-mini", "langchain": "openai:gpt-4o-mini"}
_INSPECT_TASK = '''\
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import includes
from inspect_ai.solver import generate, system_message, use_tools
from inspect_ai.tool import tool


@tool
def track_order():
    async def execute(order_id: str = ""):
        """Find where an order is.

        Args:
            order_id: The order.
        """
        return "the order is in Ghent"

    return execute


@task
def orders():
    return Task(
        dataset=[Sample(f"Where is order {{n}}?", target="in Ghent") for n in range({cases})],
        solver=[system_message({instructions!r}), use_tools(track_order()), generate()],
        scorer=includes(),
    )
'''


@dataclass(frozen=True)
class Launch:
    arguments: list[str]
    count_done: Callable[[], int]
    """Reads the tool's own report, after it has ended."""


@dataclass(frozen=True)
class Tool:
    name: str
    command: Path
    prepare: Callable[[Work, Path, str], Launch]
    """Writes the work into a directory, for a model at a base URL."""
    environment: str = ""
    stored: bool = False
    """The timed run follows one that filled the store."""


def ours(prepare: Callable[[Work, Path, str], Launch], *, stored: bool = False) -> Tool:
    return Tool("this project", OURS, prepare, stored=stored)


def namesake(prepare: Callable[[Work, Path, str], Launch]) -> Tool:
    """The public skill-lens takes the same files and flags as this project."""
    return Tool("0.25.0", executable("skill-lens", "skill-lens"), prepare, "skill-lens")


def running(runner: str, *flags: str) -> Callable[[Work, Path, str], Launch]:
    def prepare(work: Work, directory: Path, base_url: str) -> Launch:
        skill = write_skill(directory / "orders", cases_of(work), work.instructions)
        report = directory / "report.json"
        options = {"runner": runner, "concurrency": work.concurrency, "json-output": report}
        if work.requests_each:
            options |= {"model": _CHAT_COMPLETIONS[runner], "base-url": base_url}
        given = [f"--{name}={value}" for name, value in options.items() if value]
        return Launch(
            ["run", str(skill), *given, *flags], lambda: _read(report)["summary"]["passed"]
        )

    return prepare


def listing(work: Work, directory: Path, base_url: str) -> Launch:
    skill = write_skill(directory / "orders", cases_of(work))
    return Launch(["list", str(skill)], lambda: int(re.findall(r"(\d+) case", _said(directory))[0]))


def version(work: Work, directory: Path, base_url: str) -> Launch:
    return Launch(["--version"], lambda: len(re.findall(r"\d+\.\d+\.\d+", _said(directory))))


def _inspect(work: Work, directory: Path, base_url: str) -> Launch:
    task = _INSPECT_TASK.format(cases=work.cases, instructions=INSTRUCTIONS)
    (directory / "orders.py").write_text(task)

    def count_done() -> int:
        dump = [INSPECT.command, "log", "dump", "--header-only", *directory.glob("logs/*.eval")]
        results = json.loads(subprocess.check_output(dump, env={"HOME": str(directory)}))["results"]
        accuracy = results["scores"][0]["metrics"]["accuracy"]["value"]
        return round(accuracy * results["completed_samples"])

    model = ["--model=openai/gpt-4o-mini", f"--model-base-url={base_url}", "-Mresponses_api=false"]
    pace = f"--max-connections={work.concurrency}"
    return Launch(["eval", "orders.py", *model, pace, "--display=none"], count_done)


def _promptfoo(work: Work, directory: Path, base_url: str) -> Launch:
    messages = [
        {"role": "system", "content": INSTRUCTIONS},
        {"role": "user", "content": "{{task}}"},
    ]
    check = [{"type": "contains", "value": "done"}]
    config = {
        "prompts": [json.dumps(messages)],
        "providers": [{"id": "openai:chat:gpt-4o-mini", "config": {"apiBaseUrl": base_url}}],
        "tests": [
            {"vars": {"task": f"Where is order {n}?"}, "assert": check} for n in range(work.cases)
        ],
    }
    (directory / "promptfooconfig.json").write_text(json.dumps(config))
    quiet = ["--no-cache", "--no-table", "--no-progress-bar"]
    return Launch(
        ["eval", f"--max-concurrency={work.concurrency}", "--output=report.json", *quiet],
        lambda: _read(directory / "report.json")["results"]["stats"]["successes"],
    )


def _write_for_vally(work: Work, directory: Path) -> Path:
    """Both tools read this one file. With no model, each one's reply repeats the prompt."""
    skill = write_skill(directory / "orders")
    stimuli = [
        {
            "name": f"order-{n}",
            "prompt": f"Where is order {n}?",
            "graders": [{"type": "output-contains", "config": {"substring": f"order {n}"}}],
        }
        for n in range(work.cases)
    ]
    suite = {"name": "orders", "environment": {"skills": ["."]}, "stimuli": stimuli}
    (skill / "eval.yaml").write_text(json.dumps(suite))
    return skill


def running_vallys_suite(work: Work, directory: Path, base_url: str) -> Launch:
    skill, report = _write_for_vally(work, directory), directory / "report.json"
    flags = ["--runner=fake", f"--concurrency={work.concurrency}", f"--json-output={report}"]
    return Launch(["run", str(skill), *flags], lambda: _read(report)["summary"]["passed"])


def _vally(work: Work, directory: Path, base_url: str) -> Launch:
    suite = _write_for_vally(work, directory) / "eval.yaml"

    def count_done() -> int:
        (results,) = directory.glob("vally-results/*/results.jsonl")
        records = map(json.loads, results.read_text().splitlines())
        return sum(record.get("gradeResult", {}).get("passed", False) for record in records)

    flags = ["--executor=mock", f"--workers={work.concurrency}", "--runs=1", "--require-pass"]
    return Launch(["eval", f"--eval-spec={suite}", *flags], count_done)


def _read(report: Path) -> dict:
    return json.loads(report.read_bytes())


def _said(directory: Path) -> str:
    return (directory / "output.txt").read_text()


INSPECT = Tool("Inspect", executable("inspect", "inspect"), _inspect, "inspect")
PROMPTFOO = Tool("promptfoo", executable("promptfoo", "promptfoo"), _promptfoo, "promptfoo")
VALLY = Tool("Vally", executable("vally", "vally"), _vally, "vally")
