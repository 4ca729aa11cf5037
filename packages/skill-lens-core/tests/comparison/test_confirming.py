import asyncio
import json
from xml.etree import ElementTree

import pytest

from skill_lens_core import (
    Check,
    JudgeVerdict,
    RunResult,
    ToolCall,
    render_report,
    run_evals,
    run_evals_async,
)
from skills import Plain, case, commit, contains, refusal, skill

RESULTS = {"+": {"output": "ok"}, "-": {"output": "no"}, "!": {"error": "broke"}}
OPTIONS = {"baseline": "none", "min_delta": 0, "min_pass_rate": 0}


class Agent:
    """A case has a pattern such as "-+/+": candidate runs, then baseline runs. The last repeats."""

    name = "agent"

    def __init__(self, **patterns):
        self.patterns, self.ran, self.in_flight, self.peak = patterns, [], 0, 0

    def fingerprint(self):
        return "agent"

    async def run(self, skill, case, context):
        item = context.item
        self.ran.append(item)
        self.in_flight += 1
        self.peak = max(self.peak, self.in_flight)
        await asyncio.sleep(0.001)
        self.in_flight -= 1
        marks = self.patterns.get(case.name, "+/+").split("/")[item.arm == "baseline"]
        result = RESULTS[marks[min(item.repeat_index, len(marks) - 1)]]
        return RunResult(**result, tokens=10, cost_usd=1.0)

    @property
    def confirming(self):
        return [item for item in self.ran if item.repeat_index]


@pytest.fixture
def path(tmp_path):
    return skill(tmp_path / "skills", *map(case, "abcde"))


def compare(path, agent, **options):
    return run_evals(path, runner=agent, **{**OPTIONS, **options})


def test_a_broken_case_is_confirmed_and_named_with_its_check(path):
    agent, plans = Agent(a="-/+"), []
    report = compare(path, agent, on_plan=plans.append, concurrency=8)
    assert report.headline == (
        "demo regressed: 'a' passed 7 of 7 without the skill and 0 of 7 with it,"
        ' on `contains "ok"`'
    )
    assert report.gate.reasons == [report.headline]
    assert {item.case_name for item in agent.confirming} == {"a"}
    assert (len(report.outcomes), report.summary.pass_rate) == (10, 0.8)
    assert (len(report.confirmation.outcomes), report.confirmation.total_cost_usd) == (12, 12)
    assert ([case.case_name for case in report.broken_cases], report.flaky_cases) == (["a"], [])
    assert "up to 120 more runs" in plans[0]


def test_a_regressed_case_is_not_listed_again_as_broken(path):
    text = render_report(compare(path, Agent(a="-/+")))
    assert (text.startswith("demo regressed: 'a'"), "Broken" in text) == (True, False)


def test_a_rubric_item_is_named_by_its_words(tmp_path):
    class Judge:
        name = "judge"

        def judge(self, request):
            return JudgeVerdict(checks=[Check("r1", request.output == "ok", "seen")])

    path = skill(tmp_path, {"name": "a", "task": "go", "judge": {"rubric": ["Is polite"]}})
    assert compare(path, Agent(a="-/+"), judge=Judge()).headline.endswith("on `Is polite`")


def test_every_report_leads_with_the_headline(path):
    report = compare(path, Agent(a="-/+"))
    assert render_report(report).startswith(report.headline)
    assert render_report(report, "markdown").split("\n\n")[1].startswith("demo regressed: 'a'")
    assert json.loads(render_report(report, "json"))["headline"] == report.headline
    junit = ElementTree.fromstring(render_report(report, "junit"))
    assert junit.find(".//property").get("value") == report.headline
    assert "0 of 7" in junit.find(".//testcase[@name='(regressed)']/failure").text


def test_a_flake_is_dismissed_and_the_report_says_what_it_could_have_missed(path):
    report = compare(path, Agent(a="-+/+"))
    assert (report.gate.passed, report.confirmation.verdict) == (True, "inconclusive")
    assert report.headline.startswith("no change confirmed; a drop of under 7")
    assert ([case.case_name for case in report.flaky_cases], report.broken_cases) == (["a"], [])


def test_arms_that_agree_cost_nothing_more(path):
    assert compare(path, Agent(a="-/-")).confirmation.outcomes == []


@pytest.mark.parametrize(("least", "passes"), [(0, False), (-0.19, False), (-0.2, True)])
def test_a_confirmed_drop_may_be_tolerated(path, least, passes):
    report = compare(path, Agent(a="-/+"), min_delta=least)
    assert (report.gate.passed, report.confirmation.verdict) == (passes, "regressed")


def test_no_gain_pays_for_a_drop(path):
    for least in (0, 0.1):
        report = compare(path, Agent(a="-/+", b="+/-", c="+/-"), min_delta=least)
        assert not report.gate.passed
        assert report.headline.startswith("demo regressed: 'a'")


