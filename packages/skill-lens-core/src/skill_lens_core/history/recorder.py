"""Record a run in the store: its report, its part in the history, and what it confirmed."""

import time
from dataclasses import replace

from skill_lens_core.cache.content_keys import ContentKeys
from skill_lens_core.cache.keys import digest_of
from skill_lens_core.cache.run_inputs import readable_settings
from skill_lens_core.environment.digests import FileDigests
from skill_lens_core.errors import Problem
from skill_lens_core.git.checkout import Checkouts
from skill_lens_core.history.suites import SuiteNames
from skill_lens_core.llm.chat import ModelChoice
from skill_lens_core.models.report import RunReport
from skill_lens_core.models.results import CANDIDATE
from skill_lens_core.models.settings import GradingSettings, Settings
from skill_lens_core.planning.plan import Plan
from skill_lens_core.store.observations import SuiteFacts, observations_in
from skill_lens_core.store.store import Store

_DIGEST_CHARACTERS = 6


class Recorder:
    """Make it before the run starts, so that it notes the files that were played."""

    def __init__(self, plan: Plan, store: Store, digests: FileDigests, *, is_merge: bool) -> None:
        self._plan, self._store, self._is_merge = plan, store, is_merge
        self._started = time.time()
        settings, names = plan.settings, SuiteNames(plan.settings)
        # Tasks from the command line are no suite to follow, and a shard waits for its merge.
        played = () if settings.tasks or plan.slice else plan.selection.suites
        labels = {suite.label for suite in played}
        suites = [suite for suite in plan.loaded.suites if suite.label in labels]
        self._roots = {suite.label: names.repository_of(suite) for suite in suites}
        self.checkouts = Checkouts(filter(None, self._roots.values()))
        self._facts = {suite.label: names.facts_of(suite) for suite in suites}
        self._note_versions(digests)

    def record(self, report: RunReport) -> list[Problem]:
        """Returns the store's notices."""
        targets, judge = self._plan.participants.targets, _judge_of(self._plan)
        observations = observations_in(
            report,
            {label: self._with_its_commit(label) for label in self._facts},
            started=self._started,
            settings={
                name: _settings_digest(one.settings, one.runner.name, judge)
                for name, one in targets.items()
            },
            is_merged=self._is_merge,
        )
        self._store.keep_report(report, observations)
        has_regressed = any(skill.verdict == "regressed" for skill in report.skill_verdicts)
        if has_regressed or (report.change and report.change.failing_new):
            self._store.pins.pin_those_used()
        return self._store.notices

    def _note_versions(self, file_digests: FileDigests) -> None:
        """Give each case that will run the digests of its skills and of itself."""
        plan = self._plan
        keys = ContentKeys(plan.loaded.private_files, plan.settings, file_digests)
        for item in plan.items:
            facts = self._facts.get(item.id.skill_name)
            if facts and item.id.arm == CANDIDATE and facts.cases.get(item.case.name) == "":
                digests = keys.skills(item), keys.asked(item.case)
                facts.cases[item.case.name] = " ".join(one[:_DIGEST_CHARACTERS] for one in digests)

    def _with_its_commit(self, label: str) -> SuiteFacts:
        facts = self._facts[label]
        if (root := self._roots[label]) is None:
            return facts
        checkout = self.checkouts.by_root[root]
        return replace(facts, commit=checkout.commit, dirty=checkout.is_dirty_for(facts.path))


def _judge_of(plan: Plan) -> list[str]:
    """The judge, with the model that it borrows, which a target's own settings need not show."""
    judge, choice = plan.participants.judge, plan.participants.judge_choice
    cases = (case for suite in plan.loaded.suites for case in suite.cases)
    if judge is None or choice is None or not any(case.needs_a_judge for case in cases):
        return []
    return [judge.name, choice.borrowed_model, ModelChoice.for_judge(choice.settings).base_url]


def _settings_digest(settings: Settings, runner: str, judge: list[str]) -> str:
    grading = settings.model_dump(mode="json", include=set(GradingSettings.model_fields))
    return digest_of(readable_settings(settings, runner), grading, *judge)[:_DIGEST_CHARACTERS]
