"""The plain-text report.

It says whether anything got worse, where and why, and then gives the figures. The gate comes last,
where the terminal leaves the reader.
"""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from skill_lens_core.models.blame import CaseBlame
from skill_lens_core.models.coverage import Coverage
from skill_lens_core.models.report import RunReport
from skill_lens_core.models.results import Outcome
from skill_lens_core.models.routing import Routing
from skill_lens_core.plugin.report_options import ReportOptions
from skill_lens_core.reporters import (
    blame,
    change,
    coverage,
    routing,
    targets,
    usage,
    verdicts,
    wording,
)
from skill_lens_core.reporters.confirmed import (
    ConfirmedFailure,
    confirmed_failures,
    excuses,
    loosened_runs,
)
from skill_lens_core.reporters.escaping import one_line, terminal_safe
from skill_lens_core.reporters.excerpt import excerpt
from skill_lens_core.reporters.notices import grouped_notices
from skill_lens_core.reporters.rows import (
    AS_THE_BASE_HAS_IT,
    VERDICTS,
    CaseRow,
    RowKey,
    both_fractions,
    candidates,
    case_rows,
    indent,
    item_title,
    row_key,
    title,
)
from skill_lens_core.text import count, shorten

_ROUTING_ROWS = 7
_SHOWN_WITH_ROUTING = ("namesake", "clash", "store", "spend", "runner")
_COMPACT_ENTRIES = 3


def render(report: RunReport, options: ReportOptions) -> str:
    if report.routing:
        paragraphs = _routing_paragraphs(report, report.routing)
    elif report.coverage:
        paragraphs = _coverage_paragraphs(report, report.coverage)
    else:
        paragraphs = _case_paragraphs(report, options)
    texts = ["\n".join(lines) for lines in paragraphs]
    return "\n\n".join(text for text in texts if text) + "\n"


def _case_paragraphs(report: RunReport, options: ReportOptions) -> Iterator[Iterable[str]]:
    """The paragraphs of an ordinary run, each as its lines."""
    failures = confirmed_failures(report)
    if len(failures) == 1 and _is_in_the_headline(failures[0], report):
        yield _opening(report, _causes(failures[0], blame.blame_by_row(report)))
    else:
        yield _opening(report)
        yield from _confirmed(failures, report, options)
    if not options.compact:
        yield _as_the_base_has_them(report, options)
        yield _by_case(report, options) if report.delta else _by_outcome(report, options)
    lists = {
        "Improved": verdicts.improved_cases(report),
        **change.eval_changes(report),
        **wording.advice(report),
        "Denied calls": wording.denied_in_passing_runs(report),
        "Not run": wording.not_run(report),
    }
    for heading, cases in lists.items():
        yield _listing(heading, _clipped(cases, options))
    yield map(one_line, wording.skipped_notes(report))
    yield map(one_line, _setup(report))
    yield _side_by_side(report)
    yield map(one_line, _summary(report))
    yield _kept_workspaces(report)
    yield _gate(report)
    yield _trailers(report)


def _opening(report: RunReport, causes: Iterable[str] = ()) -> Iterator[str]:
    """The headline with its causes, and a warning if no model ran."""
    yield from map(one_line, filter(None, [report.headline, *causes]))
    if report.scripted:
        yield one_line(f"*** {report.scripted} ***")


def _is_in_the_headline(failure: ConfirmedFailure, report: RunReport) -> bool:
    case = failure.case
    counts = verdicts.failure_counts(failure.kind, case, report)
    return f"'{case.case_name}' {counts}" in report.headline


def _causes(failure: ConfirmedFailure, blamed: dict[RowKey, CaseBlame]) -> list[str]:
    return blame.causes(failure.case, blamed.get(row_key(failure.case)))


def _confirmed(
    failures: list[ConfirmedFailure], report: RunReport, options: ReportOptions
) -> Iterator[list[str]]:
    """A list for each kind of confirmed failure, with each case's causes under it."""
    blamed = blame.blame_by_row(report)
    for kind, heading in verdicts.HEADINGS.items():
        entries = []
        for failure in failures:
            if failure.kind == kind:
                lines = [verdicts.failure_line(failure, report), *_causes(failure, blamed)]
                entries.append("\n    ".join(map(one_line, lines)))
        if entries:
            yield [f"{heading}:", *(f"  - {entry}" for entry in _clipped(entries, options))]


def _routing_paragraphs(report: RunReport, figures: Routing) -> Iterator[Iterable[str]]:
    """The paragraphs of a routing run. They fit one screen, however large the catalogue."""
    notices = [notice for notice in report.notices if notice.topic in _SHOWN_WITH_ROUTING]
    yield _opening(report)
    sentences = routing.sentences(figures, limit=4)
    yield [one_line(sentence) for sentence in sentences if sentence not in report.headline]
    for table in routing.tables(figures, _ROUTING_ROWS):
        yield routing.aligned([list(map(one_line, row)) for row in table])
    yield _commonest_errors(report)
    yield _side_by_side(report)
    brief = replace(report, notices=notices, baseline_notes=report.baseline_notes[:3])
    yield map(one_line, [*_setup(brief), *_summary(brief)])
    yield _gate(report)
    yield _trailers(report)


def _side_by_side(report: RunReport) -> Iterator[str]:
    if table := targets.table(report):
        yield from routing.aligned([list(map(one_line, row)) for row in table], sys.maxsize)


