"""Runners with no provider behind them, so that the harness is all that is timed."""

import json
import random
import re
from pathlib import Path

from work import door_case

from skill_lens_core import RunResult, ToolCall
from skill_lens_core.agent.runner import ModelRunner
from skill_lens_core.agent.user_prompts import USER_INSTRUCTIONS
from skill_lens_core.drafting.prompts import CASE_INSTRUCTIONS, TRIGGER_INSTRUCTIONS
from skill_lens_core.grading.model_judge import ModelJudge
from skill_lens_core.llm.chat import Reply, RequestedCall, Usage

_ENTRY_POINTS = """\
[skill_lens.runners]
instant = stand_ins:runner
transcripts = stand_ins:Transcripts
[skill_lens.judges]
instant = stand_ins:judge
"""
_WRITE = {"path": "out/report.md", "content": "Order 1041 came to 20 EUR.\n" * 40}
_QUESTION = "Which order is yours?"
_DOOR = re.compile(r"door (\d+)")
_USAGE = Usage(900, 100)


def register(directory: Path) -> dict[str, str]:
    """The environment in which the real command finds these as plugins."""
    (package := directory / "plugins" / "stand_ins-0.dist-info").mkdir(parents=True)
    (package / "METADATA").write_text("Name: stand-ins\nVersion: 0\n")
    (package / "entry_points.txt").write_text(_ENTRY_POINTS)
    return {"PYTHONPATH": f"{package.parent}:{Path(__file__).parent}"}


class Transcripts:
    """A 2 kB reply and three 1 kB tool results, of random words. A tenth of the cases fail."""

    name = "transcripts"

    def __init__(self, settings):
        self._random = random.Random(0)
        self._words = [self._random.randbytes(3).hex() for _ in range(5000)]

    def fingerprint(self):
        return "1"

    async def run(self, skill, case, context):
        calls = [ToolCall("look", {"page": page}, self._text(1000)) for page in range(3)]
        output = self._text(2000) + " done" * (not case.name.endswith("7"))
        return RunResult(output=output, tool_calls=calls, tokens=1000, cost_usd=0.002)

    def _text(self, size):
        return " ".join(self._random.choices(self._words, k=size // 7))


class _Instant:
    """A model behind the real agent loop and the real judge."""

    name = "instant"

    def missing(self, choice):
        return ""

    def identity(self, choice):
        return "1"

    def connect(self, choice):
        return self

    async def aclose(self):
        pass

    async def request(self, request):
        if request.reply_schema:
            checks = [{"id": "r1", "evidence": "done", "passed": True}]
            return Reply(json.dumps({"checks": checks}), usage=_USAGE)
        if len(request.messages) > 1:
            return Reply("done", usage=_USAGE)
        if call := _first_call(request):
            return Reply(calls=[RequestedCall("1", *call)], usage=_USAGE)
        return Reply(_first_answer(request.system, request.messages[0].text), usage=_USAGE)


def _first_answer(system, prompt):
    if system == USER_INSTRUCTIONS:
        return "It is 1041." if f"new message\n{_QUESTION}" in prompt else "DONE"
    if system == TRIGGER_INSTRUCTIONS:
        return json.dumps({"should_load": ["Open the doors"], "near_misses": ["Open a window"]})
    if system == CASE_INSTRUCTIONS:
        return json.dumps(door_case(_DOOR.findall(prompt)[-1]))
    if door := _DOOR.search(prompt):
        rule = re.search(rf"{door[0]} .*", system)
        return rule[0] if rule else "I have no code for it."
    return _QUESTION if prompt.startswith("Ask") else "done"


def _first_call(request):
    tools, wanted = [tool.name for tool in request.tools], request.messages[0].text.split()[-1]
    if wanted == "shell":
        return "run_command", {"command": "sort orders.csv > sorted.csv"}
    if "write_file" in tools:
        return "write_file", _WRITE
    if "load_skill" in tools:
        return "load_skill", {"name": wanted}
    return (wanted, {}) if wanted in tools else None


def runner(settings):
    return ModelRunner(_Instant(), settings)


def judge(settings):
    return ModelJudge(_Instant(), settings)
