"""A failure that one of our own limits may have caused is an error, unless runs are compared."""

import pytest

from simulated import in_turn, run_on, use
from skill_lens_core import RunResult, run_evals
from skills import SKILL_MD, Plain, case, commit, play, skill, write

PLUGIN = {
    ".claude-plugin/plugin.json": '{"name": "shop"}',
    ".mcp.json": '{"mcpServers": {"stock": {"command": "serve"}}}',
    "agents/checker.md": "Check it.",
    "commands/review.md": "Review it.",
    "hooks/hooks.json": "{}",
    "bin/reorder": "",
    "skills/other/SKILL.md": SKILL_MD.format(name="other"),
}


def saying(output, **capabilities):
    runner = Plain(lambda *_: RunResult(output=output))
    vars(runner).update(capabilities)
    return runner


def test_the_default_max_requests_is_an_error_and_its_result_is_reused(tmp_path):
    model = in_turn(use("t"))
    model.served = "a model"
    path = skill(tmp_path, case(tools=[{"name": "t"}], trajectory={"called": ["t"]}))
    for _ in range(2):
        report = run_on(model, path, store=tmp_path / "store")
        assert "the default max_requests of 50" in report.outcomes[0].error
        assert (report.gate.exit_code, len(model.requests)) == (1, 50)
    chosen = run_on(model, path, store=tmp_path / "store", max_requests=50)
    assert chosen.outcomes[0].status == "failed"


def test_the_default_number_of_answers_is_an_error(tmp_path):
    path = skill(tmp_path, case(user={"answers": [{"say": "yes"}]}))
    runner = saying("Shall I?", holds_conversations=True)
    assert "user.max_turns (6)" in run_evals(path, runner=runner).outcomes[0].error


@pytest.mark.parametrize(
    ("call", "limit"),
    [
        (("run_script", {"path": "scripts/slow.sh"}), "script_timeout_seconds (0.5)"),
        (("run_script", {"path": "scripts/loud.sh"}), "max_script_output_bytes"),
        (("read_file", {"path": "big"}), "max_file_bytes"),
        (("read_skill_file", {"path": "big.md"}), "larger than 1,000,000 bytes"),
    ],
)
def test_a_failure_after_a_tools_limit_is_an_error(tmp_path, call, limit):
    files = {
        "scripts/slow.sh": "sleep 9",
        "scripts/loud.sh": "seq 9999",
        "big.md": "x" * 10**6 + "x",
    }
    options = {"allow_scripts": True, "script_sandbox": "off", "script_timeout_seconds": 0.5}
    options |= {"files": files, "max_file_bytes": 5, "store": ""}
    one = case(workspace={"files": {"big": "x" * 6}})
    assert limit in play(tmp_path, one, call, output="no", **options).error
    assert play(tmp_path, one, call, **options).status == "passed"


def test_a_failure_after_a_listing_was_cut_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr("skill_lens_core.tools.file_tools._MOST_LISTED", 1)
    one = case(workspace={"files": {"a": "", "b": ""}})
    assert "list_files" in play(tmp_path, one, ("list_files", {}), output="no").error


def plugin_skill(root, text, one=None):
    files = {"SKILL.md": SKILL_MD.format(name="demo") + text}
    return skill(write(root, PLUGIN) / "skills", one or case(), files=files)


@pytest.mark.parametrize(
    ("text", "part"),
    [
        ("Ask the checker agent.", "checker"),
        ("Ask shop:checker.", "checker"),
        ("Then run /review.", "review"),
        ("Use shop:other.", "other"),
        ("Run `reorder tea`.", "reorder"),
        ("Call mcp__plugin_shop_stock__count.", "MCP servers"),
        ("A hook saves it.", "hooks"),
    ],
)
def test_a_failure_without_a_part_that_the_skill_names_is_an_error(tmp_path, text, part):
    path = plugin_skill(tmp_path, text)
    error = run_evals(path, runner=saying("no")).outcomes[0].error
    assert "cannot install the plugin shop" in error
    assert part in error
    assert run_evals(path, runner=saying("ok")).gate.passed
    assert run_evals(path, runner=saying("no", installs_plugins=True)).summary.failed == 1


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("Review the other stock, after /shop:demo.", {}),
        ("Use shop:other.", {"skills": ["other"]}),
        ("Use the MCP server.", {"tools": [{"name": "count"}]}),
    ],
)
def test_a_skill_that_needs_no_missing_part_still_fails(tmp_path, text, keys):
    plugin_skill(tmp_path, text, case(**keys))
    assert run_evals(tmp_path, runner=saying("no", offers_several_skills=True)).summary.failed == 1


