"""The sentences that reports share. Each reporter escapes them for its own medium."""

from collections import Counter
from collections.abc import Iterator

from skill_lens_core.models.report import Difference, ProductInfo, RunReport
from skill_lens_core.models.results import BASELINE, Outcome
from skill_lens_core.reporters.excerpt import denial
from skill_lens_core.reporters.figures import (
    age,
    dollars,
    duration,
    percent,
    point_range,
    points,
    rate,
    score_beside,
    score_change,
    signed,
    spend_text,
)
from skill_lens_core.reporters.findings import split_vote
from skill_lens_core.reporters.rows import candidates, item_title, title
from skill_lens_core.reporters.targets import baseline_in_words
from skill_lens_core.reporters.verdicts import failing_cases
from skill_lens_core.text import count, shorten


def counts(report: RunReport) -> str:
    """The candidate's passes, failures and errors, with its pass rate and mean score."""
    if needed_no_case(report):
        return "None of today's cases had to run"
    summary = report.summary
    line = (
        f"{summary.passed} passed, {summary.failed} failed, {summary.errored} errored"
        f" — pass rate {rate(summary.pass_rate, summary.pass_rate_interval)}"
    )
    score = score_beside(summary.mean_score, summary.pass_rate)
    return f"{line}, mean score {score}" if score else line


def needed_no_case(report: RunReport) -> bool:
    """Whether a change left none of today's cases to run, so that there is no pass rate."""
    if not report.change or report.outcomes or report.not_run:
        return False
    return report.gate.passed or bool(report.change.outcomes)


def totals(report: RunReport) -> Iterator[str]:
    """The lines on cost, tokens and time, on reuse, and on the spend ceiling."""
    if report.outcomes:
        usage = ", ".join(_usage_totals(report))
        yield f"{usage} (both arms)" if report.delta else usage
    yield from spending(report)


def spending(report: RunReport) -> Iterator[str]:
    """The lines on what the whole run paid for, with the runs that its experiments added."""
    if report.all_outcomes:
        yield reuse(report)
    if ceiling := report.spend_ceiling:
        spent = spend_text(ceiling.spent_usd, complete=not ceiling.unpriced)
        yield f"Spend ceiling {dollars(ceiling.max_spend_usd)}, spent {spent}"


def reuse(report: RunReport) -> str:
    """How much came from the store, and what the rest cost."""
    figures, outcomes = report.reuse, report.all_outcomes
    reused = f"Reused {figures.reused:,} of {count(len(outcomes), 'result')}"
    if figures.reused:
        reused += f" (up to {age(figures.oldest_seconds)} old)"
    if figures.grades_reused:
        reused += f" and {count(figures.grades_reused, 'grade')}"
    fresh = [outcome for outcome in outcomes if outcome.age_seconds is None]
    spent = spend_text(
        figures.spent_usd, complete=_all_priced(fresh) and _all_grades_priced(outcomes)
    )
    return f"{reused}; new spend {spent}{_cache_savings(figures.cache_savings_usd)}"


def _cache_savings(saved: float) -> str:
    if saved < 0:
        return f", of which {dollars(-saved)} went on writing the prompt cache"
    return f", after prompt caching saved {dollars(saved)}" if saved else ""


def _usage_totals(report: RunReport) -> Iterator[str]:
    summary, outcomes = report.summary, report.outcomes
    yield f"Cost {spend_text(summary.total_cost_usd, complete=_all_priced(outcomes))}"
    judge_priced = _all_grades_priced(outcomes)
    if summary.judge_cost_usd or not judge_priced:
        yield f"judge cost {spend_text(summary.judge_cost_usd, complete=judge_priced)}"
    if summary.user_cost_usd:
        yield f"simulated user cost {dollars(summary.user_cost_usd)}"
    tokens = count(summary.total_tokens, "token")
    if _all_tokens_counted(outcomes):
        yield tokens
    elif summary.total_tokens:
        yield f"at least {tokens}"
    else:
        yield "tokens unknown"
    yield f"total latency {duration(summary.total_latency_ms)}"


