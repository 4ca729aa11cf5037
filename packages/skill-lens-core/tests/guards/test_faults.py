"""The agent's broken work fails a script or function check. Only a broken check errors."""

import re
import shutil
import sys

import pytest

from guarded import act, put
from skills import case, checks_of, skill

PYTHON = {"script_interpreters": {"py": [sys.executable], "sh": ["bash"]}, "script_sandbox": "off"}
GOOD = {"calc.py": "def add(a, b): return a + b"}
RAISES = {"calc.py": "def add(a, b): return a + str(b)"}
RETURNS_NONE = {"calc.py": "def add(a, b): pass"}
UNPARSED = {"calc.py": "def add(a, b) return"}
SEGFAULT = "import os, signal; os.kill(os.getpid(), signal.SIGSEGV)"
UNIT = """\
import unittest, calc
class T(unittest.TestCase):
    def test(self): self.assertEqual(calc.add(1, 2) + 0, 3)
"""
IMPORT = "import sys; sys.path.insert(0, '.')\n"
UNITTEST, PYTEST = "python3 -m unittest", f"{sys.executable} -m pytest -p no:cacheprovider"
OURS = '"$(dirname "$0")"'


def graded(tmp_path, name, source, work, files=None, task="Write calc.py", **options):
    kind = "function" if name == "function.py" else "script"
    if kind == "function":
        body = "".join(f"    {line}\n" for line in source.splitlines())
        source = f"def evaluate(context):\n{body}    return True, ''"
    if "node " in source and not shutil.which("node"):
        pytest.skip("needs node")
    source = re.sub(r"(?<!/)python3", sys.executable, source)
    one = case(task=task, workspace={}, assertions=[{"kind": kind, "value": f"evals/_{name}"}])
    path = skill(tmp_path, one, files={f"evals/_{name}": source, **(files or {})})
    return act(path, *(put(*file) for file in work.items()), **PYTHON | options).outcomes[0]


def assert_failed(outcome, evidence):
    assert (outcome.status, outcome.error) == ("failed", None)
    (check,) = checks_of(outcome).values()
    assert evidence in check.evidence


@pytest.mark.sandbox
@pytest.mark.parametrize(("work", "status"), [(GOOD, "passed"), (RAISES, "failed")])
def test_unittest_in_the_sandbox(tmp_path, work, status):
    work = work | {"test_calc.py": UNIT}
    outcome = graded(tmp_path, "check.sh", UNITTEST, work, script_sandbox="required")
    assert outcome.status == status


@pytest.mark.parametrize(
    ("source", "work", "evidence"),
    [
        (UNITTEST, RAISES | {"test_calc.py": UNIT}, "TypeError"),
        (UNITTEST, UNPARSED | {"test_calc.py": UNIT}, "SyntaxError"),
        (UNITTEST, {"test_calc.py": UNIT}, "No module named 'calc'"),
        (UNITTEST, {}, "Ran 0 tests"),
        (f"{UNITTEST} test_calc", {}, "test_calc"),
        (f"{UNITTEST} discover -s tests", {}, "not importable"),
        (f"{UNITTEST} discover -s {OURS}", {"calc.py": "def add(a, b): pass"}, "TypeError"),
        (f"{UNITTEST} discover -s {OURS}", {}, "No module named 'calc'"),
        (f"{PYTEST} >&2", UNPARSED | {"test_calc.py": UNIT}, "SyntaxError"),
        (f"{PYTEST} {OURS}/test_own.py", RAISES, "TypeError"),
        (f"{PYTEST} {OURS}/test_own.py", {}, "No module named 'calc'"),
        (f"{PYTEST} {OURS}/test_own.py", {"calc.py": "import no_such"}, "no_such"),
        ("python3 calc.py", UNPARSED, "SyntaxError"),
        ("python3 calc.py", {"calc.py": SEGFAULT}, "Segmentation"),
        ("python3 calc.py", {"calc.py": "import os; os.kill(os.getpid(), 9)"}, "Killed"),
        ("python3 calc.py", {"calc.py": "exit(-1)"}, "255"),
        ("python3 -m calc", {}, "No module named calc"),
        ("python3 -m py_compile calc.py", UNPARSED, "SyntaxError"),
        ("python3 -c 'import calc; calc.add(1, 2)'", RAISES, "TypeError"),
        ("python3 -c 'import calc'", {}, "No module named 'calc'"),
        ("node a.js", {"a.js": "function ("}, "SyntaxError"),
        ("node a.js", {"a.js": "require('no-such')"}, "no-such"),
        ("node a.js", {}, "Cannot find module"),
        ("node -e 'require(\"./a.js\")'", {"a.js": "nothing()"}, "ReferenceError"),
        ("node -e 'JSON.parse(fs.readFileSync(\"a\"))'", {"a": "{"}, "SyntaxError"),
        ("node a.mjs", {"a.mjs": "import 'no-such'"}, "no-such"),
        ("node a.mjs", {"a.mjs": "import { b } from './b.mjs'", "b.mjs": ""}, "SyntaxError"),
        ("node --test", {"a.test.js": "function ("}, "SyntaxError"),
        (f"node {OURS}/own.mjs", {"a.mjs": "export function ("}, "SyntaxError"),
        (f"node {OURS}/own.mjs", {}, "Cannot find module"),
        ("chmod +x a; ./a", {"a": "#!/no/such/shell"}, "./a"),
        (". ./a.sh", {"a.sh": "if then"}, "syntax error"),
        ("set -e; out=$(python3 calc.py)", {"calc.py": SEGFAULT}, ""),
        ("./run.sh", {}, "No such file"),
        ("./run.sh", {"run.sh": "true"}, "Permission denied"),
        ("bash run.sh", {}, "No such file"),
        ("bash run.sh", {"run.sh": "if then"}, "syntax error"),
        ("sh run.sh", {"run.sh": "no-such-command"}, "no-such-command"),
        ("! ./run.sh", {}, "No such file"),
        ("! python3 calc.py", {}, "No such file"),
        ("! grep -q secret out.txt", {}, "No such file"),
    ],
)
def test_broken_work_fails_a_shell_check(tmp_path, source, work, evidence):
    files = {"evals/test_own.py": UNIT, "evals/own.mjs": "await import(process.cwd() + '/a.mjs')"}
    assert_failed(graded(tmp_path, "check.sh", source, work, files), evidence)


