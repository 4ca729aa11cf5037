"""Each tool's suites keep that tool's meaning."""

import json
import re

import pytest

from foreign_suites import agent, harbor, outcome, repository, skillgrade, tessl, vally, waza
from simulated import Model, run_on, say
from skill_lens_core import Settings, load_suites, run_evals
from skill_lens_core.model_adapter import ModelRunner
from skills import cases_of

FILES = {"src/a.py": "import os\n", "src/b.py": "x = 1\n", ".env.example": "A=1\n"}
LOAD, WRITE = ("demo", {}), ("write_file", {"path": "z.txt", "content": "z"})


def only_case(path):
    loaded = load_suites(path)
    assert loaded.problems == []
    (found,) = [case for suite in loaded.suites for case in suite.cases]
    return found


def with_a_shell(path, model, **options):
    """Not `run_on`, whose clock would skip to each command's timeout."""
    report = run_evals(path, runner=ModelRunner(model, Settings()), store="", **options)
    return report.outcomes[0]


def judge_passing(*numbers):
    def answer(request):
        ids = re.findall(r"^r(\d+): ", request.messages[0].text.rpartition("## Checks")[2], re.M)
        checks = [
            {"id": f"r{n}", "evidence": "import os", "passed": int(n) in numbers} for n in ids
        ]
        return say(json.dumps({"checks": checks}))

    return Model(answer)


@pytest.mark.parametrize(
    ("kind", "config", "holds"),
    [
        ("output-contains", {"substring": "HELLO"}, True),
        ("output-contains", {"substring": "HELLO", "case_sensitive": True}, False),
        ("output-not-matches", {"pattern": "Hello", "negate": True}, False),
        ("output-matches", {"pattern": "there$"}, False),
        ("output-matches", {"pattern": "(?im)^hello there$"}, True),
        ("output-matches", {"pattern": r"\w+ ٣"}, True),
        ("output-not-matches", {"pattern": r"\d"}, True),
        ("file-exists", {"path": "**/*.py"}, True),
        ("file-exists", {"path": "src"}, False),
        ("file-exists", {"path": "*.{example,x}"}, True),
        ("file-not-exists", {"path": "src/?.py"}, False),
        ("file-contains", {"path": "src/*.py", "value": "x = 1"}, True),
        ("file-contains", {"path": "src/*.py", "value": "IMPORT"}, False),
        ("file-not-contains", {"path": "src/*.py", "value": "x = 1"}, False),
        ("file-not-contains", {"path": "gone.txt", "value": "x"}, True),
        ("file-matches", {"path": "gone.txt", "pattern": "x"}, False),
        ("skill-invocation", {"required": ["demo"], "disallowed": ["other"]}, True),
        ("skill-invocation", {"required": ["other"]}, False),
        ("tool-calls", {"required": [{"name": "^create$", "path": r"a\.py$"}]}, True),
        ("tool-calls", {"required": [{"name": "create", "min_count": 4}]}, False),
        ("tool-calls", {"disallowed": ["^skill$"]}, False),
        ("tool-calls", {"sequence": ["skill", "create"]}, False),
        ("tool-call-count", {"max": 3}, False),
        ("completed", {}, True),
    ],
)
def test_vallys_graders(tmp_path, kind, config, holds):
    files = {"evals/demo/eval.yaml": vally((kind, config))}
    model = agent("Hello there\nNo ٣", FILES, [LOAD])
    found = outcome(repository(tmp_path, files, ("demo", "other")), model)
    assert (found.status, found.error) == ("passed" if holds else "failed", None)


def test_a_forbidden_skill_from_elsewhere_is_left_out_of_a_check_that_names_others(tmp_path):
    config = {"required": ["demo"], "disallowed": ["elsewhere"]}
    path = repository(tmp_path, {"evals/demo/eval.yaml": vally(("skill-invocation", config))})
    assert outcome(path, agent("ok", FILES, [LOAD])).status == "passed"


