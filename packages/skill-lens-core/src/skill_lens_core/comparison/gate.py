"""Whether the run passes, with every reason that it does not."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from skill_lens_core.comparison.delta import Pair, pass_rate
from skill_lens_core.comparison.phrases import CUT_SHORT, OBSTACLES, change, subject
from skill_lens_core.comparison.summary import rates_by_skill
from skill_lens_core.execution.finished import FinishedRun
from skill_lens_core.models.report import Confirmation, Gate, Summary
from skill_lens_core.planning.earlier_catalogue import EVERY_SKILL
from skill_lens_core.text import count


def decide(run: FinishedRun, summary: Summary, pairs: Sequence[Pair]) -> Gate:
    if run.interrupted or run.settings.dry_run:
        cause = "the run was interrupted" if run.interrupted else "this was a dry run"
        left = len(run.not_run) + (len(run.confirmation.not_run) if run.confirmation else 0)
        return Gate(
            passed=False, exit_code=1, reasons=[f"{cause}, with {count(left, 'run')} not done"]
        )
    reasons = [*_outcomes(run, summary), *_ceiling(run), *_per_skill(run), *_delta(run, pairs)]
    return Gate(passed=not reasons, exit_code=1 if reasons else 0, reasons=reasons)


def _under(rate: Fraction, threshold: float) -> bool:
    """The exact rate is rounded once, as the threshold was, so meeting it exactly passes."""
    return float(rate) < threshold


def _percent(rate: Fraction | float) -> str:
    return f"{float(rate) * 100:.6g}%"


def _outcomes(run: FinishedRun, summary: Summary) -> Iterator[str]:
    least = run.settings.min_pass_rate
    if not summary.total and run.plan.selection.unchanged and not run.plan.items:
        return
    if not summary.total:
        yield f"no eval cases ran: {_why_nothing_ran(run)}"
    elif _under(Fraction(summary.passed, summary.total), least):
        passed = f"{summary.passed:,} of {summary.total:,} passed"
        yield f"the pass rate is under min_pass_rate of {_percent(least)}: {passed}"
    if run.settings.fail_on_error and summary.errored:
        yield f"{count(summary.errored, 'run')} errored"


def _why_nothing_ran(run: FinishedRun) -> str:
    selection = run.plan.selection
    if run.not_run:
        return "the spend ceiling stopped them all"
    if selection.case_filtered:
        return f"no case matched --case {run.settings.case!r}"
    if selection.tag_filtered:
        return f"no case matched --tag {', '.join(run.settings.tags)}"
    if selection.skipped:
        return "no skill has any; `skill-lens init` writes a starter suite"
    return "no skills were found"


def _ceiling(run: FinishedRun) -> Iterator[str]:
    if (ceiling := run.spend.ceiling) is None:
        return
    if run.spend.unpriced:
        yield f"the spend ceiling met spend that it could not price: {run.spend.unpriced}"
    if run.not_run:
        yield f"the spend ceiling of ${ceiling:g} left {count(len(run.not_run), 'run')} unfinished"
    elif run.confirmation and _cut_short(run.confirmation, run.settings.min_delta or 0):
        yield f"the spend ceiling of ${ceiling:g} {CUT_SHORT}"


def _cut_short(tested: Confirmation, least: float) -> bool:
    """Runs that could only have confirmed a gain that nobody asked for are no loss."""
    in_doubt = tested.verdict == "regressed" or any(skill.unsettled for skill in tested.skills)
    return bool(tested.not_run) and (least > 0 or in_doubt)


def _per_skill(run: FinishedRun) -> Iterator[str]:
    rates = rates_by_skill(run.outcomes) if run.settings.per_skill_min else {}
    for name, least in run.settings.per_skill_min.items():
        if name in run.plan.selection.unchanged:
            continue
        # Skills that share a name have labels that add their paths.
        labels = [s.label for s in run.plan.selection.suites if name in (s.label, s.skill.name)]
        for label in labels if run.settings.only else labels or [name]:
            if label not in rates:
                yield f"{label} has a per_skill_min, but is unknown, empty or filtered out"
            elif _under(rates[label], least):
                rate = _percent(rates[label])
                yield f"{label} passed {rate}, under its per_skill_min of {_percent(least)}"


def _delta(run: FinishedRun, pairs: Sequence[Pair]) -> Iterator[str]:
    if (least := run.settings.min_delta) is None:
        return
    if (least <= 0 and _nothing_changed(run)) or (
        run.plan.selection.unchanged and not run.plan.items
    ):
        return
    comparable = [pair for pair in pairs if not pair.exclusion_reason]
    if not any(pair.runs["baseline"] for pair in pairs):
        yield "min_delta is set, but no baseline arm ran"
    elif not comparable:
        yield "min_delta is set, but no case is comparable between the arms"
    else:
        for runner in run.plan.runners:
            own = [pair for pair in comparable if pair.runner == runner]
            if not own:
                yield f"min_delta is set, but no case is comparable under {runner}"
            elif run.confirmation:
                yield from _verdicts(run, run.confirmation, own, least)
                yield from _uncompared([pair for pair in pairs if pair.runner == runner])
    for note in run.plan.baseline_notes:
        if note.kind == "unavailable":
            yield f"min_delta is set, but {note.skill_name} has no baseline: {note.reason}"


def _uncompared(pairs: Sequence[Pair]) -> Iterator[str]:
    """A skill with failures, and errors in place of every comparison, may have got worse."""
    compared = {pair.skill_name for pair in pairs if pair.cut_short or not pair.exclusion_reason}
    failing = {
        pair.skill_name: pair
        for pair in pairs
        if pair.runs["baseline"] and pair.passed("candidate") < len(pair.scored("candidate"))
    }
    for name, pair in failing.items():
        if name not in compared:
            why = f"under {pair.runner}, as {pair.exclusion_reason}"
            yield f"min_delta is set, but no case of {name} is comparable {why}"


def _verdicts(
    run: FinishedRun, tested: Confirmation, pairs: Sequence[Pair], least: float
) -> Iterator[str]:
    """For the one runner that `pairs` belong to. Each skill answers for its own drop."""
    runner, runners = pairs[0].runner, run.plan.runners
    skills = [skill for skill in tested.skills if skill.runner == runner]
    for skill in skills:
        if skill.verdict == "regressed" and (least > 0 or skill.delta < least):
            yield change(skill, runners, run.settings.baseline_kind)
        elif skill.unsettled == "errors" and least <= 0 and run.settings.fail_on_error:
            yield f"{subject(skill, runners)} may have regressed, but {OBSTACLES['errors']}"
    if least <= 0 or any(skill.verdict == "regressed" for skill in skills):
        return
    delta = pass_rate(pairs, "candidate") - pass_rate(pairs, "baseline")
    observed = f"{runner} has a delta of {float(delta):+.4g}"
    if not any(skill.verdict == "improved" for skill in skills):
        settle = f"about {tested.runs_to_settle:,} runs would settle it, so raise --repeat"
        if _under(1 - (before := pass_rate(pairs, "baseline")), least):
            settle = f"the baseline already passes {_percent(before)}, so add harder cases"
        yield f"{observed}, and no gain is confirmed for min_delta {least:g}; {settle}"
    elif _under(delta, least):
        yield f"{observed}, under min_delta {least:g}"


def _nothing_changed(run: FinishedRun) -> bool:
    """A pull request that edits no skill cannot have made one worse."""
    skipped = [note for note in run.plan.baseline_notes if note.kind == "skipped"]
    if run.settings.route and [note.skill_name for note in skipped] == [EVERY_SKILL]:
        return True
    return bool(run.settings.baseline_ref) and len(skipped) == len(run.plan.selection.suites)
