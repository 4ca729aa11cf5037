"""Why an outcome did not pass, in the words that every report for people shares."""

import json
from collections.abc import Iterator
from typing import Any

from skill_lens_core.models.results import (
    CANDIDATE,
    CONTRACT,
    CommandRun,
    Denial,
    EvalScore,
    HookRun,
    Outcome,
    ToolCall,
)
from skill_lens_core.plugin.report_options import ReportOptions
from skill_lens_core.reporters.figures import percent
from skill_lens_core.reporters.findings import split_vote
from skill_lens_core.text import count, shorten

OUTPUT_CHARS = 500
TOOL_CALLS = 20
ARGUMENT_CHARS = 80
COMMANDS = 20
COMMAND_CHARS = 200
COMMAND_OUTPUT_LINES = 3
CHECK_OUTPUT_LINES = 20
LINE_CHARS = 200
DIFFS = 5
FAILED_HOOKS = 10
HOOK_STREAM_CHARS = 200


def excerpt(outcome: Outcome, options: ReportOptions) -> str:
    """Why a run of today's skills did not pass, with the main cause first, or what its pass missed.

    It is empty for any other run. Each reporter escapes the text for its own medium.
    """
    if outcome.arm not in (CANDIDATE, CONTRACT):
        return ""
    causes = list(_causes(outcome, options))
    denials = [_labelled("denied", denial(denied)) for denied in outcome.denials]
    if outcome.status == "passed":
        return "\n".join([*causes, *_score(outcome), *denials]) if causes else ""
    lines = [
        *causes,
        *_score(outcome),
        *denials,
        *_exchanges(outcome, options),
        *_output(outcome, options),
        *_tool_calls(_other_than_commands(outcome)),
        *_commands(outcome.commands, options),
        *_work(outcome, options),
        *_failed_hooks(outcome.hooks, options),
    ]
    return "\n".join(lines)


def denial(denied: Denial) -> str:
    """Which call a guard denied, and why."""
    agent = f" by subagent {denied.agent}" if denied.agent else ""
    return f"{denied.tool}{agent}, under {denied.guard} of {denied.skill}: {denied.reason}"


def _causes(outcome: Outcome, options: ReportOptions) -> Iterator[str]:
    if outcome.error:
        yield _labelled("error", outcome.error)
    for score in outcome.scores:
        if not score.passed:
            yield from _failed_checks(score, outcome.error or "", options)
    said = (check.evidence for score in outcome.scores for check in score.checks)
    if outcome.stop_note and outcome.stop_note not in said:
        yield _labelled("stopped", outcome.stop_note)


def _score(outcome: Outcome) -> Iterator[str]:
    if outcome.score is None or outcome.threshold == 1:
        return
    line = f"score: {percent(outcome.score)}, against a threshold of {percent(outcome.threshold)}"
    if outcome.status == "failed" and outcome.score >= outcome.threshold:
        line += "; a limit that is passed or not measured fails at any score"
    yield line


def _failed_checks(score: EvalScore, error: str, options: ReportOptions) -> Iterator[str]:
    failed = [check for check in score.checks if not check.passed]
    for check in failed:
        label = f"{score.evaluator} {check.id}"
        if check.asks.startswith('command "'):
            # Its evidence quotes the command.
            label = f"{score.evaluator} (command)"
        elif check.asks not in ("", check.id):
            label = f"{score.evaluator} ({check.asks.strip()})"
        elif check.statement:
            label += f" ({check.statement.strip()})"
        if check.layer:
            label += f" [{check.skill}, {check.layer}]"
        evidence = f"{check.evidence or 'did not hold'} {split_vote(check)}".rstrip(" ")
        if check.output.strip():
            evidence += f"\n{_last_lines(check.output, CHECK_OUTPUT_LINES, options)}"
        yield _labelled(label, evidence)
    repeats_the_error = score.errored and score.detail in error
    if (score.errored or not failed) and not repeats_the_error:
        yield _labelled(score.evaluator, score.detail or "did not pass")


def _exchanges(outcome: Outcome, options: ReportOptions) -> Iterator[str]:
    for exchange in outcome.exchanges:
        yield _labelled("asked", _cut(" ".join(exchange.questions), LINE_CHARS, options))
        yield _labelled("user", _cut(exchange.said, LINE_CHARS, options))


