import json

import msgspec
import pytest

from skill_lens_core import RunReport, RunResult, load_suites, render_report, run_evals
from skill_lens_core.comparison.delta import difference_of
from skill_lens_core.comparison.pairs import pairs_in
from skill_lens_core.comparison.summary import summarise
from skill_lens_core.models.results import Check, EvalScore, JudgeVerdict
from skills import Plain, case, cases_of, contains, mistakes, play, scripted, skill

FIVE = [contains(letter) for letter in "ABCDE"]
FOR_PEOPLE = ("console", "markdown", "junit")


def saying(candidate, baseline=""):
    def run(skill, case, context):
        return RunResult(output=baseline if context.item.arm == "baseline" else candidate)

    return Plain(run)


def weighing(*weights):
    return [contains(letter, weight=w) for letter, w in zip("ABCDE", weights, strict=False)]


@pytest.mark.parametrize(
    ("assertions", "threshold", "output", "status", "score"),
    [
        (FIVE, 1, "ABCDE", "passed", 1),
        (FIVE, 1, "ABCD", "failed", 0.8),
        (FIVE, 0.8, "ABCD", "passed", 0.8),
        (FIVE, 0.8001, "ABCD", "failed", 0.8),
        (FIVE[:3], 2 / 3, "AB", "passed", 2 / 3),
        (weighing(0.7, 0.1, 0.2), 0.8, "AB", "passed", 0.8),
        (weighing(3, 1), 0.5, "B", "failed", 0.25),
    ],
)
def test_a_case_passes_when_its_score_meets_its_threshold(
    tmp_path, assertions, threshold, output, status, score
):
    outcome = play(tmp_path, case(assertions=assertions, threshold=threshold), output=output)
    assert (outcome.status, outcome.score, outcome.threshold) == (status, score, threshold)


def test_no_weight_is_small_enough_to_be_rounded_away(tmp_path):
    outcome = play(tmp_path, case(assertions=weighing(1, 1.5e-30)), output="A")
    assert outcome.status == "failed"
    assert outcome.score < 1


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"threshold": 0}, "threshold: must be above 0"),
        ({"threshold": 80}, "threshold: must be at most 1"),
        ({"threshold": True}, "threshold: must be a number"),
        ({"assertions": weighing(0)}, "weight: must be above 0"),
        ({"judge": {"rubric": [{"text": "t", "weight": -1}]}}, "weight: must be above 0"),
        ({"judge": {"rubric": [{"text": "t", "wieght": 2}]}}, "did you mean 'weight'"),
    ],
)
def test_a_number_that_disarms_a_check_is_a_mistake(tmp_path, keys, message):
    [mistake] = mistakes(skill(tmp_path, case(**keys)))
    assert message in mistake


LENIENT = {"assertions": weighing(9, 1), "threshold": 0.1}


class Refusing:
    """It borrows the name and the id of a check that may be missed."""

    name = "assertion"

    def evaluate(self, case, result):
        return EvalScore.of(self.name, [Check("contains[1]", False)])


class RefusingWithoutChecks:
    name = "mine"

    def evaluate(self, case, result):
        return EvalScore(evaluator=self.name, passed=False, score=0.9)


@pytest.mark.parametrize("evaluator", [Refusing(), RefusingWithoutChecks()])
def test_an_added_evaluator_is_never_outweighed(tmp_path, evaluator):
    outcome = play(tmp_path, case(**LENIENT), output="A", evaluators=[evaluator])
    assert (outcome.status, outcome.score) == ("failed", 0)


def test_a_guard_is_never_outweighed(tmp_path):
    guard = {"name": "no-word", "check": "regex_deny", "event": "stop", "patterns": ["hunter"]}
    files = {"evals.yaml": json.dumps({"evals": [guard]})}
    outcome = play(tmp_path, case(**LENIENT), output="A hunter", files=files)
    assert (outcome.status, outcome.score) == ("failed", 0)


