"""How each case stands in a run that gates a change: new, accepted, or blocked on both sides."""

from collections.abc import Sequence

from skill_lens_core.comparison.pairs import Pair, pair_up
from skill_lens_core.models.comparison import CheckKey, against_the_contract
from skill_lens_core.models.results import BASELINE, Outcome
from skill_lens_core.planning.change import CaseEdit
from skill_lens_core.planning.plan import Plan


def edit_of(pair: Pair, plan: Plan) -> CaseEdit | None:
    return plan.change.edits.get((pair.skill_name, pair.case_name)) if plan.change else None


def unshared_checks(pair: Pair, plan: Plan) -> frozenset[CheckKey]:
    """The checks that only one of today's case and the base's has."""
    edit = edit_of(pair, plan)
    return (edit.added | edit.removed) - edit.altered if edit else frozenset()


def is_accepted(pair: Pair, plan: Plan) -> bool:
    return bool(plan.change and plan.change.accepted_by(pair.skill_name, pair.case_name))


def is_new(pair: Pair, plan: Plan) -> bool:
    """Whether the case must work by itself, as the base has nothing to compare it with."""
    if not plan.change or not plan.whole.settings.gates_a_change:
        return False
    is_added = (pair.skill_name, pair.case_name) in plan.change.new_cases
    return is_added or (_base_cannot_play(pair, plan) and not is_blocked_on_both_sides(pair))


def _base_cannot_play(pair: Pair, plan: Plan) -> bool:
    """Whether the base's runs errored for a reason that the change may be there to mend.

    That is a model that has been retired, a key that is gone, or a case that could not run.
    """
    runs = pair.control
    if not runs or runs.scored or any(run.error_is_transient for run in runs):
        return False
    may_be_mended = plan.participants.base_targets or edit_of(pair, plan)
    return bool(may_be_mended) or all(run.was_blocked for run in runs)


def binding_contracts(outcomes: Sequence[Outcome], plan: Plan) -> list[Pair]:
    """The removed and edited cases that today's skills are held to, each beside the base's runs.

    One error in the base's run excuses nothing, since that run can be made again.
    """
    if not plan.change:
        return []
    base_runs = [run for run in outcomes if run.arm == BASELINE]
    never_answered = all(run.error and not run.error_is_transient for run in base_runs)
    if plan.participants.base_targets and never_answered:
        return []
    contracts = []
    for pair in pair_up(outcomes, against_the_contract(plan.target_names)):
        is_blocked = all(run.was_blocked for run in pair.control)
        if pair.treatment and not is_accepted(pair, plan) and not (pair.control and is_blocked):
            contracts.append(pair)
    return contracts


def is_blocked_on_both_sides(pair: Pair) -> bool:
    runs = (*pair.treatment, *pair.control)
    return bool(pair.treatment and pair.control) and all(run.was_blocked for run in runs)


def cannot_finish_on_either_side(pair: Pair) -> bool:
    """Whether each run was blocked or failed at one of our limits, so that it shows nothing."""
    runs = (*pair.treatment, *pair.control)
    has_both_sides = bool(pair.treatment and pair.control)
    return has_both_sides and all(run.was_blocked or run.fixed_limit for run in runs)
