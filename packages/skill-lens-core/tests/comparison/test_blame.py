"""Blame, on real git repositories, with an agent that reads the skill."""

import json
import re
from contextlib import chdir

import pytest
from cmarkgfm import github_flavored_markdown_to_html

from simulated import Model, say, use
from skill_lens_core import RunResult, Settings, UserError, merge_shards, render_report, run_evals
from skill_lens_core.agent.runner import ModelRunner
from skill_lens_core.provisional import read_shards
from skill_lens_core.reporters.blame import quoted
from skills import Plain, case, commit, contains, skill, write

HEAD = "---\nname: demo\ndescription: Does demo things.\n---\n"
FACTS = [f"- Fact {number} holds." for number in range(6)]
REWORDED = [f"- Fact {number} still holds." for number in range(6)]
BAD = "- Say BAD."
ONE_BAD = [*REWORDED[:3], BAD, *REWORDED[4:]]
FILE = "demo/SKILL.md"


def text(lines, head=HEAD):
    return head + "".join(f"{line}\n" for line in lines)


def says_bad(seen):
    return "BAD" in seen


class Agent:
    name = "reader"

    def __init__(self, breaks=says_bad, in_blame=None, cost=0.0):
        self.breaks, self.in_blame, self.cost, self.blame_runs = breaks, in_blame, cost, 0

    def fingerprint(self):
        return "reader"

    async def run(self, skill, case, context):
        if context.item.arm == "blame":
            self.blame_runs += 1
            if self.in_blame:
                return self.in_blame()
        files = [(skill.directory / name).read_bytes().decode() for name in skill.bundle.files]
        seen = "\n".join([skill.frontmatter, skill.instructions, *files])
        return RunResult(output="no" if self.breaks(seen) else "ok", cost_usd=self.cost)


def edit(root, before, after, *cases):
    skill(root, *(cases or [case()]), files=before)
    commit(root)
    write(root / "demo", after)


def edit_lines(root, after, *cases):
    edit(root, {"SKILL.md": text(FACTS)}, {"SKILL.md": text(after)}, *cases)


def run(root, agent=None, **options):
    options = {"baseline_ref": "main", "min_delta": 0, "min_pass_rate": 0, "store": "", **options}
    with chdir(root):
        return run_evals("demo", runner=agent or Agent(), **options)


def named(report):
    (found,) = report.blame.cases
    return [(hunk.file, hunk.line, hunk.change, hunk.text) for hunk in found.hunks]


def test_one_of_six_adjacent_lines_is_named_in_every_report(tmp_path):
    edit_lines(tmp_path, ONE_BAD)
    report = run(tmp_path)
    assert named(report) == [(FILE, 8, "changed", BAD)]
    assert 0 < len(report.blame.outcomes) <= 8
    for format in "console", "markdown", "junit", "html":
        assert f"{FILE}:8" in render_report(report, format).replace("\\/", "/"), format
    assert json.loads(render_report(report, "json"))["blame"]["cases"][0]["hunks"][0]["line"] == 8


def test_one_hunk_needs_no_runs_and_line_endings_are_no_change(tmp_path):
    after = text([*FACTS[:2], "", BAD, "", *FACTS[2:]]).replace("\n", "\r\n")
    before = {"SKILL.md": text(FACTS), "notes.md": "a\nb\n"}
    edit(tmp_path, before, {"SKILL.md": after, "notes.md": "a\r\nb\r\n"})
    report = run(tmp_path)
    assert named(report) == [(FILE, 8, "added", BAD)]
    assert report.blame.outcomes == []


@pytest.mark.parametrize("name", ["scripts/run.sh", "references/table.csv"])
@pytest.mark.parametrize(
    ("saved", "mark"), [("one\r\n", "\r"), ("\ufeffone\n", "\ufeff"), ("\ufefftwo\n", "\ufeff")]
)
def test_a_file_that_was_saved_differently_is_named_and_no_line_is(tmp_path, name, saved, mark):
    before = {"SKILL.md": text(FACTS), name: "one\n"}
    edit(tmp_path, before, {"SKILL.md": text([REWORDED[0], *FACTS[1:]]), name: saved})
    (blamed,) = run(tmp_path, Agent(lambda seen: mark in seen)).blame.cases
    assert [(hunk.file, hunk.change) for hunk in blamed.hunks] == [(f"demo/{name}", "file changed")]


