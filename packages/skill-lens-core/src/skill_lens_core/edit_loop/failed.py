"""`--failed`: narrow a run to the cases that did not pass when they last ran."""

import os

from skill_lens_core.conclusion.targets import described_targets
from skill_lens_core.errors import Problem, UserError
from skill_lens_core.git.tracking import tracked_store_problem
from skill_lens_core.history.suites import SuiteNames
from skill_lens_core.models.settings import Settings
from skill_lens_core.planning.case_ids import case_id
from skill_lens_core.planning.plan import Plan
from skill_lens_core.store.database import FILE_NAME
from skill_lens_core.store.store import Store
from skill_lens_core.text import count, well_formed

_NONE_FAILED = "none of these cases is on record as failing here, so all of them are run"


async def settings_for_the_failed(whole: Plan) -> tuple[Settings, list[Problem]]:
    """The settings of a new attempt at the plan's failed cases, and notices that say so.

    With none, every case stays, so that an empty store cannot pass a run by giving it no work.
    """
    settings = whole.settings
    assert settings.store_directory is not None
    if problem := await tracked_store_problem(settings.store_directory):
        raise UserError(problem)
    failed: list[str] = []
    notices: list[Problem] = []
    if os.path.isfile(settings.store_directory / FILE_NAME):
        with Store(settings.store_directory) as store:
            failed, notices = _cases_to_run(whole, store), store.notices
    text = _NONE_FAILED
    if failed:
        settings = settings.model_copy(update={"only": failed, "fresh": True})
        cases = count(sum(len(suite.cases) for suite in whole.selection.suites), "case")
        text = f"a new attempt at the {len(failed):,} of {cases} that did not pass last time"
    return settings, [Problem(f"--failed: {text}", topic="selection"), *notices]


def _cases_to_run(plan: Plan, store: Store) -> list[str]:
    """The ids of the selected cases that did not pass on some target, if any of them failed.

    That takes in those that never ran, as after a spend ceiling. Else mending one would look green.
    """
    names = SuiteNames(plan.settings)
    targets = [one for one in described_targets(plan.participants) if not one.baseline_of]
    unpassed, has_failed = [], False
    for suite in plan.selection.suites:
        facts = names.facts_of(suite)
        on_record = [store.history.verdicts(facts.series_on(target)) for target in targets]
        for case in suite.cases:
            verdicts = {record.get(well_formed(case.name)) for record in on_record}
            has_failed = has_failed or False in verdicts
            if verdicts != {True}:
                unpassed.append(case_id(suite.label, case.name))
    return unpassed if has_failed else []
