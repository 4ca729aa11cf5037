"""The coverage experiment: take passages out of a skill, and see which cases notice."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from math import fsum, log2
from pathlib import Path

from msgspec import structs

from skill_lens_core.cache.forecast import cost_in_words, why_run
from skill_lens_core.cache.store_experiment import StoreExperiment
from skill_lens_core.errors import Problem, Problems
from skill_lens_core.experiments.coverage.case_search import CaseSearch
from skill_lens_core.experiments.coverage.cuts import CutVersions, skills_under_test
from skill_lens_core.experiments.coverage.findings import case_coverage, skill_coverage
from skill_lens_core.experiments.coverage.passages import SplitSkill
from skill_lens_core.experiments.coverage.stored_map import Expectations, StoredMaps
from skill_lens_core.metering.spend import round_usd
from skill_lens_core.models.coverage import Coverage
from skill_lens_core.models.report import RunReport
from skill_lens_core.models.results import CANDIDATE, ItemId, Outcome
from skill_lens_core.models.settings import Settings
from skill_lens_core.models.skill import Skill, Suite
from skill_lens_core.planning.experiment import Quote
from skill_lens_core.planning.plan import Plan, WorkItem
from skill_lens_core.stats.needs import Expectation
from skill_lens_core.text import count

MOST_PASSAGES = 2_000
_STILL_HOLDS = 0.97
"""The probability that a check needs the same passages after an edit."""
_RUNS_FROM_A_MAP = 2


class CoverageExperiment(StoreExperiment):
    """Searches for the passages that each case needs. The cases proceed side by side."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self._splits: dict[Path, SplitSkill] = {}
        self._sources: dict[Path, list[str]] = {}
        self._searches: list[CaseSearch] | None = None
        self._batch: list[tuple[CaseSearch, WorkItem]] = []
        self._runs_made = 0

    @classmethod
    def may_add_runs(cls, settings: Settings, planned_outcomes: Sequence[Outcome]) -> bool:
        return True

    def problems(self) -> list[Problem]:
        problems = Problems()
        for suite in self._suites:
            with problems.collect():
                passages = sum(len(self._split(one).passages) for one in skills_under_test(suite))
                if passages > MOST_PASSAGES:
                    message = f"has {passages:,} passages; coverage takes at most {MOST_PASSAGES:,}"
                    problems.append(Problem(message, suite.skill.path))
        return problems

    def announcement(self) -> str:
        likely: list[WorkItem] = []
        for versions in self._versions:
            if not self.plan.why_blocked(versions.item):
                likely += [versions.item] * self._likely_runs(versions)
        likely = likely[: self.plan.settings.max_extra_runs]
        if not likely:
            return ""
        cost = cost_in_words(likely, self.plan, self.cache)
        return f"then about {count(len(likely), 'run')} with passages taken out, {cost}"

    def _likely_runs(self, versions: CutVersions) -> int:
        item = versions.item
        stored = self._maps.of(item.skill.name, item.case, item.id.runner)
        is_current = stored and stored.version == self.cache.keys.skills(item)
        if stored and stored.is_whole and is_current and not why_run(item, self.cache):
            return 0
        if self._start_for(versions):
            return _RUNS_FROM_A_MAP
        # This fits the simulation, from 20 passages to 200.
        return round(3 + 2.3 * log2(len(versions.passages) + 1))

    def next_batch(self, planned_outcomes: Sequence[Outcome]) -> list[WorkItem]:
        if self._searches is None:
            self._searches = self._start(planned_outcomes)
            self._batch = [
                (one, one.versions.idle_item()) for one in self._searches if not one.obstacle
            ]
            if self._batch:
                return [item for _, item in self._batch]
        self._batch, most = [], self.plan.settings.max_extra_runs
        for search in self._searches:
            if most is not None and self._runs_made >= most:
                search.give_up(f"max_extra_runs ({most}) was reached")
            elif item := search.next_item(self.plan.settings.repeat, self.scratch):
                self._batch.append((search, item))
                self._runs_made += 1
        return [item for _, item in self._batch]

    def _start(self, planned_outcomes: Sequence[Outcome]) -> list[CaseSearch]:
        by_case: dict[ItemId, list[Outcome]] = defaultdict(list)
        for outcome in planned_outcomes:
            by_case[structs.replace(outcome.item_id, repeat_index=0)].append(outcome)
        searches = [
            CaseSearch(versions, by_case[versions.item.id], self._start_for(versions))
            for versions in self._versions
        ]
        for search in searches:
            self._keep_if_settled(search)
        return searches

    def record(self, outcomes: Sequence[Outcome | None]) -> None:
        for (search, item), outcome in zip(self._batch, outcomes, strict=True):
            if item.is_idle:
                search.passes_doing_nothing = outcome is not None and outcome.status == "passed"
            else:
                search.record(outcome)
                self._keep_if_settled(search)

    def _keep_if_settled(self, search: CaseSearch) -> None:
        if search.needs.is_settled:
            causes = search.needs.causes.items()
            self._maps.keep(
                search.versions.item,
                search.versions.passages,
                found={check: Expectation(cause, _STILL_HOLDS) for check, cause in causes},
                started_from=search.started_from,
                is_whole=True,
            )

    async def mask(self, quote: Quote) -> None:
        for skill in self._skills.values():
            source = self._split(skill).source
            lines = source.split("\n")
            if await quote(source, source) != source:
                lines = [await quote(line, source) for line in lines]
            self._sources[skill.path] = lines

    def add_findings(self, report: RunReport) -> RunReport:
        searches = self._searches
        if searches is None:
            searches = [CaseSearch(versions, [], {}) for versions in self._versions]
        for search in searches:
            search.stop()
        by_skill: dict[tuple[Path, str], list[CaseSearch]] = defaultdict(list)
        for search in searches:
            for split in search.versions.splits:
                by_skill[split.skill.path, search.id.runner].append(search)
        skills = [
            skill_coverage(
                label,
                target,
                self._split(skill),
                self._sources[skill.path],
                by_skill[skill.path, target],
            )
            for label, skill in self._skills.items()
            for target in self.plan.target_names
        ]
        outcomes = [outcome for search in searches for outcome in search.outcomes]
        settings = self.plan.settings
        coverage = Coverage(
            skills=skills,
            cases=[case_coverage(search) for search in searches],
            is_filtered=bool(settings.tags or settings.case or settings.only),
            outcomes=outcomes,
            total_tokens=sum(outcome.tokens for outcome in outcomes),
            total_cost_usd=round_usd(fsum(outcome.total_cost_usd for outcome in outcomes)),
        )
        return structs.replace(report, coverage=coverage)

    def _start_for(self, versions: CutVersions) -> Expectations:
        if self.plan.settings.fresh:
            return {}
        return self._maps.start_for(versions.item, versions.passages)

    @cached_property
    def _suites(self) -> list[Suite]:
        """Those that run, and those with no cases, of which nothing is guarded."""
        selection = self.plan.selection
        empty = set(selection.skipped)
        return [*selection.suites, *(one for one in self.plan.loaded.suites if one.label in empty)]

    @cached_property
    def _skills(self) -> dict[str, Skill]:
        """The skills to report on, by label."""
        paths = {skill.path for suite in self._suites for skill in skills_under_test(suite)}
        present = (suite for suite in self.plan.loaded.suites if not suite.skill.absent)
        return {suite.label: suite.skill for suite in present if suite.skill.path in paths}

    @cached_property
    def _versions(self) -> list[CutVersions]:
        """For each case and target. One that ends once a skill is chosen sees no passage."""
        suites = {suite.label: suite for suite in self.plan.selection.suites}
        return [
            CutVersions(item, suites[item.id.skill_name], self._split)
            for item in self.plan.items
            if item.id.arm == CANDIDATE and not item.id.repeat_index and not item.case.stop_on_load
        ]

    def _split(self, skill: Skill) -> SplitSkill:
        if skill.path not in self._splits:
            self._splits[skill.path] = SplitSkill(skill)
        return self._splits[skill.path]

    @cached_property
    def _maps(self) -> StoredMaps:
        return StoredMaps(self.cache)