def test_a_check_that_forbids_only_skills_from_elsewhere_blocks_its_case(tmp_path):
    config = {"disallowed": ["elsewhere"]}
    path = repository(tmp_path, {"evals/demo/eval.yaml": vally(("skill-invocation", config))})
    assert "'elsewhere', which was not found" in only_case(path).blocked


def test_a_tool_that_this_agent_lacks_is_not_the_skills_failure(tmp_path):
    files = {"evals/demo/eval.yaml": vally(("tool-calls", {"required": ["web_fetch"]}))}
    assert "no tool like 'web_fetch'" in outcome(repository(tmp_path, files), agent()).error


@pytest.mark.parametrize(
    ("scoring", "status", "score"),
    [
        ({}, "failed", 0.75),
        ({"threshold": 0.75}, "passed", 0.75),
        (
            {"threshold": 0.6, "weights": {"output-contains": 0.6, "file-exists": 0.4}},
            "passed",
            0.6,
        ),
        ({"threshold": 1, "weights": {"output-contains": 1}}, "passed", 1),
    ],
)
def test_vally_weighs_types_of_grader(tmp_path, scoring, status, score):
    graders = [*[("output-contains", {"substring": "ok"})] * 3, ("file-exists", {"path": "a"})]
    path = repository(tmp_path, {"evals/demo/eval.yaml": vally(*graders, scoring=scoring)})
    found = outcome(path, agent())
    assert (found.status, found.score) == (status, score)


def test_vallys_judge_places_the_work_on_its_scale(tmp_path):
    suite = vally(("prompt", {}), stimulus={"rubric": ["Imports"]})
    (mark,) = only_case(repository(tmp_path, {"evals/demo/eval.yaml": suite})).judge.rubric
    assert mark == "By rubric 1, the work scores at least 3 on a scale from 1 to 5"
    repository(tmp_path, {"evals/demo/eval.yaml": suite | {"scoring": {"threshold": 0.7}}})
    found = outcome(tmp_path, agent(files=FILES), judge_passing(1, 2, 3))
    assert (found.status, found.score) == ("passed", 0.75)


@pytest.mark.sandbox
def test_vallys_environment_and_commands(tmp_path):
    command = {"command": "false; cat in/a b; echo $V >&2; exit 3", "expected_exit_code": 3}
    graders = [
        ("run-command", command | {"stdout_contains": "A\nB", "stderr_contains": "v"}),
        ("run-command", {"command": "echo", "args": ["$V"], "stdout_matches": "v"}),
    ]
    world = {"files": [{"src": "../a", "dest": "in/a"}], "commands": ["echo B > b"]}
    suite = vally(*graders, environment=world, stimulus={"environment": {"env": {"V": "v"}}})
    path = repository(tmp_path, {"evals/demo/eval.yaml": suite, "evals/a": "A\n"})
    found = with_a_shell(path, agent())
    assert (found.status, found.score) == ("failed", 0.75)


def test_an_offered_case_has_a_baseline_without_its_check_on_loading(tmp_path):
    graders = ("skill-invocation", {"required": ["demo"]}), ("output-contains", {"substring": "ok"})
    path = repository(tmp_path, {"evals/demo/eval.yaml": vally(*graders)})
    report = run_on(agent(calls=[LOAD]), path, baseline="none", store="")
    assert [(one.status, len(one.scores[0].checks)) for one in report.outcomes] == [
        ("passed", 2),
        ("passed", 1),
    ]