@pytest.mark.parametrize(("gain", "passes"), [("+/-", True), ("+/-+", False)])
def test_only_a_confirmed_gain_counts_towards_a_tolerance(path, gain, passes):
    report = compare(path, Agent(a="-/+", b=gain, c=gain), min_delta=-0.01)
    assert report.gate.passed == passes
    assert report.headline.startswith("demo regressed: 'a'")


def test_a_gain_in_another_skill_offsets_nothing(path):
    skill(path.parent, *map(case, "xyz"), name="other")
    report = compare(path.parent, Agent(a="-/+", x="+/-", y="+/-", z="+/-"))
    assert [s.verdict for s in report.confirmation.skills] == ["regressed", "improved"]
    assert not report.gate.passed


def test_a_gain_must_be_confirmed_and_not_just_seen(path):
    report = compare(path, Agent(a="+/-+"), min_delta=0.2)
    (reason,) = report.gate.reasons
    assert f"about {report.confirmation.runs_to_settle} runs would settle it" in reason
    assert report.headline.count("would settle it") == 1
    assert compare(path, Agent(a="+/-"), min_delta=0.2, store="").gate.passed


def test_confirmation_runs_are_parallel_and_do_not_depend_on_concurrency(path):
    patterns = {"a": "--+-/+", "b": "-+/++-+"}
    wide, narrow = Agent(**patterns), Agent(**patterns)

    def forget_the_planned_runs(outcome):
        wide.peak *= bool(outcome.repeat_index)

    compare(path, wide, concurrency=8, store="", on_outcome=forget_the_planned_runs)
    compare(path, narrow, concurrency=1, store="")
    assert wide.peak >= 4
    assert wide.confirming == narrow.confirming


def test_the_budget_is_kept_and_a_suspicion_that_it_left_open_is_told(path):
    report = compare(path, Agent(a="---+-/+++-+"), max_extra_runs=13)
    assert 0 < len(report.confirmation.outcomes) <= 13
    assert "suspected but not confirmed, as max_extra_runs" in report.headline


@pytest.mark.parametrize(
    "options", [{"max_extra_runs": 0}, {"max_extra_runs": 11}, {"alpha": 1e-30}, {"alpha": 1e-320}]
)
def test_a_design_that_could_confirm_nothing_is_refused_before_any_spend(path, options):
    agent = Agent()
    assert "too few to confirm" in refusal(path, runner=agent, **OPTIONS, **options)
    assert agent.ran == []


def test_the_spend_ceiling_covers_confirmation_and_leaves_no_pass(path):
    report = compare(path, Agent(a="-/+"), max_spend_usd=13, concurrency=1)
    assert (report.spend_ceiling.spent_usd, report.not_run) == (13, [])
    assert report.gate.reasons == [
        "the spend ceiling of $13 was reached before the comparison was settled"
    ]
    assert ElementTree.fromstring(render_report(report, "junit")).get("errors") == "1"


@pytest.mark.parametrize("pattern", ["-!/+", "-/+!"])
def test_errors_confirm_nothing_and_dismiss_nothing(path, pattern):
    report = compare(path, Agent(a=pattern))
    assert (report.confirmation.verdict, report.summary.errored) == ("inconclusive", 0)
    assert "kept erroring" in report.gate.reasons[0]
    assert compare(path, Agent(a=pattern), fail_on_error=False).gate.passed


def test_an_errored_baseline_run_does_not_hide_a_break(path):
    assert compare(path, Agent(a="-/!+")).confirmation.verdict == "regressed"


def test_lopsided_errors_take_the_place_of_the_delta(path):
    report = compare(path, Agent(a="+/!", b="+/!", c="+/!"))
    assert report.headline.startswith("no delta: the baseline errored far more often")
    assert "points" not in render_report(report)


@pytest.mark.parametrize("calls", [[], [ToolCall("demo", loads_skill="demo")]])
def test_a_skill_that_never_loaded_has_no_delta(tmp_path, calls):
    path = skill(tmp_path, case(mode="offered"))
    commit(tmp_path)
    (path / "SKILL.md").write_text((path / "SKILL.md").read_text() + "More.")
    agent = Plain(lambda *_: RunResult(output="ok", skill_triggered=bool(calls), tool_calls=calls))
    report = run_evals(path, runner=agent, baseline="previous")
    assert ("never loaded" in report.headline) == (not calls)


def test_pass_at_k_counts_cases(path):
    report = run_evals(path, runner=Agent(a="-+-/+", b="-/+", c="+!/+"), repeat=3)
    figures = report.summary.reliability
    assert (figures.k, figures.pass_at_k, figures.pass_all_k) == (3, 3 / 4, 2 / 4)
    assert "pass@3 75% (21 to 99%), pass^3 50% (9 to 91%)" in render_report(report)
    assert report.headline == "8 of 15 runs passed; 2 errored; 'b' is broken; 'a' is flaky"


