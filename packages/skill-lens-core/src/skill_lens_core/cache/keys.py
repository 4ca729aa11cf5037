"""A run is keyed by everything that could change it, and by no path or time."""

import os
from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import msgspec

from skill_lens_core.agent.identity import SHELL_REVISION, source_digest
from skill_lens_core.agent.user_prompts import USER_INSTRUCTIONS
from skill_lens_core.cache.plugin_inputs import named_plugin_skills, plugins_of
from skill_lens_core.cache.run_inputs import (
    CASE_LABELS,
    SCRIPT_SETTINGS,
    SHELL_SETTINGS,
    acting_settings,
    inputs_of,
    live_guards,
    readable_settings,
)
from skill_lens_core.environment.base import Environment
from skill_lens_core.environment.digests import FileDigests
from skill_lens_core.environment.digests import digest_of as digest_of
from skill_lens_core.environment.factory import environment_for
from skill_lens_core.environment.images.image import ImageSource
from skill_lens_core.loading.bundle import is_withheld
from skill_lens_core.models.case import EvalCase, WorkspaceSpec
from skill_lens_core.models.checks import Budget, Trajectory
from skill_lens_core.models.conditions import CaseCheck
from skill_lens_core.models.guards import Guard
from skill_lens_core.models.results import RunResult
from skill_lens_core.models.settings import Settings
from skill_lens_core.models.skill import WITHHELD_DIRECTORIES, AgentPlugin, Skill, Suite
from skill_lens_core.planning.plan import WorkItem
from skill_lens_core.store.store import Key

PARTS = ("skill", "case", "runner")
_HASHED_LIMIT_KEYS = frozenset(
    {"max_tokens", "max_cost_usd", "max_latency_ms", "max_calls", "called", "forbidden", "order"}
    | {"skill_triggered", "skills_loaded", "skills_not_loaded", "call_args"}
)
"""The keys of `budget` and `trajectory` that existing stores hashed even when they were unset."""
_CORE = Path(__file__).parents[1]


def code_digest() -> str:
    """Tells whether two machines run the same release. No key depends on it."""
    return source_digest(_CORE)


