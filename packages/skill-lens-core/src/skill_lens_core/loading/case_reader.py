"""Read all the cases of one skill or plugin, whichever formats they are in."""

import os
from collections import Counter
from collections.abc import Collection, Iterator, Sequence, Set
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from skill_lens_core.errors import Problem
from skill_lens_core.loading.build_context import without_private_files
from skill_lens_core.loading.eval_files import (
    belongs_to_another_tool,
    eval_files_in,
    find_eval_files,
    possible_suites,
)
from skill_lens_core.loading.findings import Findings
from skill_lens_core.loading.fixtures import sources_of
from skill_lens_core.loading.formats.evals_json import read_json_cases
from skill_lens_core.loading.formats.native import read_yaml_cases
from skill_lens_core.loading.guards import GuardReader, code_of
from skill_lens_core.loading.libraries import Libraries
from skill_lens_core.loading.names import TRIGGER_SET
from skill_lens_core.loading.repository import parents_of
from skill_lens_core.loading.skill_index import SkillIndex
from skill_lens_core.loading.skills import directory_name
from skill_lens_core.models.case import Blocker, EvalCase
from skill_lens_core.models.guards import Guard
from skill_lens_core.models.skill import Skill

if TYPE_CHECKING:
    from skill_lens_core.loading.formats.foreign.translation import Translation


