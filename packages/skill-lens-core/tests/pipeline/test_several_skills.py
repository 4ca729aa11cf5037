import json

from simulated import in_turn, run_on, say, use
from skill_lens_core import RunResult, load_suites, run_evals
from skills import Plain, calls, case, commit, held, mistakes, scripted, skill, write


def plugin(tmp_path, *cases, names="ab"):
    for name in names:
        skill(tmp_path / "kit/skills", name=name, files={"guide": name.upper()})
    return write(tmp_path / "kit", {"evals/kit.yaml": json.dumps({"cases": cases})})


def offered(request):
    return [tool.name for tool in request.tools]


def test_a_case_offers_the_skills_that_it_names_in_both_arms(tmp_path):
    skill(tmp_path, name="beside")
    routing = {"skills_loaded": ["beside"]}
    path = skill(tmp_path, case(skills=["beside", "demo"], trajectory=routing))
    model = in_turn(use("beside"), say())
    report = run_on(model, path, baseline="none", concurrency=1)
    assert offered(model.requests[0]) == offered(model.requests[-1]) == ["beside"]
    assert [held(outcome)["skills_loaded"] for outcome in report.outcomes] == [True, False]


def test_an_unknown_skill_is_a_mistake(tmp_path):
    skill(tmp_path, name="beside")
    skill(tmp_path, case(skills=["besides"]), case("b", trajectory={"skills_not_loaded": ["x"]}))
    unknown, not_offered = mistakes(tmp_path)
    assert "did you mean 'beside'" in unknown
    assert "'x' is not offered" in not_offered


def test_a_skills_check_names_only_skills_that_could_load(tmp_path):
    skill(tmp_path, name="beside")
    check = {"kind": "skills", "required": ["demos"], "forbidden": ["beside"]}
    skill(tmp_path, case(mode="offered", assertions=[check]))
    misspelt, never_offered = mistakes(tmp_path)
    assert "'demos' is not offered; did you mean 'demo'" in misspelt
    assert "'beside' is not offered" in never_offered


def test_a_plugins_cases_offer_all_its_skills_and_file_tools_follow_the_last_loaded(tmp_path):
    path = plugin(tmp_path, case(workspace={}, trajectory={"skills_loaded": ["b", "a"]}))
    read = ("read_skill_file", {"path": "guide"})
    runner = scripted({"calls": calls(("b", {}), read, ("a", {}), read)})
    (outcome,) = run_evals(path, runner=runner).outcomes
    assert (outcome.skill_name, outcome.status) == ("kit", "passed")
    assert [call.result for call in outcome.tool_calls[1::2]] == ["B", "A"]
    (blocked,) = run_evals(path, runner=Plain(lambda *_: RunResult())).outcomes
    assert "cannot offer several skills" in blocked.error


def test_the_cases_of_a_plugin_with_one_skill_are_that_skills(tmp_path):
    (suite,) = load_suites(plugin(tmp_path, case(), names="a")).suites
    assert (suite.label, len(suite.cases)) == ("a", 1)


def test_a_plugins_baseline_is_its_earlier_set_of_skills(tmp_path):
    path = plugin(tmp_path, case())
    commit(path)
    assert (
        "unchanged" in run_evals(path, runner="fake", baseline_ref="HEAD").baseline_notes[0].reason
    )
    write(path, {"skills/a/SKILL.md": "---\ndescription: New words.\n---"})
    skill(path / "skills", name="c")
    runner = Plain(
        lambda _, __, c: RunResult(output=" ".join(s.description[:3] for s in c.neighbours))
    )
    runner.offers_several_skills = True
    report = run_evals(path, runner=runner, baseline_ref="HEAD")
    assert [outcome.output for outcome in report.outcomes] == ["New Doe Doe", "Doe Doe"]
