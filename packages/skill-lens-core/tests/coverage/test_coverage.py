import msgspec
import pytest

import coverage_simulation
from shop_facts import FACTS, HEAD, Clerk, asks, line_of, shop, shop_text
from skill_lens_core import RunReport, RunResult, render_report, run_evals, stored_report
from skills import case, commit, contains, refusal, skill, write


def cover(path, runner=None, **options):
    return run_evals(path, runner=runner or Clerk(), coverage=True, **{"store": "", **options})


def statuses(report):
    return [passage.status for passage in report.coverage.skills[0].passages]


def findings(report):
    return {one.case_name: one.finding for one in report.coverage.cases}


def test_each_passage_names_the_cases_and_checks_that_need_it(tmp_path):
    report = cover(shop(tmp_path, asks("owner"), asks("owner", "refund", "floor")))
    (found,) = report.coverage.skills
    guards = {
        one.lines[0][0]: [(case.case_name, case.checks) for case in one.guarded_by]
        for one in found.passages
        if one.status == "guarded"
    }
    both = "owner and refund and floor"
    assert guards == {
        line_of("owner"): [("owner", ['contains "Marisol"']), (both, ['contains "Marisol"'])],
        line_of("refund"): [(both, ['contains "45 days"'])],
        line_of("floor"): [(both, ['contains "seventh"'])],
    }
    assert statuses(report).count("unguarded") == 3
    assert 0.4 < found.share < 0.5
    assert report.gate.passed
    assert report.summary.total == 2


def test_a_guarded_passage_has_a_failing_run_that_lacked_it_alone(tmp_path):
    report = cover(shop(tmp_path, asks("owner")))
    (guard,) = report.coverage.skills[0].passages[1].guarded_by
    shown = [run for run in report.coverage.outcomes if run.repeat_index in guard.runs]
    assert {run.status for run in shown} == {"failed"}
    assert report.coverage.cases[0].cuts[guard.runs[0]].endswith(f"SKILL.md:{line_of('owner')}")


def test_a_rule_that_is_stated_twice_is_guarded_together(tmp_path):
    report = cover(shop(tmp_path, asks("owner"), more="\nRemember: our owner, Marisol.\n"))
    assert [n for n, one in enumerate(statuses(report)) if one == "guarded_together"] == [1, 6]
    assert "is needed by 'owner' (for which" in render_report(report)


def test_a_reference_file_can_be_guarded(tmp_path):
    asked = case("wifi", task="What is the wifi?", assertions=[contains("otter")])
    report = cover(shop(tmp_path, asked, files={"references/it.md": "The wifi is otter."}))
    assert statuses(report) == ["unguarded"] * 6 + ["guarded"]


def test_cases_that_guard_nothing_are_named_and_fail_no_gate(tmp_path):
    cases = [
        case("greets", assertions=[contains("Hello")]),
        case("polite", assertions=[{"kind": "not_contains", "value": "idiot"}]),
        case("broken", assertions=[contains("never said")]),
    ]
    report = cover(shop(tmp_path, *cases))
    text = render_report(report)
    assert "greets passes with no skill\n" in text
    assert "polite passes with no skill, and passes when the agent does nothing" in text
    assert 'broken fails with the whole skill (contains "never said")' in text
    assert set(statuses(report)) == {"unguarded"}
    assert report.gate.passed


def test_a_skill_with_no_cases_is_wholly_unguarded_and_no_other_makes_up_for_it(tmp_path):
    shop(tmp_path, asks(*FACTS))
    skill(tmp_path)
    report = cover(tmp_path, min_coverage=0.5)
    assert {one.skill_name: one.share for one in report.coverage.skills} == {"shop": 1, "demo": 0}
    assert report.gate.reasons == ["demo is 0% guarded, under min_coverage of 50%"]


def test_nothing_to_map_does_not_pass(tmp_path):
    assert not cover(shop(tmp_path, asks("owner")), case="absent").gate.passed


def test_a_plugins_cases_guard_its_members(tmp_path):
    shop(tmp_path / "skills")
    skill(tmp_path / "skills")
    write(tmp_path, {"evals/all.yaml": msgspec.json.encode({"cases": [asks("owner")]})})
    shares = {one.skill_name: one.share > 0 for one in cover(tmp_path).coverage.skills}
    assert shares == {"demo": False, "shop": True}


