"""A `score` check tells its own broken grader from bad work."""

import pytest

from skills import case, play

pytestmark = pytest.mark.sandbox
GRADE = "python3 grade.py"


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
    check = {"kind": "score", "value": value, "files": {"grade.py": "grade.txt"}}
    work = "write_file", {"path": "calc.py", "content": "def add(): return nothing\n"}
    one = case(assertions=[check], workspace={})
    outcome = play(tmp_path, one, work, files={"evals/grade.txt": f"{grader}\n"})
    assert outcome.status == status, outcome.error
