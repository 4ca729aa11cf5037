"""One self-contained HTML page. Python words the findings, and the scripts lay them out."""

from collections.abc import Iterator

from skill_lens_core.models.report import RunReport
from skill_lens_core.models.shelf import encodable_report
from skill_lens_core.plugin.report_options import ReportOptions
from skill_lens_core.reporters.html.answers import answers, finding
from skill_lens_core.reporters.html.cases import case_detail, gather_cases, grid_row
from skill_lens_core.reporters.html.overview import overview, verdict
from skill_lens_core.reporters.html.page import page

_SCRIPTS = (
    "address.js",
    "search.js",
    "diff.js",
    "plots.js",
    "overview.js",
    "routing.js",
    "targets.js",
    "rows.js",
    "grid.js",
    "labels.js",
    "run.js",
    "case.js",
    "coverage.js",
    "main.js",
)


def render(report: RunReport, options: ReportOptions) -> str:
    return "".join(pieces(report))


def pieces(report: RunReport) -> Iterator[str]:
    """The page a piece at a time, for a report that is too large to hold as one string."""
    report = encodable_report(report)
    cases = gather_cases(report)
    rows = [grid_row(case) for case in cases]
    return page(
        title=verdict(report),
        summary=" ".join([report.headline, *report.gate.reasons]),
        scripts=_SCRIPTS,
        styles=("case.css", "coverage.css"),
        overview=overview(report) | {"answers": answers(report, cases), "rows": rows},
        details=(case_detail(case) | finding(report, case) for case in cases),
    )
