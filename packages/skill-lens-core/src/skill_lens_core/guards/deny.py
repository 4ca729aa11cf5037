"""`regex_deny`: find the forbidden text, and keep it out of every report."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from skill_lens_core.guards.moment import GuardBroke, Moment, Verdict
from skill_lens_core.guards.paths import PATH_KEYS, paths_named
from skill_lens_core.models.guards import Guard
from skill_lens_core.models.patterns import REGEX_SECONDS, find_all, search
from skill_lens_core.models.results import Outcome, ProducedFile, RunResult, ToolCall
from skill_lens_core.text import Data

MASK = "[masked]"
# Anything shorter is no secret, and masking it would garble the report.
_SHORTEST_MASKED = 4
_CUT = "… ["
_A_WRITE = ToolCall("write_file", kind="write")


async def check_text(guard: Guard, moment: Moment) -> Verdict:
    for place, text in _subjects(guard, moment):
        for pattern in guard.patterns:
            try:
                if await search(pattern, text) is not None:
                    return False, f"{place} matches the forbidden pattern {pattern}"
            except TimeoutError:
                raise GuardBroke(f"ran past {REGEX_SECONDS:g} s; simplify the pattern") from None
    return True, ""


def _subjects(guard: Guard, moment: Moment) -> Iterator[tuple[str, str]]:
    if moment.call is None:
        yield "the reply", moment.output
    elif moment.event == "post_tool":
        yield "the result", moment.call.result
    for call in (
        [moment.call] if moment.call else moment.calls if moment.event == "post_run" else ()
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


async def secrets_in(
    result: RunResult, guards: Sequence[Guard], files: Sequence[ProducedFile] = ()
) -> list[str]:
    """The text that any pattern matches, whichever skill was active. Sorted."""
    return await _matches(guards, lambda guard: _maskable(guard, result, files))


async def masked_texts(
    texts: list[str], guards: Sequence[Guard], known: Iterable[str]
) -> list[str]:
    """For text from outside a run, such as a prompt. `known` is what the guards matched in runs."""
    secrets = await _matches(guards, lambda guard: texts if _looks_everywhere(guard) else (), known)
    return [*map(_Masker(secrets), texts)] if secrets else texts


async def _matches(
    guards: Sequence[Guard], texts: Callable[[Guard], Iterable[str]], known: Iterable[str] = ()
) -> list[str]:
    found = set(known)
    for guard in guards:
        for text in set(texts(guard)) if guard.patterns else ():
            for pattern in guard.patterns if len(text) >= _SHORTEST_MASKED else ():
                with suppress(TimeoutError):
                    found.update(map(str.strip, await find_all(pattern, text)))
    return sorted(text for text in found if len(text) >= _SHORTEST_MASKED)


def masked(outcome: Outcome, secrets: list[str]) -> Outcome:
    if not secrets:
        return outcome
    mask = _Masker(secrets)
    return replace(
        outcome,
        output=mask(outcome.output),
        error=outcome.error and mask(outcome.error),
        scores=[
            replace(
                score,
                detail=mask(score.detail),
                checks=[_with(check, mask, "evidence", "statement") for check in score.checks],
            )
            for score in outcome.scores
        ],
        tool_calls=[_with(call, mask, "arguments", "result") for call in outcome.tool_calls],
        remarks={index: mask(text) for index, text in outcome.remarks.items()},
        earlier_replies=[_with(reply, mask, "output") for reply in outcome.earlier_replies],
        # A picture cannot be masked.
        files=[replace(_with(file, mask, "path", "text"), image=None) for file in outcome.files],
        denials=[_with(denial, mask, "reason") for denial in outcome.denials],
        hooks=[_with(hook, mask, "stdout", "stderr") for hook in outcome.hooks],
    )


def _with(data: Data, mask: Callable[[str], str], *fields: str) -> Data:
    return replace(data, **{field: _masked_json(getattr(data, field), mask) for field in fields})


def _masked_json(value: Any, mask: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {mask(key): _masked_json(inner, mask) for key, inner in value.items()}
    if isinstance(value, list):
        return [_masked_json(inner, mask) for inner in value]
    return value if (text := mask(str(value))) == str(value) else text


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
        yield from (file.path for file in files)
    if everywhere or (guard.spec.field not in PATH_KEYS and guard.covers(_A_WRITE)):
        yield from (file.text for file in files if file.text)


class _Masker:
    """One pass over a text, however many secrets there are."""

    def __init__(self, secrets: list[str]) -> None:
        self._sorted, self._known = secrets, set(secrets)
        self._sizes: dict[str, list[int]] = {}
        for head, size in sorted({(s[:_SHORTEST_MASKED], len(s)) for s in secrets}, reverse=True):
            self._sizes.setdefault(head, []).append(size)

    def __call__(self, text: str) -> str:
        pieces, shown_from = [], 0
        for start in range(len(text)):
            sizes = self._sizes.get(text[start : start + _SHORTEST_MASKED])
            if sizes and (size := self._size_at(text, start, sizes)):
                if start >= shown_from:
                    pieces += [text[shown_from:start], MASK]
                shown_from = max(shown_from, start + size)
        return "".join([*pieces, text[shown_from:]])

    def _size_at(self, text: str, start: int, sizes: list[int]) -> int:
        # Evidence may have been cut in the middle of a secret.
        if (cut := text.find(_CUT, start, start + sizes[0] + len(_CUT))) > start:
            index = bisect_left(self._sorted, stub := text[start:cut])
            if any(secret.startswith(stub) for secret in self._sorted[index : index + 1]):
                return len(stub)
        return next((size for size in sizes if text[start : start + size] in self._known), 0)