def _all_priced(outcomes: list[Outcome]) -> bool:
    """Whether the cost of every agent run is known."""
    return not any(outcome.cost_note for outcome in outcomes)


def _all_grades_priced(outcomes: list[Outcome]) -> bool:
    """Whether the cost of every call to the judge is known."""
    return not any(score.cost_note for outcome in outcomes for score in outcome.scores)


def _all_tokens_counted(outcomes: list[Outcome]) -> bool:
    return not any(outcome.usage_note for outcome in outcomes)


def comparison(report: RunReport) -> Iterator[str]:
    """The delta overall, then for each runner if there are several."""
    delta = report.delta
    if not delta:
        return
    yield f"Against {baseline_in_words(report)}: {difference(delta, report.outcomes)}"
    if len(delta.runners) > 1:
        for runner_delta in delta.runners:
            runner = runner_delta.runner
            outcomes = [outcome for outcome in report.outcomes if outcome.runner == runner]
            yield f"On {runner}: {difference(runner_delta, outcomes)}"
    if delta.other_differences:
        yield f"The arms also differ: {shorten('; '.join(delta.other_differences), 2000)}"
    if delta.never_loaded:
        yield f"Offered and never loaded: {shorten(', '.join(delta.never_loaded), 2000)}"


def difference(change: Difference, outcomes: list[Outcome]) -> str:
    """How the pass rate, tokens, cost and time changed from the baseline to the candidate."""
    if change.caveat:
        return f"no delta, as {change.caveat}"
    if not change.comparable_cases:
        return "no case could be compared"
    tokens = signed(change.tokens_delta, count(round(abs(change.tokens_delta)), "token"))
    cost = signed(change.cost_usd_delta, dollars(abs(change.cost_usd_delta)))
    if any(outcome.cache_savings_usd for outcome in outcomes):
        cost += " before caching"
    if score := score_change(change):
        score = f" mean score {score};"
    return (
        f"pass rate {rate(change.pass_rate_baseline, change.baseline_interval)}"
        f" → {rate(change.pass_rate_candidate, change.candidate_interval)},"
        f" {points(change.pass_rate_delta)}{point_range(change.delta_interval)}"
        f" over {count(change.comparable_cases, 'case')};{score}"
        f" per run {tokens if _all_tokens_counted(outcomes) else 'tokens unknown'},"
        f" {cost if _all_priced(outcomes) else 'cost unknown'},"
        f" {signed(change.latency_ms_delta, duration(abs(change.latency_ms_delta)))}"
    )


def baseline_notes(report: RunReport) -> Iterator[str]:
    """Why a baseline is missing, and how many baseline runs errored."""
    for note in report.baseline_notes:
        subject = f"{note.skill_name} :: {note.case_name}" if note.case_name else note.skill_name
        yield f"Baseline {note.kind} for {subject}: {note.reason}"
    errors = Counter(o.error for o in report.outcomes if o.arm == BASELINE and o.error)
    if errors:
        [(commonest, _)] = errors.most_common(1)
        first_line = commonest.strip().partition("\n")[0]
        yield f"{count(errors.total(), 'baseline run')} errored, such as: {first_line}"


def low_signal(report: RunReport) -> Iterator[str]:
    """For each case, the checks that passed on the baseline too."""
    if not report.delta:
        return
    checks_by_case: dict[str, list[str]] = {}
    for flag in report.delta.low_signal:
        checks_by_case.setdefault(title(flag), []).append(flag.check_id)
    for case, check_ids in checks_by_case.items():
        yield f"{case}: {', '.join(check_ids)}"


def high_variance(report: RunReport) -> Iterator[str]:
    """The cases whose repetitions disagree. The candidate's are left to any list of flaky cases."""
    if not report.delta:
        return
    for flag in report.delta.high_variance:
        if flag.arm == BASELINE or not report.flaky_cases:
            yield f"{title(flag)}: {flag.arm} passed {percent(flag.pass_rate)} of its runs"