def _output(outcome: Outcome, options: ReportOptions) -> Iterator[str]:
    if outcome.output.strip():
        yield _labelled("output", _cut(outcome.output, OUTPUT_CHARS, options))
    elif outcome.status == "failed":
        yield "output: (empty)"


def _tool_calls(calls: list[ToolCall]) -> Iterator[str]:
    for call in calls[:TOOL_CALLS]:
        arguments = ", ".join(_argument(*item) for item in call.arguments.items())
        yield _labelled("called", f"{shorten(call.name, ARGUMENT_CHARS)}({arguments})")
    if len(calls) > TOOL_CALLS:
        yield f"… [{count(len(calls) - TOOL_CALLS, 'more tool call')} cut]"


def _argument(name: str, value: Any) -> str:
    written = json.dumps(value, ensure_ascii=False, default=repr)
    return f"{shorten(name, ARGUMENT_CHARS)}={shorten(written, ARGUMENT_CHARS)}"


def _other_than_commands(outcome: Outcome) -> list[ToolCall]:
    if not outcome.commands:
        return outcome.tool_calls
    return [call for call in outcome.tool_calls if call.kind != "shell" or not call.ran]


def _commands(commands: list[CommandRun], options: ReportOptions) -> Iterator[str]:
    """The last commands, since they show how the work ended."""
    shown = commands if options.full_output else commands[-COMMANDS:]
    if len(shown) < len(commands):
        yield f"… [{count(len(commands) - len(shown), 'earlier command')} cut]"
    for command in shown:
        remarks = ["fake"] if command.is_fake else []
        if command.exit_code is not None:
            remarks.append(f"exit {command.exit_code}")
        if command.stopped:
            remarks.append("stopped")
        label = f"ran ({', '.join(remarks)})" if remarks else "ran"
        yield _labelled(label, _cut(command.command or "(not recorded)", COMMAND_CHARS, options))
        if command.output.strip():
            yield _labelled("  printed", _last_lines(command.output, COMMAND_OUTPUT_LINES, options))


def _work(outcome: Outcome, options: ReportOptions) -> Iterator[str]:
    changed = [file for file in outcome.files if file.change == "changed"]
    shown = changed if options.full_output else changed[:DIFFS]
    for file in shown:
        yield _labelled("changed", f"{file.path}\n{_cut(file.diff or '', OUTPUT_CHARS, options)}")
    named = {
        "also changed": [file.path for file in changed[len(shown) :]],
        "added": [file.path for file in outcome.files if file.change == "added"],
        "removed": outcome.removed_files,
    }
    for label, paths in named.items():
        if paths:
            yield _labelled(label, _cut(", ".join(paths), OUTPUT_CHARS, options))
    if outcome.more_files:
        yield f"… [{count(outcome.more_files, 'more file')} cut]"


def _failed_hooks(hooks: list[HookRun], options: ReportOptions) -> Iterator[str]:
    failed = [hook for hook in hooks if hook.outcome != "success" or hook.exit_code]
    for hook in failed[:FAILED_HOOKS]:
        exit_code = "" if hook.exit_code is None else f", exit {hook.exit_code}"
        yield _labelled("hook", f"{hook.name} ({hook.event}): {hook.outcome}{exit_code}")
        for label, stream in (("hook stdout", hook.stdout), ("hook stderr", hook.stderr)):
            if stream.strip():
                yield _labelled(label, _cut(stream, HOOK_STREAM_CHARS, options))
    if len(failed) > FAILED_HOOKS:
        yield f"… [{count(len(failed) - FAILED_HOOKS, 'more failed hook')} cut]"


def _cut(text: str, limit: int, options: ReportOptions) -> str:
    return text if options.full_output else shorten(text, limit)


def _last_lines(text: str, limit: int, options: ReportOptions) -> str:
    """The end of a program's output, which is where it says what went wrong."""
    if options.full_output:
        return text
    lines = text.strip("\r\n").split("\n")
    if len(lines) == limit + 1:
        limit += 1  # The mark of the cut would take as much room.
    kept = [shorten(line, LINE_CHARS) for line in lines[-limit:]]
    if len(lines) > limit:
        kept.insert(0, f"… [{count(len(lines) - limit, 'earlier line')} cut]")
    return "\n".join(kept)


def _labelled(label: str, text: str) -> str:
    """`label: text`, with a bar before each later line so that none can pass for the report's."""
    return f"{label}: {text.rstrip()}".replace("\n", "\n  | ")