class TestWithAStore:
    @pytest.fixture
    def first(self, path, tmp_path):
        skill(path.parent, case("x"), name="other")
        self.options = {"store": tmp_path / "store"}
        return compare(path.parent, Agent(a="-/+"), **self.options)

    def test_the_same_command_replays_its_verdict(self, path, first):
        mended = Agent()
        assert compare(path.parent, mended, **self.options).headline == first.headline
        assert mended.ran == []

    def test_an_edit_to_another_skill_replays_it_too(self, path, first):
        other = path.parent / "other" / "SKILL.md"
        other.write_text(other.read_text() + "More.")
        mended = Agent()
        assert compare(path.parent, mended, **self.options).confirmation.verdict == "regressed"
        assert mended.confirming == []

    @pytest.mark.parametrize("change", ["filter", "path", "check"])
    def test_a_new_question_gets_new_evidence(self, path, first, change):
        if change == "check":
            cases = (case(name, assertions=[contains("k")]) for name in "abcde")
            skill(path.parent, *cases)
        options = self.options | ({"only": ["demo::a", "other::x"]} if change == "filter" else {})
        report = compare(path if change == "path" else path.parent, Agent(), **options)
        assert (report.confirmation.verdict, report.summary.failed) == ("inconclusive", 1)
        assert {outcome.age_seconds for outcome in report.confirmation.outcomes} == {None}

    def test_an_interrupt_gives_a_partial_report_and_the_next_run_resumes(self, path, tmp_path):
        partial, options = [], {**OPTIONS, "store": tmp_path / "store", "concurrency": 1}

        async def interrupted():
            task = asyncio.current_task()
            await run_evals_async(
                path,
                runner=Agent(a="-/+"),
                on_outcome=lambda outcome: outcome.repeat_index == 3 and task.cancel(),
                on_interrupt=partial.append,
                **options,
            )

        with pytest.raises(asyncio.CancelledError):
            asyncio.run(interrupted())
        (report,) = partial
        assert (report.gate.passed, len(report.confirmation.outcomes)) == (False, 5)
        resumed = run_evals(path, runner=(agent := Agent(a="-/+")), **options)
        assert len(agent.ran) == len(resumed.confirmation.outcomes) - 5


@pytest.mark.parametrize(("pattern", "passes"), [("-/!", False), ("+/!", True)])
def test_a_skill_that_could_not_be_compared_does_not_hide_among_others(path, pattern, passes):
    skill(path.parent, case("x"), name="other")
    report = compare(path.parent, Agent(x=pattern))
    assert report.gate.passed == passes
    assert ("no case of other is comparable" in report.headline) != passes


def test_a_missing_gain_is_told_once_and_repeats_are_not_urged_on_a_perfect_baseline(path):
    assert compare(path, Agent(a="+/-+"), min_delta=0.2).headline.count("would settle it") == 1
    (reason,) = compare(path, Agent(), min_delta=0.1, store="").gate.reasons
    assert reason.endswith("the baseline already passes 100%, so add harder cases")


def test_junit_tells_flaky_cases_from_broken_ones(path):
    report = run_evals(path, runner=Agent(a="-+/+", b="-/+"), repeat=3)
    junit = ElementTree.fromstring(render_report(report, "junit"))
    for kind, name in ("flaky", "a"), ("broken", "b"):
        assert junit.find(f".//property[@name='skill-lens.{kind}']").get("value") == name


def test_a_ceiling_that_only_cuts_short_a_gain_that_was_not_asked_for_fails_nothing(path):
    report = compare(path, Agent(**dict.fromkeys("abcde", "+/-")), max_spend_usd=13, concurrency=1)
    assert (report.gate.reasons, bool(report.confirmation.not_run)) == ([], True)
    assert ElementTree.fromstring(render_report(report, "junit")).get("errors") == "0"


def test_a_new_skill_that_fails_is_not_hidden_by_a_verdict_on_the_others(path):
    commit(path.parent)
    (path / "SKILL.md").write_text((path / "SKILL.md").read_text() + "More.")
    skill(path.parent, case("x"), case("y"), name="other")
    options = {"baseline_ref": "HEAD", "min_delta": 0, "min_pass_rate": 0}
    report = run_evals(path.parent, runner=Agent(x="-/+"), **options)
    assert report.headline.startswith("a new case of other does not work: 'x' passed 0 of ")
    report = run_evals(path.parent, runner=Agent(x="-/+"), baseline_ref="HEAD")
    assert "; other is new, so not compared, and passed 50% of its runs" in report.headline
