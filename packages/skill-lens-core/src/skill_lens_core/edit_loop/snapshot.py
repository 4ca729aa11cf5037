"""What the cases are made of at one moment, so that a watch can tell which an edit affects."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from skill_lens_core.cache.content_keys import ContentKeys, unnamed_item
from skill_lens_core.cache.keys import StoreKeys, digest_of, files_of
from skill_lens_core.errors import Problem
from skill_lens_core.experiments.studies import study_for
from skill_lens_core.loading.by_settings import load_for
from skill_lens_core.loading.editor_files import is_editor_file
from skill_lens_core.loading.suites import Paths
from skill_lens_core.models.settings import Settings
from skill_lens_core.models.skill import Skill, Suite
from skill_lens_core.planning.case_ids import case_id
from skill_lens_core.planning.plan import WorkItem
from skill_lens_core.planning.selection import select


@dataclass(frozen=True, slots=True)
class SuiteSnapshot:
    """The selected cases, and the files that they were read from."""

    digests: dict[str, str]
    """By `SKILL::CASE`. One changes when anything does that could change the case's verdict."""
    files: set[str]
    """Absolute paths."""
    problems: list[Problem]


def snapshot_suites(paths: Paths, settings: Settings) -> SuiteSnapshot:
    """Load the suites as a run would, and take the digest of each case that it would play."""
    outputs = list(filter(None, [*settings.report_paths, settings.store_directory]))
    loaded = load_for(paths, settings)
    read = [_as_saved(suite) for suite in loaded.suites]
    suites = select(study_for(settings).arrange(read, settings), settings).suites
    keys = ContentKeys(loaded.private_files, settings)
    # Raising the ceiling affects no verdict. `overridden` is a set, and so has no order.
    config = digest_of(settings.model_dump(mode="json", exclude={"max_spend_usd", "overridden"}))
    digests = {}
    files = {*map(Path, loaded.private_files - {*map(os.path.realpath, outputs)})}
    listed: set[Path] = set()
    for suite in suites:
        files.update(_files_of_skills(suite, listed))
        for case in suite.cases:
            item = unnamed_item(suite.skill, case, suite.offered_beside(case))
            run = keys.of_run(item, config, installs_plugins=True)
            of_checks = list(_files_of_checks(item, keys))
            digests[case_id(suite.label, case.name)] = digest_of(
                run, keys.asked(case), case.blockers, [keys.file(file) for file in of_checks]
            )
            files.update(of_checks, (one.source for one in (*case.inputs, *case.build_context)))
    places = {*map(os.path.abspath, files), *map(os.path.realpath, files)}
    return SuiteSnapshot(digests, places, list(loaded.problems))


def _as_saved(suite: Suite) -> Suite:
    """The suite without its editors' files, since opening a file is no edit."""

    def cleaned(skill: Skill) -> Skill:
        files = tuple(file for file in skill.bundle.files if not is_editor_file(file))
        return replace(skill, bundle=replace(skill.bundle, files=files))

    return replace(
        suite,
        skill=cleaned(suite.skill),
        offered_skills=tuple(map(cleaned, suite.offered_skills)),
        neighbours=tuple(map(cleaned, suite.neighbours)),
    )


def _files_of_checks(item: WorkItem, keys: StoreKeys) -> Iterator[Path]:
    """What the case's checks are given, and what their code may read."""
    case = item.case
    for files in case.check_files.values():
        yield from (file.source for file in files)
    code = [*case.code.values(), *(guard.code for guard in case.guards if guard.code)]
    for root in dict.fromkeys(one.root for one in code):
        yield from (file for file in keys.readable(root) if not is_editor_file(file.name))


def _files_of_skills(suite: Suite, listed: set[Path]) -> Iterator[Path]:
    """Of the skills and plugins that are not yet in `listed`, since many suites may share one."""
    for skill in (suite.skill, *suite.offered_skills, *suite.neighbours):
        if skill.absent or skill.path in listed:
            continue
        listed.add(skill.path)
        yield from files_of(skill)
        if (plugin := skill.plugin) and plugin.root not in listed:
            listed.add(plugin.root)
            yield from (plugin.root / path for path in plugin.files)
            yield from (member.path for member in plugin.skills)
