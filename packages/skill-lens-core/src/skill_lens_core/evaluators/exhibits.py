"""What a judge is shown besides the reply: artifacts, written files and tool calls, all capped."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress

from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.checks import GlobArtifact, JudgeSpec, artifact_label
from skill_lens_core.models.results import Exhibit, RunResult, ToolCall
from skill_lens_core.sandbox.files import FileTree, Refused
from skill_lens_core.text import count, shorten

FILE_BYTES = 20_000
TOTAL_BYTES = 60_000
_CALL_CHARACTERS = 2_000
_MOST_FILES = 50


def exhibits(case: EvalCase, spec: JudgeSpec, result: RunResult, max_bytes: int) -> list[Exhibit]:
    shown: list[Exhibit] = []
    if result.workspace is not None:
        files = FileTree(result.workspace)
        artifacts = {artifact_label(artifact): artifact for artifact in spec.artifacts}
        shown += _within_total(_file(files, a, max_bytes) for a in artifacts.values())
        if "files" in spec.include:
            written = [path for path in _written(files, case) if path not in artifacts]
            shown += _within_total(_file(files, path, max_bytes) for path in written[:_MOST_FILES])
            if rest := written[_MOST_FILES:]:
                shown.append(
                    Exhibit("Other files", note=f"{count(len(rest), 'more file')} written")
                )
    if "tools" in spec.include:
        shown.append(_tool_calls([call for call in result.tool_calls if not call.reads_skill]))
    return shown


def _file(files: FileTree, artifact: str | GlobArtifact, max_bytes: int) -> Exhibit:
    name = artifact_label(artifact)
    path = name
    try:
        path = name if isinstance(artifact, str) else files.only_match(artifact.glob)
        return Exhibit(f"File {name}", files.read_text(path, max_bytes))
    except Refused as refusal:
        # A glob's match stays unnamed, since a name can give the arm away.
        return Exhibit(f"File {name}", note=str(refusal).replace(repr(path), "the file"))


def _within_total(files: Iterable[Exhibit]) -> Iterator[Exhibit]:
    left = TOTAL_BYTES
    for file in files:
        data, limit = file.text.encode(), min(FILE_BYTES, left)
        if len(data) <= limit:
            yield file
        elif limit == 0:
            yield Exhibit(file.label, note=f"left out: past the total of {TOTAL_BYTES:,} bytes")
        else:
            cut = f"\n[{len(data) - limit:,} more bytes cut]"
            yield Exhibit(file.label, data[:limit].decode(errors="ignore") + cut)
        left -= min(len(data), limit)


def _written(files: FileTree, case: EvalCase) -> Iterator[str]:
    """Files that the case did not supply, or that have changed since."""
    texts = case.workspace.files if case.workspace else {}
    sources = {file.target: file.source for file in case.inputs}
    for path in files.sizes():
        if path in sources or path in texts:
            supplied = sources[path].read_bytes() if path in sources else texts[path].encode()
            with suppress(Refused):
                if files.read_bytes(path, len(supplied)) == supplied:
                    continue
        yield path


def _tool_calls(calls: list[ToolCall]) -> Exhibit:
    lines = [
        f"{number}. {shorten(call.name, 100)} "
        f"{shorten(json.dumps(call.arguments, ensure_ascii=False), _CALL_CHARACTERS)}\n"
        f"   result: {shorten(call.result, _CALL_CHARACTERS)}"
        for number, call in enumerate(calls, 1)
    ]
    return Exhibit("Tool calls, in order", shorten("\n".join(lines), TOTAL_BYTES) or "(none)")
