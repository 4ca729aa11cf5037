"""Read one entry of an `evals.json` or a trigger set into a case."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from skill_lens_core.checks.assertions import assertion_check
from skill_lens_core.checks.rubric import rubric_checks
from skill_lens_core.checks.trajectory import trajectory_checks
from skill_lens_core.loading.case_rules import mistakes_in
from skill_lens_core.loading.formats.evals_json import vocabulary as words
from skill_lens_core.loading.formats.evals_json.checks import (
    CheckCollector,
    UnsupportedCheck,
    as_text,
    statements_in,
)
from skill_lens_core.loading.formats.evals_json.context import FileContext
from skill_lens_core.loading.formats.evals_json.environment import (
    fixture_files,
    refuse_paths_beside_the_skill,
    setup_commands,
)
from skill_lens_core.loading.formats.evals_json.expected_skills import expected_skill
from skill_lens_core.loading.formats.evals_json.thresholds import UnclearThreshold, read_threshold
from skill_lens_core.loading.parsing.located import listed
from skill_lens_core.loading.parsing.validation import LocatedValue
from skill_lens_core.matching.paths import safe_path
from skill_lens_core.models.case import Blocker, EvalCase, InputFile, WorkspaceSpec
from skill_lens_core.models.checks import JudgeSpec, Trajectory
from skill_lens_core.models.conditions import CaseCheck

_TITLE_CHARACTERS = 70
_ROLES_OF_CHECKS = ("checks", "elsewhere", "reference", "literals", "covers", "avoids")
_EMPTY: tuple[Any, ...] = (None, "", [], {})


class JsonCase:
    """Reads the keys of one entry by their roles. What it cannot honour blocks the case."""

    def __init__(self, part: LocatedValue, context: FileContext, *, in_trigger_set: bool) -> None:
        self._part, self._context, self._in_trigger_set = part, context, in_trigger_set
        self._roles = words.TRIGGER_CASE if in_trigger_set else words.CASE
        self._texts: dict[str, list[str]] = {}
        self._checks = CheckCollector()
        self._turns: list[str] = []
        self._inputs: list[InputFile] = []
        self._inline: dict[str, str] = {}
        self._setup: list[str] = []
        self._triggers: set[bool] = set()
        self._to_load: list[str] = []
        self._neighbours: list[str] = []
        self._expected_skills: list[tuple[str, list[Any]]] = []
        self._thresholds: dict[str, Any] = {}
        self._roles_by_check_key: dict[str, str] = {}
        self._listed_checks = 0
        self._blocking_reasons: list[str] = []
        self._unreadable_checks: set[str] = set()
        shared = {} if in_trigger_set else context.shared_keys
        # The file's own `setup` runs before that of a case.
        first = {key: shared[key] for key in shared if words.normal(key) == "setup"}
        last = {key: shared[key] for key in shared if key not in first}
        for key, value in (*first.items(), *part.data.items(), *last.items()):
            self._read_or_block(key, self._read, key, value)
        # Beside `should_trigger: false`, the name only says whose prompt it is.
        for key, names in self._expected_skills if self._triggers != {False} else ():
            self._read_or_block(key, self._read_expected_skills, names)

    def case(self, position: int) -> EvalCase:
        prompts, rubric = self._prompts(), self._rubric()
        checks = self._lowered_checks(rubric)
        if len(self._triggers) > 1:
            self._blocking_reasons.append("its keys disagree on whether the skill should trigger")
        if not checks and not self._blocking_reasons:
            self._blocking_reasons.append("nothing to grade; add `assertions` or `expected_output`")
        if self._setup:
            supplied = [*self._inline, *(file.target for file in self._inputs)]
            finder = self._context.finder
            self._read_or_block(
                "setup", refuse_paths_beside_the_skill, self._setup, supplied, finder
            )
        has_work = rubric or self._checks.assertions or self._inputs or self._inline or self._setup
        workspace = None
        if has_work or not self._in_trigger_set:
            workspace = WorkspaceSpec.model_construct(files=self._inline, setup=self._setup)
        case = EvalCase.of(
            name=self._name(position, prompts[0]),
            task=prompts[0] if len(prompts) == 1 else None,
            turns=prompts if len(prompts) > 1 else None,
            mode="offered" if self._triggers else "loaded",
            skills=self._neighbours,
            tags=self._texts.get("tags", []),
            workspace=workspace,
            inputs=tuple(self._inputs),
            listed_files=tuple(self._inline),
            checks=checks,
            threshold=self._threshold(checks),
            file=self._part.file,
            line=self._part.line,
        )
        self._context.notes |= self._checks.notes
        reasons = dict.fromkeys(
            [*self._blocking_reasons, *(message for _, message in mistakes_in(case))]
        )
        if not reasons:
            return case
        blockers = [Blocker(reason, reason in self._unreadable_checks) for reason in reasons]
        return case.model_copy(update={"blockers": tuple(blockers)})

    def _lowered_checks(self, rubric: list[str]) -> tuple[CaseCheck, ...]:
        checks = []
        distinct = {repr(labelled): labelled for labelled in self._checks.assertions}
        for index, (assertion, label) in enumerate(distinct.values()):
            checks.append(assertion_check(assertion, index, label))
        if self._triggers:
            wanted = Trajectory(skill_triggered=all(self._triggers), skills_loaded=self._to_load)
            checks += trajectory_checks(wanted)
        if rubric:
            expected = "\n\n".join(self._texts.get("reference", ()))
            judge = JudgeSpec(rubric=rubric, expected=expected, include=["tools", "files"])
            weights = [self._checks.rubric_weights.get(statement, 1.0) for statement in rubric]
            checks += rubric_checks(judge, weights)
        return tuple(checks)

    def _threshold(self, checks: tuple[CaseCheck, ...]) -> float:
        """The entry's threshold if its meaning is plain. Otherwise it is 1, with a note."""
        if not self._thresholds:
            return 1.0
        key, written = next(iter(self._thresholds.items()))
        try:
            if doubt := next(self._doubts_on_the_threshold(checks), None):
                raise UnclearThreshold(doubt)
            return read_threshold(written, [check.weight for check in checks])
        except UnclearThreshold as why:
            self._checks.notes.add(f"`{key}` is ignored and every check must hold, as {why}")
            return 1.0

    def _doubts_on_the_threshold(self, checks: tuple[CaseCheck, ...]) -> Iterator[str]:
        if len(set(map(as_text, self._thresholds.values()))) > 1:
            yield "its case has two thresholds that differ"
        roles = list(self._roles_by_check_key.values())
        has_one_list = roles in (["checks"], ["reference"], ["literals"])
        has_only_that = len(checks) == self._listed_checks
        yield from self._checks.doubts
        if self._turns or self._triggers or not (has_one_list and has_only_that):
            yield "it is not plain which checks it covers; list them all once under `assertions`"
        given = self._checks.given_weights
        if given and len(given) < len(checks) and min(given) < 1:
            yield "some weights are shares, and some checks have no weight"

    def _read_or_block(self, key: str, read: Callable[..., None], *args: Any) -> None:
        try:
            read(*args)
        except (UnsupportedCheck, ValueError, OSError) as reason:
            self._blocking_reasons.append(f"{key}: {reason}")
            if self._roles.get(words.normal(key), "checks") in _ROLES_OF_CHECKS:
                self._unreadable_checks.add(self._blocking_reasons[-1])

    def _read(self, key: str, value: Any) -> None:
        role = self._roles.get(words.normal(key))
        if role is None:
            self._read_unknown(key, value)
        elif role == "skill" and not isinstance(value, bool):
            self._expected_skills.append((key, listed(value)))
        elif role in ("skill", "triggers", "must_not_trigger"):
            if not isinstance(value, bool):
                raise UnsupportedCheck(f"must be true or false, not {as_text(value)!r}")
            self._triggers.add(value != (role == "must_not_trigger"))
        elif role == "metadata" or value in _EMPTY:
            return
        elif role == "threshold":
            self._thresholds[key] = value
        elif role == "setup":
            self._setup += setup_commands(value)
        elif role == "fixture":
            self._inputs += fixture_files(value, self._context.finder)
        elif role == "unclear_step":
            fix = "in a YAML case, use `workspace.setup` or a `command` check"
            raise UnsupportedCheck(f"the file does not say when or where to run it; {fix}")
        elif role == "elsewhere":
            raise UnsupportedCheck(
                "names checks defined elsewhere; write them out under `assertions`"
            )
        elif role == "turns":
            for number, turn in enumerate(listed(value), 1):
                self._read_turn(turn, number, is_last=number == len(listed(value)))
        elif role == "files":
            self._read_files(key, value)
        elif role in ("id", "title", "context") or (role == "reference" and isinstance(value, str)):
            self._texts.setdefault(role, []).append(as_text(value))
        elif role == "prompt" and not isinstance(value, str):
            raise UnsupportedCheck("must be text")
        elif role in ("prompt", "tags"):
            self._texts.setdefault(role, []).extend(map(as_text, listed(value)))
        else:
            self._read_checks(key, value, role)

    def _read_checks(self, key: str, value: Any, role: str, prefix: str = "") -> None:
        if role == "reference" and not isinstance(value, list):
            raise UnsupportedCheck("must be text, or a list of checks")
        prefix = f"{role}: " if role in ("covers", "avoids") else prefix
        self._roles_by_check_key[key] = role
        self._listed_checks += len(listed(value))
        for check in listed(value):
            if role == "literals":
                self._read_or_block(key, self._checks.add_literal, check)
            else:
                self._read_or_block(key, self._checks.add, check, prefix)

    def _read_unknown(self, key: str, value: Any) -> None:
        name = words.normal(key)
        if meant := words.near_miss(name, self._keys_that_matter):
            problem = self._part.blame((key,), f"unknown key; did you mean {meant!r}?")
            self._context.findings.problems.append(problem)
            # It is read as meant, so that one slip gives one message.
            self._read(meant, value)
        elif not words.SUGGESTS_CHECKS_IN_A_CASE.search(name):
            self._context.ignored_keys[key] = None
        elif value in _EMPTY:
            return
        elif checks := self._statements(key, value):
            role = "avoids" if words.SUGGESTS_AVOIDING.search(name) else "checks"
            prefix = "" if words.NAMES_STATEMENTS.search(name) else f"{key}: "
            self._read_checks(key, checks, role, prefix)
        elif isinstance(value, str) and name.startswith("expected_"):
            self._checks.rubric.append(f"The work agrees with {key}: {value}")
        else:
            raise UnsupportedCheck(
                "looks like a check that skill-lens cannot read; use `assertions`"
            )

    def _statements(self, key: str, value: Any) -> list[Any]:
        """The checks in the value of an unknown key."""
        if isinstance(value, list):
            return value
        # At the top of a file, such prose is often about the suite: "4 of 5 cases pass".
        name = words.normal(key)
        names_prose = words.NAMES_STATEMENTS.search(name) or name in ("should", "should_not")
        return statements_in(value) if names_prose and key in self._part.data else []

    @cached_property
    def _keys_that_matter(self) -> tuple[str, ...]:
        present = {self._roles.get(words.normal(key)) for key in self._part.data}
        # Beside a prompt, `inputs` is no slip; nor is `expected_text` one for `expected_test`.
        harmless = {"metadata", "id", "title", "tags", "elsewhere", "threshold"}
        harmless |= {"prompt"} & present
        return tuple(key for key, role in self._roles.items() if role not in harmless)

    def _read_expected_skills(self, written: list[Any]) -> None:
        should_trigger, member, neighbour = expected_skill(written, self._context)
        if neighbour:
            self._neighbours, self._to_load = [neighbour], [neighbour]
            if self._in_trigger_set:
                # There, "should trigger" is said of the skill that is named.
                self._triggers.discard(True)
        elif member:
            self._to_load.append(member)
        self._triggers.add(should_trigger)

    def _read_turn(self, turn: Any, number: int, *, is_last: bool) -> None:
        data = turn if isinstance(turn, dict) else {"prompt": turn}
        part = LocatedValue(data, self._part.file, self._part.line, self._part.subject)
        inner = JsonCase(part, replace(self._context, shared_keys={}), in_trigger_set=False)
        self._turns += inner._prompts()
        if inner._setup and number > 1:
            raise UnsupportedCheck("only the first turn can have a `setup`")
        self._setup += inner._setup
        if inner._checks.assertions and not is_last:
            raise UnsupportedCheck(
                "only the last turn can have deterministic checks; write a sentence"
            )
        prefix = "" if is_last and number == 1 else f"In the reply to task {number}: "
        self._checks.rubric += [prefix + statement for statement in inner._rubric()]
        for statement, weight in inner._checks.rubric_weights.items():
            self._checks.rubric_weights[prefix + statement] = weight
        self._checks.assertions += inner._checks.assertions
        self._checks.notes |= inner._checks.notes
        self._thresholds |= inner._thresholds
        self._inputs += inner._inputs
        self._inline |= inner._inline
        self._triggers |= inner._triggers
        self._to_load += inner._to_load
        self._neighbours += inner._neighbours
        self._blocking_reasons += [f"turn {number}: {reason}" for reason in inner._blocking_reasons]

    def _read_files(self, key: str, value: Any) -> None:
        if isinstance(value, dict) and not _file_name(value):
            value = [{"path": path, "content": content} for path, content in value.items()]
        for file in listed(value):
            self._read_or_block(key, self._read_file, file)

    def _read_file(self, file: Any) -> None:
        if isinstance(file, str):
            self._inputs += self._context.finder.find(file)
        elif not isinstance(file, dict) or not (path := _file_name(file)):
            raise UnsupportedCheck("each file is a path, or an object with `path` and `content`")
        elif file.get("content") is None:
            self._read_file(path)
        else:
            self._inline[safe_path(path)] = as_text(file["content"])

    def _prompts(self) -> list[str]:
        given = [text for text in self._texts.get("prompt", ()) if text.strip()]
        if len({text.strip() for text in given + self._turns[:1]}) > 1:
            self._blocking_reasons.append("it has two prompts that differ; keep one")
        prompts = self._turns or given[:1]
        if not prompts:
            self._blocking_reasons.append("it has no prompt; add `prompt`")
            return [""]
        return ["\n\n".join([*self._texts.get("context", ()), prompts[0]]), *prompts[1:]]

    def _rubric(self) -> list[str]:
        if self._checks.rubric or self._checks.assertions:
            return list(dict.fromkeys(self._checks.rubric))
        return [text for text in dict.fromkeys(self._texts.get("reference", ())) if text.strip()]

    def _name(self, position: int, prompt: str) -> str:
        identity = self._texts.get("id", [str(position)])[0]
        untitled = prompt if self._in_trigger_set else ""
        title = " ".join(self._texts.get("title", [untitled])[0].split())
        if len(title) > _TITLE_CHARACTERS and "title" not in self._texts:
            title = f"{title[:_TITLE_CHARACTERS]}…"
        name = f"{'trigger' if self._in_trigger_set else 'eval'}-{identity}"
        return f"{name}: {title}" if title and title != identity else name


def _file_name(file: dict[str, Any]) -> str:
    names = (file.get(key) for key in ("path", "filename", "name"))
    return next((name for name in names if isinstance(name, str)), "")
