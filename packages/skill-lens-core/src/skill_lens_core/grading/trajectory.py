"""Checks on which tools were called, in what order and with what."""

import json
from collections.abc import Iterator

from skill_lens_core.guards.scope import episodes
from skill_lens_core.matching.arguments import matches
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.checks import CallArgs, Trajectory
from skill_lens_core.models.results import Check, EvalScore, RunResult, ToolCall
from skill_lens_core.text import count, shorten


class TrajectoryEvaluator:
    name = "trajectory"

    async def evaluate(self, case: EvalCase, result: RunResult) -> EvalScore:
        if (expected := case.trajectory) is None:
            return EvalScore.of(self.name, [])
        checks = list(_name_checks(expected, result.tool_calls))
        if expected.skill_triggered is not None:
            triggers = [prompt.triggered for prompt in result.prompts]
            if None in triggers:
                return EvalScore.error(self.name, "this runner cannot tell if the skill triggered")
            if case.turns:
                # A skill that is loaded once stays loaded for the rest of a conversation.
                triggers = [any(triggers)]
            checks.append(_triggered(expected.skill_triggered, triggers))
        if expected.skills_loaded or expected.skills_not_loaded:
            if any(prompt.triggered is None for prompt in result.prompts):
                return EvalScore.error(self.name, "this runner cannot tell which skills loaded")
            checks += _loads(
                expected, [name for part in episodes(case, result) for name in part.loads]
            )
        for index, entry in enumerate(expected.call_args):
            checks.append(Check(f"call_args[{index}]", *_call_args(entry, result.tool_calls)))
        return EvalScore.of(self.name, checks)


def _name_checks(expected: Trajectory, calls: list[ToolCall]) -> Iterator[Check]:
    names = [call.name for call in calls]
    # A call that was denied is still a forbidden attempt, but it did not do its job.
    done = [call for call in calls if call.ran]
    for key, wanted, listed, among in (
        ("called", True, expected.called, done),
        ("forbidden", False, expected.forbidden, calls),
    ):
        for name in dict.fromkeys(listed):
            times = sum(call.is_named(name) for call in among)
            how_often = f"called {count(times, 'time')}" if times else "never called"
            yield Check(f"{key}:{name}", bool(times) == wanted, f"{name} was {how_often}")
    if expected.order:
        remaining = iter(done)
        in_order = all(any(call.is_named(name) for call in remaining) for name in expected.order)
        actual = shorten(", ".join(names), 300) or "none"
        yield Check("order", in_order, f"expected {', '.join(expected.order)}; calls were {actual}")
    if (most := expected.max_calls) is not None:
        yield Check("max_calls", len(names) <= most, f"{count(len(names), 'call')}; limit {most}")


def _triggered(expected: bool, triggers: list[bool | None]) -> Check:
    wrong = [str(n) for n, triggered in enumerate(triggers, 1) if triggered != expected]
    actual = expected != bool(wrong)
    where = f" on prompt {', '.join(wrong)}" if wrong and len(triggers) > 1 else ""
    evidence = f"the skill {'triggered' if actual else 'did not trigger'}{where}"
    return Check("skill_triggered", not wrong, evidence)


def _loads(expected: Trajectory, loaded: list[str]) -> Iterator[Check]:
    evidence = f"loaded {shorten(', '.join(loaded), 300) or 'no skill'}"
    if expected.skills_loaded:
        remaining = iter(loaded)
        yield Check("skills_loaded", all(n in remaining for n in expected.skills_loaded), evidence)
    for name in dict.fromkeys(expected.skills_not_loaded):
        yield Check(f"skills_not_loaded:{name}", name not in loaded, evidence)


def _call_args(entry: CallArgs, calls: list[ToolCall]) -> tuple[bool, str]:
    sent = [call.arguments for call in calls if call.ran and call.is_named(entry.tool)]
    if not sent:
        return False, f"{entry.tool} was never called"
    exact = entry.equals is not None
    expected = entry.equals if exact else entry.contains
    misses = [arguments for arguments in sent if not matches(expected, arguments, exact=exact)]
    held = not misses if entry.every else len(misses) < len(sent)
    evidence = f"{len(sent) - len(misses)} of {count(len(sent), 'call')} to {entry.tool} matched"
    evidence += f" {_json(expected)}" + ("" if held else f"; one sent {_json(misses[0])}")
    return held, evidence


def _json(value: object) -> str:
    return shorten(json.dumps(value, ensure_ascii=False), 200)
