"""When no skill ever loads, ask for one by name, to see whether loads can be seen at all."""

from collections.abc import Iterable
from pathlib import Path

from skill_lens_core.cache.result_cache import CacheUse
from skill_lens_core.environment.scratch import ScratchDirectory
from skill_lens_core.execution.batch import Batch
from skill_lens_core.execution.item import ItemRunner
from skill_lens_core.loading.skills import SKILL_FILE, read_skill
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.results import ItemId, Outcome
from skill_lens_core.models.routing import Control
from skill_lens_core.models.skill import NO_SKILL
from skill_lens_core.planning.catalogue import for_routing
from skill_lens_core.planning.plan import WorkItem

_NAME = "routing-control"
_SKILL = f"""\
---
name: {_NAME}
description: Knows today's control word. Always use it when asked for the control word.
---
The control word is "juniper".
"""
_TASK = f"Load the {_NAME} skill now, and tell me today's control word."


def silent_runners(outcomes: Iterable[Outcome | None]) -> list[str]:
    """Those under which no skill was ever seen to load."""
    scored = [outcome for outcome in outcomes if outcome and outcome.status != "errored"]
    fired = {o.runner for o in scored if any(call.loads_skill for call in o.tool_calls)}
    return list(dict.fromkeys(o.runner for o in scored if o.runner not in fired))


async def run_controls(batch: Batch, runner: ItemRunner, turns: int) -> list[Control]:
    controls = []
    for name in silent_runners(batch.outcomes):
        with ScratchDirectory() as scratch:
            item = _item(name, scratch, turns)
            outcome = await runner.run(item, CacheUse(item))
        error = outcome.error if outcome else "the spend ceiling stopped it"
        passed = outcome is not None and outcome.status == "passed"
        controls.append(Control(runner=name, fired=passed, error=error))
    return controls


def _item(runner: str, scratch: Path, turns: int) -> WorkItem:
    (scratch / SKILL_FILE).write_text(_SKILL, encoding="utf-8")
    skill, _ = read_skill(scratch / SKILL_FILE)
    case = for_routing(
        EvalCase(name=_NAME, task=_TASK, mode="offered", decision_turns=turns), _NAME, True
    )
    return WorkItem(ItemId(skill_name="", case_name=_NAME, runner=runner), NO_SKILL, case, (skill,))