def _coverage_paragraphs(report: RunReport, found: Coverage) -> Iterator[Iterable[str]]:
    yield _opening(report)
    if table := coverage.skills_table(found):
        yield routing.aligned([list(map(one_line, row)) for row in table])
    for heading, entries in (coverage.passage_lists(found) | coverage.case_lists(found)).items():
        yield _listing(heading, entries)
    yield map(one_line, [*_setup(report), *usage.totals(report)])
    yield filter(None, [coverage.next_step(found)])
    yield _kept_workspaces(report)
    yield _gate(report)


def _commonest_errors(report: RunReport) -> Iterator[str]:
    errors = Counter(one_line(run.error) for run in candidates(report) if run.error)
    for error, runs in errors.most_common(3):
        yield f"{count(runs, 'run')} errored: {shorten(error, 200)}"


def _setup(report: RunReport) -> Iterator[str]:
    """What ran and on what, with the notices."""
    planned = report.outcomes + (report.change.outcomes if report.change else [])
    planned += report.coverage.outcomes if report.coverage else []
    yield f"skill-lens: {count(len(planned), 'run')} on {targets.ran_on(report)}"
    yield from (f"Note: {notice}" for notice in grouped_notices(report.notices))
    yield from wording.setup_notes(report)


def _by_outcome(report: RunReport, options: ReportOptions) -> Iterator[str]:
    for outcome in sorted(candidates(report), key=lambda run: run.status == "passed"):
        heading = f"[{VERDICTS[outcome.status]}] {item_title(outcome, report)}"
        yield _entry(heading, excerpt(outcome, options)) + _rerun([outcome], options)


def _by_case(report: RunReport, options: ReportOptions) -> Iterator[str]:
    excused = excuses(report)
    for row in sorted(case_rows(report), key=lambda row: row.verdict == "PASS"):
        heading = f"[{row.verdict}] {row.title}{_both_sides(row)}"
        if row.verdict == "FAIL" and (excuse := excused.get(row_key(row.outcomes[0]))):
            heading += f"; {excuse}"
        yield _entry(heading, row.explain(options)) + _rerun(row.outcomes, options)


def _as_the_base_has_them(report: RunReport, options: ReportOptions) -> Iterator[str]:
    for run in loosened_runs(report):
        yield _entry(f"[FAIL] {title(run)} {AS_THE_BASE_HAS_IT}", excerpt(run, options))


def _rerun(outcomes: list[Outcome], options: ReportOptions) -> str:
    if options.rerun is None or all(outcome.status == "passed" for outcome in outcomes):
        return ""
    return f"\n    rerun: {options.rerun(outcomes[0])}"


def _clipped(entries: list[str], options: ReportOptions) -> list[str]:
    """The first few entries in a compact report, and otherwise all of them."""
    hidden = len(entries) - _COMPACT_ENTRIES
    if options.compact and hidden > 1:
        return [*entries[:_COMPACT_ENTRIES], f"… and {hidden:,} more"]
    return entries


def _both_sides(row: CaseRow) -> str:
    case = row.compared
    if not case:
        return ""
    if case.baseline and case.exclusion_reason:
        return f"  {both_fractions(case)}; not compared: {case.exclusion_reason}"
    return f"  {both_fractions(case)}"


def _entry(heading: str, detail: str) -> str:
    line = one_line(heading)
    return f"{line}\n{indent(terminal_safe(detail), 4)}" if detail else line


def _summary(report: RunReport) -> Iterator[str]:
    was_confirmed = report.confirmation and report.confirmation.outcomes
    yield (
        f"Before confirmation: {wording.counts(report)}"
        if was_confirmed
        else wording.counts(report)
    )
    yield from verdicts.reliability(report)
    yield from wording.comparison(report)
    yield from verdicts.confirmation(report)
    yield from wording.baseline_notes(report)
    yield from usage.totals(report)
    yield from wording.measurement_notes(report)


def _kept_workspaces(report: RunReport) -> list[str]:
    lines = []
    for outcome in report.all_outcomes:
        if outcome.workspace:
            lines += _bullets([f"{item_title(outcome, report)}: {outcome.workspace}"])
        if outcome.shell_command:
            lines.append(f"    shell: {one_line(outcome.shell_command)}")
    return ["Kept workspaces:", *lines] if lines else []


def _gate(report: RunReport) -> list[str]:
    """The verdict, with the reasons that the headline has not given."""
    if report.gate.passed:
        return ["Gate passed (scripted)." if report.scripted else "Gate passed."]
    verdict = "Gate FAILED" if report.gate.exit_code else "Gate undecided"
    reasons = [reason for reason in report.gate.reasons if reason not in report.headline]
    if reasons == report.gate.reasons:
        return [f"{verdict}:", *_bullets(reasons)]
    return [f"{verdict}. Its other reasons:", *_bullets(reasons)] if reasons else [f"{verdict}."]


def _trailers(report: RunReport) -> list[str]:
    """They are not indented, so that they can be pasted as they are."""
    lines = change.trailer_lines(report)
    return [f"{change.HOW_TO_ACCEPT}:", *map(one_line, lines)] if lines else []


def _listing(heading: str, entries: Iterable[str]) -> list[str]:
    bullets = _bullets(entries)
    return [f"{heading}:", *bullets] if bullets else []


def _bullets(entries: Iterable[str]) -> list[str]:
    return [f"  - {one_line(entry)}" for entry in entries]
