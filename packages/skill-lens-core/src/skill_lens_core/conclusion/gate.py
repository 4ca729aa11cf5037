"""The gate: whether the run passes, with every reason that it does not. It is decided only here."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from skill_lens_core.comparison.pairs import Pair, Runs, pass_rates, pooled
from skill_lens_core.comparison.phrases import (
    CUT_SHORT,
    OBSTACLES,
    describe_change,
    describe_new_failure,
    failed_control_sentences,
    skill_title,
)
from skill_lens_core.comparison.scores import mean_score, score_delta, score_delta_after_a_drop
from skill_lens_core.comparison.standing import is_accepted, is_blocked_on_both_sides, is_new
from skill_lens_core.comparison.summary import rates_by_skill
from skill_lens_core.conclusion.change import counted_runs, errors_in_retired_cases, wholly_blocked
from skill_lens_core.conclusion.coverage import coverage_reasons
from skill_lens_core.conclusion.targets import one_model_in_both_arms
from skill_lens_core.models.report import (
    EVERY_SKILL,
    BaselineNote,
    CaseRecord,
    Confirmation,
    Gate,
    RunReport,
    SkillVerdict,
)
from skill_lens_core.models.results import CANDIDATE, Outcome
from skill_lens_core.planning.case_ids import name_to_accept
from skill_lens_core.planning.plan import Plan
from skill_lens_core.text import count, shorten

_CAUSE_CHARACTERS = 200


def decide(plan: Plan, report: RunReport, pairs: Sequence[Pair]) -> Gate:
    """The gate of a report that has all its figures and findings."""
    if report.interrupted or plan.settings.dry_run:
        return _unfinished(report)
    if report.coverage:
        reasons = [*coverage_reasons(plan.settings, report.coverage), *_ceiling(plan, report)]
        return Gate(passed=not reasons, exit_code=1 if reasons else 0, reasons=reasons)
    runs = _candidate_runs(plan, report, pairs)
    if plan.slice:
        return _of_one_shard(plan, report, runs)
    reasons = [
        *failed_control_sentences(report),
        *_pass_rate(plan, report, runs),
        *_errors(plan, report, runs),
        *_ceiling(plan, report),
        *_per_skill(plan, report, runs),
        *_min_delta(plan, report, pairs),
    ]
    if report.change:
        reasons += (
            describe_new_failure(case, report.runners) for case in report.change.failing_new
        )
    return Gate(passed=not reasons, exit_code=1 if reasons else 0, reasons=reasons)


def names_to_accept(plan: Plan, report: RunReport, pairs: Sequence[Pair]) -> list[str]:
    """The cases and skills that fail the gate, as `--accept` takes them."""
    assert report.change is not None
    cases: list[CaseRecord | Outcome] = [*report.change.failing_new]
    for skill in report.skill_verdicts:
        if not _is_tolerated(skill, plan, report, pairs):
            cases += skill.regressed_cases
    errors = _errored(plan, report, _candidate_runs(plan, report, pairs))
    cases += (run for run in errors if not run.error_is_transient)
    names = [name_to_accept(case.skill_name, case.case_name) for case in cases]
    names += (name_to_accept(pair.skill_name, "") for pair in wholly_blocked(plan, pairs))
    return list(dict.fromkeys(names))


def _candidate_runs(plan: Plan, report: RunReport, pairs: Sequence[Pair]) -> list[Outcome]:
    """The planned runs that the gate counts."""
    if plan.change and plan.whole.settings.gates_a_change:
        return counted_runs(plan, pairs)
    return [run for run in report.outcomes if run.arm == CANDIDATE]


def _unfinished(report: RunReport) -> Gate:
    cause = "the run was interrupted" if report.interrupted else "this was a dry run"
    left = len(report.not_run)
    if report.confirmation:
        left += len(report.confirmation.not_run)
    return Gate(passed=False, exit_code=1, reasons=[f"{cause}, with {count(left, 'run')} not done"])


def _of_one_shard(plan: Plan, report: RunReport, runs: Sequence[Outcome]) -> Gate:
    """A shard never passes, and fails only if the whole run must."""
    planned = sum(item.id.arm == CANDIDATE for item in plan.whole.items)
    lost, least = len(runs) - Runs(runs).passed, plan.settings.min_pass_rate
    fatal = []
    if lost and _under(Fraction(planned - lost, planned), least):
        missed = f"{lost:,} of the whole run's {planned:,} did not pass"
        fatal.append(f"min_pass_rate of {_percent(least)} is out of reach: {missed}")
    fatal += _errors(plan, report, runs)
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
    """Whether the change affects no case, as against a path or a filter that finds none."""
    return bool(plan.selection.unchanged) and not plan.items


def _removes_cases(plan: Plan) -> bool:
    if not plan.change or not plan.settings.gates_a_change:
        return False
    listing = plan.change.listing
    return "removed" in {one.kind for one in listing.skills} | {one.kind for one in listing.cases}


def _pass_rate(plan: Plan, report: RunReport, runs: Sequence[Outcome]) -> Iterator[str]:
    if not report.summary.total and not _no_skill_changed(plan) and not _removes_cases(plan):
        yield f"no eval cases ran: {_why_nothing_ran(plan, report)}"
    least = plan.settings.min_pass_rate
    for where, own in _by_target(plan, runs):
        passed = Runs(own).passed
        if _under(Fraction(passed, len(own)), least):
            counts = f"{passed:,} of {len(own):,} passed"
            yield f"the pass rate{where} is under min_pass_rate of {_percent(least)}: {counts}"


def _by_target(plan: Plan, runs: Sequence[Outcome]) -> Iterator[tuple[str, list[Outcome]]]:
    """Each target's runs, with words that name it. A good model must not make up for a bad one."""
    names = plan.target_names
    for name in names:
        if own := [run for run in runs if run.runner == name]:
            yield f" on {name}" if len(names) > 1 else "", own


