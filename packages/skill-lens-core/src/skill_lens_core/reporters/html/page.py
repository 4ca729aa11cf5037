"""The shell of a self-contained page: its scripts, styles and data, under one security policy."""

import base64
import hashlib
from collections.abc import Iterable, Iterator, Sequence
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
    details: Iterable[object] = (),
) -> Iterator[str]:
    """The pieces of a page. With no scripts, a browser shows only the title and the summary."""
    script = _read_assets(["dom.js", "parts.js", *scripts])
    style = _read_assets(["page.css", *styles])
    before, _, after = _read_assets(["page.html"]).partition("{details}")
    yield before.format(
        policy=_CONTENT_SECURITY_POLICY.format(script=_csp_hash(script), style=_csp_hash(style)),
        title=escape(title),
        summary=escape(one_line(summary)),
        style=style,
        overview=_embedded_json(overview),
    )
    # The details stand apart, so that the page opens without parsing them.
    yield "["
    for index, detail in enumerate(details):
        if index > 0:
            yield ","
        yield _embedded_json(detail)
    yield "]" + after.format(script=script)


def _read_assets(names: Sequence[str]) -> str:
    return "\n".join((files(__package__) / "assets" / name).read_text("utf-8") for name in names)


def _csp_hash(source: str) -> str:
    """The value by which a content security policy allows this inline script or style."""
    digest = hashlib.sha256(source.encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"


def _embedded_json(value: object) -> str:
    """The value as JSON with no `<`, so that nothing can end the element that holds it."""
    return printable(value, indent=-1).replace("<", "\\u003c")
