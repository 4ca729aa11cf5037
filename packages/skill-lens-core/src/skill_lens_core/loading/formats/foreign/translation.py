"""A case of another tool's, as it is being put in the keys of our own YAML."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache
from math import lcm
from pathlib import Path
from typing import Annotated, Any, Literal

import bracex
from pydantic import ConfigDict, PlainValidator, ValidationError, validate_call

from skill_lens_core.checks.assertions import read_assertion
from skill_lens_core.errors import UserError
from skill_lens_core.loading.names import SECRET_FILE
from skill_lens_core.loading.parsing.located import describe
from skill_lens_core.loading.repository import edge_of
from skill_lens_core.models.case import Blocker
from skill_lens_core.models.fields import MAX_WEIGHT

Keys = dict[str, Any]
# A budget check weighs 1, and must not move a score that the file's own weights define.
_WEIGHT_BESIDE_A_BUDGET = 10_000
_MOST_ALTERNATIVES = 100


@dataclass(eq=False)
class Translation:
    """One case while it is being read. What cannot be honoured blocks it, and is never dropped."""

    name: str
    file: Path
    line: int | None = None
    keys: Keys = field(default_factory=lambda: {"mode": "offered"})
    """The case's keys, apart from its workspace and its checks."""
    workspace: Keys = field(default_factory=dict)
    judge: Keys = field(default_factory=lambda: {"include": ["tools", "files"]})
    checks: list[Keys] = field(default_factory=list)
    """Assertions, and rubric items, which have `text`. Each weight is a `Fraction`."""
    skill_name: str = ""
    skill_paths: list[Path] = field(default_factory=list)
    other_skills: list[str] = field(default_factory=list)
    """The names of more skills that must be on offer."""
    skills_under: Path | None = None
    """If the file names no skill, the case is for all of those in this directory."""
    sources: list[Path] = field(default_factory=list)
    """The other files that define it, which no agent may read."""
    notes: set[str] = field(default_factory=set)
    blockers: list[Blocker] = field(default_factory=list)
    is_disabled: bool = False
    is_unreadable: bool = False
    """It stands for a whole file, or for the rest of one."""

    @contextmanager
    def reading(self, part: str = "", *, is_a_check: bool = False) -> Iterator[None]:
        """Block the case, by the part's name, if the part cannot be read."""
        try:
            yield
        except (ValueError, OSError, UserError) as error:
            reason = ": ".join(filter(None, (part, reason_of(error))))
            self.blockers.append(Blocker(reason, is_a_check))

    def check(self, kind: str, **keys: Any) -> None:
        keys = {key: value for key, value in keys.items() if value is not None}
        read_assertion({"kind": kind, **keys})
        self.checks.append({"kind": kind, **keys, "weight": Fraction(1)})

    def statement(self, text: str, weight: float = 1) -> None:
        self.checks.append({"text": text, "weight": Fraction(repr(weight))})

    def scale(self, rubric: str, marks: Sequence[str]) -> None:
        """Have the judge place the work on a scale, by one statement for each mark."""
        earlier = self.judge.get("expected", "")
        number = len(re.findall(r"^Rubric \d+:", earlier, re.M)) + 1
        self.judge["expected"] = f"{earlier}\n\nRubric {number}:\n{rubric.strip()}".strip()
        for mark in marks:
            self.statement(f"By rubric {number}, the work scores at least {mark}")

    @contextmanager
    def grader(self, label: object, weight: Fraction = Fraction(1)) -> Iterator[None]:
        """The checks that are added in the block are one grader's, and share its weight."""
        start, label = len(self.checks), str(label)
        with self.reading(f"grader {label!r}", is_a_check=True):
            yield
        for check in self.checks[start:]:
            check["weight"] = weight / (len(self.checks) - start)
            if "kind" in check:
                check["label"] = label

    def source(self, *places: str | Path) -> Path:
        """The first of these files that exists. A text is a path from the suite's own file."""
        paths = [self.file.parent / one if isinstance(one, str) else one for one in places]
        file = next(filter(os.path.isfile, paths), paths[0])
        _refuse_a_private_file(file, self.file.parent)
        self.sources.append(file)
        return file

    def add_file(self, target: str, source: str) -> None:
        self.workspace.setdefault("from", {})[target] = source

    def skills_checked(self, key: Literal["required", "forbidden"]) -> list[str]:
        """The names that its `skills` assertions have under this key."""
        checks = (check for check in self.checks if check.get("kind") == "skills")
        return [name for check in checks for name in check.get(key, ())]

    def note_settings(self, **asked: object) -> None:
        """Say what the file asks for, where the user's settings decide."""
        given = [f"{key} {value}" for key, value in asked.items() if value is not None]
        if given:
            self.notes.add(f"asks for {', '.join(given)}; your settings decide")

    def written(self) -> Keys:
        """The case as our YAML spells it."""
        checks = _with_whole_weights(self.checks, has_a_budget="budget" in self.keys)
        keys = {"name": self.name, **self.keys, "workspace": self.workspace}
        keys["assertions"] = [check for check in checks if "kind" in check]
        if rubric := [check for check in checks if "text" in check]:
            keys["judge"] = {**self.judge, "rubric": rubric}
        return keys