def advice(report: RunReport) -> dict[str, list[str]]:
    """The flagged cases, under a heading that says what the flag means."""
    return {
        **failing_cases(report),
        "Low signal (these checks passed on the baseline too)": list(low_signal(report)),
        "High variance (repetitions disagree)": list(high_variance(report)),
    }


def denied_in_passing_runs(report: RunReport) -> list[str]:
    """The calls that a guard denied in runs that passed. Other runs show theirs in an excerpt."""
    return [
        f"{item_title(outcome, report)}: {denial(denied)}"
        for outcome in candidates(report)
        if outcome.status == "passed"
        for denied in outcome.denials
    ]


def not_run(report: RunReport) -> list[str]:
    """The title of each run that the spend ceiling stopped."""
    # An interrupt leaves too many to read, and the gate gives their number.
    return [] if report.interrupted else [item_title(item, report) for item in report.not_run]


def skipped_skills(report: RunReport) -> dict[str, list[str]]:
    """The skills that ran nothing, by reason."""
    skipped = {
        "no eval cases": report.skipped_skills,
        "no cases matched --tag": report.tag_filtered_skills,
        "no cases matched --case": report.case_filtered_skills,
        "unchanged": report.unchanged_skills,
    }
    return {reason: names for reason, names in skipped.items() if names}


def skipped_notes(report: RunReport) -> Iterator[str]:
    """A line for each reason that skills ran nothing."""
    for reason, names in skipped_skills(report).items():
        yield f"Skipped ({reason}): {shorten(', '.join(names), 2000)}"
    if report.skipped_skills and report.outcomes:
        yield "`skill-lens draft` has a model write cases for a skill that has none."
    if report.unchanged_skills and not report.change and not report.outcomes and not report.not_run:
        yield "No skill changed, so there was nothing to run."


def measurement_notes(report: RunReport) -> Iterator[str]:
    """What could not be priced or counted, and the stops that no excerpt shows."""
    notes: Counter[tuple[str, str]] = Counter()
    for outcome in report.outcomes:
        notes["Cost unknown for", outcome.cost_note] += 1
        notes["Usage unknown for", outcome.usage_note] += 1
        notes.update(("In", note) for note in outcome.notes)
        for score in outcome.scores:
            notes["Judge cost unknown for", score.cost_note] += 1
            for check in filter(split_vote, score.checks):
                notes["The judge's votes split in", shorten(check.statement, 200)] += 1
        if outcome.arm == BASELINE:
            notes["Baseline stopped early in", outcome.stop_note] += 1
        elif outcome.status == "passed":
            notes["Stopped early in", outcome.stop_note] += 1
    for (opening, note), runs in notes.items():
        if note:
            yield f"{opening} {count(runs, 'run')}: {note}"


def setup_notes(report: RunReport) -> Iterator[str]:
    """Which products and scripts could run, and what confined them."""
    yield from (f"Product {product(info)}" for info in report.products)
    if scripts := report.scripts:
        hardening = f"; {scripts.hardening}" if scripts.hardening else ""
        yield f"Script sandbox: {scripts.sandbox} ({scripts.detail}{hardening})"
    for note in report.script_notes:
        yield (
            f"{note.skill_name} ships {count(note.script_count, 'script')}, but scripts are off"
            f" (--allow-scripts turns them on). {note.product_note}"
        ).rstrip()


def product(info: ProductInfo) -> str:
    """A product's version and executable, and what confined it."""
    parts = [f"{info.name} {info.version}".rstrip() + f" ({info.executable})", info.trust]
    if sandbox := info.sandbox:
        home = "temporary home" if sandbox.home_isolated else "real home"
        parts += [f"sandbox: {sandbox.backend}, {home}", sandbox.detail]
    return "; ".join(filter(None, parts))
