import json

import msgspec
import pytest

from sample_reports import failed, passed, report_of, saturated
from skill_lens_core.models.report import RunReport
from skill_lens_core.models.results import ToolCall
from skill_lens_core.reporters import render_report


@pytest.mark.parametrize("text", ["plain é", "\x1b[2J\0\x9b\u202e\u2028", "##[error] \\##[x"])
def test_decodes_to_the_same_report(text):
    report = saturated(text)
    assert msgspec.json.decode(render_report(report, "json"), type=RunReport) == report


def test_empty_keys_are_present_and_output_is_never_cut():
    data = json.loads(render_report(report_of(passed(output="o" * 9000)), "json", max_chars=10))
    assert data["schema_version"] == 1
    assert [data[key] for key in ("delta", "scripts", "spend_ceiling")] == [None] * 3
    assert (data["outcomes"][0]["error"], data["outcomes"][0]["output"]) == (None, "o" * 9000)


def test_values_that_json_cannot_hold_are_replaced():
    call = ToolCall("t", {"\ud800": float("nan")})
    report = report_of(failed(output="a\udfffb", tool_calls=[call]))
    outcome = json.loads(render_report(report, "json"))["outcomes"][0]
    assert outcome["output"] == "a\ufffdb"
    assert outcome["tool_calls"][0]["arguments"] == {"\ufffd": None}
