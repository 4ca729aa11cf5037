"""Write a first eval file for a skill, or for each skill in a directory that has none."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from skill_lens_core.errors import Problem, Problems, UserError
from skill_lens_core.loading.discovery import find_skill_files
from skill_lens_core.loading.eval_files import files_named, find_eval_files
from skill_lens_core.loading.names import SUITE_FILE
from skill_lens_core.loading.skills import SKILL_FILE, read_skill
from skill_lens_core.models.fields import PLACEHOLDER
from skill_lens_core.models.skill import Skill

_STEM_CHARS = 200  # File systems allow 255 bytes for the whole name.

STARTER = f"""\
# Fill in each blank, and delete any case that you do not need.
cases:
  - name: does its main job
    task: "{PLACEHOLDER} a request that this skill is for"
    assertions:
      - kind: contains
        value: "{PLACEHOLDER} text that a good answer includes"

  # In `offered` mode the model sees only the skill's description, and chooses for itself.
  - name: should trigger
    mode: offered
    task: "{PLACEHOLDER} a request that needs the skill but does not name it"
    trajectory:
      skill_triggered: true

  - name: should not trigger
    mode: offered
    task: "{PLACEHOLDER} a request that sounds similar but is not for this skill"
    trajectory:
      skill_triggered: false

  # - name: uses a mock tool
  #   task: Where is order 1042?
  #   tools:
  #     - name: find_order
  #       description: Look up an order by its number.
  #       parameters: {{number: integer}}
  #       returns: '{{"status": "shipped"}}'
  #   trajectory:
  #     called: [find_order]

  # - name: writes a file
  #   task: Summarise notes.txt in summary.md.
  #   workspace:
  #     files: {{notes.txt: The launch moves to Friday.}}
  #   assertions:
  #     - {{kind: contains, file: summary.md, value: Friday}}
"""


@dataclass(frozen=True, slots=True)
class InitResult:
    written: list[Path]
    skipped: list[Path] = field(default_factory=list)
    """The directories of skills that had evals already."""


def init_evals(path: str | os.PathLike[str], force: bool = False) -> InitResult:
    """`path` is a skill, its `SKILL.md`, or a directory of skills. `force` is for one skill."""
    path = Path(path)
    skill_file = path / SKILL_FILE if os.path.isdir(path) else path
    if os.path.isfile(skill_file):
        return InitResult([_write(_target(skill_file), force)])
    skill_files = find_skill_files(path)
    if not skill_files:
        raise UserError(Problem(f"holds no {SKILL_FILE}; give the path of a skill", path))
    if force:
        raise UserError(Problem("is a directory of skills; --force takes one skill", path))
    return _init_each(skill_files)


def _init_each(skill_files: list[Path]) -> InitResult:
    targets, skipped, problems = [], [], Problems()
    for file in skill_files:
        with problems.collect():
            if find_eval_files(file.parent):
                skipped.append(file.parent)
            else:
                targets.append(_target(file))
    problems.raise_any()
    return InitResult([_write(target, force=False) for target in targets], skipped)


def _target(skill_file: Path) -> Path:
    skill, _ = read_skill(skill_file)
    stem = re.sub(r"[^A-Za-z0-9._-]+", "-", skill.name).strip("-.")[:_STEM_CHARS] or "skill"
    return directory_for_evals(skill) / f"{stem}.eval.yaml"


def directory_for_evals(skill: Skill) -> Path:
    """`evals/`, unless the skill keeps its eval files beside `SKILL.md`."""
    directory = skill.directory / "evals"
    if not os.path.isdir(directory) and files_named(skill.directory, SUITE_FILE):
        return skill.directory
    return directory


def _write(target: Path, force: bool) -> Path:
    if os.path.lexists(target) and not force:
        raise UserError(Problem("exists already; --force replaces it", target))
    try:
        target.parent.mkdir(exist_ok=True)
        if force:
            # Unlinked, so that a file which the target only links to is left alone.
            target.unlink(missing_ok=True)
        with target.open("x", encoding="utf-8") as file:
            file.write(STARTER)
    except OSError as error:
        reason = f"{error.strerror} ({error.filename or target})"
        raise UserError(Problem(f"cannot be written: {reason}", target)) from None
    return target
