"""The shell of a self-contained page: its scripts, styles and data, under one security policy."""

import base64
import hashlib
from collections.abc import Sequence
from html import escape
from importlib.resources import files

from skill_lens_core.reporters.escaping import one_line
from skill_lens_core.reporters.json import printable

_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src {script}; style-src {style}; img-src data:; base-uri 'none';"
    " form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
)


def page(
    *,
    title: str,
    summary: str,
    scripts: Sequence[str],
    styles: Sequence[str],
    overview: object,
    details: Sequence[object] = (),
) -> str:
    """A page of these assets and data. With no scripts, a browser shows the title and summary."""
    script = _read_assets(["dom.js", "parts.js", *scripts])
    style = _read_assets(["page.css", *styles])
    return _read_assets(["page.html"]).format(
        policy=_CONTENT_SECURITY_POLICY.format(script=_csp_hash(script), style=_csp_hash(style)),
        title=escape(title),
        summary=escape(one_line(summary)),
        style=style,
        script=script,
        overview=_embedded_json(overview),
        # Apart, so that the page opens without parsing it.
        details=_embedded_json(details),
    )


def _read_assets(names: Sequence[str]) -> str:
    return "\n".join((files(__package__) / "assets" / name).read_text("utf-8") for name in names)


def _csp_hash(source: str) -> str:
    """The value by which a content security policy allows this inline script or style."""
    digest = hashlib.sha256(source.encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"


def _embedded_json(value: object) -> str:
    """The value as JSON with no `<`, so that nothing can end the element that holds it."""
    return printable(value, indent=-1).replace("<", "\\u003c")
