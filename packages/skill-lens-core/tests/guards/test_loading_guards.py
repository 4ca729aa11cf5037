import json

import pytest

from skill_lens_core import load_suites
from skills import Plain, case, mistakes, refusal, skill

FUNCTION = "def evaluate(context):\n    return True, ''\nraise SystemExit('imported')"


def shipped(tmp_path, *guards, cases=(), ignore=(), **files):
    text = json.dumps({"evals": guards, "ignore": ignore}, indent=1)
    files = {"evals.yaml": text, "evals/f.py": FUNCTION, "evals/s.sh": "", **files}
    return skill(tmp_path, *cases, files=files)


def guards_of(path):
    loaded = load_suites(path)
    assert (loaded.problems, loaded.notices) == ([], [])
    return {guard.spec.name: guard for guard in loaded.suites[0].skill.guards}


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"prompt": "p"}, ("stop", "semantic", None)),
        ({"script": "evals/s.sh"}, ("post_run", "deterministic", None)),
        ({"function": "evals/f.py"}, ("post_run", "deterministic", None)),
        ({"function": "evals/f.py", "tool": "a|b"}, ("pre_tool", "deterministic", {"a", "b"})),
        ({"check": "regex_deny", "pattern": "x"}, ("pre_tool", "deterministic", None)),
        ({"check": "path_restrict", "allow": "o"}, ("pre_tool", "deterministic", {"write"})),
        (
            {"prompt": "p", "event": "post_tool", "layer": "deterministic", "tool": ["Bash"]},
            ("post_tool", "deterministic", {"Bash", "shell"}),
        ),
    ],
)
def test_each_mode_has_its_defaults(tmp_path, keys, expected):
    guard = guards_of(shipped(tmp_path, {"name": "g", **keys}))["g"]
    assert (guard.event, guard.layer, guard.tools) == expected


def test_checks_in_evals_are_discovered_without_being_imported(tmp_path):
    others = ["_hidden.sh", "skip.sh", "named.sh", "by-file.sh", "for-a-case.sh", "deep/x.sh"]
    files = {**{f"evals/{name}": "" for name in others}, "evals/tool.py": "print 'old'"}
    written = [{"name": "named", "prompt": "p"}, {"name": "w", "script": "evals/by-file.sh"}]
    one_case = case(assertions=[{"kind": "script", "value": "for-a-case.sh"}])
    found = guards_of(shipped(tmp_path, *written, cases=[one_case], ignore=["skip"], **files))
    assert {name: guard.spec.mode for name, guard in found.items()} == {
        "named": "descriptive",
        "w": "script",
        "f": "function",
        "s": "script",
    }


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "exactly one of"),
        ({"prompt": "p", "script": "evals/s.sh"}, "exactly one of"),
        ({"check": "regex_deny"}, "needs `pattern`"),
        ({"check": "regex_deny", "pattern": "("}, "not a valid regex"),
        ({"check": "regex_deny", "pattern": "x", "tool": "wrte"}, "did you mean 'write'"),
        ({"check": "regex_deny", "pattern": "x", "field": "contnet"}, "did you mean 'content'"),
        ({"check": "path_restrict"}, "needs `allow`"),
        ({"check": "path_restrict", "allow": ["../x"]}, "'..'"),
        ({"prompt": "p", "alow": ["x"]}, "did you mean 'allow'"),
        ({"prompt": "p", "tool": "write"}, "`tool` has no effect"),
        ({"prompt": "p", "on_violation": "block"}, "`on_violation` has no effect"),
        ({"script": "evals/s.sh", "retries": 1}, "`retries` has no effect"),
        ({"script": "evals/gone.sh"}, "was not found"),
        ({"script": "/etc/passwd"}, "outside the skill"),
        ({"function": "evals/f.py:evalute"}, "did you mean 'evaluate'"),
        ({"function": "bad.py"}, "bad.py:1: not valid Python"),
    ],
)
def test_a_mistake_in_a_check_is_caught_while_loading(tmp_path, keys, message):
    (found,) = mistakes(shipped(tmp_path, {"name": "g", **keys}, **{"bad.py": "def ("}))
    assert message in found


def test_a_checks_code_is_withheld_from_the_agent(tmp_path):
    path = shipped(tmp_path, {"name": "g", "function": "c.py"}, **{"c.py": FUNCTION, "guide": ""})
    assert load_suites(path).suites[0].skill.bundle.files == ("guide",)


def test_what_cannot_be_enforced_is_refused_before_any_case(tmp_path):
    guards = [{"name": "a", "check": "regex_deny", "pattern": "x"}, {"name": "b", "prompt": "p"}]
    path = shipped(tmp_path, *guards, cases=[case()], ignore=["f", "s"])
    refused = refusal(path, runner=Plain(None))
    assert "check 'a': plain cannot enforce pre_tool" in refused
    assert "no judge" in refused
