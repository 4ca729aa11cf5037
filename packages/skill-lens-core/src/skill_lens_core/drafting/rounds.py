"""One round of drafting: ask for each subject's cases, check them, and try those that are left."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from skill_lens_core.authoring.yaml_writer import to_yaml
from skill_lens_core.drafting.attempts import after_trial
from skill_lens_core.drafting.drafter import Drafter
from skill_lens_core.drafting.eval_file import eval_file_text
from skill_lens_core.drafting.replies import CaseData, Refused
from skill_lens_core.drafting.subjects import DraftSubject
from skill_lens_core.drafting.trial import Trial, trial_study
from skill_lens_core.errors import UserError
from skill_lens_core.loading.suites import load_suites
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.draft import Attempt
from skill_lens_core.models.report import RunReport
from skill_lens_core.models.skill import Suite
from skill_lens_core.text import shorten, well_formed

RunStudy = Callable[..., Awaitable[RunReport]]
"""Runs a study on the skill, with some settings changed."""

CEILING = "the spend ceiling was reached"
_QUOTED_REPLY_CHARACTERS = 2_000


class _Draft(NamedTuple):
    """A case that loads and does not leak."""

    subject: DraftSubject
    attempt: Attempt
    case: EvalCase


class Rounds:
    """Each round adds to its subjects' attempts. A draft is loaded like any other eval file."""

    def __init__(self, suite: Suite, drafter: Drafter, run_study: RunStudy, scratch: Path) -> None:
        self._skill, self._drafter, self._run_study = suite.skill, drafter, run_study
        self._file = scratch / "drafted.eval.yaml"
        self._names = {case.name for case in suite.cases}
        self.runs = 0
        self.obstacle = ""

    async def play(self, subjects: Sequence[DraftSubject]) -> None:
        requests = (self._drafter.ask(*subject.request()) for subject in subjects)
        replies = await _all_of([asyncio.create_task(request) for request in requests])
        drafts: list[_Draft] = []
        names = set(self._names)
        for subject, reply in zip(subjects, replies, strict=True):
            if reply is None:
                self.obstacle = CEILING
            elif reply.error:
                reason = f"the drafting model failed: {reply.error}"
                subject.attempts.append(Attempt(verdict="errored", reason=reason))
            else:
                drafts += await self._drafts_in(reply.text, subject, names)
        if all(reply and reply.error and not reply.text for reply in replies):
            self.obstacle = subjects[0].attempts[-1].reason
        await self._try([draft for draft in drafts if await self._can_run(draft)])

    async def _drafts_in(self, reply: str, subject: DraftSubject, names: set[str]) -> list[_Draft]:
        try:
            cases = subject.cases_in(reply)
        except Refused as refused:
            text = well_formed(shorten(reply, _QUOTED_REPLY_CHARACTERS))
            subject.attempts.append(
                Attempt(verdict=refused.verdict, reason=str(refused), text=text)
            )
            return []
        drafts = []
        for data in cases:
            data = _with_a_free_name(data, names)
            attempt = Attempt(verdict="untried", name=data["name"], text=to_yaml(data))
            try:
                case = self._loaded(attempt)
                attempt = replace(attempt, task=case.prompts[0])
                if leak := await subject.leak_in(case):
                    raise Refused("leaks_its_answer", leak)
                drafts.append(_Draft(subject, attempt, case))
            except Refused as refused:
                subject.attempts.append(
                    replace(attempt, verdict=refused.verdict, reason=str(refused))
                )
        return drafts

    def _loaded(self, attempt: Attempt) -> EvalCase:
        loaded = load_suites(self._skill.path, evals=self._written([attempt]))
        if loaded.problems:
            raise Refused("malformed", "; ".join(problem.message for problem in loaded.problems))
        (case,) = loaded.suites[0].cases
        if not case.checks:
            raise Refused("malformed", "it has no checks")
        return case

    async def _can_run(self, draft: _Draft) -> bool:
        """Whether this machine would run it, so that one case cannot refuse all the others."""
        if not (draft.case.needs_sandbox or draft.case.needs_a_judge or draft.case.tools):
            return True
        try:
            await self._run_study(trial_study({}), dry_run=True, **self._settings_for([draft]))
        except UserError as error:
            reason = "; ".join(problem.message for problem in error.problems)
            draft.subject.attempts.append(
                replace(draft.attempt, verdict="cannot_run", reason=reason)
            )
            return False
        return True

    async def _try(self, drafts: Sequence[_Draft]) -> None:
        trials = {draft.attempt.name: Trial(draft.subject.index) for draft in drafts}
        try:
            if drafts and not self.obstacle:
                await self._run_study(trial_study(trials), **self._settings_for(drafts))
        finally:
            # After an interrupt too, since the cases that were kept have been paid for.
            for draft in drafts:
                trial = trials[draft.attempt.name]
                draft.subject.attempts.append(after_trial(draft.attempt, trial))
                self.runs += trial.agent_runs
                if trial.verdict == "kept":
                    self._names.add(draft.attempt.name)
        if any(trial.verdict == "untried" for trial in trials.values()):
            self.obstacle = self.obstacle or CEILING
        elif trials and all(trial.met_an_outage for trial in trials.values()):
            self.obstacle = f"the runner kept failing: {drafts[0].subject.attempts[-1].reason}"

    def _settings_for(self, drafts: Sequence[_Draft]) -> dict[str, Any]:
        settings: dict[str, Any] = {"evals": self._written([draft.attempt for draft in drafts])}
        if any(draft.case.needs_sandbox for draft in drafts):
            # Nobody has read these commands yet, so they never run unconfined.
            settings["script_sandbox"] = "required"
        return settings

    def _written(self, attempts: Sequence[Attempt]) -> Path:
        self._file.write_text(eval_file_text(("", attempt.text) for attempt in attempts), "utf-8")
        return self._file


def _with_a_free_name(data: CaseData, names: set[str]) -> CaseData:
    name, number = data["name"], 1
    while name in names:
        number += 1
        name = f"{data['name']} ({number})"
    names.add(name)
    return {"name": name} | data | {"name": name}


async def _all_of(tasks: list[asyncio.Task[Any]]) -> list[Any]:
    """Their results. If one raises, the others must stop spending."""
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
