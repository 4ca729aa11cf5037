"""Read a case's graders, and block the case for any that cannot be honoured."""

import re
from collections.abc import Iterator
from pathlib import Path

from skill_lens_core.checks.tool_names import CLAUDE_CODE_TOOLS
from skill_lens_core.errors import UserError, did_you_mean
from skill_lens_core.loading.agent_plugins import MANIFEST
from skill_lens_core.loading.formats.plugin_eval.reading import CaseDirectoryReader, nearest
from skill_lens_core.loading.formats.plugin_eval.written_graders import (
    CallPattern,
    FileExistsGrader,
    LlmGrader,
    RegexGrader,
    ToolOrderGrader,
    ToolUsedGrader,
    WrittenGrader,
)
from skill_lens_core.loading.parsing.validation import LocatedValue
from skill_lens_core.matching.js_regex import translate

ELSEWHERE = "run this case with `claude plugin eval`"

_TYPES: dict[str, type[WrittenGrader]] = {
    "regex": RegexGrader,
    "tool_used": ToolUsedGrader,
    "tool_order": ToolOrderGrader,
    "file_exists": FileExistsGrader,
    "llm": LlmGrader,
}
_BODY_KEYS = {"regex": "pattern", "llm": "criteria"}
_NO_MCP = f"the mocks of the plugin's MCP servers are not served; {ELSEWHERE}"
# What Claude Code's own trace holds and a rebuilt one does not.
_UNRECORDED = re.compile(
    r"parent_tool_use_id|tool_use_result|is_error|permission_denials|slash_commands|mcp__"
    r"|Launching skill|Base directory for this skill"
    r'|(?<=")(?:subtype|system|skills|plugins|agents|model|usage|num_turns|thinking)(?=[\\?]*")'
)

Faults = Iterator[tuple[str, str]]


def read_graders(
    listed: list[LocatedValue], reading: CaseDirectoryReader, bare_plugin: str
) -> list[WrittenGrader]:
    """Those that case.yaml lists, then those in `graders/`."""
    entries: list[tuple[LocatedValue, dict[str, str]]] = [(part, {}) for part in listed]
    for file in sorted(reading.directory.glob("graders/*.md")):
        with reading.problems.collect():
            entries += _from_file(file, reading)
    if not entries:
        reading.blocks.append("it has no grader; add graders/NAME.md")
    graders: dict[str, WrittenGrader] = {}
    for part, implied in entries:
        with reading.problems.collect():
            grader = _grader(part, implied, reading, bare_plugin)
            if grader and graders.setdefault(grader.name, grader) is not grader:
                raise UserError(part.blame(("name",), f"{grader.name!r} is taken; rename it"))
    return list(graders.values())


def _from_file(
    file: Path, reading: CaseDirectoryReader
) -> Iterator[tuple[LocatedValue, dict[str, str]]]:
    if file.name.startswith("."):
        return
    part, body = reading.markdown(file)
    if part.data or file.name.lower() != "readme.md":
        key = _BODY_KEYS.get(str(part.data.get("type")))
        yield part, {"name": file.stem} | ({key: body} if key and body else {})


def _grader(
    part: LocatedValue, implied: dict[str, str], reading: CaseDirectoryReader, bare_plugin: str
) -> WrittenGrader | None:
    if not isinstance(part.data, dict):
        raise UserError(part.blame((), "a grader must be a mapping with a `name` and a `type`"))
    if name := part.data.get("name") or implied.get("name"):
        part = LocatedValue(part.data, part.file, part.line, f"grader {name!r}")
    if model := _model(part, reading):
        grader = reading.validate(model, part, metadata=False, **implied)
        for key, reason in _faults(grader, bare_plugin):
            reading.block(part, key, reason)
        return grader
    return None


def _model(part: LocatedValue, reading: CaseDirectoryReader) -> type[WrittenGrader] | None:
    kind = str(part.data.get("type") or "")
    if kind in _TYPES:
        return _TYPES[kind]
    if nearest(kind, _TYPES):
        raise UserError(part.blame(("type",), f"cannot be {kind!r}; {did_you_mean(kind, _TYPES)}"))
    if not kind and (key := nearest("type", part.data.keys() - {"type"})):
        raise UserError(part.blame((key,), "unknown key; did you mean 'type'?"))
    fault = f"{kind!r} is not supported" if kind else "is missing from the frontmatter"
    reading.block(part, "type", f"{fault}; use one of: {', '.join(_TYPES)}")
    return None


def _faults(grader: WrittenGrader, bare_plugin: str) -> Faults:
    """Each key that cannot be honoured, or that settles the verdict whatever the agent does."""
    for call in grader.call_patterns:
        yield from _call_faults(call, bare_plugin)
    match grader:
        case RegexGrader(target="mock_calls"):
            yield "target", _NO_MCP
        case LlmGrader(focus="mock_calls"):
            yield "focus", _NO_MCP
        case RegexGrader():
            yield from _pattern_faults("pattern", grader.pattern, grader.flags)
            if grader.target == "trace" and (word := _UNRECORDED.search(grader.pattern)):
                yield "pattern", f"only Claude Code's own trace holds {word[0]!r}; {ELSEWHERE}"
        case ToolUsedGrader(min=0, max=None):
            yield "min", "0 with no `max` cannot fail; add `max: 0` to forbid the call"
        case ToolUsedGrader(max=int(most)) if most < grader.min:
            yield "max", f"is under `min` ({grader.min}), so it cannot pass; add `min: 0`"
        case ToolOrderGrader() if grader.before == grader.after:
            yield "after", "is the same as `before`, so it cannot pass; add an `input_match`"
        case FileExistsGrader() if re.search(r"^\.{0,2}/|/$|\{.*,.*\}", grader.path):
            yield "path", "can match no file; write a plain relative path, with `*`, `**` or `?`"


def _call_faults(call: CallPattern, bare_plugin: str) -> Faults:
    if call.tool.startswith("mcp__"):
        yield "tool", _NO_MCP
    elif call.tool not in CLAUDE_CODE_TOOLS and (meant := nearest(call.tool, CLAUDE_CODE_TOOLS)):
        yield "tool", f"Claude Code has no tool {call.tool!r}; did you mean {meant!r}?"
    elif not call.tool.isidentifier():
        yield "tool", f"{call.tool!r} is not a tool's name; put patterns in `input_match`"
    elif call.tool in ("Agent", "Task") and bare_plugin and f"{bare_plugin}:" in call.input_match:
        yield "input_match", f"the plugin's agents are not loaded, as it has no {MANIFEST}; add it"
    yield from _pattern_faults("input_match", call.input_match, "")


def _pattern_faults(key: str, pattern: str, flags: str) -> Faults:
    try:
        translate(pattern, flags)
    except ValueError as error:
        yield key, str(error)
