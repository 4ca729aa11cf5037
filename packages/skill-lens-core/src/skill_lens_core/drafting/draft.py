"""From one skill to a new eval file: map it, draft for what is unguarded, and keep what holds."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from typing import Any

from msgspec import structs

from skill_lens_core import pipeline
from skill_lens_core.cache.forecast import estimate_in_words
from skill_lens_core.drafting.drafter import Drafter, with_draft_model
from skill_lens_core.drafting.eval_file import write_new_file
from skill_lens_core.drafting.missed import MissedPassages
from skill_lens_core.drafting.replies import MOST_TRIGGERS
from skill_lens_core.drafting.rounds import CEILING, Rounds
from skill_lens_core.drafting.subjects import (
    DraftSubject,
    PassageSubject,
    TriggerSubject,
    needs_triggers,
    passage_subjects,
)
from skill_lens_core.drafting.trial import RUNS_EACH_WAY
from skill_lens_core.environment.scratch import ScratchDirectory
from skill_lens_core.errors import Problem, Problems, UserError
from skill_lens_core.execution.execute import Listeners
from skill_lens_core.execution.redaction import masked_errors
from skill_lens_core.experiments.coverage.passages import SplitSkill
from skill_lens_core.experiments.studies import COVERAGE, without_comparisons
from skill_lens_core.loading.by_settings import load_for
from skill_lens_core.loading.suites import Loaded, StrPath
from skill_lens_core.metering.spend import Spend
from skill_lens_core.models.draft import DraftedPassage, DraftReport
from skill_lens_core.models.masking import Masker
from skill_lens_core.models.report import RunReport
from skill_lens_core.models.settings import SelectionSettings, Settings
from skill_lens_core.models.skill import Suite
from skill_lens_core.planning.participants import Participants, make_participants, no_runner_named
from skill_lens_core.planning.study import Study
from skill_lens_core.plugin.protocols import Judge, Runner
from skill_lens_core.text import count, encodable, well_formed

_ROUNDS = 3
_PROMPT_CHARACTERS = 2_000


@dataclass(frozen=True, kw_only=True)
class DraftOptions:
    runners: Sequence[Runner | str]
    judge: Judge | str | None
    drafter: Judge | str | None
    draft_model: str
    most_passages: int
    on_plan: Callable[[str], object]
    on_interrupt: Callable[[DraftReport], object] | None


async def draft(path: StrPath, settings: Settings, options: DraftOptions) -> DraftReport:
    """Raises UserError for a mistake in the setup."""
    if not isinstance(options.most_passages, int) or options.most_passages < 1:
        raise UserError(f"max_passages must be 1 or more, not {options.most_passages!r}")
    for key in SelectionSettings.model_fields.keys() | {"cluster", "shard"}:
        if getattr(settings, key):
            raise UserError(f"{key}: `draft` plays all of one skill's cases, on this machine")
    loaded = load_for(path, settings)
    suite = _the_one_skill(loaded)
    # The drafter takes the judge's place among participants of its own.
    participants = make_participants(settings, options.runners, options.drafter or options.judge)
    await _require_one_target(participants, settings)
    participants = with_draft_model(participants, options.draft_model)
    async with AsyncExitStack() as cleanup:
        cleanup.enter_context(masked_errors(participants))
        cleanup.push_async_callback(participants.aclose)
        drafter = Drafter(participants)
        await drafter.preflight(loaded.private_places)
        # An existing case that errors guards nothing, and is no reason to draft nothing.
        own = {"repeat": 1, "min_coverage": 0, "fail_on_error": False}
        settings = without_comparisons(settings).model_copy(update=own)
        return await _Drafting(suite, settings, participants, drafter, options).run(cleanup)


def _the_one_skill(loaded: Loaded) -> Suite:
    loaded.problems.raise_any()
    suites = [suite for suite in loaded.suites if not suite.skill.absent]
    if len(suites) == 1:
        return suites[0]
    example = f", such as {suites[0].skill.path}" if suites else ""
    message = f"holds {count(len(suites), 'skill')}; `draft` takes one at a time{example}"
    raise UserError(Problem(message, loaded.roots[0]))


async def _require_one_target(participants: Participants, settings: Settings) -> None:
    Problems(participants.problems).raise_any()
    if not participants.targets:
        raise UserError(await no_runner_named(settings))
    if len(participants.targets) > 1:
        names = ", ".join(participants.targets)
        raise UserError(f"`draft` tries cases on one target; choose with --runner among {names}")


class _Drafting:
    def __init__(
        self,
        suite: Suite,
        settings: Settings,
        participants: Participants,
        drafter: Drafter,
        options: DraftOptions,
    ) -> None:
        self._suite, self._settings, self._options = suite, settings, options
        self._secrets = participants.secrets
        (self._target,) = participants.targets.values()
        self._drafter, self._spend = drafter, drafter.spend
        self._split = SplitSkill(suite.skill)
        self._report = DraftReport(
            skill_name=suite.label, runner=self._target.name, drafter=self._drafter.name
        )

    async def run(self, cleanup: AsyncExitStack) -> DraftReport:
        on_plan = self._options.on_plan if self._suite.cases else None
        mapping = await self._run_study(replace(COVERAGE, is_recorded=False), on_plan=on_plan)
        if mapping.coverage is None:
            passages = sum(not passage.is_a_title for passage in self._split.passages)
            self._announce(min(passages, self._options.most_passages))
            return self._report
        (mapped,) = mapping.coverage.skills
        missed = await MissedPassages.open(self._settings, self._suite.skill, cleanup)
        unguarded = passage_subjects(self._split, mapped.passages, missed.digests)
        chosen = sorted(unguarded[: self._options.most_passages], key=lambda one: one.index)
        triggers = [TriggerSubject(self._suite.skill)] if needs_triggers(self._suite) else []
        self._report = structs.replace(
            self._report,
            already_guarded=sum(bool(passage.guarded_by) for passage in mapped.passages),
            left=sum(one.passage.digest not in missed.digests for one in unguarded[len(chosen) :]),
            runs=len(mapping.all_outcomes),
            scripted=mapping.scripted,
        )
        scratch = cleanup.enter_context(ScratchDirectory())
        rounds = Rounds(self._suite, self._drafter, self._run_study, scratch)
        rounds.obstacle = "; ".join(mapping.gate.reasons)
        try:
            await self._play(rounds, chosen, triggers)
        except (asyncio.CancelledError, KeyboardInterrupt):
            rounds.obstacle = "it was interrupted"
            report = self._finish(rounds, chosen, triggers)
            if self._options.on_interrupt:
                self._options.on_interrupt(report)
            raise
        except UserError as error:
            # Such as a skill that was edited meanwhile. The cases kept so far are still written.
            rounds.obstacle = str(error)
        if not rounds.obstacle:
            missed.add(subject.passage.digest for subject in chosen)
        return self._finish(rounds, chosen, triggers)

    async def _play(
        self, rounds: Rounds, passages: Sequence[DraftSubject], triggers: Sequence[DraftSubject]
    ) -> None:
        if rounds.obstacle or not (passages or triggers):
            return
        self._announce(len(passages))
        await self._drafter.plugin.connect()
        for number in range(_ROUNDS):
            waiting = [subject for subject in (*passages, *triggers) if subject.needs_a_draft]
            if rounds.obstacle or not waiting:
                return
            if number:
                self._options.on_plan(f"Redrafting {len(waiting):,} that missed")
            await rounds.play(waiting)

    def _announce(self, passages: int) -> None:
        size = len(self._suite.skill.instructions) + _PROMPT_CHARACTERS
        drafts, runs = passages, passages * 2 * RUNS_EACH_WAY
        subjects = count(passages, "passage")
        if needs_triggers(self._suite):
            drafts += 1
            runs += 2 * MOST_TRIGGERS * RUNS_EACH_WAY
            subjects += " and the description"
        costs = [
            (self._drafter.plugin.guess_cost(size), drafts),
            (self._target.runner.guess_cost(size), runs),
        ]
        cost = estimate_in_words([None if each is None else each * times for each, times in costs])
        self._options.on_plan(
            f"Plan: {self._drafter.name} drafts cases for {subjects}\n"
            f"  {count(drafts, 'draft')} and about {count(runs, 'run')} on {self._target.name}, "
            f"{cost}; one that misses is redrafted up to twice"
        )

    async def _run_study(
        self, study: Study, on_plan: Callable[[str], object] | None = None, **changed: Any
    ) -> RunReport:
        """Run under what is left of the one ceiling."""
        spend = self._spend
        if spend.ceiling is not None and not changed.get("dry_run"):
            if spend.spent >= spend.ceiling:
                raise UserError(CEILING)
            changed["max_spend_usd"] = spend.ceiling - spend.spent
        settings = self._settings.model_copy(update=changed)
        spends: list[Spend] = []
        listeners = Listeners(on_plan=on_plan, on_start=lambda so_far: spends.append(so_far.spend))
        try:
            return await pipeline.run(
                self._suite.skill.path,
                settings,
                make_participants(settings, self._options.runners, self._options.judge),
                listeners,
                study=study,
            )
        finally:
            for own in spends:
                spend.add(own.spent)
                spend.unpriced = spend.unpriced or own.unpriced

    def _finish(
        self, rounds: Rounds, passages: Sequence[PassageSubject], triggers: Sequence[TriggerSubject]
    ) -> DraftReport:
        for subject in triggers:
            subject.drop_unproven_near_misses()
        subjects: list[DraftSubject] = [*passages, *triggers]
        kept = [
            (subject.comment, attempt)
            for subject in subjects
            for attempt in subject.attempts
            if attempt.verdict == "kept"
        ]
        file = ""
        if kept:
            cases = [(comment, attempt.text) for comment, attempt in kept]
            names = {"drafter": self._drafter.name, "runner": self._target.name}
            file = well_formed(write_new_file(self._suite.skill, cases, **names).as_posix())
        report = structs.replace(
            self._report,
            file=file,
            passages=[
                DraftedPassage(
                    place=one.mapped.place, excerpt=one.mapped.excerpt, attempts=one.attempts
                )
                for one in passages
            ],
            triggers=[attempt for subject in triggers for attempt in subject.attempts],
            runs=self._report.runs + rounds.runs,
            spent_usd=self._spend.spent,
            cost_note=self._spend.unpriced,
            obstacle=rounds.obstacle,
        )
        report = encodable(report)
        return Masker(self._secrets.texts_in(report)).data(report)
