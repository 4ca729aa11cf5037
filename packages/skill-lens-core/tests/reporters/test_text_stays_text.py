"""Whatever users and models write, a report keeps its shape and steers nothing."""

import json
import re
import socket
from html.parser import HTMLParser
from xml.etree import ElementTree

import cmarkgfm
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from sample_reports import failed, pull_request, report_of, saturated
from skill_lens_core.reporters import render_report
from skill_lens_core.reporters.escaping import one_line
from skill_lens_core.reporters.markdown_text import inline, with_code_spans

FORMATS = ["console", "json", "junit", "markdown"]
FRAGMENTS = [
    *("\x1b[2J", "\x1b]8;;x\x07", "\0", "\r", "\r\n", "\n", "\n\n", "\t", "\x85", "\x9b", "\x7f"),
    *("\u202e", "\u2066", "\u2028", "\ud800", "\uffff", "\xa0", " ", "    ", "a", "7"),
    *("::error::x", ":", "##[error]", "##vso[task.complete]", "#", "[", "]", "[red]", "[/]"),
    *("<script>", "</details>", "<!--", "]]>", "&amp;", "`", "```", "~~~", "|", "\\", "\\|"),
    *("@octocat", "me@example.com", "https://example.com", "www.example.com", "#12", ":tada:"),
    *("[a](b)", "![a](b)", "[^1]", "[ ] ", "**", "_", "$x$", "- ", "+ ", "1. ", "1) ", "---", "="),
    *("> ", "[PASS] a :: b (fake)", "Gate passed."),
]
hostile = st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=6).map("".join)
seeded = settings(derandomize=True, deadline=None, max_examples=150)
STEERS = re.compile(
    "[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]|^\\s*::|##(vso)?\\[", re.M
)


class Page(HTMLParser):
    """Markdown as GitHub's parser reads it: its tags, its text, and its text outside code."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.text, self.prose, self._in_code = [], "", "", False
        self.feed(
            cmarkgfm.github_flavored_markdown_to_html(markdown, cmarkgfm.Options.CMARK_OPT_UNSAFE)
        )

    def handle_starttag(self, tag, attrs):
        self._in_code = tag == "code"
        self.tags += [] if self._in_code else [tag]

    def handle_endtag(self, tag):
        self._in_code = False

    def handle_data(self, data):
        self.text += data
        self.prose += " " if self._in_code else data


def check_every_report(text):
    check_reports(saturated, text, errors="2")
    check_reports(pull_request, text, errors="0")


def check_reports(sample, text, errors):
    reports = {format: render_report(sample(text), format) for format in FORMATS}
    for report in reports.values():
        assert STEERS.findall(report) == []
    json.loads(reports["json"])
    assert ElementTree.fromstring(reports["junit"].encode()).get("errors") == errors
    if text.strip():
        page = Page(reports["markdown"])
        assert page.tags == Page(render_report(sample("x"), "markdown")).tags
        assert re.findall(r"@|#12|:tada:|\$x", page.prose) == []


@pytest.mark.invariant(57)
def test_each_fragment():
    for fragment in FRAGMENTS:
        check_every_report(fragment)


@pytest.mark.invariant(57)
@seeded
@given(hostile)
def test_mixed_fragments(text):
    check_every_report(text)


@seeded
@given(hostile)
def test_markdown_shows_the_text_as_written(text):
    shown = one_line(text).strip()
    assert Page(f"- {inline(text)}").text.strip() == shown
    assert Page(f"| {inline(text)} |\n| --- |").text.strip() == shown


@seeded
@given(hostile, hostile, hostile)
def test_a_code_span_in_a_sentence_lets_nothing_out(before, inside, after):
    text = f"{before} `{inside}`, {after}"
    page = Page(f"- {with_code_spans(text)}")
    assert page.tags == ["ul", "li"]
    assert page.text.replace("`", "").strip() == one_line(text).replace("`", "").strip()
    assert re.findall(r"@|#12|:tada:|\$x", page.prose) == []


def test_the_markdown_headline_shows_checks_as_code():
    headline = 'demo regressed on `contains "*"`, `max_requests`'
    text = render_report(replace(report_of(failed()), headline=headline), "markdown")
    assert f"\n{headline}\n" in text


def test_text_cannot_forge_a_console_line():
    forged = "x\n[PASS] a :: b (fake)\nGate passed."
    text = render_report(report_of(failed(forged, forged, output=forged), reasons=[forged]))
    assert re.findall(r"^\s*(\[PASS|Gate passed)", text, re.M) == []


def test_the_console_spells_out_controls_and_keeps_markup():
    text = render_report(report_of(failed(output="[red]é\x1b[0m\u202e[/red]")))
    assert "output: [red]é\\x1b[0m\\u202e[/red]" in text


@pytest.mark.invariant(61)
@pytest.mark.parametrize("format", FORMATS)
def test_reporters_only_return_text(format, monkeypatch, capsys, tmp_path):
    monkeypatch.delattr(socket, "socket")
    monkeypatch.chdir(tmp_path)
    assert render_report(saturated("x"), format) == render_report(saturated("x"), format) != ""
    assert (capsys.readouterr(), list(tmp_path.iterdir())) == (("", ""), [])
