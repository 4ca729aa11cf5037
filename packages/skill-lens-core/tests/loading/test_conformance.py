import pytest
from jsonschema_rs import Draft202012Validator

from skill_lens_core import load_suites
from skill_lens_core.authoring.schemas import json_schema
from skill_lens_core.loading.conformance import spec_violations
from skills import case, contains, skill

LINKS = """\
[here](refs/a%20b.md#top) [web](https://example.com/x.md) [anchor](#a) `[code](no.md)`
````md
```
[fenced](no.md)
````
[blank]({name}.md) [gone](refs/gone.md "title")
"""


@pytest.mark.parametrize(
    ("front", "body", "expected"),
    [
        ("name: demo\ndescription: d", "", []),
        ("name: Demo_1\ndescription: d", "", [(2, "lower-case words")]),
        ("name: a--b\ndescription: d", "", [(2, "single hyphens")]),
        ("description: d\nname: other", "", [(3, "match its directory")]),
        ("x: 1", "", [(1, "`name` is missing"), (1, "`description` is missing")]),
        (f"name: demo\ndescription: {'d' * 1025}", "", [(3, "1,025 characters")]),
        ("name: demo\ndescription: d", LINKS, [(10, "'refs/gone.md'")]),
    ],
    ids=range(7),
)
def test_departures_from_the_specification(tmp_path, front, body, expected):
    path = skill(tmp_path, files={"SKILL.md": f"---\n{front}\n---\n{body}", "refs/a b.md": ""})
    found = spec_violations(load_suites(path).suites[0].skill)
    for problem, (line, words) in zip(found, expected, strict=True):
        assert (problem.line, words in problem.message) == (line, True)


@pytest.mark.parametrize(
    ("kind", "document", "valid"),
    [
        ("evals", {"cases": [case(assertions=[contains(12)], tools=[{"ref": "a"}])], "x": 1}, True),
        ("evals", {"cases": [case(workspace={"from": ["a"]})]}, True),
        ("evals", {"cases": [case(asertions=[])]}, False),
        ("evals", {"cases": [case(budget={"max_tokens": -1})]}, False),
        ("library", {"tools": [{"name": "a", "returns": [{"value": "v"}]}]}, True),
        ("config", {"default_runner": "fake", "concurrency": "auto"}, True),
        ("config", {"min_pass_rate": 2}, False),
        ("config", {"tags": []}, False),
    ],
)
def test_the_editor_schemas_agree_with_the_loader(kind, document, valid):
    assert Draft202012Validator(json_schema(kind)).is_valid(document) == valid