def _errors(plan: Plan, report: RunReport, runs: Sequence[Outcome]) -> Iterator[str]:
    if errored := _errored(plan, report, runs):
        yield f"{count(len(errored), 'run')} errored"


def _errored(plan: Plan, report: RunReport, runs: Sequence[Outcome]) -> list[Outcome]:
    """The errored runs that fail the gate."""
    if not plan.settings.fail_on_error:
        return []
    own = [run for run in runs if run.status == "errored"]
    return [*own, *errors_in_retired_cases(plan, report)]


def _why_nothing_ran(plan: Plan, report: RunReport) -> str:
    if report.not_run:
        return "the spend ceiling stopped them all"
    if plan.selection.case_filtered:
        return f"no case matched --case {plan.settings.case!r}"
    if plan.selection.tag_filtered:
        return f"no case matched --tag {', '.join(plan.settings.tags)}"
    if plan.selection.skipped:
        return "no skill has any; `skill-lens draft` has a model write some, and `init` a starter"
    return "no skills were found"


def _ceiling(plan: Plan, report: RunReport) -> Iterator[str]:
    if (ceiling := report.spend_ceiling) is None:
        return
    name = f"the spend ceiling of ${ceiling.max_spend_usd:g}"
    if ceiling.unpriced:
        yield f"the spend ceiling met spend that it could not price: {ceiling.unpriced}"
    if report.not_run:
        yield f"{name} left {count(len(report.not_run), 'run')} unfinished"
    elif report.coverage and any(case.finding == "stopped" for case in report.coverage.cases):
        yield f"{name} stopped the search, which the same command will resume"
    elif report.confirmation and _left_in_doubt(report.confirmation, plan.settings.min_delta or 0):
        yield f"{name} {CUT_SHORT}"


def _left_in_doubt(confirmation: Confirmation, min_delta: float) -> bool:
    """Whether runs that were not made could have mattered. A gain nobody asked for does not."""
    unsettled = any(skill.unsettled for skill in confirmation.skills)
    matters = min_delta > 0 or unsettled or confirmation.verdict == "regressed"
    return bool(confirmation.not_run) and matters


def _per_skill(plan: Plan, report: RunReport, runs: Sequence[Outcome]) -> Iterator[str]:
    if not plan.settings.per_skill_min:
        return
    ran = report.summary.pass_rate_by_skill
    by_target = [(where, rates_by_skill(own)) for where, own in _by_target(plan, runs)]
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
            if label not in ran:
                yield f"{label} has a per_skill_min, but is unknown, empty or filtered out"
            for where, rates in by_target:
                if label in rates and _under(rates[label], least):
                    passed = f"passed {_percent(rates[label])}{where}"
                    yield f"{label} {passed}, under its per_skill_min of {_percent(least)}"


