"""The sentences that reports share. Each reporter escapes them for its own medium."""

from collections import Counter
from collections.abc import Iterator

from skill_lens_core.comparison.cases import check_name
from skill_lens_core.models.report import Difference, LowSignal, ProductInfo, RunReport
from skill_lens_core.models.results import BASELINE, Outcome
from skill_lens_core.planning.case_ids import skill_label
from skill_lens_core.reporters.excerpt import denial
from skill_lens_core.reporters.figures import (
    duration,
    format_usd,
    percent,
    point_range,
    points,
    rate,
    score_beside,
    score_change,
    signed,
)
from skill_lens_core.reporters.findings import split_vote
from skill_lens_core.reporters.rows import candidates, item_title, row_key, title
from skill_lens_core.reporters.targets import baseline_in_words
from skill_lens_core.reporters.usage import all_priced, all_tokens_counted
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
        differences = shorten("; ".join(delta.other_differences), 2000)
        yield f"The candidate and the baseline also differ: {differences}"
    if delta.never_loaded:
        yield f"Offered and never loaded: {shorten(', '.join(delta.never_loaded), 2000)}"


def difference(change: Difference, outcomes: list[Outcome]) -> str:
    """How the pass rate, tokens, cost and time changed from the baseline to the candidate."""
    if change.caveat:
        return f"no delta, as {change.caveat}"
    if not change.comparable_cases:
        return "no case could be compared"
    if score := score_change(change):
        score = f" mean score {score};"
    return (
        f"pass rate {rate(change.pass_rate_baseline, change.baseline_interval)}"
        f" → {rate(change.pass_rate_candidate, change.candidate_interval)},"
        f" {points(change.pass_rate_delta)}{point_range(change.delta_interval)}"
        f" over {count(change.comparable_cases, 'case')};{score}"
        f" per run {', '.join(_changes_per_run(change, outcomes))}"
    )


def _changes_per_run(change: Difference, outcomes: list[Outcome]) -> Iterator[str]:
    """The changes in tokens, cost and time. `usage.totals` says why any is missing."""
    if all_tokens_counted(outcomes):
        yield signed(change.tokens_delta, count(round(abs(change.tokens_delta)), "token"))
    if all_priced(outcomes):
        cost = signed(change.cost_usd_delta, format_usd(abs(change.cost_usd_delta)))
        was_cached = any(outcome.cache_savings_usd for outcome in outcomes)
        yield f"{cost} before caching" if was_cached else cost
    yield signed(change.latency_ms_delta, duration(abs(change.latency_ms_delta)))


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
    runs = {row_key(run): run for run in candidates(report) if run.status != "errored"}
    checks_by_case: dict[str, list[str]] = {}
    for flag in report.delta.low_signal:
        words = _check_in_words(flag, runs.get(row_key(flag)))
        checks_by_case.setdefault(title(flag), []).append(words)
    for case, checks in checks_by_case.items():
        yield f"{case}: {'; '.join(checks)}"


def _check_in_words(flag: LowSignal, run: Outcome | None) -> str:
    for score in run.scores if run else ():
        for check in score.checks:
            if (score.evaluator, check.id) == (flag.evaluator, flag.check_id):
                return check.asks or check_name(check)
    return flag.check_id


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
    # An unchanged skill's routing is still tested when another skill's description changes.
    ran = (
        {skill_label(run.skill_name) for run in report.outcomes} if report.unchanged_skills else ()
    )
    skipped = {
        "no eval cases": report.skipped_skills,
        "no cases matched --tag": report.tag_filtered_skills,
        "no cases matched --case": report.case_filtered_skills,
        "unchanged": [name for name in report.unchanged_skills if name not in ran],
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
    """The runners' notes, the split votes, and the stops that no excerpt shows."""
    notes: Counter[tuple[str, str]] = Counter()
    for outcome in report.outcomes:
        for note in outcome.notes:
            notes["In", note] += 1
        for score in outcome.scores:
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
