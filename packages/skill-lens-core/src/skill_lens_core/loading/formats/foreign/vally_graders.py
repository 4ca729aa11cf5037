"""Vally's graders as our checks. Each reader's keywords are the keys of that grader's `config`."""

import shlex
from collections.abc import Callable
from math import ceil
from typing import Any, Literal

from skill_lens_core.loading.formats.foreign.translation import (
    Keys,
    TranslationArg,
    file_keys,
    mapping,
)
from skill_lens_core.models.fields import Amount, Count, Flag, NonBlank, Variables

Reader = Callable[..., None]
_SCALES = {"binary": (0, 1), "scale_1_5": (1, 5), "scale_1_10": (1, 10)}


def _contains(negated: bool, within: str | None = None) -> Reader:
    def read(
        translation: TranslationArg,
        /,
        *,
        substring: str,
        case_sensitive: Flag = False,
        negate: Flag = negated,
    ) -> None:
        kind = "not_contains" if negate else "contains"
        translation.check(kind, value=substring, ignore_case=not case_sensitive, within=within)

    return read


def _matches(negated: bool, within: str | None = None) -> Reader:
    def read(translation: TranslationArg, /, *, pattern: str, negate: Flag = negated) -> None:
        kind = "not_regex" if negate else "regex"
        translation.check(kind, value=pattern, dialect="javascript", within=within)

    return read


def _file_exists(negated: bool) -> Reader:
    def read(translation: TranslationArg, /, *, path: str, negate: Flag = negated) -> None:
        translation.check("file-exists", **file_keys(path), negate=negate)

    return read


def _file_contains(negated: bool) -> Reader:
    def read(
        translation: TranslationArg, /, *, path: str, value: str, negate: Flag = negated
    ) -> None:
        kind = "not_contains" if negate else "contains"
        translation.check(kind, value=value, within="any-file", **file_keys(path))

    return read


def _file_matches(negated: bool) -> Reader:
    def read(
        translation: TranslationArg, /, *, path: str, pattern: str, negate: Flag = negated
    ) -> None:
        kind = "not_regex" if negate else "regex"
        translation.check(
            kind, value=pattern, dialect="javascript", within="any-file", **file_keys(path)
        )

    return read


def _skill_invocation(
    translation: TranslationArg,
    /,
    *,
    required: list[str] | None = None,
    disallowed: list[str] | None = None,
) -> None:
    translation.check("skills", required=required, forbidden=disallowed)


def _tool_calls(
    translation: TranslationArg,
    /,
    *,
    required: tuple[Any, ...] = (),
    disallowed: tuple[Any, ...] = (),
    sequence: tuple[Any, ...] = (),
) -> None:
    written = {"required": required, "forbidden": disallowed, "order": sequence}
    translation.check("tool-calls", **{key: list(map(_call, written[key])) for key in written})


def _call(entry: object) -> Keys:
    keys = {"name": entry} if isinstance(entry, str) else dict(mapping(entry))
    named = {key: keys.pop(key) for key in ("command", "path") if key in keys}
    return keys | {"args": mapping(keys.get("args")) | named}


def _tool_call_count(translation: TranslationArg, /, *, max: Count) -> None:
    translation.check("tool-calls", max_calls=max)


def _completed(translation: TranslationArg, /) -> None:
    # A run that met an error, or did not end, is errored before any check.
    translation.check("regex", value=r"\S", dialect="javascript")


def _run_command(
    translation: TranslationArg,
    /,
    *,
    command: NonBlank,
    args: list[str] | None = None,
    expected_exit_code: Count = 0,
    sub_path: str = "",
    env: Variables | None = None,
    timeout: Any = None,
    **on_the_output: str,
) -> None:
    directory = shlex.quote(sub_path.replace("\\", "/"))
    lines = [f"cd {directory} || exit"] if sub_path else []
    lines.append(command if args is None else shlex.join([command, *args]))
    if unknown := [key for key in on_the_output if not key.startswith(("stdout_", "stderr_"))]:
        raise ValueError(f"`{unknown[0]}` is not supported")
    keys = {"value": "\n".join(lines), "exit_code": expected_exit_code, **on_the_output}
    translation.check("command-output", **keys, env=env)


def prompt_grader(
    translation: TranslationArg,
    /,
    *,
    criteria: list[str],
    is_scored: bool,
    prompt: str = "",
    scoring: Literal["binary", "scale_1_5", "scale_1_10"] = "scale_1_5",
    threshold: Amount = 0.5,
    model: str | None = None,
    reasoning_effort: str | None = None,
) -> None:
    """Under a file's threshold the mark itself counts. Otherwise only the pass mark does."""
    lines = [prompt, *(f"- {criterion}" for criterion in criteria)]
    rubric = "\n".join(lines).strip() or "How well and how fully the task was done."
    low, high = _SCALES[scoring]
    pass_mark = low + ceil(round(threshold * (high - low), 9))
    if not is_scored and not low < pass_mark <= high:
        raise ValueError(f"no work could change its verdict at a threshold of {threshold:g}")
    marks = range(low + 1, high + 1) if is_scored else [pass_mark]
    translation.scale(rubric, [f"{mark} on a scale from {low} to {high}" for mark in marks])
    translation.note_settings(judge_model=model)


GRADERS: dict[str, Reader] = {
    "skill-invocation": _skill_invocation,
    "tool-calls": _tool_calls,
    "tool-call-count": _tool_call_count,
    "completed": _completed,
    "exit-success": _completed,
    "run-command": _run_command,
    "prompt": prompt_grader,
}
# A `not-` type only changes the default of `negate`.
for _not, _negated in (("", False), ("not-", True)):
    GRADERS |= {
        f"output-{_not}contains": _contains(_negated),
        f"output-{_not}matches": _matches(_negated),
        f"transcript-{_not}contains": _contains(_negated, "conversation"),
        f"transcript-{_not}matches": _matches(_negated, "conversation"),
        f"file-{_not}exists": _file_exists(_negated),
        f"file-{_not}contains": _file_contains(_negated),
        f"file-{_not}matches": _file_matches(_negated),
    }
