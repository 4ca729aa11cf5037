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


async def check_text(guard: Guard, context: GuardContext) -> GuardVerdict:
    """Holds if none of the guard's patterns matches."""
    for place, text in _texts_to_search(guard, context):
        for pattern in guard.patterns:
            try:
                if await search(pattern, text) is not None:
                    return False, f"{place} matches the forbidden pattern {pattern}"
            except TimeoutError:
                raise NoVerdict(f"ran past {REGEX_SECONDS:g} s; simplify the pattern") from None
    return True, ""


def _texts_to_search(guard: Guard, context: GuardContext) -> Iterator[tuple[str, str]]:
    """Each text that the guard covers at this event, after the words for where it is."""
    if context.call is None:
        yield "the reply", context.output
    elif context.event == "post_tool":
        yield "the result", context.call.result
    calls: Sequence[ToolCall] = ()
    if context.call:
        calls = [context.call]
    elif context.event == "post_run":
        calls = context.calls
    for call in calls:
        for text in _argument_texts(guard, call):
            yield "an argument", text


def _argument_texts(guard: Guard, call: ToolCall) -> Iterator[str]:
    field = guard.spec.field
    if field is None:
        yield from _texts(call.arguments)
    elif field in call.arguments:
        yield from _texts(call.arguments[field])
    elif field in PATH_KEYS:
        yield from paths_named(call.arguments)
    elif guard.tools and call.kind:
        # Each runner names the arguments of its own tools differently.
        yield from _texts(call.arguments)


def _texts(value: Any) -> Iterator[str]:
    """Every key, string and number in a JSON value."""
    if isinstance(value, dict):
        yield from _texts([*value, *value.values()])
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif value is not None and not isinstance(value, bool):
        yield str(value)


async def denied_texts_in(
    result: RunResult, guards: Sequence[Guard], files: Sequence[ProducedFile] = ()
) -> list[str]:
    """The sorted texts of a run that any pattern matches, whichever skill was active."""
    return await _matches(guards, lambda guard: _maskable(guard, result, files))


async def masked_texts(
    texts: list[str], guards: Sequence[Guard], known: Iterable[str]
) -> list[str]:
    """Mask texts from outside a run, such as prompts. `known` was matched in the runs."""
    general = [guard for guard in guards if _looks_everywhere(guard)]
    secrets = await _matches(general, lambda _: texts, known)
    return Masker(secrets).data(texts) if secrets else texts


async def _matches(
    guards: Sequence[Guard], texts: Callable[[Guard], Iterable[str]], known: Iterable[str] = ()
) -> list[str]:
    found = set(known)
    for guard in guards:
        if not guard.patterns:
            continue
        long_enough = {text for text in texts(guard) if len(text) >= SHORTEST_MASKED}
        for text in long_enough:
            for pattern in guard.patterns:
                with suppress(TimeoutError):
                    found.update(map(str.strip, await find_all(pattern, text)))
    return sorted(text for text in found if len(text) >= SHORTEST_MASKED)


def _looks_everywhere(guard: Guard) -> bool:
    return guard.spec.field is None and guard.tools is None


def _maskable(guard: Guard, result: RunResult, files: Sequence[ProducedFile]) -> Iterator[str]:
    """The texts of a run in which a match of this guard must be masked."""
    everywhere = _looks_everywhere(guard)
    for call in filter(guard.covers, result.tool_calls):
        yield from _argument_texts(guard, call)
        if everywhere or guard.event == "post_tool":
            yield call.result
    if everywhere:
        yield from (prompt.output for prompt in result.prompts)
        yield from (text for one in result.exchanges for text in (one.asked, one.said))
        yield from (result.remarks or {}).values()
        yield from (result.error or "", *result.notes)
        for command in result.commands:
            yield from (command.command, command.output)
        for hook in result.hooks:
            yield from (hook.stdout, hook.stderr)
        yield from (file.path for file in files)
    if everywhere or (guard.spec.field not in PATH_KEYS and guard.covers(_A_WRITE)):
        yield from (file.text for file in files if file.text)
        yield from (file.diff for file in files if file.diff)
