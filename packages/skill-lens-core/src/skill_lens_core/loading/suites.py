"""Load every skill and plugin under some paths, with its cases and its bundle."""

import os
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from skill_lens_core.errors import Problem, UserError
from skill_lens_core.loading.agent_plugins import PluginFinder
from skill_lens_core.loading.bundle import scan_bundle
from skill_lens_core.loading.case_reader import CaseReader
from skill_lens_core.loading.discovery import Listings, group_mirrors, plugin_directories, search
from skill_lens_core.loading.findings import Findings
from skill_lens_core.loading.names import SUITE_IN_EVALS
from skill_lens_core.loading.neighbours import with_guards, with_neighbours
from skill_lens_core.loading.orphans import orphaned_evals
from skill_lens_core.loading.other_suites import Group, OtherSuites
from skill_lens_core.loading.repository import repository_root
from skill_lens_core.loading.shared_files import with_shared_files
from skill_lens_core.loading.skill_index import SkillIndex
from skill_lens_core.loading.skills import SKILL_FILE, directory_name
from skill_lens_core.loading.suite_files import TOOLS_READ, SuiteFinder, SuiteMap, tool_of
from skill_lens_core.models.case import EvalCase, WorkspaceSpec
from skill_lens_core.models.skill import Skill, Suite
from skill_lens_core.text import shorten, well_formed

StrPath = str | os.PathLike[str]
Paths = StrPath | Iterable[StrPath]


@dataclass(kw_only=True)
class Loaded(Findings):
    """The suites that loaded, with the mistakes and notices of loading them."""

    roots: list[Path] = field(default_factory=list)
    suites: list[Suite] = field(default_factory=list)
    private_files: set[str] = field(default_factory=set)
    """Real paths that no agent may read: eval files, libraries, the config and reports."""

    @property
    def private_places(self) -> frozenset[str]:
        """What a sandbox must hide: those files, the skills, their repositories and the home."""
        skills = {suite.skill.directory.resolve() for suite in self.suites}
        around = {str(repository_root(skill) or skill) for skill in skills}
        home = os.path.realpath(os.path.expanduser("~"))
        return frozenset({*self.private_files, *around, os.getcwd(), home})