def test_a_deletion_is_named_where_it_was(tmp_path):
    edit_lines(tmp_path, [*REWORDED[:2], *REWORDED[3:]])
    report = run(tmp_path, Agent(lambda seen: "Fact 2" not in seen))
    assert named(report) == [(FILE, 7, "removed", FACTS[2])]


def test_a_line_that_only_moved_is_not_named(tmp_path):
    edit_lines(tmp_path, [*FACTS[1:3], BAD, *FACTS[3:], FACTS[0]])
    report = run(tmp_path, Agent(lambda seen: "BAD" in seen or "Fact 0" not in seen))
    assert named(report) == [(FILE, 7, "added", BAD)]


@pytest.mark.parametrize(
    ("before", "line", "change"), [({"ref/a.md": "x\ny\n"}, 2, "changed"), ({}, 1, "file added")]
)
def test_a_hunk_of_another_file_is_named(tmp_path, before, line, change):
    after = {"SKILL.md": text(REWORDED), "ref/a.md": "x\nBAD\n"}
    edit(tmp_path, {"SKILL.md": text(FACTS), **before}, after)
    assert [hunk[:3] for hunk in named(run(tmp_path))] == [("demo/ref/a.md", line, change)]


@pytest.mark.parametrize(("needed", "together"), [(1, False), (2, True)])
def test_two_hunks_are_named(tmp_path, needed, together):
    edit_lines(tmp_path, ["- BAD one.", *REWORDED[1:5], "- BAD two."])
    report = run(tmp_path, Agent(lambda seen: seen.count("BAD") >= needed))
    assert [hunk[1] for hunk in named(report)] == [5, 10]
    assert report.blame.cases[0].together is together


def test_a_version_that_does_not_parse_is_never_run(tmp_path):
    def breaks(seen):
        data = seen[seen.index("DATA") - 2 :]
        versions.append(data)
        return "BAD" in seen

    versions = []
    old_head = HEAD.replace("things.\n", "things.\ntags: [a,\n  b]\n")
    new_head = HEAD.replace("things.\n", "things.\ntags:\n  - c\n")
    before = {"SKILL.md": text(FACTS, old_head), "a.json": '{"DATA": [\n1\n]}\n'}
    after = {"SKILL.md": text(ONE_BAD, new_head), "a.json": '{"DATA": {\n"a": 1\n}}\n'}
    edit(tmp_path, before, after)
    report = run(tmp_path, Agent(breaks))
    assert named(report) == [(FILE, 10, "changed", BAD)]
    assert all(json.loads(version) for version in set(versions))


def test_a_check_that_failed_all_along_is_no_evidence(tmp_path):
    def reply(skill, case, context):
        return RunResult(output="no" if "BAD" in skill.instructions else "ok")

    edit_lines(tmp_path, ONE_BAD, case(assertions=[contains("ok"), contains("other")]))
    assert named(run(tmp_path, Plain(reply))) == [(FILE, 8, "changed", BAD)]


def refuse():
    raise UserError("the key was revoked")


@pytest.mark.parametrize(
    ("in_blame", "why"),
    [
        (lambda: RunResult(output="ok", cost_usd=0.0), "no_cause"),
        (lambda: RunResult(output="no", cost_usd=0.0), "no_cause"),
        (lambda: RunResult(error="overloaded", cost_usd=0.0), "errors"),
        (refuse, "errors"),
        (lambda: RunResult(output="ok", cost_usd=9.0), "spend_ceiling"),
        (lambda: RunResult(output="ok", cost_note="no price"), "spend_ceiling"),
    ],
)
def test_trouble_names_nothing_and_leaves_a_passing_gate_alone(tmp_path, in_blame, why):
    edit_lines(tmp_path, ONE_BAD)
    options = {"min_delta": -1, "max_spend_usd": 5}
    without = run(tmp_path, blame=False, **options)
    report = run(tmp_path, Agent(in_blame=in_blame), **options)
    assert without.blame is None
    assert without.gate.passed
    assert (report.gate, report.headline) == (without.gate, without.headline)
    assert (named(report), report.blame.cases[0].unsettled) == ([], why)
    assert "No line is named" in render_report(report)