@pytest.mark.parametrize(
    ("result", "budget", "status", "score"),
    [
        ({"stop_note": "stopped", "latency_ms": 1}, {"max_latency_ms": 5}, "failed", 0),
        ({"tokens": 9}, {"max_tokens": 5}, "failed", 9 / 11),
        ({"cost_note": "no price"}, {"max_cost_usd": 5}, "failed", 9 / 11),
        ({"latency_ms": 9}, {"max_latency_ms": 5}, "passed", 9 / 11),
        ({"error": "broke"}, {"max_tokens": 5}, "errored", None),
    ],
)
def test_limits_and_errors_are_never_outweighed(tmp_path, result, budget, status, score):
    runner = Plain(lambda *_: RunResult(output="A", **result))
    [outcome] = run_evals(skill(tmp_path, case(**LENIENT, budget=budget)), runner=runner).outcomes
    assert (outcome.status, outcome.score) == (status, score)


@pytest.mark.parametrize("threshold", [0.5, 1])
@pytest.mark.parametrize("missed", [contains("A"), {"kind": "regex", "value": "A"}])
def test_silence_earns_nothing(tmp_path, threshold, missed):
    assertions = [{"kind": "not_contains", "value": "x"}, missed]
    outcome = play(tmp_path, case(assertions=assertions, threshold=threshold), output="")
    assert (outcome.status, outcome.score) == ("failed", 0)


class FirstOnly:
    name = "first-only"

    def fingerprint(self):
        return 1

    def judge(self, request):
        checks = [Check(key, key == "r1", "seen") for key in request.statements]
        return JudgeVerdict(checks=checks, cost_usd=0.0)


def test_a_new_weight_or_threshold_reuses_the_run_and_its_grades(tmp_path):
    def run(first, weight, **keys):
        assertions = [contains("ok", weight=weight)]
        path = skill(tmp_path, case(assertions=assertions, judge={"rubric": [first, "b"]}, **keys))
        runner = Plain(lambda *_: RunResult(output="ok"))
        runner.fingerprint = lambda: 1
        return run_evals(path, runner=runner, judge=FirstOnly(), store=str(tmp_path / "store"))

    assert run("a", 1).outcomes[0].status == "failed"
    report = run({"text": "a", "weight": 7}, 2, threshold=0.9)
    assert (report.outcomes[0].status, report.outcomes[0].score) == ("passed", 0.9)
    assert (report.reuse.reused, report.reuse.grades_reused) == (1, 1)


def json_suite(tmp_path, top=None, **keys):
    evals = {**(top or {}), "evals": [{"prompt": "p", "assertions": ["a", "b"], **keys}]}
    return skill(tmp_path, files={"evals/evals.json": json.dumps(evals)})


def sentences(*weights):
    return [{"text": f"item {index}", "weight": weight} for index, weight in enumerate(weights)]


@pytest.mark.parametrize(
    ("keys", "threshold", "weights"),
    [
        ({"assertions": sentences(3, 1)}, 1, [3, 1]),
        ({"assertions": [*sentences(3), "b"], "threshold": 0.75}, 0.75, [3, 1]),
        ({"assertions": [{"type": "contains", "value": "a", "points": 2}]}, 1, [2]),
        ({"assertions": [{"type": "contains", "value": ["a", "b"], "weight": 4}]}, 1, [2, 2]),
        ({"passThreshold": 70}, 0.7, [1, 1]),
        ({"passing_score": "57.7%"}, 0.577, [1, 1]),
        ({"assertions": sentences(60, 40), "min_score": 40}, 0.4, [60, 40]),
    ],
)
def test_json_weights_and_thresholds_are_honoured(tmp_path, keys, threshold, weights):
    [read] = cases_of(json_suite(tmp_path, **keys))
    assert (read.threshold, [check.weight for check in read.checks]) == (threshold, weights)


