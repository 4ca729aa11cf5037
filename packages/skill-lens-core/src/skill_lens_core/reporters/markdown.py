"""A summary for a pull request or a job page, which sheds detail to fit a size limit."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum, auto

from skill_lens_core.models.coverage import Coverage
from skill_lens_core.models.report import ArmStats, RunReport
from skill_lens_core.plugin.report_options import ReportOptions
from skill_lens_core.reporters import change, coverage, routing, targets, usage, verdicts, wording
from skill_lens_core.reporters.confirmed import excuses, loosened_runs
from skill_lens_core.reporters.escaping import one_line
from skill_lens_core.reporters.excerpt import excerpt
from skill_lens_core.reporters.figures import rate
from skill_lens_core.reporters.markdown_failures import failure_paragraphs
from skill_lens_core.reporters.markdown_text import fenced, inline, with_code_spans
from skill_lens_core.reporters.notices import grouped_notices
from skill_lens_core.reporters.rows import (
    AS_THE_BASE_HAS_IT,
    candidates,
    case_rows,
    fraction,
    row_key,
    title,
)
from skill_lens_core.text import count, shorten

_HEADLINE_CHARS = 400
_LEADING_PIECES = 10
_CUT_MARK = "…\n\nTruncated.\n"


class _Priority(IntEnum):
    """What to keep within the size limit. The last priority goes first, from its last piece."""

    CONFIRMED_FAILURE = auto()
    TRAILER = auto()
    EVAL_CHANGE = auto()
    GATE_REASON = auto()
    FAILURE = auto()
    HEADLINE = auto()
    SKILL = auto()
    COMPARED_CASE = auto()
    EXCERPT = auto()
    ASIDE = auto()


@dataclass(frozen=True, slots=True, eq=False)
class _Piece:
    """Text that is kept or dropped whole."""

    priority: _Priority
    text: str
    noun: str = ""
    """What to count it as when it is dropped, if it is counted."""


@dataclass(frozen=True, slots=True)
class _Section:
    """A run of pieces. Its opening and closing are written only if a piece is kept."""

    pieces: list[_Piece]
    opening: str = ""
    closing: str = "\n"


def render(report: RunReport, options: ReportOptions) -> str:
    heading = _heading(report)
    if report.coverage:
        sections = list(_coverage_sections(report, report.coverage))
    else:
        sections = list(_sections(report, options))
    pieces = [piece for section in sections for piece in section.pieces]
    pieces.sort(key=lambda piece: piece.priority)

    def text_with(kept: int) -> str:
        dropped = pieces[kept:]
        text = heading + _body(sections, set(dropped)) + _truncation_note(dropped)
        return text.rstrip() + "\n"

    whole = text_with(len(pieces))
    limit = options.max_chars
    if limit is None or len(whole) <= limit:
        return whole
    too_many = bisect_right(range(len(pieces)), limit, key=lambda kept: len(text_with(kept)))
    if too_many == 0:
        return _cut_heading(heading, limit)
    return text_with(too_many - 1)


def _body(sections: list[_Section], dropped: set[_Piece]) -> str:
    parts = []
    for section in sections:
        if kept := [piece.text for piece in section.pieces if piece not in dropped]:
            parts += [section.opening, *kept, section.closing]
    return "".join(parts)


def _truncation_note(dropped: list[_Piece]) -> str:
    if not dropped:
        return ""
    counts = Counter(piece.noun for piece in dropped if piece.noun)
    hidden = [count(number, noun) for noun, number in counts.items()]
    what = " and ".join(hidden) or "some detail"
    return f"_Truncated to fit: {what} hidden._"


def _cut_heading(heading: str, limit: int) -> str:
    """As much of the heading as fits, for a limit that leaves room for nothing else."""
    room = limit - len(_CUT_MARK)
    if room < heading.index("\n"):
        return heading[:limit]
    return heading[:room].rstrip() + _CUT_MARK


def _heading(report: RunReport) -> str:
    mark = {"passed": "✅", "failed": "❌", "undecided": "⏳"}[report.gate.word]
    verdict = f"{mark} gate {report.gate.word}"
    lines = [f"## skill-lens: {verdict}", inline(wording.counts(report))]
    if report.headline:
        lines.insert(1, with_code_spans(shorten(report.headline, _HEADLINE_CHARS)))
    if report.scripted:
        lines[0] += " (scripted)"
        lines.append(f"> ⚠️ {inline(report.scripted)}")
    return "".join(f"{line}\n\n" for line in lines)


def _sections(report: RunReport, options: ReportOptions) -> Iterator[_Section]:
    if report.change:
        yield from _change_sections(report)
    else:
        yield _reasons(report.gate.reasons)
        for heading, cases in verdicts.changed_cases(report).items():
            yield _titled(heading, _bullets(_Priority.HEADLINE, cases))
    yield _paragraphs(_Priority.HEADLINE, [*verdicts.reliability(report), *usage.totals(report)])
    if table := targets.table(report):
        yield _table(_Priority.HEADLINE, table[0], table[1:])
    elif any(targets.model_and_settings(target, report) for target in report.targets):
        yield _paragraphs(_Priority.HEADLINE, [f"Ran on {targets.ran_on(report)}"])
    if figures := report.routing:
        yield _paragraphs(_Priority.HEADLINE, routing.sentences(figures, limit=20))
        for table in routing.tables(figures, 30):
            yield _table(_Priority.SKILL, table[0], table[1:])
    yield _table(
        _Priority.SKILL, ["Skill", "Passed", "Failed", "Errored", "Pass rate"], _skill_rows(report)
    )
    yield _paragraphs(
        _Priority.HEADLINE, [*wording.comparison(report), *verdicts.confirmation(report)]
    )
    yield _table(
        _Priority.COMPARED_CASE, ["Case", "Candidate", "Baseline"], _changed_case_rows(report)
    )
    yield from _failure_sections(report, options)
    yield _collapsed("Passed with missed checks", list(_passes_with_misses(report, options)))
    asides = {
        "Denied calls": wording.denied_in_passing_runs(report),
        "Not run": wording.not_run(report),
        **wording.advice(report),
    }
    for summary, entries in asides.items():
        yield _collapsed(summary, _bullets(_Priority.ASIDE, entries))
    yield _titled("Notes", _bullets(_Priority.ASIDE, _footnotes(report)))


def _coverage_sections(report: RunReport, found: Coverage) -> Iterator[_Section]:
    yield _reasons(report.gate.reasons)
    if table := coverage.skills_table(found):
        yield _table(_Priority.SKILL, table[0], table[1:])
    for heading, entries in (coverage.passage_lists(found) | coverage.case_lists(found)).items():
        pieces = _demote_the_rest(_bullets(_Priority.FAILURE, entries), _Priority.ASIDE)
        yield _titled(heading, pieces)
    yield _paragraphs(_Priority.HEADLINE, usage.totals(report))
    yield _titled("Notes", _bullets(_Priority.ASIDE, _footnotes(report)))


def _change_sections(report: RunReport) -> Iterator[_Section]:
    """What a reviewer reads first: what broke, how to accept it, and what changed in the evals."""
    paragraphs = failure_paragraphs(report)
    pieces = [_Piece(_Priority.CONFIRMED_FAILURE, text, "confirmed failure") for text in paragraphs]
    yield _Section(_demote_the_rest(pieces, _Priority.FAILURE), closing="")

    # Each line starts with the trailer's name, so none can close the fence.
    lines = [f"{one_line(line)}\n" for line in change.trailer_lines(report)]
    pieces = _demote_the_rest([_Piece(_Priority.TRAILER, line) for line in lines], _Priority.SKILL)
    yield _Section(pieces, f"{change.HOW_TO_ACCEPT}:\n\n```text\n", "```\n\n")

    headline = shorten(report.headline, _HEADLINE_CHARS)
    yield _reasons([reason for reason in report.gate.reasons if reason not in headline])
    for heading, entries in change.eval_changes(report).items():
        pieces = _bullets(_Priority.EVAL_CHANGE, entries, "eval change")
        pieces = _demote_the_rest(pieces, _Priority.COMPARED_CASE)
        if len(entries) > _LEADING_PIECES:
            yield _collapsed(f"<b>{heading}</b> ({len(entries):,})", pieces)
        else:
            yield _titled(heading, pieces)
    yield _titled("Improved", _bullets(_Priority.HEADLINE, verdicts.improved_cases(report)))


def _demote_the_rest(pieces: list[_Piece], priority: _Priority) -> list[_Piece]:
    """Give all but the first few a lower priority, so that one long list cannot hide the others."""
    rest = [replace(piece, priority=priority) for piece in pieces[_LEADING_PIECES:]]
    return pieces[:_LEADING_PIECES] + rest


def _reasons(reasons: list[str]) -> _Section:
    return _titled("Why", _bullets(_Priority.GATE_REASON, reasons, "gate reason"))


def _skill_rows(report: RunReport) -> Iterator[list[str]]:
    statuses: dict[str, Counter[str]] = defaultdict(Counter)
    for outcome in candidates(report):
        statuses[outcome.skill_name][outcome.status] += 1
    for skill, seen in statuses.items():
        interval = report.summary.interval_by_skill.get(skill)
        numbers = [str(seen[status]) for status in ("passed", "failed", "errored")]
        yield [skill, *numbers, rate(seen["passed"] / seen.total(), interval)]


def _changed_case_rows(report: RunReport) -> Iterator[list[str]]:
    """A row for each case whose arms differ, or could not be compared."""
    if not report.delta:
        return
    for case in report.delta.cases:
        arms = [fraction(case.candidate), fraction(case.baseline)]
        if case.baseline and case.exclusion_reason:
            yield [f"{title(case)}; not compared: {case.exclusion_reason}", *arms]
        elif case.baseline and _differ(case.candidate, case.baseline):
            yield [title(case), *arms]


def _differ(new: ArmStats, old: ArmStats) -> bool:
    return (new.pass_rate, new.mean_score) != (old.pass_rate, old.mean_score)


def _passes_with_misses(report: RunReport, options: ReportOptions) -> Iterator[_Piece]:
    for row in case_rows(report):
        if row.verdict == "PASS" and (missed := row.explain(options)):
            yield _Piece(_Priority.ASIDE, f"**PASS** {inline(row.title)}\n\n{fenced(missed)}\n\n")


def _failure_sections(report: RunReport, options: ReportOptions) -> Iterator[_Section]:
    """The excerpts of the failures, with those that do not count against a change apart."""
    excused = excuses(report)
    counted, apart = list(_loosened_excerpts(report, options)), []
    for row in case_rows(report):
        if row.verdict == "PASS":
            continue
        name, lines = inline(row.title), row.explain(options)
        if excuse := excused.get(row_key(row.outcomes[0])):
            apart.append(_Piece(_Priority.ASIDE, f"{name}: {excuse}\n\n{fenced(lines)}\n\n"))
        else:
            counted += _excerpt(f"**{row.verdict}** {name}", lines)
    yield _collapsed("Failures", counted)
    yield _collapsed("Failures that do not count", apart)


def _loosened_excerpts(report: RunReport, options: ReportOptions) -> Iterator[_Piece]:
    for run in loosened_runs(report):
        heading = f"**FAIL** {inline(title(run))} {AS_THE_BASE_HAS_IT}"
        yield from _excerpt(heading, excerpt(run, options))


def _excerpt(heading: str, lines: str) -> list[_Piece]:
    return [
        _Piece(_Priority.FAILURE, f"{heading}\n\n", "failure"),
        _Piece(_Priority.EXCERPT, f"{fenced(lines)}\n\n"),
    ]


def _footnotes(report: RunReport) -> Iterator[str]:
    yield from wording.measurement_notes(report)
    yield from wording.baseline_notes(report)
    yield from wording.skipped_notes(report)
    yield from wording.setup_notes(report)
    yield from grouped_notices(report.notices)


def _paragraphs(priority: _Priority, sentences: Iterable[str]) -> _Section:
    pieces = [_Piece(priority, f"{with_code_spans(text)}\n\n") for text in sentences]
    return _Section(pieces, closing="")


def _bullets(priority: _Priority, entries: Iterable[str], noun: str = "") -> list[_Piece]:
    return [_Piece(priority, f"- {with_code_spans(entry)}\n", noun) for entry in entries]


def _titled(heading: str, pieces: list[_Piece]) -> _Section:
    return _Section(pieces, opening=f"**{heading}**\n\n")


def _table(priority: _Priority, columns: list[str], rows: Iterable[list[str]]) -> _Section:
    rule = "| --- |" + " ---: |" * (len(columns) - 1)
    return _Section([_Piece(priority, _row(row)) for row in rows], f"{_row(columns)}{rule}\n")


def _row(cells: list[str]) -> str:
    return f"| {' | '.join(map(inline, cells))} |\n"


def _collapsed(summary: str, pieces: list[_Piece]) -> _Section:
    return _Section(pieces, f"<details><summary>{summary}</summary>\n\n", "\n</details>\n\n")
