"""Tell whether two versions of a case are the same, by the store's own digests."""

import os
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from skill_lens_core.cache.content_keys import ContentKeys, unnamed_item
from skill_lens_core.cache.keys import digest_of, grading_of
from skill_lens_core.cache.plugin_inputs import named_plugin_skills, plugins_of
from skill_lens_core.change.agents import Agents
from skill_lens_core.change.base_tree import BaseTree
from skill_lens_core.models.case import CaseInputs, EvalCase, InputFile
from skill_lens_core.models.conditions import CaseCheck
from skill_lens_core.models.guards import Code, Guard
from skill_lens_core.models.skill import Skill
from skill_lens_core.planning.change import ChangedFiles
from skill_lens_core.planning.plan import WorkItem
from skill_lens_core.planning.variants import CaseVersion
from skill_lens_core.text import well_formed

_DERIVED = ("limits", "stop_on_load", "decision_turns", "lists_skills", "guards")
"""The inputs that follow from a case's checks or from the run, and that nobody wrote."""
_WRITTEN = tuple(name for name in CaseInputs.model_fields if name not in _DERIVED)
_KEY_IN_AN_EVAL_FILE = {"inputs": "files", "listed_files": "files", "build_context": "dockerfile"}
_KEYS_THAT_NAME_FILES = {"files", "dockerfile"}


