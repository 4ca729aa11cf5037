"""Read a waza `eval.yaml` with its tasks, and a `trigger_tests.yaml`."""

import re
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

from skill_lens_core.loading.formats.foreign.translation import (
    Keys,
    Translation,
    TranslationArg,
    files_matching,
    mapping,
    read_grader,
    read_keys,
    refuse_others,
    sequence,
)
from skill_lens_core.loading.formats.foreign.waza_graders import GRADERS, Texts, behavior
from skill_lens_core.loading.parsing.text import read_text
from skill_lens_core.loading.parsing.validation import LocatedValue
from skill_lens_core.loading.parsing.yaml_reader import parse_yaml
from skill_lens_core.models.fields import Flag, NonBlank, Weight, plain_json
from skill_lens_core.text import shorten

TRIGGER_LISTS = {"should_trigger_prompts": True, "should_not_trigger_prompts": False}
_LABELS = ("name", "description", "version", "schemaVersion", "$schema")
_FILE_KEYS = (*_LABELS, "skill", "config", "executor", "graders", "tasks", "metrics", "baseline")
_TASK_KEYS = (*_LABELS, "id", "tags", "group", "enabled", "timeout_seconds", "inputs", "prompt")
_SETTINGS = ("model", "judge_model", "trials_per_task")
_HOW_IT_RUNS = ("executor", "timeout_seconds", "parallel", "workers", "max_workers", "fail_fast")


def read_waza(suite: LocatedValue) -> Iterator[Translation]:
    if "tasks_from" in suite.data:
        raise ValueError("`tasks_from` is not supported; write each row as a task")
    for index, entry in enumerate(sequence(suite.data["tasks"])):
        line = suite.at("tasks").at(index).line
        if isinstance(entry, str):
            for file in files_matching(suite.file.parent, entry):
                yield _task(suite, file, line)
        else:
            yield _task(suite, entry, line)


def read_waza_triggers(suite: LocatedValue) -> Iterator[Translation]:
    for key, wanted in TRIGGER_LISTS.items():
        for index, entry in enumerate(sequence(suite.data.get(key))):
            prompt = entry.get("prompt") if isinstance(entry, dict) else entry
            name = f"{'trigger' if wanted else 'no trigger'}: {' '.join(str(prompt).split())}"
            translation = Translation(shorten(name, 100), suite.file, suite.at(key).at(index).line)
            translation.skill_name = str(suite.data.get("skill") or "")
            translation.keys |= {"task": prompt, "trajectory": {"skill_triggered": wanted}}
            yield translation


def _task(suite: LocatedValue, entry: object, line: int | None) -> Translation:
    translation = Translation(entry.stem if isinstance(entry, Path) else "task", suite.file, line)
    translation.skill_name = str(suite.data.get("skill") or "")
    with translation.reading():
        if isinstance(entry, Path):
            translation.sources.append(entry)
            entry = parse_yaml(read_text(entry), entry)
        task = mapping(entry)
        translation.name = str(task.get("id") or task.get("name") or translation.name)
        translation.is_disabled = plain_json(task.get("enabled")) is False
        _read_task(translation, task, suite.data)
    return translation


def _read_task(translation: Translation, task: Keys, suite: Keys) -> None:
    with translation.reading():
        refuse_others(suite, _FILE_KEYS)
        refuse_others(task, [*_TASK_KEYS, "graders", "validators", "expected"])
    config = mapping(suite.get("config"))
    translation.note_settings(**{key: config.get(key) for key in _SETTINGS})
    if suite.get("metrics"):
        translation.notes.add(
            "`metrics` are not computed; `min_pass_rate` sets the share that must pass"
        )
    with translation.reading("config"):
        acting = {key: config[key] for key in config if key not in (*_SETTINGS, *_HOW_IT_RUNS)}
        read_keys(_config, translation, acting)
    translation.keys["tags"] = task.get("tags")
    with translation.reading("inputs"):
        read_keys(
            _inputs, translation, {"prompt": task.get("prompt")} | mapping(task.get("inputs"))
        )
    lists = (suite.get("graders"), task.get("graders"), task.get("validators"))
    for grader in (grader for graders in lists for grader in sequence(graders)):
        with translation.reading("graders", is_a_check=True):
            read_keys(_grader, translation, grader)
    if isinstance(task.get("expected"), str):
        translation.notes.add("an `expected` that is a sentence is not graded, here or in waza")
    else:
        with translation.grader("expected"):
            read_keys(_expected, translation, task.get("expected"))


def _config(
    translation: TranslationArg,
    /,
    *,
    inject_skill_body: Flag = True,
    required_skills: Texts = (),
    skill_directories: Texts = (),
    max_attempts: Any = None,
    group_by: Any = None,
) -> None:
    translation.keys["mode"] = "loaded" if inject_skill_body else "offered"
    translation.other_skills += required_skills


def _inputs(
    translation: TranslationArg,
    /,
    *,
    prompt: str = "",
    prompt_file: str = "",
    follow_up_prompts: Texts = (),
    files: tuple[Keys, ...] = (),
    context: Keys | None = None,
) -> None:
    if prompt_file:
        beside_the_task = [task.parent / prompt_file for task in translation.sources]
        prompt = read_text(translation.source(*beside_the_task, prompt_file))
    prompts = [prompt, *follow_up_prompts]
    translation.keys |= {"turns": prompts} if follow_up_prompts else {"task": prompt}
    if any(re.search(r"\{\{-? *\.", text) for text in prompts):
        raise ValueError("the prompt is a template, which is not expanded")
    if context and "fixture" in context:
        raise ValueError("`context.fixture` is not supported; list its files under `files`")
    for file in files:
        read_keys(_input_file, translation, file)


def _input_file(
    translation: TranslationArg, /, *, path: NonBlank, content: str | None = None
) -> None:
    if content is None:
        translation.add_file(path, f"fixtures/{path}")
    else:
        translation.workspace.setdefault("files", {})[path] = content


def _grader(
    translation: TranslationArg,
    /,
    *,
    type: str,
    name: str = "",
    description: str = "",
    weight: Weight = 1.0,
    config: Keys | None = None,
    **beside_the_type: Any,
) -> None:
    with translation.grader(name or type, Fraction(repr(weight))):
        read_grader(GRADERS, type, translation, beside_the_type | (config or {}))


def _expected(
    translation: TranslationArg,
    /,
    *,
    output_contains: Texts = (),
    output_not_contains: Texts = (),
    output_contains_any: Texts = (),
    should_trigger: Flag | None = None,
    outcomes: tuple[Any, ...] = (),
    **others: Keys,
) -> None:
    GRADERS["text"](translation, contains=output_contains, not_contains=output_not_contains)
    if output_contains_any:
        translation.check("regex", value="(?i)" + "|".join(map(re.escape, output_contains_any)))
    if should_trigger is not None:
        translation.keys |= {"mode": "offered", "trajectory": {"skill_triggered": should_trigger}}
    if outcomes:
        translation.notes.add("`expected.outcomes` is not graded, here or in waza")
    refuse_others(others, ["behavior"])
    read_keys(behavior, translation, others.get("behavior"))
