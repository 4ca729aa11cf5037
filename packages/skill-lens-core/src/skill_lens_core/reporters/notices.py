"""Notices, grouped so that a large repository stays readable."""

from collections.abc import Iterable, Iterator

from skill_lens_core.models.report import Notice
from skill_lens_core.text import shorten

EACH_TOPIC = 3
_MAX_NOTICE_CHARS = 600


def grouped_notices(notices: Iterable[Notice]) -> Iterator[str]:
    """The first few notices on each topic, and then how many more there are."""
    by_topic: dict[str, list[str]] = {}
    for notice in notices:
        by_topic.setdefault(notice.topic, []).append(notice.text)
    for texts in by_topic.values():
        shown = texts if len(texts) <= EACH_TOPIC + 1 else texts[:EACH_TOPIC]
        yield from (shorten(text, _MAX_NOTICE_CHARS) for text in shown)
        if hidden := len(texts) - len(shown):
            yield f"… and {hidden:,} more like these; `skill-lens list --json` has them all"