@pytest.mark.parametrize("name", ["script.py", "function.py"])
@pytest.mark.parametrize(
    ("source", "work", "evidence"),
    [
        (IMPORT + "import calc; calc.add(1, 2)", RAISES, "TypeError"),
        (IMPORT + "import calc", UNPARSED, "SyntaxError"),
        (IMPORT + "import unnamed", {}, "No module named 'unnamed'"),
        (IMPORT + "import calc", {"calc.py": "import no_such"}, "no_such"),
        (IMPORT + "import calc", {"calc.py": "import sys; sys.exit(0)"}, "SystemExit"),
        (IMPORT + "import calc", {"calc.py": SEGFAULT}, "Segmentation"),
        (IMPORT + "from calc import sub", GOOD, "cannot import name"),
        (IMPORT + "import calc; calc.sub", GOOD, "no attribute"),
        (IMPORT + "import calc; calc.add(1, 2, 3)", GOOD, "positional"),
        (IMPORT + "import calc; assert calc.add(1, 2) == 4", GOOD, "AssertionError"),
        (IMPORT + "from calc import add; assert add(1, 2) + 1 == 4", RETURNS_NONE, "TypeError"),
        (IMPORT + "import calc; calc.add(1, 2).real", RETURNS_NONE, "AttributeError"),
        (IMPORT + "import os, calc; {3: 'ok'}[calc.add(1, 2)]", RETURNS_NONE, "KeyError"),
        ("exec(open('calc.py').read())", UNPARSED, "SyntaxError"),
        ("open('total.txt')", {}, "total.txt"),
        ("import json; json.load(open('a.json'))", {"a.json": "{"}, "JSONDecodeError"),
        ("import subprocess; subprocess.run(['./run'])", {}, "./run"),
        ("import subprocess; subprocess.check_call(['sh', 'a'])", {"a": "exit 1"}, "non-zero"),
    ],
)
def test_broken_work_fails_a_python_check(tmp_path, name, source, work, evidence):
    assert_failed(graded(tmp_path, name, source, work), evidence)


@pytest.mark.parametrize(
    ("name", "source", "cause"),
    [
        ("check.sh", "python3 -c '1 / 0'", "ZeroDivisionError"),
        ("check.sh", "! python3 -c 'misspelt'", "NameError"),
        ("check.sh", "python3 -c 'if' | cat", "SyntaxError"),
        ("check.sh", "python3 -m no_such_runner", "no_such_runner"),
        ("check.sh", "python3 -c 'import no_such'", "no_such"),
        ("check.sh", f"python3 {OURS}/gone.py", "gone.py"),
        ("check.sh", "python3 evals/test_own.py", "test_own.py"),
        ("check.sh", f"{UNITTEST} discover -s {OURS} -p test_own.py", "NameError"),
        ("check.sh", f"{PYTEST} {OURS}/test_own.py", "NameError"),
        ("check.sh", f"{PYTEST} {OURS}/test_needs.py", "no_such"),
        ("check.sh", "node -e 'misspelt()'", "ReferenceError"),
        ("check.sh", "node -e 'require(\"no-such\")'", "no-such"),
        ("check.sh", "! awk '{ ) }' calc.py", "awk"),
        ("check.sh", "/no/such/program", "/no/such/program"),
        ("check.sh", "python3 offline.py", "no network"),
        ("script.py", "import calc", "No module named 'calc'"),
        ("script.py", "import no_such\n" + IMPORT, "no_such"),
        ("script.py", "import subprocess; subprocess.run(['no-such'])", "no-such"),
        ("script.py", "import json; json.loads('{}')['total']", "KeyError"),
        ("script.py", "def (", "SyntaxError"),
        ("script.py", SEGFAULT, "crashed"),
        ("function.py", IMPORT + "import calc; misspelt(calc.add(1, 2))", "NameError"),
        ("function.py", "open(__file__ + '.expected')", "expected"),
        ("function.py", "import os; os.system('python3 offline.py'); return", "must return"),
    ],
)
def test_a_broken_check_errors(tmp_path, name, source, cause):
    own = UNIT.replace("calc.add", "misspelt")
    files = {"evals/test_own.py": own, "evals/test_needs.py": "import no_such"}
    work = GOOD | {"offline.py": "raise OSError(101, 'Network is unreachable')"}
    outcome = graded(tmp_path, name, source, work, files)
    assert outcome.status == "errored"
    assert cause in outcome.error


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("check.sh", "! python3 -c 'import calc; calc.add(1, None)'"),
        ("check.sh", "! ls junk.tmp"),
        ("check.sh", "echo 'no syntax error found' >&2"),
        ("script.py", IMPORT + UNIT + "if __name__ == '__main__': unittest.main()"),
        ("script.py", "import sys, beside; sys.exit(sys.argv != [__file__])"),
    ],
)
def test_a_check_that_held_passes(tmp_path, name, source):
    assert graded(tmp_path, name, source, GOOD, {"evals/beside.py": ""}).status == "passed"
