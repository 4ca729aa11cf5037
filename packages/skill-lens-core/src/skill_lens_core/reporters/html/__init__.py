"""One self-contained HTML page. Python writes all the wording, and the scripts only lay it out."""

import base64
import hashlib
from html import escape
from importlib.resources import files

from skill_lens_core.models.report import RunReport
from skill_lens_core.models.shelf import encodable_report
from skill_lens_core.plugin.report_options import ReportOptions
from skill_lens_core.reporters.escaping import one_line
from skill_lens_core.reporters.html.cases import case_detail, gather_cases, grid_row
from skill_lens_core.reporters.html.overview import overview, verdict
from skill_lens_core.reporters.json import printable

_SCRIPTS = (
    "dom.js",
    "plots.js",
    "overview.js",
    "targets.js",
    "grid.js",
    "labels.js",
    "case.js",
    "coverage.js",
    "main.js",
)
_STYLES = ("page.css", "case.css", "coverage.css")
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src {script}; style-src {style}; img-src data:; base-uri 'none';"
    " form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
)


def render(report: RunReport, options: ReportOptions) -> str:
    report = encodable_report(report)
    cases = gather_cases(report)
    script = _read_assets(_SCRIPTS)
    style = _read_assets(_STYLES)
    return _read_assets(("page.html",)).format(
        policy=_CONTENT_SECURITY_POLICY.format(script=_csp_hash(script), style=_csp_hash(style)),
        verdict=escape(verdict(report)),
        reasons=escape(one_line(" ".join([report.headline, *report.gate.reasons]))),
        style=style,
        script=script,
        overview=_embedded_json(overview(report) | {"rows": list(map(grid_row, cases))}),
        # Apart, so that the page opens without parsing it.
        details=_embedded_json([case_detail(case) for case in cases]),
    )


def _read_assets(names: tuple[str, ...]) -> str:
    return "\n".join((files(__name__) / "assets" / name).read_text("utf-8") for name in names)


def _csp_hash(source: str) -> str:
    """The value by which a content security policy allows this inline script or style."""
    digest = hashlib.sha256(source.encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"


def _embedded_json(value: object) -> str:
    """The value as JSON with no `<`, so that nothing can end the element that holds it."""
    return printable(value, indent=-1).replace("<", "\\u003c")
