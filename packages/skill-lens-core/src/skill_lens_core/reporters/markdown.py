"""A summary for a pull request or a job page, which sheds detail to fit a size limit."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum, auto

from skill_lens_core.models.report import ArmStats, RunReport
from skill_lens_core.plugin.report_options import ReportOptions
from skill_lens_core.reporters import routing, verdicts, wording
from skill_lens_core.reporters.figures import rate
from skill_lens_core.reporters.markdown_text import fenced, inline
from skill_lens_core.reporters.notices import grouped_notices
from skill_lens_core.reporters.rows import candidates, case_rows, fraction, title
from skill_lens_core.text import count, shorten

_HEADLINE_CHARS = 400
_CUT_MARK = "…\n\nTruncated.\n"


class _Priority(IntEnum):
    """What to keep within the size limit. The last priority goes first, from its last piece."""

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


@dataclass(frozen=True, slots=True)
class _Section:
    """A run of pieces. Its opening and closing are written only if a piece is kept."""

    pieces: list[_Piece]
    opening: str = ""
    closing: str = "\n"


def render(report: RunReport, options: ReportOptions) -> str:
    heading = _heading(report)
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
    counts = Counter(piece.priority for piece in dropped)
    hidden = []
    for priority, noun in (_Priority.GATE_REASON, "gate reason"), (_Priority.FAILURE, "failure"):
        if counts[priority]:
            hidden.append(count(counts[priority], noun))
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
        lines.insert(1, inline(shorten(report.headline, _HEADLINE_CHARS)))
    if report.scripted:
        lines[0] += " (scripted)"
        lines.append(f"> ⚠️ {inline(report.scripted)}")
    return "".join(f"{line}\n\n" for line in lines)


def _sections(report: RunReport, options: ReportOptions) -> Iterator[_Section]:
    yield _Section(_bullets(_Priority.GATE_REASON, report.gate.reasons), opening="**Why**\n\n")
    for heading, cases in verdicts.changed_cases(report).items():
        yield _Section(_bullets(_Priority.HEADLINE, cases), opening=f"**{heading}**\n\n")
    yield _paragraphs(_Priority.HEADLINE, [*verdicts.reliability(report), *wording.totals(report)])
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
    yield _collapsed("Failures", list(_failures(report, options)))
    yield _collapsed("Passed with missed checks", list(_passes_with_misses(report, options)))
    asides = {
        "Denied calls": wording.denied_in_passing_runs(report),
        "Not run": wording.not_run(report),
        **wording.advice(report),
    }
    for summary, entries in asides.items():
        yield _collapsed(summary, _bullets(_Priority.ASIDE, entries))
    yield _Section(_bullets(_Priority.ASIDE, _footnotes(report)), opening="**Notes**\n\n")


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


def _failures(report: RunReport, options: ReportOptions) -> Iterator[_Piece]:
    for row in case_rows(report):
        if row.verdict != "PASS":
            yield _Piece(_Priority.FAILURE, f"**{row.verdict}** {inline(row.title)}\n\n")
            yield _Piece(_Priority.EXCERPT, f"{fenced(row.explain(options))}\n\n")


def _footnotes(report: RunReport) -> Iterator[str]:
    yield from wording.measurement_notes(report)
    yield from wording.baseline_notes(report)
    yield from wording.skipped_notes(report)
    yield from wording.setup_notes(report)
    yield from grouped_notices(report.notices)


def _paragraphs(priority: _Priority, sentences: Iterable[str]) -> _Section:
    return _Section([_Piece(priority, f"{inline(text)}\n\n") for text in sentences], closing="")


def _bullets(priority: _Priority, entries: Iterable[str]) -> list[_Piece]:
    return [_Piece(priority, f"- {inline(entry)}\n") for entry in entries]


def _table(priority: _Priority, columns: list[str], rows: Iterable[list[str]]) -> _Section:
    rule = "| --- |" + " ---: |" * (len(columns) - 1)
    return _Section([_Piece(priority, _row(row)) for row in rows], f"{_row(columns)}{rule}\n")


def _row(cells: list[str]) -> str:
    return f"| {' | '.join(map(inline, cells))} |\n"


def _collapsed(summary: str, pieces: list[_Piece]) -> _Section:
    return _Section(pieces, f"<details><summary>{summary}</summary>\n\n", "\n</details>\n\n")
