"""The sentences about cost, tokens and time. An unknown figure is said once, with its reason."""

from collections import Counter
from collections.abc import Iterator

from skill_lens_core.comparison.summary import summarise
from skill_lens_core.models.report import RunReport
from skill_lens_core.models.results import Outcome
from skill_lens_core.reporters.figures import age, capitalised, duration, format_usd, spend_text
from skill_lens_core.text import count


def totals(report: RunReport) -> Iterator[str]:
    """What every run used, the experiments' too, and how much of it this command paid for."""
    if outcomes := report.all_outcomes:
        used = capitalised(", ".join(_used(report, outcomes)))
        is_more_than_counted = len(outcomes) > report.summary.total
        yield f"{used}, over all {count(len(outcomes), 'run')}" if is_more_than_counted else used
        if report.reuse.reused or report.reuse.grades_reused or report.reuse.cache_savings_usd:
            yield reuse(report)
        yield from _unknowns(outcomes)
    if ceiling := report.spend_ceiling:
        spent = _amount(", spent", ceiling.spent_usd, complete=not ceiling.unpriced)
        yield f"Spend ceiling {format_usd(ceiling.max_spend_usd)}{spent}"


def reuse(report: RunReport) -> str:
    """How much came from the store, and what the rest cost."""
    figures, outcomes = report.reuse, report.all_outcomes
    reused = f"Reused {figures.reused:,} of {count(len(outcomes), 'result')}"
    if figures.reused:
        reused += f" (up to {age(figures.oldest_seconds)} old)"
    if figures.grades_reused:
        reused += f" and {count(figures.grades_reused, 'grade')}"
    fresh = [outcome for outcome in outcomes if outcome.age_seconds is None]
    complete = all_priced(fresh) and _all_grades_priced(outcomes)
    spent = _amount("; new spend", figures.spent_usd, complete=complete)
    return f"{reused}{spent}{_cache_savings(figures.cache_savings_usd)}"


def all_priced(outcomes: list[Outcome]) -> bool:
    """Whether the cost of every agent run is known."""
    return not any(outcome.cost_note for outcome in outcomes)


def all_tokens_counted(outcomes: list[Outcome]) -> bool:
    return not any(outcome.usage_note for outcome in outcomes)


def _all_grades_priced(outcomes: list[Outcome]) -> bool:
    """Whether the cost of every call to the judge is known."""
    return not any(score.cost_note for outcome in outcomes for score in outcome.scores)


def _amount(label: str, amount: float, *, complete: bool) -> str:
    """The amount after its label, or "" if none of it is known."""
    if not complete and not amount:
        return ""
    return f"{label} {spend_text(amount, complete=complete)}"


def _cache_savings(saved: float) -> str:
    if saved < 0:
        return f", of which {format_usd(-saved)} went on writing the prompt cache"
    return f", after prompt caching saved {format_usd(saved)}" if saved else ""


def _used(report: RunReport, outcomes: list[Outcome]) -> Iterator[str]:
    # The report's own summary leaves out the runs that experiments added.
    summary = summarise(outcomes, []) if len(outcomes) > len(report.outcomes) else report.summary
    if cost := _amount("cost", summary.total_cost_usd, complete=all_priced(outcomes)):
        yield cost
    if summary.judge_cost_usd:
        yield _amount("judge cost", summary.judge_cost_usd, complete=_all_grades_priced(outcomes))
    if summary.user_cost_usd:
        yield f"simulated user cost {format_usd(summary.user_cost_usd)}"
    tokens = count(summary.total_tokens, "token")
    if all_tokens_counted(outcomes):
        yield tokens
    elif summary.total_tokens:
        yield f"at least {tokens}"
    yield f"total latency {duration(summary.total_latency_ms)}"


def _unknowns(outcomes: list[Outcome]) -> Iterator[str]:
    notes: Counter[tuple[str, str]] = Counter()
    for outcome in outcomes:
        notes["Cost", outcome.cost_note] += 1
        notes["Usage", outcome.usage_note] += 1
        notes.update(("Judge cost", score.cost_note) for score in outcome.scores)
    for (figure, note), runs in notes.items():
        is_said = figure == "Judge cost" and ("Cost", note) in notes
        if note and not is_said:
            yield f"{figure} unknown for {count(runs, 'run')}: {note}"
