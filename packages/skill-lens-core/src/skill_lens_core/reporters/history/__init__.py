"""Render the history of a store."""

from skill_lens_core.errors import UserError, did_you_mean
from skill_lens_core.models.history import History
from skill_lens_core.reporters.history.page import as_html
from skill_lens_core.reporters.history.text import as_text
from skill_lens_core.reporters.json import printable


def render_history(history: History, format: str = "text") -> str:
    """The history as `text`, `json` or `html`."""
    formats = {"text": as_text, "json": _as_json, "html": as_html}
    if format not in formats:
        raise UserError(f"history has no format {format!r}; {did_you_mean(format, formats)}")
    return formats[format](history)


def _as_json(history: History) -> str:
    return printable(history) + "\n"
