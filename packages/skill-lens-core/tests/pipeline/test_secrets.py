"""A secret that an agent can read reaches no report, no judge and no store."""

import json
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import msgspec
import pytest

from simulated import in_turn, run_on, say
from skill_lens_core import (
    Check,
    JudgeVerdict,
    RunReport,
    RunResult,
    ToolCall,
    UserError,
    render_report,
    run_evals,
)
from skill_lens_core.models.masking import Masker
from skills import Plain, case, contains, skill, write

REPORTS = ("console", "json", "junit", "markdown", "html")
TOKEN = "ghp_4f8Kx2Lm9Qw7Zr1Tn6Vb3Yc5Hd0Js"


def exposing(variables, act):
    runner = Plain(act)
    runner.fingerprint, runner.exposed_secrets = lambda: 1, lambda: variables
    return runner


def all_that_left(report):
    with closing(sqlite3.connect(".skill-lens/store.sqlite3")) as db:
        tables = ("results", "grades", "blobs", "runs")
        bodies = [body for t in tables for (body,) in db.execute(f"SELECT body FROM {t}")]
    stored = b"".join(map(zlib.decompress, bodies)).decode()
    return stored + "".join(render_report(report, name, full_output=True) for name in REPORTS)


@pytest.mark.parametrize(
    "check",
    [
        {"kind": "equals", "value": "x"},
        {"kind": "not_regex", "value": r"ghp_\w+"},
        {"kind": "not_regex", "value": r"Kx\w{14}"},
    ],
)
@pytest.mark.parametrize("padding", [0, 190])
def test_a_token_in_a_file_that_a_check_quotes_is_masked(tmp_path, monkeypatch, check, padding):
    def act(skill, case, context):
        write(Path(context.workspace.root), {"out": "-" * padding + TOKEN})
        return RunResult(output="done")

    monkeypatch.setenv("SERVICE_TOKEN", TOKEN)
    path = skill(tmp_path, case(workspace={}, assertions=[check | {"file": "out"}]))
    report = run_evals(path, runner=exposing({"SERVICE_TOKEN": TOKEN}, act))
    assert "[masked]" in report.outcomes[0].scores[0].checks[0].evidence
    left = all_that_left(report)
    assert (TOKEN[:8] in left, TOKEN[7:15] in left) == (False, False)


@pytest.mark.parametrize(
    ("name", "value", "shown", "telling"),
    [
        ("DATABASE_URL", "postgres://app:hunter22@db/app", "{}", "hunter22"),
        ("DATABASE_URL", "postgres://app:hunter22@db/app", "the password is hunter22", "hunter22"),
        ("GH_PAT", TOKEN, "{}", TOKEN[4:12]),
        ("DB_PASS", "4471", "{}", "=4471"),
        ("ANYTHING", "swordfish", "{}", "swordfish"),
        ("DSN", "Server=db;Uid=sa;Password=Hunter2-Zebra;", "it is Hunter2-Zebra", "Zebra"),
        ("JDBC", "jdbc:x://db?user=app&password=Walrus-Moon7", "Walrus-Moon7", "Walrus"),
        ("LOGIN", "bob:Otter-Lamp-99", "Otter-Lamp-99", "Otter"),
        ("URL", "redis://bob:Otter/Lamp@db", "Otter/Lamp", "Otter"),
        ("CONFIG", '{"user":"bob","pw":"Tiger7!"}', "pw: Tiger7!", "Tiger7"),
        ("SPACED", "it's a pa$$ w0rd", "'it'\\''s a pa$$ w0rd'", "w0rd"),
        ("MARKUP", "Amp&er<sand>Pw", "Amp&amp;er&lt;sand&gt;Pw", "sand&"),
        ("LETTERS", "qwertzuiopasdfghjklyxcvbnmqwertz", "qwertzuiopasdfghjklyxcvbnm", "asdfghjkl"),
        ("QUOTED", "zq'x\"w\\v\nsecond-line", "{!r}", "second-line"),
    ],
)
def test_a_passed_value_is_secret_whatever_its_name(tmp_path, name, value, shown, telling):
    text = f"{name}={shown.format(value)}"
    call = ToolCall(text, {text: [text]}, text)
    result = RunResult(output=text, tool_calls=[call], notes=[text], model=text, cost_note=text)
    path = skill(tmp_path, case(assertions=[{"kind": "equals", "value": "x"}]))
    report = run_evals(path, runner=exposing({name: value}, lambda *_: result))
    assert telling not in all_that_left(report)
    assert f"the value of {name}," in report.notices[0].text


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("CI", "1"),
        ("DEBUG", "true"),
        ("PORT", "8080"),
        ("NODE_ENV", "production"),
        ("BIN", "/usr"),
        ("ANTHROPIC_MODEL", "claude-haiku-4-5"),
        ("MAX_THINKING_TOKENS", "32000"),
    ],
)
def test_a_passed_value_that_is_plainly_no_secret_is_shown_and_stored(tmp_path, name, value):
    runner = exposing({name: value}, lambda *_: RunResult(output=f"ok {value}"))
    run_evals(path := skill(tmp_path, case()), runner=runner)
    report = run_evals(path, runner=runner)
    assert (report.outcomes[0].output, report.reuse.reused) == (f"ok {value}", 1)


