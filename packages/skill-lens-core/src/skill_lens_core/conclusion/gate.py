"""The gate: whether the run passes, with every reason that it does not. It is decided only here."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from skill_lens_core.comparison.pairs import Pair, pass_rates, pooled
from skill_lens_core.comparison.phrases import (
    CUT_SHORT,
    OBSTACLES,
    describe_change,
    failed_control_sentences,
    skill_title,
)
from skill_lens_core.comparison.scores import mean_score, score_delta, score_delta_after_a_drop
from skill_lens_core.comparison.summary import rates_by_skill
from skill_lens_core.models.report import EVERY_SKILL, Confirmation, Gate, RunReport, SkillVerdict
from skill_lens_core.models.results import CANDIDATE
from skill_lens_core.planning.plan import Plan
from skill_lens_core.text import count


def decide(plan: Plan, report: RunReport, pairs: Sequence[Pair]) -> Gate:
    """The gate of a report that has all its figures and findings."""
    if report.interrupted or plan.settings.dry_run:
        return _unfinished(report)
    if plan.slice:
        return _of_one_shard(plan, report)
    reasons = [
        *failed_control_sentences(report),
        *_pass_rate(plan, report),
        *_errors(plan, report),
        *_ceiling(plan, report),
        *_per_skill(plan, report),
        *_min_delta(plan, report, pairs),
    ]
    return Gate(passed=not reasons, exit_code=1 if reasons else 0, reasons=reasons)


def _unfinished(report: RunReport) -> Gate:
    cause = "the run was interrupted" if report.interrupted else "this was a dry run"
    left = len(report.not_run)
    if report.confirmation:
        left += len(report.confirmation.not_run)
    return Gate(passed=False, exit_code=1, reasons=[f"{cause}, with {count(left, 'run')} not done"])


def _of_one_shard(plan: Plan, report: RunReport) -> Gate:
    """A shard never passes, and fails only if the whole run must."""
    planned = sum(item.id.arm == CANDIDATE for item in plan.whole.items)
    lost, least = report.summary.total - report.summary.passed, plan.settings.min_pass_rate
    fatal = []
    if lost and _under(Fraction(planned - lost, planned), least):
        missed = f"{lost:,} of the whole run's {planned:,} did not pass"
        fatal.append(f"min_pass_rate of {_percent(least)} is out of reach: {missed}")
    fatal += _errors(plan, report)
    if fatal:
        return Gate(passed=False, exit_code=1, reasons=fatal)
    name = f"shard {plan.settings.shard}"
    waiting = f"this is {name}; `skill-lens merge` decides, from every shard's JSON report"
    return Gate(passed=False, exit_code=0, reasons=[waiting])


def _under(rate: Fraction, threshold: float) -> bool:
    """Whether a rate misses a threshold. It is rounded once, as that was, so meeting it passes."""
    return float(rate) < threshold


def _percent(rate: Fraction | float) -> str:
    return f"{float(rate) * 100:.6g}%"


def _no_skill_changed(plan: Plan) -> bool:
    """Whether `changed_since` left nothing to run."""
    return bool(plan.selection.unchanged) and not plan.items


def _pass_rate(plan: Plan, report: RunReport) -> Iterator[str]:
    summary, least = report.summary, plan.settings.min_pass_rate
    if _no_skill_changed(plan):
        return
    if not summary.total:
        yield f"no eval cases ran: {_why_nothing_ran(plan, report)}"
    elif _under(Fraction(summary.passed, summary.total), least):
        passed = f"{summary.passed:,} of {summary.total:,} passed"
        yield f"the pass rate is under min_pass_rate of {_percent(least)}: {passed}"


def _errors(plan: Plan, report: RunReport) -> Iterator[str]:
    if plan.settings.fail_on_error and report.summary.errored:
        yield f"{count(report.summary.errored, 'run')} errored"


def _why_nothing_ran(plan: Plan, report: RunReport) -> str:
    if report.not_run:
        return "the spend ceiling stopped them all"
    if plan.selection.case_filtered:
        return f"no case matched --case {plan.settings.case!r}"
    if plan.selection.tag_filtered:
        return f"no case matched --tag {', '.join(plan.settings.tags)}"
    if plan.selection.skipped:
        return "no skill has any; `skill-lens init` writes a starter suite"
    return "no skills were found"


def _ceiling(plan: Plan, report: RunReport) -> Iterator[str]:
    if (ceiling := report.spend_ceiling) is None:
        return
    name = f"the spend ceiling of ${ceiling.max_spend_usd:g}"
    if ceiling.unpriced:
        yield f"the spend ceiling met spend that it could not price: {ceiling.unpriced}"
    if report.not_run:
        yield f"{name} left {count(len(report.not_run), 'run')} unfinished"
    elif report.confirmation and _left_in_doubt(report.confirmation, plan.settings.min_delta or 0):
        yield f"{name} {CUT_SHORT}"


def _left_in_doubt(confirmation: Confirmation, min_delta: float) -> bool:
    """Whether runs that were not made could have mattered. A gain nobody asked for does not."""
    unsettled = any(skill.unsettled for skill in confirmation.skills)
    matters = min_delta > 0 or unsettled or confirmation.verdict == "regressed"
    return bool(confirmation.not_run) and matters


def _per_skill(plan: Plan, report: RunReport) -> Iterator[str]:
    if not plan.settings.per_skill_min:
        return
    rates = rates_by_skill(report.outcomes)
    for name, least in plan.settings.per_skill_min.items():
        if name in plan.selection.unchanged:
            continue
        # Skills that share a name have labels that add their paths.
        suites = plan.selection.suites
        labels = [suite.label for suite in suites if name in (suite.label, suite.skill.name)]
        # A skill that is missing is a failure, unless the run is of some named cases alone.
        if not labels and not plan.settings.only:
            labels = [name]
        for label in labels:
            if label not in rates:
                yield f"{label} has a per_skill_min, but is unknown, empty or filtered out"
            elif _under(rates[label], least):
                rate = _percent(rates[label])
                yield f"{label} passed {rate}, under its per_skill_min of {_percent(least)}"


def _min_delta(plan: Plan, report: RunReport, pairs: Sequence[Pair]) -> Iterator[str]:
    least = plan.settings.min_delta
    if least is None or _no_skill_changed(plan):
        return
    if least <= 0 and _has_no_earlier_version_that_differs(plan):
        return
    comparable = [pair for pair in pairs if not pair.exclusion_reason]
    if not any(pair.control for pair in pairs):
        yield "min_delta is set, but no baseline arm ran"
    elif not comparable:
        yield "min_delta is set, but no case is comparable between the arms"
    else:
        for comparison in plan.comparisons:
            own = [pair for pair in comparable if pair.comparison == comparison]
            if not own:
                yield f"min_delta is set, but no case is comparable under {comparison.name}"
            elif report.confirmation:
                yield from _verdicts(plan, report.confirmation, own, least)
                yield from _uncompared([pair for pair in pairs if pair.comparison == comparison])
    for note in plan.baseline_notes:
        if note.kind == "unavailable":
            yield f"min_delta is set, but {note.skill_name} has no baseline: {note.reason}"


def _has_no_earlier_version_that_differs(plan: Plan) -> bool:
    """A pull request that edits no skill cannot have made one worse."""
    skipped = [note.skill_name for note in plan.baseline_notes if note.kind == "skipped"]
    if skipped == [EVERY_SKILL]:
        return True
    return bool(plan.settings.baseline_ref) and len(skipped) == len(plan.selection.suites)


def _uncompared(pairs: Sequence[Pair]) -> Iterator[str]:
    """A skill with failures, and errors in place of every comparison, may have got worse."""
    compared = {pair.skill_name for pair in pairs if pair.stopped_by or not pair.exclusion_reason}
    failing = {pair.skill_name: pair for pair in pairs if pair.control and pair.treatment.failed}
    for name, pair in failing.items():
        if name not in compared:
            why = f"under {pair.runner}, as {pair.exclusion_reason}"
            yield f"min_delta is set, but no case of {name} is comparable {why}"


def _verdicts(
    plan: Plan, confirmation: Confirmation, pairs: Sequence[Pair], least: float
) -> Iterator[str]:
    """The reasons from the one comparison of `pairs`. Each skill answers for its own drop."""
    name = pairs[0].runner
    names = [comparison.name for comparison in plan.comparisons]
    skills = [skill for skill in confirmation.skills if skill.runner == name]
    for skill in skills:
        if skill.verdict == "regressed" and not _is_tolerated(skill, plan, confirmation, pairs):
            yield describe_change(skill, names, plan.settings.baseline_kind)
        elif skill.unsettled == "errors" and least <= 0 and plan.settings.fail_on_error:
            yield f"{skill_title(skill, names)} may have regressed, but {OBSTACLES['errors']}"
    verdicts = {skill.verdict for skill in skills}
    if least <= 0 or "regressed" in verdicts:
        return
    if plan.settings.delta_metric == "score":
        change = score_delta(pairs) or 0.0
        before = mean_score(pooled(pairs)[1].scored) or 0.0
        observed = f"{name} has a score delta of {change:+.4g}"
        baseline = f"scores {_percent(before)}"
        is_out_of_reach = before + least > 1
    else:
        new_rate, old_rate = pass_rates(pairs)
        change = float(new_rate - old_rate)
        observed = f"{name} has a delta of {change:+.4g}"
        baseline = f"passes {_percent(old_rate)}"
        is_out_of_reach = _under(1 - old_rate, least)
    if "improved" not in verdicts:
        advice = f"about {confirmation.runs_to_settle:,} runs would settle it, so raise --repeat"
        if is_out_of_reach:
            advice = f"the baseline already {baseline}, so add harder cases"
        yield f"{observed}, and no gain is confirmed for min_delta {least:g}; {advice}"
    elif change < least:
        yield f"{observed}, under min_delta {least:g}"


def _is_tolerated(
    skill: SkillVerdict, plan: Plan, confirmation: Confirmation, pairs: Sequence[Pair]
) -> bool:
    """Whether a skill that regressed is still within a negative `min_delta`."""
    least = plan.settings.min_delta or 0.0
    if least >= 0:
        return False
    if plan.settings.delta_metric == "score":
        return score_delta_after_a_drop(skill, pairs, confirmation.outcomes) >= least
    return skill.delta >= least