class Identity:
    """Digests of runs, inputs and checks. They hold no path, so both trees' can be compared."""

    def __init__(self, tree: BaseTree, private: set[str], agents: Agents, config: str) -> None:
        self._tree, self._agents, self._config = tree, agents, config
        self._keys = ContentKeys(private, agents.settings)
        self._base_keys = self._keys
        if agents.base_settings is not agents.settings:
            self._base_keys = ContentKeys(private, agents.base_settings)
        self._changed_helpers = cache(self._find_changed_helpers)
        # By identity, which is safe while the case is held beside its digest.
        self._inputs: dict[int, tuple[EvalCase, str]] = {}

    def runs_differ(self, before: CaseVersion, now: CaseVersion) -> bool:
        """Whether the store would keep their runs under different keys."""
        return self._keys_differ(_item_of(before), _item_of(now))

    def _keys_differ(self, before: WorkItem, now: WorkItem) -> bool:
        agents, installs = self._agents, self._agents.install_plugins
        old = self._base_keys.of_run(before, agents.base_digest, installs_plugins=installs)
        new = self._keys.of_run(now, agents.digest, installs_plugins=installs)
        return old != new

    def inputs(self, case: EvalCase) -> str:
        """A digest of the inputs that its author wrote, without the skill's own files."""
        if id(case) not in self._inputs:
            self._inputs[id(case)] = case, self._digest_of_inputs(case, _WRITTEN)
        return self._inputs[id(case)][1]

    def _digest_of_inputs(self, case: EvalCase, names: Sequence[str]) -> str:
        fields = {name: getattr(case, name) for name in names}
        if "inputs" in fields:
            fields["inputs"] = tuple(file for file in case.inputs if not file.skill_path)
        return digest_of(self._keys.run_inputs(EvalCase.of(name="", file=case.file, **fields)))

    def changed_keys(self, before: EvalCase, now: EvalCase) -> list[str]:
        """The keys of an eval file under which the inputs of two cases differ."""
        if self.inputs(before) == self.inputs(now):
            return []
        digest = self._digest_of_inputs
        names = [name for name in _WRITTEN if digest(before, [name]) != digest(now, [name])]
        return list(dict.fromkeys(_KEY_IN_AN_EVAL_FILE.get(name, name) for name in names))

    def check(self, check: CaseCheck, case: EvalCase) -> str:
        """A digest of what decides the check's verdict, whatever its place and its weight."""
        reference = check.condition.code()
        code = case.code.get(reference) if reference else None
        return digest_of(grading_of(check), code and self._code(code, case))

    def guard(self, guard: Guard, case: EvalCase) -> str:
        return digest_of(guard.key, guard.spec, guard.code and self._code(guard.code, case))

    def _code(self, code: Code, case: EvalCase) -> list[object]:
        return [self._keys.file(code.file), self._helpers(code, case)]

    def _helpers(self, code: Code, case: EvalCase) -> list[tuple[str, str]]:
        """The name and digest of each changed file that the code may import or read."""
        inputs = {file.source for file in case.inputs}
        files = (file for file in self._changed_helpers(code) if file not in inputs)
        return [(file.relative_to(code.root).as_posix(), self._keys.file(file)) for file in files]

    def _find_changed_helpers(self, code: Code) -> list[Path]:
        """A file that git ignores is on one side only, so the unchanged ones are left out."""
        found = []
        for file in self._keys.readable(code.root):
            is_among_the_evals = file.is_relative_to(code.root / "evals")
            is_beside_the_code = file.is_relative_to(code.file.parent) and file.suffix != ".md"
            is_helper = (is_among_the_evals or is_beside_the_code) and file.stem != "README"
            if is_helper and self._tree.is_changed(self._tree.in_working_tree(file)):
                found.append(file)
        return found

    def changed_files(self, before: WorkItem, now: WorkItem) -> ChangedFiles:
        in_skills = list(self._changed_in_skills(before, now))
        elsewhere = list(self._changed_inputs(before.case.inputs, now.case.inputs))
        elsewhere += self._changed_inputs(before.case.build_context, now.case.build_context)
        if self._agents.install_plugins:
            elsewhere += self._changed_in_plugins(before, now)
        keys = self.changed_keys(before.case, now.case)
        if not _KEYS_THAT_NAME_FILES.issuperset(keys) and now.case.file:
            for place in (now.case.file, *now.case.also_read_from):
                elsewhere += map(Path, self._tree.changed_at(os.path.realpath(place)))
        if self._keys_differ(now, now):
            elsewhere.append(Path(self._config))
        own = self._shown(in_skills)
        return ChangedFiles(own, [file for file in self._shown(elsewhere) if file not in own])

    def _changed_in_skills(self, before: WorkItem, now: WorkItem) -> Iterator[Path]:
        if not before.skill.absent and not now.skill.absent:
            yield from self._changed_in(before.skill, now.skill)
        old, new = _by_name(before.neighbours), _by_name(now.neighbours)
        for name in sorted(old.keys() | new.keys()):
            if name not in old or name not in new:
                yield (old.get(name) or new[name]).path
            elif old[name] is not new[name]:
                yield from self._changed_in(old[name], new[name])

    def _changed_in(self, old: Skill, new: Skill) -> Iterator[Path]:
        if (old.frontmatter, old.instructions) != (new.frontmatter, new.instructions):
            yield new.path
        for name in sorted({*old.bundle.paths, *new.bundle.paths}):
            is_in_both = name in old.bundle.paths and name in new.bundle.paths
            if not is_in_both or self._keys.file(old.source(name)) != self._keys.file(
                new.source(name)
            ):
                yield new.file(name) if name in new.bundle.paths else old.file(name)

    def _changed_in_plugins(self, before: WorkItem, now: WorkItem) -> Iterator[Path]:
        old, new = (_plugin_files(item) for item in (before, now))
        yield from self._changed_inputs(old, new)
        listed = {skill.place: skill for skill in before.skill.other_plugin_skills}
        named = named_plugin_skills(now.skill)
        for skill in now.skill.other_plugin_skills:
            earlier = listed.pop(skill.place, None)
            if earlier is None or earlier.frontmatter != skill.frontmatter:
                yield skill.path
            elif skill.name in named:
                yield from self._changed_in(earlier, skill)
        yield from (skill.path for skill in listed.values())

    def _changed_inputs(
        self, before: Sequence[InputFile], now: Sequence[InputFile]
    ) -> Iterator[Path]:
        old = {file.target: file.source for file in before}
        new = {file.target: file.source for file in now}
        for target, source in (old | new).items():
            is_in_both = target in old and target in new
            if not is_in_both or self._keys.file(old[target]) != self._keys.file(source):
                yield source

    def _shown(self, files: list[Path]) -> list[str]:
        paths = (os.path.relpath(self._tree.in_working_tree(file)) for file in files)
        return list(dict.fromkeys(map(well_formed, paths)))


def _item_of(version: CaseVersion) -> WorkItem:
    return unnamed_item(version.suite.skill, version.case, version.neighbours)


def _plugin_files(item: WorkItem) -> list[InputFile]:
    files = []
    for plugin in plugins_of(item):
        files += [InputFile(f"{plugin.name}/{path}", plugin.root / path) for path in plugin.files]
    return files


def _by_name(skills: Sequence[Skill]) -> dict[str, Skill]:
    return {skill.name: skill for skill in skills}