TranslationArg = Annotated[Translation, PlainValidator(lambda translation: translation)]
"""The first argument of a reader for `read_keys`, which pydantic is to leave alone."""


def files_matching(folder: Path, pattern: str) -> list[Path]:
    """The files that a glob names. Raises ValueError for none, so that no case is lost unseen."""
    safe = Path(pattern)
    files = [] if safe.is_absolute() or not safe.parts else sorted(folder.glob(pattern))
    if not (files := [file for file in files if file.is_file()]):
        raise ValueError(f"no file matches {pattern!r}")
    for file in files:
        _refuse_a_private_file(file, folder)
    return files


def _refuse_a_private_file(file: Path, folder: Path) -> None:
    """Raise ValueError for a secret or a file outside the repository, as a model gets its text."""
    real = file.resolve()
    if not real.is_relative_to(edge_of(folder.resolve())):
        raise ValueError(f"{file.name!r} is outside the repository")
    if SECRET_FILE.fullmatch(real.name) or ".git" in real.parts:
        raise ValueError(f"{file.name!r} may hold secrets")


def _with_whole_weights(checks: list[Keys], *, has_a_budget: bool) -> list[Keys]:
    """Scale the weights to whole numbers, since a sum of thirds could miss its threshold."""
    factor = Fraction(lcm(*(check["weight"].denominator for check in checks)))
    factor *= _WEIGHT_BESIDE_A_BUDGET if has_a_budget else 1
    factor = min([factor, *(MAX_WEIGHT / check["weight"] for check in checks)])
    return [check | {"weight": float(check["weight"] * factor)} for check in checks]


def read_keys(reader: Callable[..., None], translation: Translation, written: object) -> None:
    """Call a reader with a mapping's keys as its arguments, which its signature validates."""
    keys = {key: value for key, value in mapping(written).items() if value is not None}
    _validating(reader)(translation, **keys)


def read_grader(
    readers: Mapping[str, Callable[..., None]],
    kind: object,
    translation: Translation,
    config: object,
) -> None:
    if not isinstance(kind, str) or kind not in readers:
        raise ValueError(f"skill-lens has no check like the type {kind!r}")
    read_keys(readers[kind], translation, config)


def mapping(written: object) -> Keys:
    if written is not None and not isinstance(written, dict):
        raise ValueError("must be a mapping of keys to values")
    return written or {}


def sequence(written: object) -> list[Any]:
    if written is not None and not isinstance(written, list):
        raise ValueError("must be a list")
    return written or []


def refuse_others(written: Keys, known: Iterable[str]) -> None:
    """Raise ValueError for a key that may change what the case means."""
    if unknown := sorted(key for key in written.keys() - set(known) if written[key]):
        raise ValueError(f"`{unknown[0]}` is not supported")


def file_keys(path: str) -> Keys:
    """`file` or `file_glob`, for a glob that may have braces."""
    try:
        patterns = bracex.expand(path, limit=_MOST_ALTERNATIVES)
    except bracex.ExpansionLimitException:
        raise ValueError(f"{path!r} has over {_MOST_ALTERNATIVES} alternatives") from None
    # Inside a name, two stars mean one.
    patterns = [re.sub(r"(?<=[^/])\*\*|\*\*(?=[^/])", "*", one) for one in patterns]
    patterns = list(dict.fromkeys(patterns)) or [path]
    if len(patterns) > 1:
        return {"file_glob": patterns}
    return {"file_glob" if re.search(r"[*?[]", patterns[0]) else "file": patterns[0]}


def reason_of(error: Exception) -> str:
    if isinstance(error, UserError):
        return "; ".join(problem.message for problem in error.problems)
    if not isinstance(error, ValidationError):
        return str(error)
    first = error.errors()[0]
    key = describe(step for step in first["loc"] if re.fullmatch(r"[\w$-]+", str(step)))
    if first["type"] in ("unexpected_keyword_argument", "extra_forbidden"):
        return f"`{key}` is not supported"
    if first["type"].startswith("missing"):
        return f"`{key}` is missing"
    return ": ".join(filter(None, (key, first["msg"].removeprefix("Value error, "))))


@cache
def _validating(reader: Callable[..., None]) -> Callable[..., None]:
    config = ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False)
    return validate_call(config=config)(reader)
