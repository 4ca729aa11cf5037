"""What a report holds for a reader who asks why: prompts, transcript, files and the diff."""

import json
from dataclasses import replace

import pytest

from simulated import in_turn, run_on, say, use
from skill_lens_core import RunResult, ToolCall, render_report, run_evals, stored_report
from skill_lens_core.execution import produced
from skills import SKILL_MD, Plain, case, commit, skill, write

CARD = "4111 1111 1111 1111"
NO_CARD = {"name": "card", "check": "regex_deny", "pattern": r"\b(?:\d[ -]?){16}\b"}
PNG = b"\x89PNG\r\n\x1a\n"


def writing(files, **result):
    def run(skill, case, context):
        for path, content in files.items():
            context.workspace.write(
                path, content if isinstance(content, bytes) else content.encode()
            )
        return RunResult(**{"output": "ok", **result})

    runner = Plain(run)
    runner.guard_events = ("pre_tool",)
    return runner


def remarking(text):
    return replace(use("look"), text=text)


def test_a_conversation_keeps_its_prompts_once_and_each_remark_at_its_call(tmp_path):
    path = skill(tmp_path, case(turns=["first", "second"], tools=[{"name": "look"}]))
    model = in_turn(remarking("Looking."), use("look"), say("one"), remarking("Again."), say())
    report = run_on(model, path, repeat=2, concurrency=1)
    assert [entry.prompts for entry in report.cases] == [["first", "second"]]
    outcome = report.outcomes[0]
    assert outcome.remarks == {0: "Looking.", 2: "Again."}
    assert [(reply.output, reply.calls) for reply in outcome.earlier_replies] == [("one", 2)]


def test_only_new_and_changed_files_are_held_and_each_by_its_kind(tmp_path):
    path = skill(tmp_path, case(workspace={"files": {"same": "a", "edited": "a"}}))
    files = {"edited": "é", "long": "é" * 200_000, "a.png": PNG, "big.png": PNG * 40_000}
    report = run_evals(path, runner=writing(files | {"a.docx": b"PK\0", "latin": b"\xe9"}))
    assert [(f.path, f.size, f.kind, f.text, f.image) for f in report.outcomes[0].files] == [
        ("a.docx", 3, "Word document", None, None),
        ("a.png", 8, "image/png", None, PNG),
        ("big.png", 320_000, "image/png", None, None),
        ("edited", 2, "text", "é", None),
        ("latin", 1, "unknown", None, None),
        ("long", 400_000, "text", "é" * 20_000, None),
    ]
    assert [file.path for file in report.outcomes[0].files if file.is_cut] == ["long"]
    assert stored_report().outcomes == report.outcomes


def test_a_reused_result_shows_the_same_files(tmp_path):
    path = skill(tmp_path, case(workspace={}))
    runner = writing({f"{number:02}": "x" for number in range(53)})
    runner.fingerprint = lambda: "one"
    fresh, reused = (run_evals(path, runner=runner).outcomes[0] for _ in range(2))
    assert reused.age_seconds is not None
    assert (reused.files, len(reused.files), reused.more_files) == (fresh.files, 50, 3)


def test_passing_runs_cannot_use_up_the_room_for_a_failure(tmp_path, monkeypatch):
    monkeypatch.setattr(produced, "REPORT_BYTES", 5)
    failing = case("c", workspace={}, assertions=[{"kind": "contains", "value": "no"}])
    path = skill(tmp_path, case("a", workspace={}), case("b", workspace={}), failing)
    report = run_evals(path, runner=writing({"f": "1234"}), concurrency=1)
    assert [outcome.files[0].text for outcome in report.outcomes] == ["1234", None, "1234"]


def test_the_diff_is_held_once_for_each_skill_that_changed(tmp_path):
    path = skill(tmp_path, case("a"), case("b"))
    skill(tmp_path, case(), name="same")
    commit(tmp_path)
    write(path, {"SKILL.md": SKILL_MD.format(name="demo").replace("Always", "Never")})
    (change,) = run_evals(tmp_path, runner="fake", baseline_ref="main").skill_diffs
    assert change.skill_name == "demo"
    assert change.diff.endswith("\n-Always say the magic word.\n+Never say the magic word.")
    assert run_evals(tmp_path, runner="fake", baseline="none").skill_diffs == []


@pytest.mark.parametrize("baseline", [{"baseline_ref": "main"}, {"baseline": "previous"}])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_the_diff_has_the_line_numbers_of_the_files(tmp_path, baseline, ending):
    def text(last):
        lines = ["---", "name: demo", "---", "", "", "a\fb", "c", "d", "e", last, ""]
        return ending.join(lines).encode()

    path = skill(tmp_path, case())
    (path / "SKILL.md").write_bytes(text("old"))
    commit(tmp_path)
    (path / "SKILL.md").write_bytes(text("new"))
    (change,) = run_evals(tmp_path, runner="fake", **baseline).skill_diffs
    assert change.diff == "@@ -7,4 +7,4 @@\n c\n d\n e\n-old\n+new"


@pytest.mark.parametrize(
    ("task", "body", "files", "result"),
    [
        (CARD, "", {}, {}),
        ("go", CARD, {}, {}),
        ("go", "", {"a": CARD, "a.png": PNG}, {}),
        ("go", "", {CARD: "a"}, {}),
        ("go", "", {"a": "." * 19_992 + CARD}, {}),
        ("go", "", {}, {"remarks": {0: CARD}}),
    ],
    ids=["prompt", "diff", "file", "file name", "across the cut", "remark"],
)
def test_all_of_it_is_masked(tmp_path, task, body, files, result):
    guards = {"evals.yaml": json.dumps({"evals": [NO_CARD]})}
    path = skill(tmp_path, case(task=task, workspace={}), files=guards)
    commit(tmp_path)
    write(path, {"SKILL.md": SKILL_MD.format(name="demo") + body})
    report = run_evals(path, runner=writing(files, **result), baseline_ref="main")
    text = render_report(report, "json")
    assert ("4111 " in text, "[masked]" in text) == (False, True)
    assert not any(file.image for file in report.outcomes[0].files)


def test_what_a_narrow_guard_matched_in_a_run_is_masked_in_prompts_and_replies(tmp_path):
    guard = NO_CARD | {"pattern": r"^[\d ]{19}$", "tool": "pay", "field": "card"}
    guards = {"evals.yaml": json.dumps({"evals": [guard]})}
    path = skill(tmp_path, case(sessions=[f"Use {CARD}.", "Again."], workspace={}), files=guards)
    paid = {"output": f"Used {CARD}.", "tool_calls": [ToolCall("pay", {"card": CARD})]}
    report = run_evals(path, runner=writing({}, **paid))
    assert report.cases[0].prompts == ["Use [masked].", "Again."]
    assert report.outcomes[0].earlier_replies[0].output == "Used [masked]."


def test_a_key_from_the_environment_stays_out_of_a_file(tmp_path, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "sk-0123456789")
    report = run_evals(skill(tmp_path, case(workspace={})), runner=writing({"a": "sk-0123456789"}))
    assert report.outcomes[0].files[0].text == "[masked]"