class StoreKeys:
    """Works out the store's keys. `suites` are all that loaded, so that a filter changes no key."""

    def __init__(
        self,
        suites: Sequence[Suite],
        private: Container[str],
        settings: Settings,
        judge: str | None,
        host: str = "",
        images: Mapping[ImageSource, str] | None = None,
        digests: FileDigests | None = None,
    ) -> None:
        """`images` has each image's digest. With None, an image is known by its source alone."""
        self._suites = {suite.label: suite for suite in suites}
        self._settings, self._judge, self._host = settings, judge, host
        self._images = images
        self._digests = digests or FileDigests()
        self._inputs_edited: dict[object, tuple[EvalCase, bool]] = {}
        self._fingerprints: dict[object, tuple[EvalCase, object]] = {}
        self.readable = cache(lambda root: sorted(_readable_by_a_check(root, private)))
        self._plugin_parts: dict[object, tuple[WorkItem, list[object]]] = {}
        self._tree = cache(self._tree_digest)
        self._twins = cache(self._twin_numbers)
        self._usual_acting = cache(partial(_acting_digest, settings))
        self._by_target: dict[tuple[str, int, bool], tuple[str, str]] = {}
        # By identity, which is safe while the value is held beside its digest.
        self._known: dict[object, tuple[object, str]] = {}

    def of(
        self,
        item: WorkItem,
        agent: str,
        settings: Settings,
        *,
        reads_only_inputs: bool,
        runner_name: str = "",
        installs_plugins: bool = False,
        has_own_shell: bool = False,
        purpose: str = "",
        bodies: bool = True,
    ) -> Key | None:
        """The key of the item's result, under its target's agent and settings.

        Without `bodies`, it is for a run that ended before the model saw more than a listing.
        """
        asks_the_judge = any(guard.spec.prompt for guard in live_guards(item.case))
        if self._judge is None and (asks_the_judge or item.case.has_a_model_as_user):
            return None
        system = self._system_of(item.case)
        if system is None:
            return None
        suite = self._suites.get(item.id.skill_name)
        own = suite.skill.name if suite else ""
        acting, readable = self._settings_digests(item, settings, runner_name)
        case, runner = self._case(item.case, acting), agent
        if not reads_only_inputs:
            case = digest_of(case, [getattr(item.case, label) for label in sorted(CASE_LABELS)])
            runner = digest_of(agent, readable)
        if item.case.may_run_commands:
            limits = [getattr(settings, name) for name in sorted(SHELL_SETTINGS)]
            runner = digest_of(runner, [SHELL_REVISION, limits, system])
        elif has_own_shell:
            runner = digest_of(runner, system)
        if item.case.has_a_model_as_user:
            runner = digest_of(runner, self._judge, USER_INSTRUCTIONS)
        skills = self.skills(item, bodies=bodies)
        if installs_plugins and (plugins := self._plugins(item)):
            skills = digest_of(skills, plugins)
        parts = skills, case, runner
        twin = self._twins(item.id.skill_name).get(item.case.name, 0) if suite else 0
        sample = own, twin, item.id.repeat_index, purpose
        slot = digest_of(own, item.case.name, item.id.runner, item.id.arm, *sample)
        return Key(digest_of(*parts, *sample), agent, slot, " ".join(part[:8] for part in parts))

    def _system_of(self, case: EvalCase) -> str | None:
        """The digest of what the case's commands run on, or None if its image could not be had."""
        if not case.has_image:
            return self._host
        return "" if self._images is None else self._images.get(ImageSource.of(case))

    def _settings_digests(self, item: WorkItem, settings: Settings, runner: str) -> tuple[str, str]:
        """Of the settings that act on the item, and of all those that its runner could read."""
        runner, has_workspace = runner or item.id.runner, item.case.workspace is not None
        if (key := (runner, id(settings), has_workspace)) not in self._by_target:
            acting = _acting_digest(settings, has_workspace)
            readable = digest_of(readable_settings(settings, runner))
            self._by_target[key] = acting, readable
        return self._by_target[key]

    def skills(self, item: WorkItem, *, bodies: bool = True) -> str:
        digest = self._skill if bodies else _listing
        if not item.neighbours:
            return digest(item.skill)
        # All the cases of a catalogue share one tuple of its skills.
        if (key := (id(item.neighbours), bodies)) not in self._known:
            self._known[key] = item.neighbours, digest_of([*map(digest, item.neighbours)])
        return digest_of(digest(item.skill), self._known[key][1])

    def _plugins(self, item: WorkItem) -> list[object]:
        """What a product installs around the item's skills. Most others count by their listing."""
        if (key := (id(item.skill), id(item.neighbours), "plugins")) not in self._plugin_parts:
            parts: list[object] = [*map(self._plugin, plugins_of(item))]
            named = named_plugin_skills(item.skill)
            for other in item.skill.other_plugin_skills:
                parts.append(
                    [other.place, self._skill(other) if other.name in named else other.frontmatter]
                )
            self._plugin_parts[key] = item, parts
        return self._plugin_parts[key][1]

    def _plugin(self, plugin: AgentPlugin) -> str:
        if id(plugin) not in self._known:
            files = [(path, self.file(plugin.root / path)) for path in plugin.files]
            self._known[id(plugin)] = plugin, digest_of(plugin.name, plugin.manifest, files)
        return self._known[id(plugin)][1]

    def asked(self, case: EvalCase) -> str:
        """The digest of the case with its checks, which a result's key leaves out."""
        if (key := (id(case), "asked")) not in self._known:
            checks = [[check.id, check.weight, *grading_of(check)] for check in case.checks]
            if case.threshold < 1:
                checks.append(["threshold", case.threshold])
            guards = [guard.spec for guard in case.guards]
            code = [*case.code.values(), *(guard.code for guard in case.guards if guard.code)]
            files = [self.file(one.file) for one in code]
            self._known[key] = case, digest_of(self._case(case), checks, guards, files)
        return self._known[key][1]

    def was_edited(self, item: WorkItem, result: RunResult, environment: Environment) -> bool:
        """Whether a file that the run could have read is no longer the one in its key."""
        used = {call.loads_skill for call in result.tool_calls} | {p.forced for p in result.prompts}
        skills = [item.skill, *(skill for skill in item.neighbours if skill.name in used)]
        files = [file for skill in skills for file in files_of(skill)]
        files += [plugin.root / path for plugin in plugins_of(item) for path in plugin.files]
        for root in {guard.code.root for guard in live_guards(item.case) if guard.code}:
            files += self.readable(root)
        return self._digests.any_edited(files) or self._were_inputs_edited(environment)

    def _were_inputs_edited(self, environment: Environment) -> bool:
        key = _same_files(environment.case)
        if key not in self._inputs_edited or not environment.reads_inputs_once:
            edited = self._digests.any_edited(environment.source_files())
            self._inputs_edited[key] = environment.case, edited
        return self._inputs_edited[key][1]

    def _fingerprint(self, case: EvalCase) -> object:
        if (key := _same_files(case)) not in self._fingerprints:
            found = environment_for(case, self._settings).fingerprint(self.file)
            self._fingerprints[key] = case, found and msgspec.Raw(msgspec.json.encode(found))
        return self._fingerprints[key][1]

    def file(self, file: Path) -> str:
        """The digest of a file's content and of whether it may be run. Each is read once."""
        return self._digests.of(file)

    def _skill(self, skill: Skill) -> str:
        if id(skill) not in self._known:
            # SKILL.md counts as it was parsed, whatever its line endings.
            files = [*map(self.file, files_of(skill))][1:]
            digest = digest_of(_listing(skill), skill.instructions, skill.bundle.over_cap, files)
            if skill.bundle.shared or skill.place:
                digest = digest_of(digest, skill.bundle.shared, skill.place)
            self._known[id(skill)] = skill, digest
        return self._known[id(skill)][1]

    def _case(self, case: EvalCase, acting: str = "") -> str:
        """The digest of the case's inputs, and of the digest of the settings that act on it."""
        if (key := (id(case), "inputs", acting)) not in self._known:
            self._known[key] = case, digest_of(self.run_inputs(case), acting)
        return self._known[key][1]

    def run_inputs(self, case: EvalCase) -> list[Any]:
        """The case's inputs. Those that name files count by the files' contents."""
        fields = inputs_of(case)
        fields["guards"] = [self._guard(guard) for guard in fields["guards"]]
        fields |= _as_stores_spell(fields.pop("limits"))
        fields["workspace"] = case.workspace and _workspace_keys(case.workspace)
        del fields["build_context"]
        fields["inputs"] = self._fingerprint(case)
        # A release that adds a field keeps the store, as long as the field is left unset.
        defaults = _default_case_fields()
        chosen = {name: value for name, value in fields.items() if value != defaults.get(name)}
        return sorted(chosen.items())

    def _guard(self, guard: Guard) -> list[Any]:
        inputs = [guard.spec, guard.key, guard.active_under, guard.spec.prompt and self._judge]
        if code := guard.code:
            sandbox = [getattr(self._settings, name) for name in sorted(SCRIPT_SETTINGS)]
            return [*inputs, self.file(code.file), self._tree(code.root), sandbox]
        return inputs

    def _tree_digest(self, root: Path) -> str:
        files = self.readable(root)
        return digest_of([(file.relative_to(root).as_posix(), self.file(file)) for file in files])

    def _twin_numbers(self, label: str) -> dict[str, int]:
        """Number the cases that differ only in their checks, so that each still gets a run."""
        seen: Counter[str] = Counter()
        numbers = {}
        for case in self._suites[label].cases:
            # With the settings that a key mostly has, so that each case is hashed only once.
            digest = self._case(case, self._usual_acting(case.workspace is not None))
            numbers[case.name] = seen[digest]
            seen[digest] += 1
        return numbers