class CaseReader:
    """Hands each eval file to the reader of its format. `evals` replaces each skill's own."""

    def __init__(
        self,
        findings: Findings,
        evals: Path | None,
        index: SkillIndex,
        claimed: Set[str] = frozenset(),
    ) -> None:
        self._findings, self._evals, self._index = findings, evals, index
        self._claimed = claimed
        self._around_a_claim = {above for path in claimed for above in parents_of(path)}
        self.kept_apart: set[Path] = set()
        self.files_named: set[str] = set()
        """The real paths of those that a notice calls not read."""
        self._evals_path = evals and evals.resolve()
        self._libraries = Libraries()
        self._files: set[str] = set()
        self._foreign_files: set[Path] = set()
        if evals is not None and not os.path.exists(evals):
            findings.problems.append(Problem("no such eval file or directory", evals))

    @property
    def files_read(self) -> set[str]:
        return self._files | self._libraries.by_real_path.keys()

    def files_for(self, directories: list[Path]) -> list[Path]:
        """The eval files for a skill in these directories, once each however they are linked."""
        found: list[Path] = []
        if self._evals is None:
            for directory in directories:
                found += find_eval_files(directory)
        elif os.path.isdir(self._evals):
            found = eval_files_in(self._evals)
        elif os.path.exists(self._evals):
            found = [self._evals]
        by_real_path: dict[str, Path] = {}
        for file in found:
            by_real_path.setdefault(self._index.real_path(file), file)
        return [file for real, file in by_real_path.items() if real not in self._claimed]

    def read(
        self, files: list[Path], skill: Skill, members: Collection[str] = ()
    ) -> tuple[list[EvalCase], tuple[Guard, ...]]:
        """The cases and the guards in these files. `members` names a plugin's skills."""
        cases: list[EvalCase] = []
        owner = skill.name or directory_name(skill.directory)
        reader = GuardReader(owner, skill.directory, self._findings.problems)
        unread = []
        for file in files:
            self._files.add(self._index.real_path(file))
            with self._findings.problems.collect():
                found = self._read_one(file, skill, members, reader)
                if found is None:
                    unread.append(file)
                else:
                    cases += found
        if self._evals is None:
            has_other_cases = (
                not cases and os.path.realpath(skill.directory) in self._around_a_claim
            )
            others = possible_suites(skill.directory, has_cases=bool(cases) or has_other_cases)
            unread += [file for file in others if file not in files and file not in self.kept_apart]
        else:
            self._read_shipped_checks(skill.directory, reader)
        self._name_unread(unread, skill.directory)
        guards = reader.guards(cases)
        for code in code_of(guards, cases):
            # A script that the skill also ships to the agent stays in its bundle.
            if code.file.parent != code.root / "scripts":
                self._files.add(str(code.file))
        return self._with_answers_withheld(cases), guards

    def lower(
        self, translations: "Sequence[Translation]", directory: Path, own: Sequence[Skill]
    ) -> list[EvalCase]:
        """The cases that another tool's files have for these skills."""
        if not translations:
            return []
        from skill_lens_core.loading.formats.foreign.lowering import cases_of

        cases = cases_of(translations, directory, own, self._index)
        self._foreign_files.update(translation.file for translation in translations)
        return self._with_answers_withheld(cases)

    def _with_answers_withheld(self, cases: list[EvalCase]) -> list[EvalCase]:
        for case in cases:
            if case.check_files:
                self._files.update(map(str, sources_of(case.check_files)))
        return [without_private_files(case, self._files) for case in cases]

    def _read_shipped_checks(self, directory: Path, reader: GuardReader) -> None:
        """Read the skill's own guards, which still hold when `--evals` replaces its cases."""
        for file in find_eval_files(directory):
            if (
                file.name.lower() in ("evals.yaml", "evals.yml")
                and file.resolve() != self._evals_path
            ):
                with self._findings.problems.collect():
                    read_yaml_cases(file, directory, self._libraries, Findings(), guards=reader)

    def with_distinct_names(self, cases: list[EvalCase]) -> Iterator[EvalCase]:
        """The cases, with a suffix on each repeated name. In our YAML, that is a mistake."""
        if len({case.name for case in cases}) == len(cases):
            yield from cases
            return
        own_names: dict[str, EvalCase] = {}
        for case in cases:
            if self._may_repeat_a_name(case):
                continue
            other = own_names.setdefault(case.name, case)
            if other is not case:
                message = f"the name is taken at {other.file}:{other.line}; rename one"
                self._findings.problems.append(case.problem(message))
        seen = Counter(own_names.keys())
        for case in cases:
            name = case.name
            while self._may_repeat_a_name(case) and seen[name]:
                seen[case.name] += 1
                name = f"{case.name} ({seen[case.name]})"
            seen[name] += 1
            if name != case.name and case.file:
                message = f"{case.name} is repeated; this one is {name!r}"
                self._findings.notice("id", message, case.file, case.line)
            yield case if name == case.name else case.model_copy(update={"name": name})

    def _read_one(
        self, file: Path, skill: Skill, members: Collection[str], guards: GuardReader
    ) -> list[EvalCase] | None:
        """The file's cases, or None if it is in no format that skill-lens knows."""
        named = file == self._evals
        if os.path.isdir(file):
            # Imported late: its models take longer to build than a small suite takes to load.
            from skill_lens_core.loading.formats.plugin_eval.cases import read_plugin_case

            self._files.update(os.path.realpath(inner) for inner in file.rglob("*"))
            return [read_plugin_case(file, self._findings)]
        if self._evals is None and belongs_to_another_tool(file, skill.directory):
            return None
        if file.suffix.lower() == ".json":
            return self._read_json(file, skill, members, named=named)
        return read_yaml_cases(
            file, skill.directory, self._libraries, self._findings, named=named, guards=guards
        )

    def _read_json(
        self, file: Path, skill: Skill, members: Collection[str], *, named: bool
    ) -> list[EvalCase] | None:
        read = partial(read_json_cases, file, skill, self._index, members=members)
        if file not in self.kept_apart:
            return read(self._findings, named=named)
        # It may be a home-made format, which must not stop the run.
        own, cases = Findings(), None
        with own.problems.collect():
            cases = read(own, named=not TRIGGER_SET.fullmatch(file.name))
        self._findings.notices += own.notices
        if not own.problems:
            return cases
        first = own.problems[0]
        blockers = (Blocker(first.message),)
        return [EvalCase.of(name=file.name, task="", file=file, line=first.line, blockers=blockers)]

    def _name_unread(self, files: list[Path], directory: Path) -> None:
        names = sorted(
            {
                os.path.relpath(file, directory)
                for file in files
                if os.path.realpath(file) not in self._libraries.by_real_path
                and os.path.realpath(file) not in self._claimed
            }
        )
        self.files_named.update(map(os.path.realpath, files))
        if names:
            message = f"not read, as no suite that skill-lens knows: {', '.join(names)}"
            self._findings.notice("unread", message, directory)

    def _may_repeat_a_name(self, case: EvalCase) -> bool:
        is_json = case.file is not None and case.file.suffix.lower() == ".json"
        return is_json or case.file in self._foreign_files
