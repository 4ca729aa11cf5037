"""What to draft for: a skill's unguarded passages, and the choice to load it."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from skill_lens_core.agent.manual_skills import manual_settings
from skill_lens_core.drafting import prompts
from skill_lens_core.drafting.leaks import leak_in, name_in
from skill_lens_core.drafting.replies import LOADS_FOR, CaseData, case_in, triggers_in
from skill_lens_core.errors import UserError
from skill_lens_core.experiments.coverage.passages import Passage, SplitSkill
from skill_lens_core.loading.skills import SKILL_FILE, read_skill
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.coverage import PassageCoverage
from skill_lens_core.models.draft import Attempt
from skill_lens_core.models.skill import Skill, Suite
from skill_lens_core.text import well_formed

_MOST_NEIGHBOURS = 5


@dataclass(slots=True)
class PassageSubject:
    """One passage, for which a draft is one case."""

    skill: Skill
    index: int
    passage: Passage
    mapped: PassageCoverage
    attempts: list[Attempt] = field(default_factory=list)

    @property
    def comment(self) -> str:
        if self.passage.file:
            return f"Guards {self.passage.file}"
        return f'Guards {self.skill.path.name}:{self.passage.lines[0]} "{self.mapped.excerpt}"'

    @property
    def needs_a_draft(self) -> bool:
        final = ("kept", "declined", "untried")
        return not self.attempts or self.attempts[-1].verdict not in final

    def request(self) -> tuple[str, str]:
        earlier = [attempt for attempt in self.attempts if attempt.text]
        prompt = prompts.case_request(self.skill, self.passage.text, self.passage.file, earlier)
        return prompts.CASE_INSTRUCTIONS, prompt

    def cases_in(self, reply: str) -> list[CaseData]:
        return [case_in(reply)]

    async def leak_in(self, case: EvalCase) -> str:
        return await leak_in(case, self.passage.text)


@dataclass(slots=True)
class TriggerSubject:
    """The skill's description, for which a draft is several prompts."""

    skill: Skill
    attempts: list[Attempt] = field(default_factory=list)
    index: None = None
    comment: str = "Guards the description"

    @property
    def needs_a_draft(self) -> bool:
        """Prompts that were tried are not redrafted. That would hide a fault in the description."""
        return not any(one.task and one.verdict != "leaks_its_answer" for one in self.attempts)

    def request(self) -> tuple[str, str]:
        earlier = [attempt for attempt in self.attempts if attempt.text]
        prompt = prompts.trigger_request(self.skill, _neighbours_of(self.skill), earlier)
        return prompts.TRIGGER_INSTRUCTIONS, prompt

    def cases_in(self, reply: str) -> list[CaseData]:
        return triggers_in(reply)

    async def leak_in(self, case: EvalCase) -> str:
        return name_in(case, self.skill)

    def drop_unproven_near_misses(self) -> None:
        """An agent that never loads the skill passes every near miss, which then shows nothing."""
        kept = [attempt for attempt in self.attempts if attempt.verdict == "kept"]
        if not any(attempt.name.startswith(LOADS_FOR) for attempt in kept):
            reason = "it shows nothing, since no prompt made the agent load the skill"
            self.attempts = [
                replace(one, verdict="passes_doing_nothing", reason=reason) if one in kept else one
                for one in self.attempts
            ]


DraftSubject = PassageSubject | TriggerSubject


def passage_subjects(
    split: SplitSkill,
    mapped: Sequence[PassageCoverage],
    tried_before: Collection[str],
) -> list[PassageSubject]:
    """The unguarded passages, the largest first. Those that an earlier draft missed come last."""
    unguarded = {(one.file, one.lines[0][0]): one for one in mapped if not one.guarded_by}
    subjects = []
    for index, passage in enumerate(split.passages):
        file = well_formed(split.path_of(passage).as_posix())
        if found := unguarded.get((file, passage.lines[0])):
            subjects.append(PassageSubject(split.skill, index, passage, found))
    subjects.sort(key=lambda one: (one.passage.digest in tried_before, -one.passage.tokens))
    return subjects


def needs_triggers(suite: Suite) -> bool:
    can_be_chosen = bool(suite.skill.description) and not manual_settings(suite.skill)
    return can_be_chosen and not any(case.expected_loads for case in suite.cases)


def _neighbours_of(skill: Skill) -> list[Skill]:
    """The skills beside it whose descriptions share most words with its own."""
    own = skill.directory.resolve()
    found = []
    for file in sorted(own.parent.glob(f"*/{SKILL_FILE}")):
        with suppress(UserError):
            neighbour, _ = read_skill(file)
            if file.parent != own and neighbour.description:
                found.append(neighbour)
    found.sort(key=lambda neighbour: -len(_words(neighbour) & _words(skill)))
    return found[:_MOST_NEIGHBOURS]


def _words(skill: Skill) -> set[str]:
    return set(re.findall(r"\w{4,}", skill.description.casefold()))