def test_a_word_that_is_a_password_elsewhere_is_stored_unless_the_agent_could_read_it(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("POSTGRES_PASSWORD", "postgres")
    path, model = skill(tmp_path, case()), in_turn(say("ok, use postgres"))
    model.served = "weights"
    reports = [run_on(model, path) for _ in range(2)]
    assert (reports[1].reuse.reused, reports[1].outcomes[0].output) == (1, "ok, use postgres")
    in_our_process = Plain(lambda *_: RunResult(output="ok, use postgres"))
    in_our_process.fingerprint = lambda: 1
    assert "POSTGRES_PASSWORD" in run_evals(path, runner=in_our_process).notices[0].text


def test_a_judge_a_prompt_and_an_error_get_no_secret(tmp_path):
    class Judge:
        name = "judge"

        def judge(self, request):
            self.saw = repr(request)
            return JudgeVerdict(checks=[Check("r1", True, "fine")])

    path = skill(tmp_path, case(task=f"Use {TOKEN}", judge={"rubric": ["Fine"]}))
    runner = exposing({"T": TOKEN}, lambda *_: RunResult(output=TOKEN))
    report = run_evals(path, runner=runner, judge=(judge := Judge()))
    assert (report.gate.passed, TOKEN in judge.saw + all_that_left(report)) == (True, False)
    assert "output='[the real value of T," in judge.saw

    def refuse(*_):
        raise UserError(f"{TOKEN} was refused")

    with pytest.raises(UserError, match=r"^\[masked\] was refused"):
        run_evals(path, runner=exposing({"T": TOKEN}, refuse), judge=judge)

    def crash():
        raise ConnectionError(TOKEN)

    runner.connect = crash
    with pytest.raises(UserError, match=r"^ConnectionError: \[masked\]"):
        run_evals(path, runner=runner, judge=judge)


def test_a_secret_that_is_also_a_name_breaks_no_report(tmp_path):
    runner = exposing({"A": "demo", "DB_PASS": "pass"}, lambda *_: RunResult(output="ok demo"))
    path = skill(tmp_path, case(assertions=[contains("ok")]))
    report = run_evals(path, runner=runner, baseline="none")
    outcome = report.outcomes[0]
    assert (outcome.skill_name, outcome.status, outcome.output) == ("demo", "passed", "ok [masked]")
    assert json.loads(render_report(report, "json"))["gate"]["passed"]


def filled(kind):
    """A value of this type with the token in every place that can hold text."""
    origin, members = get_origin(kind), get_args(kind)
    if isinstance(kind, type) and issubclass(kind, msgspec.Struct):
        return kind(**{field.name: filled(field.type) for field in msgspec.structs.fields(kind)})
    if origin is Literal:
        return members[0]
    if origin is list:
        return [filled(members[0])]
    if origin is dict:
        return {filled(members[0]): filled(members[1])}
    if members:
        return filled(members[0])
    return {str: TOKEN, Any: [{TOKEN: TOKEN}], int: 1, float: 1.0, bool: False, bytes: b""}[kind]


@pytest.mark.parametrize("kind", [RunReport, RunResult, JudgeVerdict])
def test_no_field_of_a_report_or_a_result_escapes_masking(kind):
    before = msgspec.json.encode(data := filled(kind))
    after = msgspec.json.encode(Masker([TOKEN]).data(data))
    assert TOKEN.encode() in before
    assert after == before.replace(TOKEN.encode(), b"[masked]")