@pytest.mark.parametrize(
    ("kind", "config", "holds"),
    [
        ("text", {"contains": ["HELLO"], "not_contains_cs": ["HELLO"]}, True),
        ("text", {"not_contains": ["HELLO"]}, False),
        ("text", {"regex_match": [r"[[:upper:]]\pL+ (?i)THERE"], "regex_not_match": [r"\d"]}, True),
        ("file", {"must_exist": ["src"], "must_not_exist": ["gone"]}, True),
        ("file", {"content_patterns": [{"path": "src/a.py", "must_match": ["os$"]}]}, False),
        ("diff", {"expected_files": [{"path": "src/a.py", "contains": ["+import", "-x"]}]}, True),
        ("behavior", {"max_tool_calls": 3, "required_tools": ["create"]}, True),
        ("behavior", {"forbidden_tools": ["create"]}, False),
        ("tool_constraint", {"reject_tools": [{"tool": "CREATE", "path_pattern": "b.py"}]}, False),
        (
            "action_sequence",
            {"expected_actions": ["create"], "matching_mode": "exact_match"},
            False,
        ),
        ("skill_invocation", {"required_skills": ["demo"], "mode": "exact_match"}, True),
    ],
)
def test_wazas_graders(tmp_path, kind, config, holds):
    path = repository(tmp_path, waza((kind, config)))
    found = outcome(path, agent("Hello there ٣", FILES, [LOAD]))
    assert (found.status, found.error) == ("passed" if holds else "failed", None)


@pytest.mark.sandbox
def test_wazas_expressions_fixtures_and_expected_words(tmp_path):
    lines = ["len(output) == 2", "any('a' in str(c) for c in tool_calls)", "output[5]"]
    inputs = {"prompt": "Go.", "files": [{"path": "in.txt"}, {"path": "b", "content": "B"}]}
    expected = {"output_contains_any": ["no", "OK"], "output_not_contains": ["OK"]}
    files = waza(("code", {"assertions": lines}), inputs=inputs, expected=expected)
    path = repository(tmp_path, files | {"evals/x/fixtures/in.txt": "in"})
    found = with_a_shell(path, agent(calls=[("read_file", {"path": "in.txt"})]))
    assert found.tool_calls[0].result == "in"
    assert [check.passed for check in found.scores[0].checks] == [True, True, False, False, True]


def test_wazas_trigger_tests(tmp_path):
    tests = {"should_trigger_prompts": [{"prompt": "a"}], "should_not_trigger_prompts": ["b"]}
    cases = cases_of(repository(tmp_path, {"skills/demo/trigger_tests.yaml": tests}))
    assert [(c.task, c.trajectory.skill_triggered) for c in cases] == [("a", True), ("b", False)]


def test_tessls_judge_sees_the_files_alone_and_weighs_by_points(tmp_path):
    path = repository(tmp_path, tessl(("Imports a module", 75), ("Has tests", 25)), ("a", "b"))
    judge = judge_passing(1)
    found = outcome(path, agent("I did it all", FILES), judge)
    assert (found.skill_name, found.status, found.score) == (tmp_path.name, "failed", 0.75)
    assert "I did it all" not in judge.requests[0].messages[0].text


@pytest.mark.sandbox
@pytest.mark.parametrize(("score", "status"), [("0.6", "passed"), ("0.59", "failed")])
def test_skillgrades_scores_are_weighed_and_its_graders_are_hidden(tmp_path, score, status):
    script = (
        f"""false; grep -q '"expected": 7' <<< "$SKILLGRADE_INPUT" && echo '{{"score": {score}}}'"""
    )
    graders = [
        {"type": "deterministic", "run": "bash graders/check.sh"},
        {"type": "deterministic", "run": """test -f in/a && echo '{"score": 3}'; exit 1"""},
    ]
    task = {"expected": 7, "instruction": "task.md", "workspace": [{"src": "a", "dest": "in/a"}]}
    files = {"eval.yaml": skillgrade(*graders, task=task), "graders/check.sh": script}
    files |= {"task.md": "From a file.", "a": "A"}
    path = repository(tmp_path, {f"skills/demo/{name}": text for name, text in files.items()})
    (suite,) = load_suites(path).suites
    assert (suite.cases[0].task, suite.skill.bundle.files) == ("From a file.", ("a",))
    assert with_a_shell(path, agent()).status == status
    assert not suite.cases[0].inputs[0].skill_path