def test_it_is_free_again_and_pays_little_after_an_edit(tmp_path):
    directory, store = shop(tmp_path, *map(asks, FACTS)), str(tmp_path / "store")
    first, again, edited, unchanged = Clerk(), Clerk(), Clerk(), Clerk()
    report = cover(directory, first, store=store)
    assert cover(directory, again, store=store).coverage.skills == report.coverage.skills
    assert again.seen == []

    text = shop_text(more="- New.\n").replace("The owner is", "Our dear owner is")
    write(directory, {"SKILL.md": text})
    assert statuses(cover(directory, edited, store=store)) == ["guarded"] * 6 + ["unguarded"]
    assert len(edited.seen) == 3 * len(FACTS) < len(first.seen) / 2
    cover(directory, unchanged, store=store)
    assert unchanged.seen == []
    assert stored_report(store=store).coverage.skills[0].passages[6].excerpt == "- New."


def test_a_stored_map_is_not_believed_once_the_rule_is_stated_again(tmp_path):
    directory, store = shop(tmp_path, asks("owner")), str(tmp_path / "store")
    cover(directory, store=store)
    write(directory, {"SKILL.md": shop_text(more="- Our owner: Marisol.\n")})
    assert statuses(cover(directory, store=store)).count("guarded_together") == 2


def test_the_ceiling_leaves_passages_unsettled_and_the_next_run_resumes(tmp_path):
    directory, store, plans = shop(tmp_path, asks("floor")), str(tmp_path / "store"), []
    whole, cut, rest = Clerk(1.0), Clerk(1.0), Clerk(1.0)
    cover(directory, whole)
    report = cover(directory, cut, store=store, max_spend_usd=2, on_plan=plans.append)
    assert "then about 10 runs with passages taken out, about $10.00" in plans[0]
    assert "unsettled" in statuses(report)
    assert "guarded" not in statuses(report)
    assert "stopped the search" in report.gate.reasons[0]
    assert statuses(cover(directory, rest, store=store)).count("guarded") == 1
    assert len(cut.seen) + len(rest.seen) == len(whole.seen)


def test_max_extra_runs_bounds_the_search(tmp_path):
    clerk = Clerk()
    report = cover(shop(tmp_path, *map(asks, FACTS)), clerk, max_extra_runs=4)
    assert len(clerk.seen) == 6 + 4
    assert set(statuses(report)) == {"unsettled"}


def test_one_error_just_before_the_last_run_fails_no_gate(tmp_path):
    class Unlucky(Clerk):
        async def run(self, skill, case, context):
            if context.item.repeat_index == 2:
                return RunResult(error="overloaded")
            return await super().run(skill, case, context)

    report = cover(shop(tmp_path, asks("owner")), Unlucky(), max_extra_runs=2)
    assert (findings(report), report.gate.passed) == ({"owner": "unsettled"}, True)


def test_errors_are_no_evidence_and_fail_the_gate(tmp_path):
    class Fragile(Clerk):
        async def run(self, skill, case, context):
            if context.item.arm == "candidate":
                return await super().run(skill, case, context)
            return RunResult(error="overloaded")

    report = cover(shop(tmp_path, asks("owner")), Fragile())
    assert set(statuses(report)) == {"unsettled"}
    assert report.gate.reasons == ["errors stopped the search in 1 case (overloaded)"]


def test_a_baseline_in_the_config_is_for_other_commands(tmp_path):
    report = cover(shop(tmp_path, asks("owner")), baseline="none", min_delta=0.5)
    assert (report.delta, findings(report)) == (None, {"owner": "guards"})


@pytest.mark.parametrize("other", [{"shard": "1/2"}, {"route": True}, {"pr": True}])
def test_another_question_is_refused(tmp_path, other):
    directory = shop(tmp_path, asks("owner"))
    assert "cannot be used with coverage" in refusal(
        directory, runner=Clerk(), coverage=True, **other
    )


def test_lcov_counts_the_cases_of_each_line(tmp_path, monkeypatch):
    monkeypatch.chdir(shop(tmp_path, asks("owner"), asks("owner", "closed")).parent)
    lines = ["DA:7,1", "DA:8,2", "DA:9,0", "DA:10,0", "DA:11,0", "DA:12,0", "LF:6", "LH:2"]
    expected = ["TN:", "SF:shop/SKILL.md", *lines, "end_of_record"]
    assert render_report(cover("shop"), "lcov").splitlines() == expected


@pytest.mark.parametrize("format", ["console", "markdown", "json", "html", "junit", "lcov"])
def test_no_report_shows_a_secret_or_a_control_of_the_skill(tmp_path, monkeypatch, format):
    monkeypatch.setenv("SHOP_API_KEY", "sk-very-secret-0123456789")
    more = "- The key is sk-very-secret-0123456789 \x1b[2J <script>x</script>\n"
    text = render_report(cover(shop(tmp_path, asks("owner"), more=more)), format)
    assert "sk-very-secret" not in text
    assert "\x1b" not in text


