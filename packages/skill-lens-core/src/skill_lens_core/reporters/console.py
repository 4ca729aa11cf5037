"""The plain-text report. The gate comes last, where the terminal leaves the reader."""

from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from skill_lens_core.models.report import RunReport
from skill_lens_core.models.results import Outcome
from skill_lens_core.models.routing import Routing
from skill_lens_core.plugin.report_options import ReportOptions
from skill_lens_core.reporters import routing, verdicts, wording
from skill_lens_core.reporters.escaping import one_line, terminal_safe
from skill_lens_core.reporters.excerpt import excerpt
from skill_lens_core.reporters.notices import grouped
from skill_lens_core.reporters.rows import (
    VERDICTS,
    CaseRow,
    candidates,
    case_rows,
    fraction,
    indent,
    item_title,
)
from skill_lens_core.text import count, shorten

_ROUTING_ROWS = 7
_SHOWN_WITH_ROUTING = ("namesake", "clash", "store", "spend", "runner")
_COMPACT_ENTRIES = 3


def render(report: RunReport, options: ReportOptions) -> str:
    paragraphs = _routing(report, report.routing) if report.routing else _cases(report, options)
    return "\n\n".join(filter(None, map("\n".join, paragraphs))) + "\n"


def _cases(report: RunReport, options: ReportOptions) -> list[Iterable[str]]:
    listed = verdicts.changed_cases(report) | wording.advice(report)
    return [
        [one_line(report.headline)],
        map(one_line, _notices(report)),
        () if options.compact else (_by_case if report.delta else _by_outcome)(report, options),
        map(one_line, wording.skipped_notes(report)),
        _listing("Denied calls", _clipped(wording.denied_in_passing_runs(report), options)),
        _listing("Not run", _clipped(wording.not_run(report), options)),
        map(one_line, _summary(report)),
        *(_listing(h, _clipped(cases, options)) for h, cases in listed.items()),
        _listing("Kept workspaces", _workspaces(report)),
        _gate(report),
    ]


def _routing(report: RunReport, routed: Routing) -> list[Iterable[str]]:
    """One screen, however large the catalogue."""
    shown = [notice for notice in report.notices if notice.topic in _SHOWN_WITH_ROUTING]
    tables = routing.tables(routed, _ROUTING_ROWS)
    errors = Counter(one_line(o.error) for o in candidates(report) if o.error).most_common(3)
    sentences = [s for s in routing.sentences(routed, most=4) if s not in report.headline]
    return [
        map(one_line, [report.headline, *_notices(replace(report, notices=shown))]),
        map(one_line, sentences),
        *(routing.aligned([[*map(one_line, row)] for row in table]) for table in tables),
        (f"{count(runs, 'run')} errored: {shorten(error, 200)}" for error, runs in errors),
        map(one_line, _summary(replace(report, baseline_notes=report.baseline_notes[:3]))),
        _gate(report),
    ]


def _notices(report: RunReport) -> Iterator[str]:
    yield f"skill-lens: {count(len(report.outcomes), 'run')} on {', '.join(report.runners)}"
    if report.scripted:
        yield f"*** {report.scripted} ***"
    yield from (f"Note: {notice}" for notice in grouped(report.notices))
    yield from wording.setup_notes(report)


def _by_outcome(report: RunReport, options: ReportOptions) -> Iterator[str]:
    for outcome in candidates(report):
        heading = f"[{VERDICTS[outcome.status]}] {item_title(outcome, report)}"
        yield _entry(heading, excerpt(outcome, options)) + _rerun([outcome], options)


def _by_case(report: RunReport, options: ReportOptions) -> Iterator[str]:
    for row in case_rows(report):
        heading = f"[{row.verdict}] {row.title}{_both_arms(row)}"
        yield _entry(heading, row.explain(options)) + _rerun(row.outcomes, options)


def _rerun(outcomes: list[Outcome], options: ReportOptions) -> str:
    if options.rerun is None or all(outcome.status == "passed" for outcome in outcomes):
        return ""
    return f"\n    rerun: {options.rerun(outcomes[0])}"


def _clipped(entries: list[str], options: ReportOptions) -> list[str]:
    hidden = len(entries) - _COMPACT_ENTRIES
    if options.compact and hidden > 1:
        return [*entries[:_COMPACT_ENTRIES], f"… and {hidden:,} more"]
    return entries


def _both_arms(row: CaseRow) -> str:
    if not (case := row.compared):
        return ""
    arms = f"  candidate {fraction(case.candidate)}, baseline {fraction(case.baseline)}"
    if case.baseline and case.exclusion_reason:
        return f"{arms}; not compared: {case.exclusion_reason}"
    return arms


def _entry(heading: str, detail: str) -> str:
    line = one_line(heading)
    return f"{line}\n{indent(terminal_safe(detail), 4)}" if detail else line


def _summary(report: RunReport) -> Iterator[str]:
    yield wording.counts(report)
    yield from verdicts.reliability(report)
    yield from wording.totals(report)
    yield from wording.measurement_notes(report)
    yield from wording.comparison(report)
    yield from verdicts.confirmation(report)
    yield from wording.baseline_notes(report)


def _workspaces(report: RunReport) -> Iterator[str]:
    for outcome in report.all_outcomes:
        if outcome.workspace:
            yield f"{item_title(outcome, report)}: {outcome.workspace}"


def _gate(report: RunReport) -> list[str]:
    if report.gate.passed:
        return ["Gate passed (scripted)." if report.scripted else "Gate passed."]
    return [
        "Gate FAILED:" if report.gate.exit_code else "Gate undecided:",
        *_bullets(report.gate.reasons),
    ]


def _listing(heading: str, entries: Iterable[str]) -> list[str]:
    bullets = _bullets(entries)
    return [f"{heading}:", *bullets] if bullets else []


def _bullets(entries: Iterable[str]) -> list[str]:
    return [f"  - {one_line(entry)}" for entry in entries]