def test_skillgrades_image_imports_and_rubric(tmp_path):
    task = {"name": "t", "instruction": "Go.", "graders": [{"type": "llm_rubric", "rubric": "R"}]}
    task["workspace"] = [{"src": "tool", "dest": "/usr/bin/tool", "chmod": "+x"}]
    suite = {"defaults": {"docker": {"setup": "true"}}, "tasks": [{"$import": "evals/easy"}]}
    files = {"eval.yaml": suite, "evals/easy/t.yaml": task, "evals/easy/tool": ""}
    found = only_case(repository(tmp_path, files))
    assert (found.blocked, found.workspace.image, found.threshold) == ("", "node:20-slim", 0.8)
    assert found.workspace.setup[-1] == "chmod +x /usr/bin/tool"
    assert (found.judge.expected, len(found.judge.rubric)) == ("Rubric 1:\nR", 4)


def test_a_harbor_tasks_skill_is_not_in_its_image(tmp_path):
    found = only_case(repository(tmp_path, harbor(), skills=()))
    assert [file.target for file in found.build_context] == ["Dockerfile", "skills/sums/.keep"]


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"evals/demo/eval.yaml": vally(("panel", {}))}, "no check like the type 'panel'"),
        ({"evals/demo/eval.yaml": vally(("completed", {"x": 1}))}, "`x` is not supported"),
        ({"evals/demo/eval.yaml": vally(("output-matches", {"pattern": "("}))}, "valid regex"),
        ({"evals/demo/eval.yaml": vally(stimulus={"simulation": {"a": 1}})}, "`simulation`"),
        ({"evals/demo/eval.yaml": vally(environment={"git": {"a": 1}})}, "`git` is not"),
        ({"evals/demo/eval.yaml": vally(("skill-invocation", {"required": ["x"]}))}, "skill 'x'"),
        ({"evals/demo/eval.yaml": vally()}, "nothing to grade"),
        ({"evals/demo/eval.yaml": "stimuli: [\n"}, "cannot be read as a suite of Vally"),
        ({"evals/x/eval.yaml": vally(tags={"skill": "gone"})}, "skill 'gone' was not found"),
        (waza(("code", {"assertions": ["transcript"]})), "`transcript` is not recorded"),
        (waza(("text", {"regex_match": ["(?=a)"]})), "valid regex"),
        (waza(inputs={"prompt_file": "../../.env"}) | {".env": "KEY=1"}, "may hold secrets"),
        (waza(inputs={"prompt_file": "/etc/hostname"}), "outside the repository"),
        (harbor(test="pip install pytest\n"), "needs a network"),
        (harbor(toml="[environment]\ngpus = 1\n"), "`gpus` is not supported"),
        (harbor(toml='[verifier.env]\nKEY = "${KEY}"\n'), "KEY is taken from your environment"),
    ],
)
def test_what_cannot_be_honoured_blocks_its_case_by_name(tmp_path, files, said):
    assert said in only_case(repository(tmp_path, files)).blocked


def test_a_files_model_and_trials_are_named_and_not_used(tmp_path):
    suite = vally(("completed", {}), defaults={"model": "m", "runs": 3})
    report = run_on(agent(), repository(tmp_path, {"evals/demo/eval.yaml": suite}), store="")
    assert len(report.outcomes) == 1
    assert "asks for model m, runs 3; your settings decide" in str(report.notices)


def test_an_empty_reply_is_not_completed(tmp_path):
    path = repository(tmp_path, {"evals/demo/eval.yaml": vally(("completed", {}))})
    assert outcome(path, agent("", calls=[WRITE])).status == "failed"


def test_vally_gives_part_of_the_credit_just_past_a_limit(tmp_path):
    path = repository(tmp_path, {"evals/demo/eval.yaml": vally(("tool-call-count", {"max": 2}))})
    assert outcome(path, agent(files=FILES)).score == 0.5
