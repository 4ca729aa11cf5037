"""`regex_deny`: find the forbidden text, and keep it out of every report."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from skill_lens_core.guards.context import GuardContext, GuardVerdict, NoVerdict
from skill_lens_core.guards.path_restrict import PATH_KEYS, paths_named
from skill_lens_core.matching.regex import REGEX_SECONDS, find_all, search
from skill_lens_core.models.guards import Guard
from skill_lens_core.models.masking import Masker
from skill_lens_core.models.results import ProducedFile, RunResult, ToolCall
from skill_lens_core.secrets import SHORTEST_MASKED

_A_WRITE = ToolCall("write_file", kind="write")


async def check_text(guard: Guard, guard_context: GuardContext) -> GuardVerdict:
    for place, text in _subjects(guard, guard_context):
        for pattern in guard.patterns:
            try:
                if await search(pattern, text) is not None:
                    return False, f"{place} matches the forbidden pattern {pattern}"
            except TimeoutError:
                raise NoVerdict(f"ran past {REGEX_SECONDS:g} s; simplify the pattern") from None
    return True, ""


def _subjects(guard: Guard, guard_context: GuardContext) -> Iterator[tuple[str, str]]:
    if guard_context.call is None:
        yield "the reply", guard_context.output
    elif guard_context.event == "post_tool":
        yield "the result", guard_context.call.result
    for call in (
        [guard_context.call]
        if guard_context.call
        else guard_context.calls
        if guard_context.event == "post_run"
        else ()
    ):
        yield from (("an argument", text) for text in _argument_texts(guard, call))


def _argument_texts(guard: Guard, call: ToolCall) -> Iterator[str]:
    field = guard.spec.field
    if field is None or field in call.arguments:
        return _texts(call.arguments[field] if field else call.arguments)
    if field in PATH_KEYS:
        return paths_named(call.arguments)
    # Each runner names the arguments of its own tools differently.
    return _texts(call.arguments if guard.tools and call.kind else None)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for inner in (*value, *value.values()) if isinstance(value, dict) else value:
            yield from _texts(inner)
    elif value is not None and not isinstance(value, bool):
        yield str(value)


async def denied_texts_in(
    result: RunResult, guards: Sequence[Guard], files: Sequence[ProducedFile] = ()
) -> list[str]:
    """The text that any pattern matches, whichever skill was active. Sorted."""
    return await _matches(guards, lambda guard: _maskable(guard, result, files))


async def masked_texts(
    texts: list[str], guards: Sequence[Guard], known: Iterable[str]
) -> list[str]:
    """For text from outside a run, such as a prompt. `known` is what the guards matched in runs."""
    secrets = await _matches(guards, lambda guard: texts if _looks_everywhere(guard) else (), known)
    return Masker(secrets).data(texts)


async def _matches(
    guards: Sequence[Guard], texts: Callable[[Guard], Iterable[str]], known: Iterable[str] = ()
) -> list[str]:
    found = set(known)
    for guard in guards:
        for text in set(texts(guard)) if guard.patterns else ():
            for pattern in guard.patterns if len(text) >= SHORTEST_MASKED else ():
                with suppress(TimeoutError):
                    found.update(map(str.strip, await find_all(pattern, text)))
    return sorted(text for text in found if len(text) >= SHORTEST_MASKED)


def _looks_everywhere(guard: Guard) -> bool:
    return guard.spec.field is None and guard.tools is None


def _maskable(guard: Guard, result: RunResult, files: Sequence[ProducedFile]) -> Iterator[str]:
    everywhere = _looks_everywhere(guard)
    for call in filter(guard.covers, result.tool_calls):
        yield from _argument_texts(guard, call)
        if everywhere or guard.event == "post_tool":
            yield call.result
    if everywhere:
        yield from (prompt.output for prompt in result.prompts)
        yield from (result.remarks or {}).values()
        yield from (result.error or "", *result.notes)
        yield from (stream for hook in result.hooks for stream in (hook.stdout, hook.stderr))
        yield from (file.path for file in files)
    if everywhere or (guard.spec.field not in PATH_KEYS and guard.covers(_A_WRITE)):
        yield from (file.text for file in files if file.text)