def test_moving_a_step_into_the_plugin_is_no_regression_and_no_pass(tmp_path):
    def run(skill, case, context):
        return RunResult(output="no" if "checker" in skill.instructions else "ok")

    plugin_skill(tmp_path, "")
    commit(tmp_path)
    path = plugin_skill(tmp_path, "Ask the checker.")
    report = run_evals(path, runner=Plain(run), pr=True, baseline_ref="HEAD")
    assert (report.gate.exit_code, report.summary.errored) == (1, 1)
    assert all(one.verdict != "regressed" for one in report.skill_verdicts)


def loops_if_told_to(skill, case, context):
    if "Keep at it" in skill.instructions and case.name == "one":
        return RunResult(output="no", stopped_by="max_requests")
    return RunResult(output="ok")


def pull_request(path, text, run, **options):
    commit(path)
    with (path / "SKILL.md").open("a") as file:
        file.write(text)
    return run_evals(path, runner=Plain(run), pr=True, baseline_ref="HEAD", **options)


def test_an_edit_that_drives_a_run_into_a_fixed_limit_is_a_regression(tmp_path):
    path = skill(tmp_path, case(), case("two"))
    report = pull_request(path, "Keep at it.\n", loops_if_told_to, fail_on_error=False)
    assert (report.gate.exit_code, report.skill_verdicts[0].verdict) == (1, "regressed")
    assert report.blame.cases[0].hunks[0].text == "Keep at it."
    assert "the default max_requests" in report.outcomes[0].notes[-1]


def test_a_fixed_limit_on_both_sides_does_not_fail_a_pull_request(tmp_path):
    files = {"SKILL.md": SKILL_MD.format(name="demo") + "Keep at it.\n"}
    path = skill(tmp_path, case(), case("two"), files=files)
    assert pull_request(path, "Be kind.\n", loops_if_told_to).gate.passed


@pytest.mark.parametrize(
    ("before", "reason"),
    [("", "demo regressed"), ("Refuse.\n", "none of its affected cases can run (it failed, and")],
)
def test_a_part_that_both_sides_lack_hides_no_break_and_earns_no_pass(tmp_path, before, reason):
    def run(skill, case, context):
        return RunResult(output="no" if "Refuse" in skill.instructions else "ok")

    plugin_skill(tmp_path, f"Ask the checker.\n{before}")
    commit(tmp_path)
    path = plugin_skill(tmp_path, "Ask the checker.\nRefuse.\nBe kind.\n")
    report = run_evals(path, runner=Plain(run), pr=True, baseline_ref="HEAD")
    assert (report.gate.exit_code, report.summary.errored) == (1, 0)
    assert reason in report.gate.reasons[0]


def test_coverage_finds_the_passage_that_keeps_a_run_within_a_fixed_limit(tmp_path):
    def run(skill, case, context):
        if "magic word" in skill.instructions:
            return RunResult(output="ok")
        return RunResult(output="no", stopped_by="max_requests")

    report = run_evals(skill(tmp_path, case()), runner=Plain(run), coverage=True)
    assert report.gate.passed
    assert report.coverage.cases[0].finding == "guards"
    assert len(report.coverage.cases[0].cuts) < 10


@pytest.mark.parametrize(("kind", "paid_for"), [("fixed_handicap", 1), ("handicap", 2)])
def test_only_a_handicap_that_every_try_would_meet_is_reused(tmp_path, kind, paid_for):
    runs = []
    runner = Plain(lambda *_: runs.append(1) or RunResult(output="no", **{kind: "no image"}))
    runner.fingerprint = lambda: 1
    path = skill(tmp_path, case())
    for _ in range(2):
        report = run_evals(path, runner=runner, store=tmp_path / "store")
        assert report.summary.errored == 1
    assert len(runs) == paid_for


@pytest.mark.parametrize(
    ("text", "options"), [("Refuse.", {"pr": True}), ("Be kind.", {"min_delta": 0.1, "repeat": 3})]
)
def test_a_part_that_only_the_base_names_hides_no_break_and_makes_no_gain(tmp_path, text, options):
    def run(skill, case, context):
        fails = "checker" in skill.instructions or "Refuse" in skill.instructions
        return RunResult(output="no" if fails else "ok")

    plugin_skill(tmp_path, "Ask the checker.")
    commit(tmp_path)
    path = plugin_skill(tmp_path, text)
    report = run_evals(path, runner=Plain(run), baseline_ref="HEAD", **options)
    assert {run.status for run in report.outcomes if run.arm == "baseline"} == {"errored"}
    assert report.gate.exit_code == 1