def test_it_is_announced_paid_for_and_replayed(tmp_path):
    edit_lines(tmp_path, ONE_BAD)
    plans, again = [], Agent(cost=0.25)
    first = run(tmp_path, Agent(cost=0.25), store=".skill-lens", on_plan=plans.append)
    second = run(tmp_path, again, store=".skill-lens")
    assert "to find the lines" in plans[0]
    runs = len(first.outcomes) + len(first.confirmation.outcomes) + len(first.blame.outcomes)
    assert first.reuse.spent_usd == 0.25 * runs
    assert (named(second), again.blame_runs) == (named(first), 0)
    assert second.reuse.reused == runs


def test_it_runs_after_a_merge(tmp_path):
    edit_lines(tmp_path, ONE_BAD)
    files = [tmp_path / f"{index}.json" for index in (1, 2)]
    for file in files:
        file.write_text(render_report(run(tmp_path, shard=f"{file.stem}/2"), "json"))
    with chdir(tmp_path):
        report = merge_shards(read_shards(files), runner=Agent(), store="")
    assert named(report) == [(FILE, 8, "changed", BAD)]


def test_the_line_is_masked_and_stays_text(tmp_path, monkeypatch):
    monkeypatch.setenv("DEMO_API_KEY", "sk-0123456789abcdef")
    edit_lines(tmp_path, [*REWORDED[:5], "<b>BAD</b> \x1b[2J sk-0123456789abcdef"])
    report = run(tmp_path)
    assert named(report)[0][3] == "<b>BAD</b> \x1b[2J [masked]"
    assert "\x1b" not in render_report(report)
    assert "&lt;b&gt;BAD" in github_flavored_markdown_to_html(render_report(report, "markdown"))


def test_a_description_that_loses_its_own_prompts_is_named(tmp_path):
    def describe(name, description):
        triggers = json.dumps({"should_trigger": [f"{name} now"]})
        text = f"---\nname: {name}\ndescription: {description}\n---\nBody.\n"
        skill(tmp_path, name=name, files={"SKILL.md": text, "evals/triggers.json": triggers})

    def first_that_fits(request):
        word = request.messages[0].text.split()[0]
        fitting = [tool.name for tool in request.tools if word in tool.description.split()]
        return use(fitting[0]) if fitting and len(request.messages) == 1 else say()

    for name in "claims", "travel":
        describe(name, f"For {name}")
    commit(tmp_path)
    describe("claims", "For requests")
    runner = ModelRunner(Model(first_that_fits), Settings())
    report = run_evals(tmp_path, runner=runner, pr=True, baseline_ref="main", store="")
    named = {one.skill_name: [hunk.line for hunk in one.hunks] for one in report.blame.cases}
    assert named["claims (routing)"] == [3]


@pytest.mark.parametrize("format", ["console", "markdown", "html"])
def test_a_long_line_is_quoted_where_it_changed(tmp_path, format):
    line = "- Use it {} " + "for one thing or another, " * 30 + "and say {} " + "at length, " * 30
    before, after = line.format("often", "little"), line.format("seldom", "BAD")
    edit(tmp_path, {"SKILL.md": text([before])}, {"SKILL.md": text([after])})
    report = run(tmp_path)
    quotation = quoted(report.blame.cases[0].hunks[0])
    assert re.fullmatch(r"- Use it seldom .{,60} … .{,60} say BAD .{,60} …", quotation)
    assert " … thing or another, and say BAD at" in render_report(report, format).replace("\\", "")


def test_the_console_does_not_repeat_its_headline_under_the_gate(tmp_path):
    edit_lines(tmp_path, [*FACTS, BAD])
    report = run(tmp_path)
    assert render_report(report).count(report.headline) == 1
    assert "\nGate FAILED.\n" in render_report(report)
    text = render_report(run(tmp_path, min_pass_rate=1))
    assert "Gate FAILED. Its other reasons:\n  - the pass rate is under" in text
