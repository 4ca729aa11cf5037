"""Read a skillgrade `eval.yaml`."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any, Literal

from skill_lens_core.loading.formats.foreign.translation import (
    Keys,
    Translation,
    TranslationArg,
    files_matching,
    mapping,
    read_keys,
    refuse_others,
)
from skill_lens_core.loading.parsing.limits import MAX_INPUT_FILES
from skill_lens_core.loading.parsing.located import listed
from skill_lens_core.loading.parsing.text import read_text
from skill_lens_core.loading.parsing.validation import LocatedValue
from skill_lens_core.loading.parsing.yaml_reader import parse_yaml
from skill_lens_core.models.fields import Amount, NonBlank, plain_json

_SETTINGS = ("agent", "model", "grader_model", "trials")
_HOW_IT_RUNS = ("timeout", "grader_provider", "command", "acp", "environment", "solution")
_WHERE_SKILLS_ARE = ("skills", ".agents/skills", ".claude/skills")
# Each is the least score that rounds to the next quarter.
_MARKS = ("13%", "38%", "63%", "88%")
_FIRST_DIRECTORY = re.compile(r"(?<![\w./$-])(?:\./)?(\w[\w.-]*)/[\w./-]+")
_BARE_SCRIPT = re.compile(r"\b(?:bash|sh|node|python3?|tsx|ts-node) +(?:\./)?([\w.-]+)(?![\w./-])")
_MOST_IMPORT_LEVELS = 8


def read_skillgrade(suite: LocatedValue) -> Iterator[Translation]:
    imported: list[Path] = []
    written = suite.data["tasks"]
    for index, entry in enumerate(listed(written)):
        line = suite.at("tasks").at(index).line if isinstance(written, list) else None
        for task, file in _expanded(entry, [suite.file], imported):
            translation = Translation(f"task {index + 1}", suite.file, line, sources=[file])
            with translation.reading():
                translation.name = str(mapping(task).get("name") or translation.name)
                _read_task(translation, mapping(task), suite, imported)
            yield translation


def _expanded(
    entry: Any, chain: Sequence[Path], imported: list[Path]
) -> Iterator[tuple[Any, Path]]:
    """The entry or, under `$import`, the entries in those files, each with its own file."""
    if isinstance(entry, list):
        for inner in entry:
            yield from _expanded(inner, chain, imported)
        return
    if not isinstance(entry, dict) or "$import" not in entry:
        yield entry, chain[-1]
        return
    own = {key: value for key, value in entry.items() if key != "$import"}
    patterns, folder = entry["$import"], chain[-1].parent
    for pattern in map(str, listed(patterns)):
        is_a_folder = os.path.isdir(folder / pattern)
        for file in files_matching(folder, f"{pattern}/*.y*ml" if is_a_folder else pattern):
            imported.append(file)
            if len(chain) > _MOST_IMPORT_LEVELS or len(imported) > MAX_INPUT_FILES // 10:
                raise ValueError("`$import` goes round in a circle, or names too many files")
            data = parse_yaml(read_text(file), file)
            for inner, origin in _expanded(data, [*chain, file], imported):
                yield mapping(inner) | own, origin


def _read_task(
    translation: Translation, task: Keys, suite: LocatedValue, imported: list[Path]
) -> None:
    folder = suite.file.parent
    shared: Keys = {}
    if skill := suite.data.get("skill"):
        translation.skill_paths.append(folder / str(skill))
    places = (folder / name for name in _WHERE_SKILLS_ARE)
    translation.skills_under = next(filter(os.path.isdir, places), None)
    refuse_others(suite.data, ("version", "skill", "defaults", "tasks", "$schema"))
    for defaults, file in _expanded(suite.data.get("defaults"), [suite.file], imported):
        shared |= mapping(defaults)
        translation.sources.append(file)
    keys = shared | task
    keys["docker"] = mapping(shared.get("docker")) | mapping(task.get("docker"))
    translation.note_settings(**{key: keys.get(key) for key in _SETTINGS})
    if solution := keys.get("solution"):
        translation.source(translation.sources[0].parent / str(solution), str(solution))
    acting = {key: keys[key] for key in keys if key not in (*_SETTINGS, *_HOW_IT_RUNS)}
    read_keys(_task, translation, acting)


def _task(
    translation: TranslationArg,
    /,
    *,
    name: str,
    instruction: NonBlank,
    docker: dict[Literal["base", "setup"], str],
    graders: list[Keys],
    workspace: tuple[str | Keys, ...] = (),
    provider: Literal["docker", "local"] = "docker",
    threshold: Amount = 0.8,
    expected: Any = None,
    metadata: Keys | None = None,
) -> None:
    translation.keys |= {"task": _text_of(instruction, translation), "threshold": threshold}
    translation.workspace |= {"shell": True, "setup": []}
    if provider == "docker":
        translation.workspace["image"] = docker.get("base", "node:20-slim")
        translation.workspace["setup"] += filter(str.strip, [docker.get("setup", "")])
    for entry in workspace:
        with translation.reading("workspace"):
            read_keys(
                _workspace_entry, translation, {"src": entry} if isinstance(entry, str) else entry
            )
    context = {"task": name, "trial": 1, "expected": expected, "metadata": metadata}
    context = plain_json({key: value for key, value in context.items() if value is not None})
    if expected is not None:
        translation.judge["expected"] = json.dumps(context["expected"], ensure_ascii=False)
    for grader in graders:
        with translation.reading("graders", is_a_check=True):
            read_keys(_grader, translation, grader | {"context": json.dumps(context)})


def _workspace_entry(
    translation: TranslationArg, /, *, src: NonBlank, dest: str = "", chmod: str = ""
) -> None:
    dest, setup = dest or Path(src).name, translation.workspace["setup"]
    beside_the_task = translation.sources[0].parent / src
    if beside_the_task.exists():
        src = os.path.relpath(beside_the_task, translation.file.parent)
    if not dest.startswith("/"):
        translation.add_file(dest, src)
    elif "image" not in translation.workspace:
        raise ValueError(f"{dest!r} is outside the workspace, which needs `provider: docker`")
    else:
        staged = f".staged-{len(setup)}"
        translation.add_file(staged, src)
        folder, file = shlex.quote(os.path.dirname(dest)), shlex.quote(dest)
        setup.append(f"mkdir -p {folder} && mv {staged} {file}")
    if chmod:
        setup.append(shlex.join(["chmod", chmod, dest]))


def _grader(
    translation: TranslationArg,
    /,
    *,
    context: str,
    type: Literal["deterministic", "llm_rubric"],
    run: str = "",
    rubric: str = "",
    setup: str = "",
    weight: Amount = 1.0,
    model: str | None = None,
    provider: str | None = None,
) -> None:
    if not weight:
        translation.notes.add("a grader that weighs nothing is not run")
        return
    if setup.strip() and "image" in translation.workspace:
        translation.workspace["setup"].append(setup)
    translation.note_settings(grader_model=model)
    with translation.grader(type, Fraction(repr(weight))):
        text = _text_of(rubric if type == "llm_rubric" else run, translation)
        if not text.strip():
            raise ValueError(f"`{'rubric' if type == 'llm_rubric' else 'run'}` is missing")
        if type == "llm_rubric":
            translation.scale(text, _MARKS)
        else:
            script = f"{text.rstrip()}\n"
            variables = {"SKILLGRADE_INPUT": context}
            translation.check(
                "score", value=script, env=variables, files=_graders_code(text, translation)
            )


def _graders_code(script: str, translation: Translation) -> dict[str, str] | None:
    """The directories beside the file that the script names. Of the agent's, only that file."""
    agents = [Path(path) for pair in translation.workspace.get("from", {}).items() for path in pair]
    code: dict[str, str] = {}
    for folder in (translation.sources[0].parent, translation.file.parent):
        for name in _BARE_SCRIPT.findall(script):
            if Path(name) not in agents and os.path.isfile(folder / name):
                raise ValueError(
                    f"{name!r} is not in the workspace; move it to a folder, as graders/"
                )
        for named in _FIRST_DIRECTORY.finditer(script):
            path = Path(named[0])
            if os.path.isfile(folder / path) and not any(map(path.is_relative_to, agents)):
                is_shared = any(one.is_relative_to(named[1]) for one in agents)
                target = path.as_posix() if is_shared else named[1]
                code.setdefault(target, os.path.relpath(folder / target, translation.file.parent))
    return code or None


def _text_of(value: str, translation: Translation) -> str:
    """A value that names a file stands for that file's text."""
    places = [
        folder / value.strip()
        for folder in (translation.sources[0].parent, translation.file.parent)
    ]
    return read_text(translation.source(*places)) if any(map(os.path.isfile, places)) else value
