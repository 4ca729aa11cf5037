"""Load every skill under some paths, with its cases and its bundle."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from skill_lens_core.errors import Problem, UserError
from skill_lens_core.loading.bundle import scan_bundle
from skill_lens_core.loading.discovery import group_mirrors, search
from skill_lens_core.loading.eval_files import eval_files_in, find_eval_files
from skill_lens_core.loading.evals_json import read_json_cases
from skill_lens_core.loading.evals_yaml import read_yaml_cases
from skill_lens_core.loading.findings import Findings
from skill_lens_core.loading.inputs import repository_root
from skill_lens_core.loading.libraries import Libraries
from skill_lens_core.loading.skills import SKILL_FILE, read_skill
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.mocks import BUILTIN_TOOLS
from skill_lens_core.models.skill import Skill, Suite
from skill_lens_core.text import well_formed

StrPath = str | os.PathLike[str]
Paths = StrPath | Iterable[StrPath]


@dataclass(kw_only=True)
class Loaded(Findings):
    suites: list[Suite] = field(default_factory=list)
    private_files: set[str] = field(default_factory=set)
    """Real paths that no agent may read: eval files, libraries, the config and reports."""

    @property
    def private_places(self) -> frozenset[str]:
        """What a sandbox must hide: those files, the skills, their repositories and the home."""
        skills = {suite.skill.directory.resolve() for suite in self.suites}
        around = {str(repository_root(skill) or skill) for skill in skills}
        return frozenset({*self.private_files, *around, os.getcwd(), os.path.expanduser("~")})


def load_suites(
    paths: Paths, *, evals: StrPath | None = None, private: Iterable[Path] = ()
) -> Loaded:
    """Everything that loads, and every mistake. `evals` replaces each skill's own eval files."""
    loaded = Loaded(private_files=set(map(os.path.realpath, private)))
    found = []
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        with loaded.problems.collect():
            found += search(Path(path))
    reader = _Reader(loaded, None if evals is None else Path(evals))
    if evals is not None and not os.path.exists(evals):
        loaded.problems.append(Problem("no such eval file or directory", Path(evals)))
    for file, directories in group_mirrors(found).items():
        with loaded.problems.collect():
            loaded.suites.append(reader.suite(file, directories))
    loaded.private_files.update(reader.libraries.by_real_path)
    loaded.suites = list(_finish(loaded))
    loaded.problems[:] = dict.fromkeys(loaded.problems)
    loaded.notices[:] = dict.fromkeys(loaded.notices)
    return loaded


class _Reader:
    def __init__(self, loaded: Loaded, evals: Path | None) -> None:
        self.libraries = Libraries()
        self._loaded = loaded
        self._evals = evals

    def suite(self, file: Path, directories: list[Path]) -> Suite:
        eval_files = {os.path.realpath(f): f for f in self._eval_files(directories)}
        self._loaded.private_files.update(eval_files)
        if file.name != SKILL_FILE:
            self._loaded.private_files.add(os.path.realpath(file))
        cases = []
        for eval_file in eval_files.values():
            with self._loaded.problems.collect():
                cases += self._cases(eval_file, file.parent)
        try:
            skill, notices = read_skill(file)
        except UserError as error:
            if eval_files:
                raise
            # A broken skill that has no evals takes nothing from the run.
            skill, notices = Skill(well_formed(file.absolute().parent.name), path=file), []
            notices += error.problems
        self._loaded.notices += notices
        self._loaded.problems.extend(_clashes(skill, cases))
        return Suite(skill.name, skill, tuple(cases))

    def _eval_files(self, directories: list[Path]) -> list[Path]:
        if self._evals is None:
            return [file for directory in directories for file in find_eval_files(directory)]
        if os.path.isdir(self._evals):
            return eval_files_in(self._evals)
        return [self._evals] if os.path.exists(self._evals) else []

    def _cases(self, file: Path, skill_directory: Path) -> list[EvalCase]:
        if file.suffix.lower() == ".json":
            return read_json_cases(file, skill_directory)
        return read_yaml_cases(file, self.libraries, self._loaded, named=file == self._evals)


def _clashes(skill: Skill, cases: list[EvalCase]) -> Iterator[Problem]:
    first: dict[str, EvalCase] = {}
    for case in cases:
        if (other := first.setdefault(case.name, case)) is not case:
            yield case.problem(f"the name is taken at {other.file}:{other.line}; rename one")
        if case.mode == "offered":
            taken = [*(t.name for t in case.tools), *(BUILTIN_TOOLS if case.workspace else ())]
            if skill.tool_name in taken:
                yield case.problem(
                    f"the skill is offered as {skill.tool_name!r}, another tool's name"
                )


def _finish(loaded: Loaded) -> Iterator[Suite]:
    """Bundles come last, since one skill's directory may hold another's eval files."""
    names = Counter(suite.label for suite in loaded.suites)
    for suite in sorted(loaded.suites, key=lambda suite: (suite.label, suite.skill.path)):
        directory = suite.skill.directory
        skill = replace(suite.skill, bundle=scan_bundle(directory, loaded.private_files))
        place = well_formed(directory.as_posix())
        label = skill.name if names[skill.name] == 1 else f"{skill.name} ({place})"
        yield Suite(label, skill, suite.cases)
