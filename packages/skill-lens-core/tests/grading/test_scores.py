"""A check that runs a command tells its own broken grader from bad work."""

import pytest

from skills import case, play

pytestmark = pytest.mark.sandbox
GRADE = "python3 grade.py"


def status_of(root, kind, value, grader):
    check = {"kind": kind, "value": value, "files": {"grade.py": "grade.txt"}}
    work = "write_file", {"path": "calc.py", "content": "def add(): return nothing\n"}
    one = case(assertions=[check], workspace={})
    return play(root, one, work, files={"evals/grade.txt": f"{grader}\n"}).status


@pytest.mark.parametrize(
    ("value", "grader", "status"),
    [
        (GRADE, "print('{\"score\": 1}')", "passed"),
        (GRADE, "print(scoer)", "errored"),
        (GRADE, "def broken(:", "errored"),
        (GRADE, "import no_such_library", "errored"),
        (GRADE, "print('{}'); 1 / 0", "errored"),
        (GRADE, "print('{\"scoer\": 1}')", "errored"),
        (GRADE, "print(0.5)", "errored"),
        ("sh grade.py", "echo start\nif then", "errored"),
        ("python3 -c 'print(scoer)'", "", "errored"),
        (GRADE, "open('report.txt')", "failed"),
        (GRADE, "import calc; calc.add()", "failed"),
        (GRADE, "import calc; calc.subtract()", "failed"),
        (GRADE, "import json; json.load(open('calc.py'))", "failed"),
        (GRADE, "assert False", "failed"),
        ("test -f report.txt && echo '{\"score\": 1}'", "", "failed"),
        ("if test -f report.txt; then echo '{\"score\": 1}'; fi", "", "failed"),
    ],
)
def test_a_crashed_grader_errors_and_bad_work_fails(tmp_path, value, grader, status):
    assert status_of(tmp_path, "score", value, grader) == status


@pytest.mark.parametrize(
    ("grader", "status"),
    [
        ("def broken(:", "errored"),
        ("import calc; assert clac.add", "errored"),
        ("import calc; calc.add()", "failed"),
        ("from calc import *; subtract()", "failed"),
        ("exec(open('calc.py').read()); subtract()", "failed"),
    ],
)
def test_a_mistake_in_a_hidden_test_is_not_the_skills(tmp_path, grader, status):
    assert status_of(tmp_path, "command", GRADE, grader) == status
