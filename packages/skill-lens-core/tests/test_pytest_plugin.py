"""The plugin, in a real pytest."""

import os
import re
import subprocess
import sys
from importlib.metadata import requires

import pytest

from skills import case, contains, skill, write

RUNNER = """\
import asyncio
from skill_lens_core import RunResult

class Logged:
    name = "logged"
    in_flight = 0

    def __init__(self, settings):
        pass

    def fingerprint(self):
        return 1

    async def run(self, skill, case, context):
        self.in_flight += 1
        with open("calls", "a") as log:
            print(self.in_flight, file=log)
        await asyncio.sleep(0.3 if case.task == "dawdle" else 0.01)
        self.in_flight -= 1
        error = "the provider is down" if case.task == "break" else None
        return RunResult(output=case.task, error=error, cost_usd=0.0, model=open("model").read())
"""


class Project:
    def __init__(self, root):
        self.root = root
        entry = "[skill_lens.runners]\nlogged = logged:Logged\n"
        files = {"METADATA": "Name: logged\nVersion: 1\n", "entry_points.txt": entry}
        write(root / "logged-1.dist-info", files)
        write(root, {"logged.py": RUNNER, "pytest.ini": "", "calls": "", "model": "m1"})
        self.configure("")

    def configure(self, text):
        write(self.root, {"skill-lens.toml": f'default_runner = "logged"\nconcurrency = 3\n{text}'})

    def cases(self, *cases, **options):
        skill(self.root / "skills", *cases, **options)

    def calls(self):
        """How many were in flight at each call since the last look."""
        calls = [int(line) for line in (self.root / "calls").read_text().split()]
        write(self.root, {"calls": ""})
        return calls

    def __call__(self, *arguments, flag=("--skill-lens",)):
        env = {"PATH": os.environ["PATH"], "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        command = [sys.executable, "-m", "pytest", "-p", "skill-lens", "-rA", *flag, *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
        done = subprocess.run(command, cwd=self.root, env=env, check=False, **pipes)
        done.told = dict(
            re.findall(r"^(?=(?:PASSED|FAILED|ERROR) \S+::(\w+))(\w+)", done.stdout, re.M)
        )
        return done


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def failing(name, **keys):
    return case(name, assertions=[contains("never said")], **keys)


def test_errored_stays_distinct_from_failed_and_lf_reruns_both(project):
    project.cases(case("good"), failing("bad"), case("broken", task="break"))
    done = project("skills")
    assert done.told == {"good": "PASSED", "bad": "FAILED", "broken": "ERROR"}
    assert (done.returncode, project.calls()) == (1, [1, 2, 3])
    assert "does not contain 'never said'" in done.stdout
    assert re.search(r"error: the provider is down\n.*\n\(logged\)  \S+cases.yaml:\d+", done.stdout)
    assert "nodes.py" not in done.stdout
    assert project("skills", "--lf").told == {"bad": "FAILED", "broken": "ERROR"}
    assert project.calls() == [1]


@pytest.mark.parametrize(
    ("arguments", "ran"),
    [
        (["skills", "-k", "demo and smoke"], {"a"}),
        (["skills/demo::a"], {"a"}),
        (["skills/demo::ab", "skills/other"], {"ab", "c"}),
        (["skills", "--deselect", "skills/demo::ab"], {"a", "c"}),
    ],
)
def test_only_the_selected_cases_are_paid_for(project, arguments, ran):
    project.cases(case("a", tags=["smoke"]), case("ab"), files={"test_own.py": "raise SystemExit"})
    project.cases(case("c"), name="other")
    done = project(*arguments)
    assert (done.returncode, set(done.told), len(project.calls())) == (0, ran, len(ran))


def test_collecting_spends_nothing(project):
    project.cases(case("a b"))
    done = project("skills", "--collect-only", "-q")
    assert (done.returncode, project.calls()) == (0, [])
    assert "skills/demo::a b\n" in done.stdout


def test_x_stops_the_spend_even_on_a_stored_failure(project):
    project.cases(failing("bad"), *(case(f"c{n}") for n in range(50)))
    for _ in range(2):
        done = project("skills", "-x")
        assert (done.returncode, done.told["bad"]) == (1, "FAILED")
        assert len(project.calls()) <= 6


def test_a_stored_pass_from_a_replaced_model_is_not_reported(project):
    project.cases(case("old"))
    project("skills")
    write(project.root, {"model": "m2", "logged.py": RUNNER.replace("=case.task,", '="no",')})
    project.cases(case("old"), case("new"))
    assert project("skills").told == {"old": "FAILED", "new": "FAILED"}


def test_one_test_covers_every_runner_and_repetition(project):
    project.configure('repeat = 2\nbaseline = "none"')
    project.cases(case("one", assertions=[contains("[fake]")]))
    done = project("skills", "--skill-lens-runner", "fake", "--skill-lens-runner", "logged")
    assert (done.told, len(project.calls())) == ({"one": "FAILED"}, 4)
    assert re.search(r"runs 1, 2:.*\(logged\)", done.stdout, re.S)


@pytest.mark.parametrize(
    ("arguments", "code"),
    [(["skills", "-k", "nothing"], 5), (["empty"], 5), (["absent"], 4), (["skills/demo::on"], 4)],
)
def test_running_nothing_never_passes(project, arguments, code):
    project.cases(case("one"))
    skill(project.root / "empty")
    assert project(*arguments).returncode == code


def test_a_skipped_case_costs_nothing_and_is_no_pass(project):
    project.cases(case())
    hook = "def pytest_collection_modifyitems(items):\n    items[0].add_marker('skip')"
    write(project.root, {"conftest.py": hook})
    assert (project("skills").returncode, project.calls()) == (5, [])


def test_a_gate_that_no_one_case_failed_still_fails(project):
    project.configure('baseline = "none"\nmin_delta = 0.5')
    project.cases(case())
    done = project("skills")
    assert (done.returncode, done.told) == (1, {"one": "PASSED"})
    assert "Gate FAILED" in done.stdout


def test_mistakes_are_usage_errors_with_their_lines(project):
    project.cases(yaml="cases:\n  - name: a\n    tsak: b\n")
    project.configure("repeet = 2")
    done = project("skills")
    assert done.returncode == 4
    assert all(place in done.stdout for place in ("cases.yaml:3: ", "skill-lens.toml:3: "))


def test_with_no_runner_it_names_its_own_option(project):
    project.cases(case())
    write(project.root, {"empty.toml": ""})
    done = project("skills", "--skill-lens-config", "empty.toml")
    assert (done.returncode, "pass --skill-lens-runner NAME" in done.stdout) == (4, True)


def test_model_text_stays_text(project):
    hostile = "\x1b[2J\0\r\u202e\n::error::x ##[error]y"
    project.cases(failing(hostile, task=hostile), failing("plain", task=hostile))
    done = project("skills", "-v", "--junitxml", "r.xml")
    assert "2 failed" in done.stdout
    assert not re.search("[\0\x1b\u202e]|^\\s*::|##\\[", done.stdout, re.M)
    assert "2 failed" in project("skills", "--lf").stdout


def test_unused_it_imports_nothing(project):
    test = """\
import sys

def test_modules():
    loaded = {m for m in sys.modules if m.startswith(("skill_lens", "pydantic", "msgspec"))}
    loaded.discard("skill_lens_core.lazy_exports")
    assert loaded == {"skill_lens_core", "skill_lens_core.pytest_plugin"}
"""
    write(project.root, {"test_plain.py": test})
    assert project("test_plain.py", flag=()).told == {"test_modules": "PASSED"}
    assert not any("pytest" in requirement for requirement in requires("skill-lens-core"))


def test_stepwise_stops_at_the_first_failure_as_written_so_that_none_is_skipped(project):
    later = [case(f"c{n}", task="dawdle") for n in range(20)]
    project.cases(case("good"), failing("slow", task="dawdle"), failing("quick"), *later)
    for told in ({"good": "PASSED", "slow": "FAILED"}, {"slow": "FAILED"}):
        done = project("skills", "--stepwise")
        assert (done.returncode, done.told) == (2, told)
        assert "Traceback" not in done.stdout
        assert len(project.calls()) < 10


def test_pytests_own_cache_is_no_change_to_the_skill(project):
    project.cases(case())
    for calls in ([1], []):
        assert project("skills", "-o", "cache_dir=skills/demo/.pytest_cache").returncode == 0
        assert project.calls() == calls
