"""The part of a report that is about the change since a base commit."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from skill_lens_core.comparison.cases import case_record, failed_check_names
from skill_lens_core.comparison.pairs import Pair, pair_up
from skill_lens_core.comparison.standing import (
    binding_contracts,
    cannot_finish_on_either_side,
    is_accepted,
    is_blocked_on_both_sides,
)
from skill_lens_core.models.comparison import against_the_contract
from skill_lens_core.models.report import CaseRecord, RunReport
from skill_lens_core.models.results import CONTRACT, Outcome
from skill_lens_core.planning.plan import Plan


def failing_before(pairs: Sequence[Pair]) -> list[CaseRecord]:
    """The cases that could run on neither side, or in which a check never held on either."""
    records = []
    for pair in pairs:
        if is_blocked_on_both_sides(pair):
            records.append(replace(case_record(pair), checks=["blocked"]))
        elif pair.treatment.failed and pair.control.failed:
            first, *others = (
                list(failed_check_names(run))
                for run in (*pair.treatment.scored, *pair.control.scored)
            )
            if checks := [name for name in first if all(name in failed for failed in others)]:
                records.append(replace(case_record(pair), checks=checks))
    return records


def accepted_failures(plan: Plan, outcomes: Sequence[Outcome]) -> list[CaseRecord]:
    """The accepted cases that did not pass on today's skills, in today's form or the base's."""
    if not plan.change or not plan.change.accepted:
        return []
    records = []
    for pair in pair_up(outcomes, [*plan.comparisons, *against_the_contract(plan.target_names)]):
        name = plan.change.accepted_by(pair.skill_name, pair.case_name)
        if name and pair.treatment.passed < len(pair.treatment):
            is_former = pair.comparison.treatment.variant == CONTRACT
            runs = len(pair.treatment)
            records.append(
                replace(case_record(pair), runs=runs, accepted_by=name, loosened=is_former)
            )
    return records


def wholly_blocked(plan: Plan, pairs: Sequence[Pair]) -> list[Pair]:
    """One case of each changed skill of which none could run, so that a pass would mean nothing."""
    if not plan.settings.gates_a_change:
        return []
    counted = [pair for pair in pairs if not is_accepted(pair, plan)]
    blocked = {pair.skill_name: pair for pair in counted if cannot_finish_on_either_side(pair)}
    played = {
        pair.skill_name for pair in pairs if pair.control and not cannot_finish_on_either_side(pair)
    }
    return [pair for name, pair in blocked.items() if name not in played]


def counted_runs(plan: Plan, pairs: Sequence[Pair]) -> list[Outcome]:
    """The candidate's planned runs, less those of cases that are accepted or never could run."""
    runs: list[Outcome] = []
    for pair in pairs:
        if not is_accepted(pair, plan) and not is_blocked_on_both_sides(pair):
            runs += pair.treatment
    return runs


def errors_in_retired_cases(plan: Plan, report: RunReport) -> Iterator[Outcome]:
    """The errored runs of removed or edited cases on today's skills, where the base's did run."""
    if not report.change or not report.change.outcomes:
        return
    outcomes = [*report.outcomes, *report.change.outcomes]
    intended = {(case.skill_name, case.case_name, case.runner) for case in report.change.intended}
    for pair in binding_contracts(outcomes, plan):
        # A case that errors on both sides may be one that the change is there to remove or mend.
        errors_on_both = not pair.control.scored and not any(
            run.error_is_transient for run in pair.control
        )
        if not errors_on_both and (pair.skill_name, pair.case_name, pair.runner) not in intended:
            yield from (run for run in pair.treatment if run.status == "errored")
