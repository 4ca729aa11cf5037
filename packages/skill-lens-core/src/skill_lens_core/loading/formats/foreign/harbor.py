"""Read a Harbor task: the directory around a `task.toml`."""

import re
from collections.abc import Iterator
from typing import Any

from skill_lens_core.loading.formats.foreign.translation import (
    Keys,
    Translation,
    TranslationArg,
    mapping,
    read_keys,
    refuse_others,
)
from skill_lens_core.loading.parsing.text import read_text
from skill_lens_core.loading.parsing.validation import LocatedValue
from skill_lens_core.loading.skills import SKILL_FILE

_TABLES = ("version", "schema_version", "source", "task", "metadata", "solution", "artifacts")
_RESOURCES = ("build_timeout_sec", "cpus", "memory", "memory_mb", "storage", "storage_mb", "image")
_STAGED = ".harbor-tests"
_VERIFIER = f"rm -rf /tests && mv {_STAGED} /tests && bash /tests/test.sh"
_DOWNLOAD = re.compile(
    r"^[^#\n]*?\b(apt(-get)? +(-\S+ +)*(install|update)|apk add|(pip3?|npm|uv) +(install|add|ci)"
    r"|uvx|(curl|wget)\b.* [\"']?https?://(?!localhost|127\.))",
    re.M,
)


def read_harbor(suite: LocatedValue) -> Iterator[Translation]:
    folder, task = suite.file.parent, suite.data
    translation = Translation(folder.absolute().name, suite.file, line=1, skills_under=folder)
    translation.sources += [folder / "tests", folder / "solution"]
    if len(copies := list(folder.glob(f"environment/skills/*/{SKILL_FILE}"))) == 1:
        translation.skill_name = copies[0].parent.name
    with translation.reading("instruction.md"):
        translation.keys["task"] = read_text(translation.source("instruction.md"))
    with translation.reading():
        refuse_others(task, (*_TABLES, "environment", "agent", "verifier"))
        refuse_others(mapping(task.get("agent")), ["timeout_sec", "user"])
        tags = mapping(task.get("metadata")).get("tags")
        translation.keys["tags"] = list(map(str, tags)) if isinstance(tags, list) else []
    with translation.reading("environment"):
        table = mapping(task.get("environment"))
        read_keys(
            _environment, translation, {key: table[key] for key in table if key not in _RESOURCES}
        )
    with translation.grader("tests/test.sh"):
        read_keys(_verifier, translation, task.get("verifier"))
    yield translation


def _environment(
    translation: TranslationArg,
    /,
    *,
    docker_image: str = "",
    env: dict[str, str] | None = None,
    allow_internet: bool = True,
    skills_dir: str = "",
    **others: Any,
) -> None:
    folder = translation.file.parent / "environment"
    refuse_others(others, ())
    if any(folder.glob("*compose.y*ml")):
        raise ValueError("a compose file starts services, and skill-lens starts none")
    if (folder / "Dockerfile").exists() or not docker_image:
        translation.workspace["dockerfile"] = "environment/Dockerfile"
    elif skills_dir:
        raise ValueError(
            "`docker_image` has its skills built in, so no baseline could go without them"
        )
    else:
        translation.workspace["image"] = docker_image
    translation.workspace["env"] = _without_templates(env)
    if allow_internet:
        translation.notes.add(
            "Harbor gives its agent a network, and here it has only the hosts you allow"
        )


def _verifier(
    translation: TranslationArg,
    /,
    *,
    env: dict[str, str] | None = None,
    timeout_sec: Any = None,
    user: Any = None,
) -> None:
    if download := _DOWNLOAD.search(read_text(translation.source("tests/test.sh"))):
        fix = "install that in the Dockerfile"
        raise ValueError(f"`{download[1]}` needs a network, which no check has; {fix}")
    translation.check(
        "reward", value=_VERIFIER, files={_STAGED: "tests"}, env=_without_templates(env)
    )


def _without_templates(variables: dict[str, str] | None) -> Keys:
    for name, value in (variables or {}).items():
        if "${" in value:
            raise ValueError(f"{name} is taken from your environment, which no case may read")
    return variables or {}