def path_list(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else list(map(Path, paths))


def load_suites(
    paths: Paths,
    *,
    evals: StrPath | None = None,
    mapped: SuiteMap | None = None,
    private: Iterable[Path] = (),
    _skipped: Container[str] = (),
) -> Loaded:
    """Everything that loads, and every mistake. `evals` replaces each skill's own eval files.

    `mapped` gives a skill's directory for a suite's file or folder, or None to leave it unread.
    """
    loaded = Loaded(private_files=set(map(os.path.realpath, private)))
    skill_files: list[Path] = []
    listed: Listings = {}
    plugins: dict[str, tuple[Path, list[Path]]] = {}
    loaded.roots += path_list(paths)
    for path in loaded.roots:
        with loaded.problems.collect():
            found = search(path, _skipped)
            skill_files += found.skill_files
            listed |= found.listed
            if evals is None:
                loaded.problems.extend(orphaned_evals(found))
                for directory, members in plugin_directories(path, found.skill_files):
                    plugins[os.path.realpath(directory)] = (directory, members)
    mirrors = group_mirrors(skill_files)
    index = SkillIndex(mirrors)
    others = OtherSuites(index, loaded, mapped or {})
    skill_folders = {file.parent.name for file in mirrors}
    others.find(loaded.roots, SuiteFinder(_skipped, skill_folders, listed))
    if evals is not None:
        others.use_only(Path(evals), list(filter(None, map(index.at, mirrors))))
    reader = CaseReader(loaded, None if evals is None else Path(evals), index, others.claimed)
    reader.kept_apart.update(*others.files.values())
    suites: dict[str, Suite] = {}
    for file, directories in mirrors.items():
        with loaded.problems.collect():
            suite = _skill_suite(file, directories, index, reader, others, loaded)
            suites[index.real_path(file)] = suite
    for directory, members in plugins.values():
        with loaded.problems.collect():
            _add_plugin(directory, members, suites, reader)
    for group in others.groups.values():
        _add_group(group, suites, reader)
    others.name_the_rest(reader.files_read | reader.files_named)
    loaded.private_files |= reader.files_read | others.claimed
    loaded.suites = _finish(list(suites.values()), reader, index, loaded)
    loaded.problems[:] = dict.fromkeys(loaded.problems)
    loaded.notices[:] = dict.fromkeys(loaded.notices)
    return loaded


def _skill_suite(
    file: Path,
    directories: list[Path],
    index: SkillIndex,
    reader: CaseReader,
    others: OtherSuites,
    loaded: Loaded,
) -> Suite:
    if file.name != SKILL_FILE:
        loaded.private_files.add(os.path.realpath(file))
    eval_files, key = reader.files_for(directories), index.real_path(file)
    if apart := others.files.get(key):
        own = set(map(os.path.realpath, eval_files))
        eval_files += [one for one in apart if os.path.realpath(one) not in own]
    translations = others.translations.get(key, [])
    if SUITE_IN_EVALS.fullmatch(file.name) and (eval_files or file.parent.name == "evals"):
        # Read as a skill, it would hand the agent the expected answers for its instructions.
        advice = f"give its skill's directory, and --evals {file} to run only this file"
        raise UserError(Problem(f"is not a skill; {advice}", file))
    try:
        skill, notices = index.read(file)
    except UserError as error:
        skill, notices = Skill(directory_name(file.parent), path=file), []
        if eval_files or translations:
            reader.read(eval_files, skill)
            raise
        # A broken skill that has no evals takes nothing from the run.
        notices += [replace(problem, topic="frontmatter") for problem in error.problems]
    loaded.notices += notices
    cases, guards = reader.read(eval_files, skill)
    cases += reader.lower(translations, skill.directory, [skill])
    return Suite(skill.name, replace(skill, guards=guards), tuple(cases))


def _add_plugin(
    directory: Path, member_files: list[Path], suites: dict[str, Suite], reader: CaseReader
) -> None:
    """Add a plugin's cases, which offer all its skills. With one skill, they are that skill's."""
    keys = [key for key in dict.fromkeys(map(os.path.realpath, member_files)) if key in suites]
    members = tuple(suites[key].skill for key in keys)
    if not members:
        return
    only = members[0] if len(members) == 1 else Skill("")
    place = replace(only, path=directory / SKILL_FILE)
    names = [member.name for member in members] if len(members) > 1 else []
    cases, found = reader.read(reader.files_for([directory]), place, names)
    if not cases and not any(guard.line for guard in found):
        # Scripts alone make no suite: this `evals/` is another tool's.
        return
    # A plugin's checks see the whole run.
    guards = tuple(replace(guard, active_under=None) for guard in found)
    if len(members) == 1:
        skill = replace(only, guards=only.guards + guards)
        suites[keys[0]] = replace(
            suites[keys[0]], skill=skill, cases=(*suites[keys[0]].cases, *cases)
        )
    else:
        offered = tuple(case.model_copy(update={"mode": "offered"}) for case in cases)
        place = replace(place, guards=guards)
        suite = Suite(directory_name(directory), place, offered, members)
        suites[os.path.realpath(directory)] = suite


def _add_group(group: Group, suites: dict[str, Suite], reader: CaseReader) -> None:
    """Add another tool's cases for several skills. They join those of a plugin in that place."""
    keys = [os.path.realpath(member.path) for member in group.members]
    members = tuple(suites[key].skill for key in keys if key in suites)
    cases = reader.lower(group.translations, group.directory, members)
    empty = Suite(group.label, Skill("", path=group.directory / SKILL_FILE), (), members)
    suite = suites.get(key := os.path.realpath(group.directory), empty)
    suites[key] = replace(suite, cases=(*suite.cases, *cases))


def _finish(
    suites: list[Suite], reader: CaseReader, index: SkillIndex, loaded: Loaded
) -> list[Suite]:
    """Give each suite its bundle, its label and its neighbours.

    Bundles come last, since one skill's directory may hold another's eval files.
    """
    read_already = {index.real_path(suite.skill.path) for suite in suites}

    def withhold_evals_of(skill: Skill) -> None:
        if os.path.realpath(skill.path) not in read_already:
            # Their mistakes are not this run's.
            own_reader = CaseReader(Findings(), None, index)
            with suppress(UserError):
                own_reader.read(own_reader.files_for([skill.directory]), skill)
            loaded.private_files |= own_reader.files_read

    plugins = PluginFinder(loaded.private_files, withhold_evals_of)

    def with_files(bare: list[Skill]) -> list[Skill]:
        placed = []
        for skill in bare:
            with loaded.problems.collect():
                skill = plugins.with_its_plugin(skill)
            placed.append(skill)
        private = loaded.private_files
        packed = [replace(one, bundle=scan_bundle(one.directory, private)) for one in placed]
        return with_shared_files(packed, private)

    def complete(skill: Skill) -> Skill:
        foreign = [
            one for one in SuiteFinder().under(skill.directory) if tool_of(one) in TOOLS_READ
        ]
        loaded.private_files.update(map(os.path.realpath, foreign))
        files = [one for one in reader.files_for([skill.directory]) if one not in foreign]
        _, guards = reader.read(files, skill)
        loaded.private_files |= reader.files_read
        return with_files([replace(skill, guards=guards)])[0]

    present = [suite.skill for suite in suites if not suite.skill.absent]
    skills = {skill.path: skill for skill in with_files(present)}
    by_name: dict[str, list[Skill]] = {}
    for skill in skills.values():
        by_name.setdefault(skill.name, []).append(skill)
    wanted = {name for suite in suites for case in suite.cases for name in case.skills}
    for name in (wanted & index.named_by_path.keys()) - by_name.keys():
        by_name[name] = [complete(index.named_by_path[name])]
    names, finished = Counter(suite.label for suite in suites), []
    for suite in sorted(suites, key=lambda suite: (suite.label, suite.skill.path)):
        place = well_formed(suite.skill.directory.as_posix())
        suite = Suite(
            label=suite.label if names[suite.label] == 1 else f"{suite.label} ({place})",
            skill=skills.get(suite.skill.path, suite.skill),
            cases=tuple(reader.with_distinct_names(list(suite.cases))),
            offered_skills=tuple(skills[member.path] for member in suite.offered_skills),
        )
        finished.append(with_neighbours(suite, by_name, index, complete, loaded.problems))
    return finished


def ad_hoc(suites: Sequence[Suite], tasks: list[str]) -> list[Suite]:
    """The suites with these tasks for cases, graded by the shipped checks alone."""
    in_a_plugin = {member.path for suite in suites for member in suite.offered_skills}
    replaced = []
    for suite in suites:
        if suite.skill.path in in_a_plugin:
            continue
        cases = tuple(
            EvalCase(
                name=f"task-{number}: {shorten(' '.join(task.split()), 70)}",
                task=task,
                mode="offered" if suite.offered_skills else "loaded",
                workspace=WorkspaceSpec(),
            )
            for number, task in enumerate(tasks, 1)
            if any(skill.guards for skill in (suite.skill, *suite.offered_skills))
        )
        replaced.append(with_guards(replace(suite, cases=cases)))
    return replaced
