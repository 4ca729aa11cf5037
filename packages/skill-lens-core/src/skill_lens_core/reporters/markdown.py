"""A summary for a pull request or a job page, which sheds detail to fit a size limit."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum, auto

from skill_lens_core.models.report import RunReport
from skill_lens_core.plugin.report_options import ReportOptions
from skill_lens_core.reporters import routing, verdicts, wording
from skill_lens_core.reporters.figures import rate
from skill_lens_core.reporters.markdown_text import fenced, inline
from skill_lens_core.reporters.notices import grouped
from skill_lens_core.reporters.rows import candidates, case_rows, fraction, title
from skill_lens_core.text import count, shorten

_HEADLINE_CHARS = 400
_HARD_CUT = "…\n\nTruncated.\n"


class _Rank(IntEnum):
    """Over the limit, the last rank goes first, and within a rank the last piece."""

    GATE_REASON = auto()
    FAILURE = auto()
    HEADLINE = auto()
    SKILL = auto()
    COMPARED_CASE = auto()
    EXCERPT = auto()
    ASIDE = auto()


@dataclass(frozen=True, slots=True, eq=False)
class _Piece:
    rank: _Rank
    text: str


@dataclass(frozen=True, slots=True)
class _Section:
    """Its opening and closing are written only around at least one piece."""

    pieces: list[_Piece]
    opening: str = ""
    closing: str = "\n"


def render(report: RunReport, options: ReportOptions) -> str:
    heading, sections = _heading(report), list(_sections(report, options))
    ranked = sorted((p for section in sections for p in section.pieces), key=lambda p: p.rank)

    def keeping(number: int) -> str:
        dropped = ranked[number:]
        return (heading + _body(sections, set(dropped)) + _truncation(dropped)).rstrip() + "\n"

    whole, limit = keeping(len(ranked)), options.max_chars
    if limit is None or len(whole) <= limit:
        return whole
    sizes_that_fit = bisect_right(range(len(ranked)), limit, key=lambda n: len(keeping(n)))
    return keeping(sizes_that_fit - 1) if sizes_that_fit else _cut_hard(heading, limit)


def _body(sections: list[_Section], dropped: set[_Piece]) -> str:
    parts = []
    for section in sections:
        if kept := [piece.text for piece in section.pieces if piece not in dropped]:
            parts += [section.opening, *kept, section.closing]
    return "".join(parts)


def _truncation(dropped: list[_Piece]) -> str:
    if not dropped:
        return ""
    ranks = Counter(piece.rank for piece in dropped)
    nouns = {_Rank.GATE_REASON: "gate reason", _Rank.FAILURE: "failure"}
    hidden = " and ".join(count(ranks[rank], noun) for rank, noun in nouns.items() if ranks[rank])
    return f"_Truncated to fit: {hidden or 'some detail'} hidden._"


def _cut_hard(heading: str, limit: int) -> str:
    room = limit - len(_HARD_CUT)
    if room < heading.index("\n"):
        return heading[:limit]
    return heading[:room].rstrip() + _HARD_CUT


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
    yield _Section(_bullets(_Rank.GATE_REASON, report.gate.reasons), opening="**Why**\n\n")
    for heading, cases in verdicts.changed_cases(report).items():
        yield _Section(_bullets(_Rank.HEADLINE, cases), opening=f"**{heading}**\n\n")
    yield _paragraphs(_Rank.HEADLINE, [*verdicts.reliability(report), *wording.totals(report)])
    if routed := report.routing:
        yield _paragraphs(_Rank.HEADLINE, routing.sentences(routed, most=20))
        for table in routing.tables(routed, 30):
            yield _table(_Rank.SKILL, table[0], table[1:])
    yield _table(
        _Rank.SKILL, ["Skill", "Passed", "Failed", "Errored", "Pass rate"], _skills(report)
    )
    yield _paragraphs(_Rank.HEADLINE, [*wording.comparison(report), *verdicts.confirmation(report)])
    yield _table(_Rank.COMPARED_CASE, ["Case", "Candidate", "Baseline"], _changed_cases(report))
    yield _collapsed("Failures", list(_failures(report, options)))
    denied = wording.denied_in_passing_runs(report)
    for summary, entries in {
        "Denied calls": denied,
        "Not run": wording.not_run(report),
        **wording.advice(report),
    }.items():
        yield _collapsed(summary, _bullets(_Rank.ASIDE, entries))
    yield _Section(_bullets(_Rank.ASIDE, _footnotes(report)), opening="**Notes**\n\n")


def _skills(report: RunReport) -> Iterator[list[str]]:
    statuses: dict[str, Counter[str]] = defaultdict(Counter)
    for outcome in candidates(report):
        statuses[outcome.skill_name][outcome.status] += 1
    for skill, seen in statuses.items():
        interval = report.summary.interval_by_skill.get(skill)
        numbers = [str(seen[status]) for status in ("passed", "failed", "errored")]
        yield [skill, *numbers, rate(seen["passed"] / seen.total(), interval)]


def _changed_cases(report: RunReport) -> Iterator[list[str]]:
    for case in report.delta.cases if report.delta else ():
        arms = [fraction(case.candidate), fraction(case.baseline)]
        if case.baseline and case.exclusion_reason:
            yield [f"{title(case)}; not compared: {case.exclusion_reason}", *arms]
        elif case.baseline and case.baseline.pass_rate != case.candidate.pass_rate:
            yield [title(case), *arms]


def _failures(report: RunReport, options: ReportOptions) -> Iterator[_Piece]:
    for row in case_rows(report):
        if row.verdict != "PASS":
            yield _Piece(_Rank.FAILURE, f"**{row.verdict}** {inline(row.title)}\n\n")
            yield _Piece(_Rank.EXCERPT, f"{fenced(row.explain(options))}\n\n")


def _footnotes(report: RunReport) -> Iterator[str]:
    yield from wording.measurement_notes(report)
    yield from wording.baseline_notes(report)
    yield from wording.skipped_notes(report)
    yield from wording.setup_notes(report)
    yield from grouped(report.notices)


def _paragraphs(rank: _Rank, sentences: Iterable[str]) -> _Section:
    return _Section([_Piece(rank, f"{inline(text)}\n\n") for text in sentences], closing="")


def _bullets(rank: _Rank, entries: Iterable[str]) -> list[_Piece]:
    return [_Piece(rank, f"- {inline(entry)}\n") for entry in entries]


def _table(rank: _Rank, columns: list[str], rows: Iterable[list[str]]) -> _Section:
    rule = "| --- |" + " ---: |" * (len(columns) - 1)
    return _Section([_Piece(rank, _row(row)) for row in rows], f"{_row(columns)}{rule}\n")


def _row(cells: list[str]) -> str:
    return f"| {' | '.join(map(inline, cells))} |\n"


def _collapsed(summary: str, pieces: list[_Piece]) -> _Section:
    return _Section(pieces, f"<details><summary>{summary}</summary>\n\n", "\n</details>\n\n")
