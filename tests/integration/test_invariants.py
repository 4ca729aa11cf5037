"""docs/invariants.md and the tests marked `invariant` stay in step."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def marked_numbers(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "pytest.mark.invariant":
            yield from map(ast.literal_eval, node.args)


def test_each_invariant_has_a_test_and_each_mark_an_invariant():
    page = (ROOT / "docs/invariants.md").read_text(encoding="utf-8")
    documented = [int(number) for number in re.findall(r"^\| (\d+) \|", page, re.M)]
    files = [*ROOT.glob("packages/*/tests/**/test_*.py"), *ROOT.glob("tests/**/test_*.py")]
    assert sorted(documented) == sorted({n for file in files for n in marked_numbers(file)})
