"""Find every file that may be a suite, wherever it lies, and tell whose it is."""

import os
import re
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from skill_lens_core.loading.discovery import NOT_SEARCHED, Listings
from skill_lens_core.loading.names import MAY_BE_A_SUITE, MAY_BE_A_SUITE_IN_EVALS
from skill_lens_core.loading.parsing.text import read_at_most
from skill_lens_core.loading.repository import edge_of
from skill_lens_core.loading.skills import SKILL_FILE

SuiteMap = Mapping[Path, Path | None]
"""A suite's file or folder, and its skill's directory. None means that it is not to be read."""

OURS, UNKNOWN = "skill-lens", "no tool that skill-lens knows"
TOOLS_READ = {
    "Vally": "vally:read_vally",
    "waza": "waza:read_waza",
    "waza's triggers": "waza:read_waza_triggers",
    "Tessl": "tessl:read_tessl",
    "skillgrade": "skillgrade:read_skillgrade",
    "Harbor": "harbor:read_harbor",
}
"""Each tool's reader in `formats/foreign`, which is imported on first use."""

# A suite in one of these is a sample, or the input or output of another.
_HOLD_NO_SUITE = (NOT_SEARCHED - {"evals"}) | {
    *("assets", "files", "fixture", "fixtures", "mocks", "outputs", "references", "results"),
    *("scripts", "templates", "workflows"),
}
_NAMED_FOR_SUITES = re.compile(r"evals?|evaluations?|tests?|testing", re.I)
_MARK_A_CASE = ("task.toml", "task.md", "prompt.md")
_LEVELS_BESIDE_A_PATH = 4
_SNIFFED_BYTES = 2_000_000
# The text decides, so that a suite which does not parse is still known for what it is.
_TOOL_BY_KEYS = {
    "Vally": ("^stimuli",),
    "waza's triggers": ("^should_(not_)?trigger_prompts",),
    "skill-up": ("^schema_version", "^cases", " files"),
    OURS: ("^cases", "[ {,](task|turns|sessions|trajectory|judge|assertions)"),
    "skillgrade": ("^tasks", r"[ {,](instruction|\$import)"),
    "waza": ("^tasks(_from)?", "^(skill|graders|metrics)"),
    "promptfoo": ("[ {,]assert", "[ {,]vars"),
    "dotnet's skill-validator": ("^scenarios", " prompt"),
}
_A_PROMPT = re.compile(
    r"""\b(prompt|query|question|input|task|instruction)["']?\s*:|should_\w*trigger"""
)
_A_CHECK = re.compile(
    r"\b(assert|expect|should_|rubric|criteria|grader|check|trigger|ground_truth)"
)


@dataclass(frozen=True)
class SuiteFinder:
    """Finds the files that may be suites. It follows no link to a directory."""

    skipped: Container[str] = ()
    """Absolute paths at which nothing is found."""
    skill_folders: Container[str] = ()
    """Their names. A skill may be called `templates`, and then so may its suite's folder."""
    listed: Listings = field(default_factory=dict)
    """The directories that need not be listed again."""

    def under(self, path: Path) -> Iterator[Path]:
        if os.path.isdir(path):
            yield from self._walk(path, -1, in_evals=path.name == "evals")

    def beside(self, paths: list[Path]) -> Iterator[Path]:
        """Those in the usual places above the paths, as far up as their repository goes."""
        seen = {os.path.abspath(path) for path in paths}
        for path in paths:
            edge = edge_of(Path(os.path.abspath(path)))
            for above in Path(os.path.abspath(path)).parents:
                if str(above) in seen or not above.is_relative_to(edge):
                    break
                seen.add(str(above))
                yield from self._near(
                    above if path.is_absolute() else Path(os.path.relpath(above)), seen
                )

    def _near(self, directory: Path, seen: set[str]) -> Iterator[Path]:
        yield from self._walk(directory, 0, in_evals=False)
        for entry in _entries(directory):
            folder = directory / entry.name
            if os.path.abspath(entry) in seen or os.path.lexists(folder / SKILL_FILE):
                continue
            if self._may_enter(entry):
                folder = folder if _NAMED_FOR_SUITES.fullmatch(entry.name) else folder / "evals"
                yield from self._walk(
                    folder, _LEVELS_BESIDE_A_PATH, in_evals=folder.name == "evals"
                )

    def _walk(self, directory: Path, levels: int, *, in_evals: bool) -> Iterator[Path]:
        """With `levels` below 0, there is no limit."""
        entries = self.listed.get(directory) or _entries(directory)
        names = MAY_BE_A_SUITE_IN_EVALS if in_evals else MAY_BE_A_SUITE
        is_one_case = in_evals and any(entry.name in _MARK_A_CASE for entry in entries)
        for entry in entries:
            if names.fullmatch(entry.name) and os.path.isfile(entry):
                if not self._is_skipped(entry):
                    yield directory / entry.name
            elif levels and not is_one_case and self._may_enter(entry):
                inner = in_evals or entry.name == "evals"
                yield from self._walk(directory / entry.name, levels - 1, in_evals=inner)

    def _may_enter(self, entry: os.DirEntry[str]) -> bool:
        may_hold_one = entry.name.lower() not in _HOLD_NO_SUITE or entry.name in self.skill_folders
        return entry.is_dir(follow_symlinks=False) and may_hold_one and not self._is_skipped(entry)

    def _is_skipped(self, entry: os.DirEntry[str]) -> bool:
        return bool(self.skipped) and os.path.abspath(entry) in self.skipped


def tool_of(file: Path) -> str | None:
    """The tool that the file is a suite of, or None if it looks like no suite at all."""
    name = file.name.lower()
    if name == "task.toml":
        return "Harbor" if os.path.exists(file.with_name("instruction.md")) else None
    if name == "criteria.json" and os.path.exists(file.with_name("task.md")):
        return "Tessl"
    if name.startswith("promptfoo"):
        return "promptfoo"
    if name == "prompt.md":
        return UNKNOWN
    text = _start_of(file)
    if name.endswith((".yaml", ".yml")):
        for tool, keys in _TOOL_BY_KEYS.items():
            if all(_has_key(text, key) for key in keys):
                return tool
    if not (_A_PROMPT.search(text) and _A_CHECK.search(text)):
        return None
    return OURS if name.endswith(".json") else UNKNOWN


def _has_key(text: str, key: str) -> bool:
    # The name alone is much quicker to rule out, since its pattern starts with plain text.
    name, in_its_place = _patterns_of(key)
    return bool(name.search(text) and in_its_place.search(text))


@cache
def _patterns_of(key: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """For a key's name, and for the key, whose first character says where it stands."""
    place, name = re.findall(r"^(\^| |\[.*?\])(.*)", key)[0]
    place = r"(?:^|\A(?:---\s*)?\{(?:[\s\S]*?[\s,])??)" if place == "^" else place
    return re.compile(name), re.compile(rf"""{place}["']?{name}["']?[ \t]*:""", re.M)


def _start_of(file: Path) -> str:
    with suppress(OSError), file.open("rb") as opened:
        # Without its NULs, UTF-16 is known too, and so gets its reader's message.
        data = read_at_most(opened, _SNIFFED_BYTES).replace(b"\0", b"").replace(b"\r", b"\n")
        return data.decode("utf-8-sig", "ignore")
    return ""


def _entries(directory: Path) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(directory) as entries:
        return sorted(entries, key=lambda entry: entry.name)
    return []