def test_the_json_report_reads_back(tmp_path):
    report = cover(shop(tmp_path, asks("owner")))
    assert msgspec.json.decode(render_report(report, "json"), type=RunReport) == report


def test_a_rule_in_a_heading_is_not_credited_to_the_text_under_it(tmp_path):
    text = f"{HEAD}## The owner is Marisol\n\nFiller.\n\n## Other\n\nMore.\n"
    report = cover(shop(tmp_path, asks("owner"), files={"SKILL.md": text}))
    assert [(one.kind, one.status) for one in report.coverage.skills[0].passages] == [
        ("heading", "guarded"),
        ("paragraph", "unguarded"),
        ("paragraph", "unguarded"),
    ]


def test_an_empty_skill_meets_no_floor(tmp_path):
    directory = shop(tmp_path, asks("owner"), files={"SKILL.md": "---\nname: shop\n---\n"})
    assert not cover(directory, min_coverage=0.1).gate.passed


def test_a_passage_that_is_new_since_the_stored_map_is_tried(tmp_path):
    whole_name = case(
        task="Who is the owner?", assertions=[{"kind": "regex", "value": "sol.*Vega"}]
    )
    directory, store = shop(tmp_path, whole_name), str(tmp_path / "store")
    write(directory, {"SKILL.md": shop_text({**FACTS, "owner": "Marisol Vega"})})
    cover(directory, store=store)
    write(directory, {"SKILL.md": shop_text(more="- The owner's surname is Vega.\n")})
    assert statuses(cover(directory, store=store)).count("guarded") == 2


@pytest.fixture
def edits(tmp_path, monkeypatch):
    """Maps a committed shop, and gives what `pr` then says of other texts for it."""
    monkeypatch.chdir(tmp_path)
    directory = shop(tmp_path, asks("owner"), asks("courier"), more=AGAIN)
    commit(tmp_path)

    def edits(text):
        write(directory, {"SKILL.md": text})
        edits.report = run_evals(".", runner=Clerk(), pr=True, baseline_ref="main")
        return [(one.line, one.change) for one in edits.report.change.unguarded_edits]

    assert edits(MAPPED.replace("seventh", "first")) == []
    write(directory, {"SKILL.md": MAPPED})
    cover(".", store=".skill-lens")
    return edits


AGAIN = "- Our courier: Pelican.\n"
MAPPED = shop_text(more=AGAIN)


def test_pr_names_the_edited_passages_that_no_case_guards(edits):
    text = MAPPED.replace("Marisol", "Marisol Vega").replace("45", "0")
    text = text.replace("- The password is tangerine.\n", "")
    assert edits(text) == [(line_of("refund"), "changed"), (line_of("password"), "removed")]
    assert edits.report.gate.passed
    for format in "console", "markdown", "html":
        assert "no case is known to guard it" in render_report(edits.report, format)
        assert "The refund is 0 days." in render_report(edits.report, format)


def test_pr_names_an_edited_heading_and_one_of_two_passages_that_say_the_same(edits):
    text = MAPPED.replace("# Shop", "# Never open").replace("is Pelican", "is Heron")
    assert edits(text) == [(5, "changed"), (line_of("courier"), "changed")]


def test_pr_follows_a_guarded_passage_through_edits(edits, tmp_path):
    beside = MAPPED.replace("is Marisol.\n", "is Marisol, truly.\n- Smile.\n")
    assert edits(beside) == [(line_of("owner") + 1, "added")]
    assert edits(MAPPED.replace("Marisol", "dear Marisol")) == []
    commit(tmp_path)
    assert edits(MAPPED.replace("Marisol", "Bob")) == []


def test_pr_still_speaks_once_every_mapped_case_is_gone(edits, tmp_path):
    shop(tmp_path, asks("floor"), more=AGAIN)
    commit(tmp_path)
    assert edits(MAPPED.replace("45", "0")) == [(line_of("refund"), "changed")]


def test_the_search_takes_under_a_quarter_of_the_runs_of_one_at_a_time():
    trials = coverage_simulation.measure(coverage_simulation.SCENARIOS[1], range(10))
    right, marked, needed, runs = map(sum, zip(*trials, strict=True))
    assert min(right / marked, right / needed) >= 0.9
    assert runs / 10 <= 40 * 3 / 4