def _min_delta(plan: Plan, report: RunReport, pairs: Sequence[Pair]) -> Iterator[str]:
    least = plan.settings.min_delta
    if least is None or _no_skill_changed(plan):
        return
    if least <= 0 and [note.skill_name for note in _notes(plan, "skipped")] == [EVERY_SKILL]:
        return
    yield from one_model_in_both_arms(plan, pairs)
    blocked = wholly_blocked(plan, pairs)
    pairs = [pair for pair in pairs if not is_accepted(pair, plan) and not is_new(pair, plan)]
    unavailable = _notes(plan, "unavailable")
    for comparison in plan.comparisons:
        if report.confirmation:
            own = [pair for pair in pairs if pair.comparison == comparison]
            yield from _verdicts(plan, report, comparison.name, own)
    for pair in blocked:
        first = pair.treatment[0]
        why = shorten(first.error or first.fixed_limit, _CAUSE_CHARACTERS)
        yield f"{pair.skill_name} changed, but none of its affected cases can run ({why})"
    if plan.settings.gates_a_change:
        pairs = [pair for pair in pairs if not is_blocked_on_both_sides(pair)]
    # A change that edits no skill cannot have made one worse.
    if any(pair.control for pair in pairs) or unavailable or not plan.settings.gates_a_change:
        yield from _nothing_comparable(plan, pairs)
    for note in unavailable:
        yield f"min_delta is set, but {note.skill_name} has no baseline: {note.reason}"


def _notes(plan: Plan, kind: str) -> list[BaselineNote]:
    return [note for note in plan.baseline_notes if note.kind == kind]


def _nothing_comparable(plan: Plan, pairs: Sequence[Pair]) -> Iterator[str]:
    comparable = [pair for pair in pairs if not pair.exclusion_reason]
    if not any(pair.control for pair in pairs):
        yield "min_delta is set, but no baseline ran"
    elif not comparable:
        yield "min_delta is set, but no case is comparable with the baseline"
    else:
        for comparison in plan.comparisons:
            if any(pair.comparison == comparison for pair in comparable):
                yield from _uncompared([pair for pair in pairs if pair.comparison == comparison])
            else:
                yield f"min_delta is set, but no case is comparable under {comparison.name}"


def _uncompared(pairs: Sequence[Pair]) -> Iterator[str]:
    """A skill with failures, and errors in place of every comparison, may have got worse."""
    compared = {pair.skill_name for pair in pairs if pair.stopped_by or not pair.exclusion_reason}
    failing = {pair.skill_name: pair for pair in pairs if pair.control and pair.treatment.failed}
    for name, pair in failing.items():
        if name not in compared:
            why = f"under {pair.runner}, as {pair.exclusion_reason}"
            yield f"min_delta is set, but no case of {name} is comparable {why}"


def _verdicts(plan: Plan, report: RunReport, name: str, pairs: Sequence[Pair]) -> Iterator[str]:
    """The reasons from the comparison `name`. Each skill answers for its own drop."""
    least = plan.settings.min_delta or 0.0
    names = [comparison.name for comparison in plan.comparisons]
    skills = [skill for skill in report.skill_verdicts if skill.runner == name]
    for skill in skills:
        if skill.verdict == "regressed" and not _is_tolerated(skill, plan, report, pairs):
            yield describe_change(skill, names, plan.settings.baseline_kind)
        elif skill.unsettled == "errors" and least <= 0 and plan.settings.fail_on_error:
            yield f"{skill_title(skill, names)} may have regressed, but {OBSTACLES['errors']}"
    verdicts = {skill.verdict for skill in skills}
    pairs = [pair for pair in pairs if not pair.exclusion_reason]
    if least <= 0 or "regressed" in verdicts or not pairs or not report.confirmation:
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
        advice = f"about {report.confirmation.runs_to_settle:,} runs would settle it"
        advice += ", so raise --repeat"
        if is_out_of_reach:
            advice = f"the baseline already {baseline}, so add harder cases"
        yield f"{observed}, and no gain is confirmed for min_delta {least:g}; {advice}"
    elif change < least:
        yield f"{observed}, under min_delta {least:g}"


def _is_tolerated(
    skill: SkillVerdict, plan: Plan, report: RunReport, pairs: Sequence[Pair]
) -> bool:
    """Whether a skill that regressed is still within a negative `min_delta`.

    That is a tolerance over the cases that both sides have, so it covers none that was loosened.
    """
    least = plan.settings.min_delta or 0.0
    if least >= 0 or any(case.loosened for case in skill.regressed_cases):
        return False
    if plan.settings.delta_metric == "score" and skill.regressed_cases and report.confirmation:
        own = [pair for pair in pairs if pair.runner == skill.runner and not pair.exclusion_reason]
        return score_delta_after_a_drop(skill, own, report.confirmation.outcomes) >= least
    return skill.delta >= least