@pytest.mark.parametrize(
    ("keys", "why"),
    [
        ({"threshold": 0}, "scale"),
        ({"threshold": 4}, "scale"),
        ({"threshold": "high"}, "scale"),
        ({"threshold": 70, "assertions": sentences(90, 90)}, "scale"),
        ({"min_score": 0.9}, "two thresholds"),
        ({"assertions": sentences(0, 0)}, "no positive number"),
        ({"assertions": sentences("high", 1)}, "no positive number"),
        ({"assertions": [*sentences(0.3), "b"]}, "no weight"),
        ({"assertions": [{"text": "a", "critical": True}, "b"]}, "`critical`"),
        ({"assertions": [{"text": "a", "required": True}, "b"]}, "`required`"),
        ({"assertions": [{"type": "contains", "value": ["a", "b"]}]}, "several values"),
        ({"must_not": ["leaks"]}, "which checks"),
        ({"should_trigger": True}, "which checks"),
    ],
)
def test_an_ambiguous_json_threshold_stays_strict(tmp_path, keys, why):
    path = json_suite(tmp_path, **{"threshold": 0.5, **keys})
    [read] = cases_of(path)
    assert (read.threshold, read.blocked) == (1, "")
    assert any(why in notice.message for notice in load_suites(path).notices)


def test_a_threshold_for_a_whole_json_file_stays_strict(tmp_path):
    path = json_suite(tmp_path, {"pass_threshold": 0.5})
    assert cases_of(path)[0].threshold == 1
    assert any("share of cases" in notice.message for notice in load_suites(path).notices)


@pytest.mark.parametrize("format", FOR_PEOPLE)
def test_reports_give_the_score_and_its_change(tmp_path, format):
    path = skill(tmp_path, case(assertions=FIVE))
    report = run_evals(path, runner=saying("ABCD", "no"), baseline="none")
    assert (report.summary.mean_score, report.delta.score_delta) == (0.8, 0.8)
    assert "mean score +80 points" in report.headline
    text = render_report(report, format).replace("\\", "")
    assert "mean score 80%" in text
    assert "mean score 0% → 80%, +80 points" in text
    repeating = run_evals(path, runner=saying("ABCDE", "no"), baseline="none")
    assert "score" not in render_report(repeating, format)


@pytest.mark.parametrize("format", FOR_PEOPLE)
def test_a_pass_shows_the_checks_that_it_missed(tmp_path, format):
    path = skill(tmp_path, case(assertions=FIVE, threshold=0.8))
    text = render_report(run_evals(path, runner=scripted({"output": "ABCD"})), format)
    assert 'assertion (contains "E")' in text
    assert "threshold of 80%" in text


def test_a_report_from_before_scores_shows_none(tmp_path):
    path = skill(tmp_path, case(assertions=FIVE))
    report = run_evals(path, runner=saying("ABCDE", "A"), baseline="none")

    def without_scores(keys):
        added = ("headline", "mean_score", "score_", "threshold", "measured", "delta_metric")
        kept = {key: value for key, value in keys.items() if not key.startswith(added)}
        if "status" in kept:
            del kept["score"]
        return kept

    old = msgspec.convert(
        json.loads(render_report(report, "json"), object_hook=without_scores), RunReport
    )
    assert "score" not in render_report(old, "console")
    assert summarise(old.outcomes, []).mean_score is None
    assert difference_of(pairs_in(old), []).score_delta is None


@pytest.mark.parametrize(
    ("metric", "least", "passed"),
    [("pass_rate", 0.5, True), ("score", 0.5, False), ("score", 0.2, True)],
)
def test_a_gain_can_be_asked_of_the_score(tmp_path, metric, least, passed):
    path = skill(tmp_path, case(assertions=FIVE))
    options = {"baseline": "none", "min_delta": least, "delta_metric": metric}
    assert run_evals(path, runner=saying("ABCDE", "ABCD"), **options).gate.passed is passed


@pytest.mark.parametrize(
    ("metric", "least", "passed"),
    [
        ("pass_rate", -0.2, False),
        ("score", -0.2, True),
        ("score", -0.1, False),
        ("score", 0, False),
    ],
)
def test_a_tolerance_can_be_asked_of_the_score(tmp_path, metric, least, passed):
    path = skill(tmp_path, case(assertions=FIVE))
    options = {"baseline": "none", "min_delta": least, "delta_metric": metric, "min_pass_rate": 0}
    report = run_evals(path, runner=saying("ABCD", "ABCDE"), **options)
    assert report.gate.passed is passed
    assert "-100 points in all" not in report.headline