def _same_files(case: EvalCase) -> object:
    """Equal for the cases that share one list of files, as those with one fixture do."""
    return id(case.inputs), id(case.build_context)


def _acting_digest(settings: Settings, has_workspace: bool) -> str:
    return digest_of(acting_settings(settings, has_workspace=has_workspace))


def _workspace_keys(spec: WorkspaceSpec) -> dict[str, Any]:
    """The two keys that existing stores hashed, and any other that is set."""
    defaults = vars(WorkspaceSpec())
    chosen = {name: value for name, value in vars(spec).items() if value != defaults[name]}
    return {"files": spec.files, "sources": spec.sources} | chosen


def grading_of(check: CaseCheck) -> list[object]:
    """What decides a check's verdict, but for its code. Its id and its weight do not."""
    return [check.evaluator, check.without_skill, check.condition.identity()]


def _as_stores_spell(limits: dict[str, float]) -> dict[str, Any]:
    """The limits under the YAML's keys, by which existing stores have their results."""
    if not limits:
        return {}
    sections: dict[str, Any] = {}
    for section, model in (("budget", Budget), ("trajectory", Trajectory)):
        own: dict[str, Any] = {key: limits[key] for key in limits if key in model.model_fields}
        if own:
            fields = vars(model.model_construct(**own))
            sections[section] = {key: fields[key] for key in fields if key in _HASHED_LIMIT_KEYS}
            sections[section] |= own
    return sections


@cache
def _default_case_fields() -> dict[str, Any]:
    return vars(EvalCase.model_construct(name="")) | {"guards": [], "inputs": []}


def _listing(skill: Skill) -> str:
    # Some products show the model the names of the files.
    return digest_of(skill.name, skill.description, skill.frontmatter, skill.bundle.files)


def files_of(skill: Skill) -> list[Path]:
    return [] if skill.absent else [skill.path, *map(skill.source, skill.bundle.paths)]


def _readable_by_a_check(root: Path, private: Container[str]) -> Iterator[Path]:
    """A check's helpers and data. Eval files and SKILL.md are left out, as they change often."""
    for parent, directories, names in os.walk(root):
        directories[:] = [
            name
            for name in directories
            if (name == "evals" or name not in WITHHELD_DIRECTORIES)
            and os.path.join(parent, name) not in private
        ]
        for file in (Path(parent, name) for name in names if not is_withheld(name)):
            if os.path.isfile(file) and (file.suffix in (".py", ".sh") or str(file) not in private):
                yield file
