"""Each grader gets the verdict that `claude plugin eval` gives it, for the same actions."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from model_server import Call, ModelServer, Reply
from skill_lens_core import run_evals
from skills import held, skill

pytestmark = pytest.mark.products

REPLY = "Hello World\nfoo foo foo é ٣ 42\n"
TEXT = 'héllo "you"\nline'
# One action a row: as Claude Code's tool call, and as the agent loop's.
ACTIONS = [
    (("Skill", {"skill": "demo:demo"}), ("demo", {})),
    *(
        (
            ("Write", {"file_path": path, "content": TEXT}),
            ("write_file", {"path": path, "content": TEXT}),
        )
        for path in ("out/a.txt", "b.md", ".hidden")
    ),
    *((("Read", {"file_path": path}), ("read_file", {"path": path})) for path in ("b.md", "gone")),
]
FILE = {"source": "file", "path": "out/a.txt"}
GRADERS = {
    "regex": [
        *(
            {"pattern": p}
            for p in ("42$", r"42\n$", "hello", "World.foo", r"\d \d", r"\w ٣", "aloud")
        ),
        *({"pattern": "^FOO|world.foo", "flags": flags} for flags in ("i", "im", "is", "g")),
        {"pattern": "World", "flags": "y"},
        {"pattern": r"(?<word>foo) \k<word>[^]"},
        *(
            {"pattern": "foo", "match": m}
            for m in ("count:3", "count:2", "count:0", "not_contains")
        ),
        {"pattern": r"^\.hidden\nb\.md\nout/a\.txt$", "target": "files"},
        {"pattern": '"you"\nline$', "target": FILE},
        {"pattern": "x", "match": "not_contains", "target": FILE | {"path": "gone"}},
        *(
            {"pattern": p, "target": "trace"}
            for p in ("aloud", r'\\"you', "Say hello", "Say the magic")
        ),
        {"pattern": r'"name":"Write","input":\{"file_path":"[^"]*b\.md"', "target": "trace"},
        {"pattern": "Hello World", "target": "trace", "match": "count:2"},
    ],
    "tool_used": [
        *({"tool": tool} for tool in ("Skill", "Write", "Edit")),
        *({"tool": "Read", "min": n, "max": n} for n in (0, 1, 2)),
        {"tool": "Write", "min": 4},
        {"tool": "Skill", "input_match": r'"skill"\s*:\s*"(?:[\w-]+:)?demo"'},
        {"tool": "Skill", "input_match": "other"},
        {"tool": "Write", "input_match": r'a\.txt","content":"héllo \\"you\\"\\nline"'},
        {"tool": "Write", "input_match": "OUT/A"},
    ],
    "tool_order": [
        {"before": "Skill", "after": "Write"},
        {"before": "Read", "after": "Write"},
        {"before": "Write", "after": "Edit"},
        {"before": "Edit", "after": "Write"},
        {"before": "Write", "after": {"tool": "Write", "input_match": r"b\.md"}},
    ],
    "file_exists": [
        *({"path": p} for p in ("*.txt", "**/*.txt", "**/*.md", "out", "out/**", "o**t", "B.md")),
        *({"path": p} for p in ("[b].md", "?.md", "out?a.txt", "*hidden", "data/in.csv")),
        *({"path": p, "exists": False} for p in ("b.md", "gone")),
    ],
}


def acting(side):
    def script(request):
        if (done := len(request.tool_results)) < len(ACTIONS):
            return Reply("thinking aloud", calls=[Call(*ACTIONS[done][side])])
        return Reply(REPLY)

    return script


def real_verdicts(directory, home):
    packages = Path(os.environ["SKILL_LENS_PRODUCTS_DIR"], "node_modules", "@anthropic-ai")
    claude = next(packages.glob(f"claude-code-{sys.platform}-*/claude"))
    flags = "--trust-plugin --no-publish --runs 1 --ablation none --allow-tools Write --json"
    home.mkdir()
    with ModelServer(acting(0)) as server:
        environment = {
            "HOME": str(home),
            "TMPDIR": str(home.parent),
            "PATH": os.defpath,
            "ANTHROPIC_BASE_URL": server.url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        command = [claude, "plugin", "eval", ".", *flags.split()]
        done = subprocess.run(
            command,
            cwd=directory,
            env=environment,
            input="",
            capture_output=True,
            text=True,
            timeout=120,
        )
    assert done.stdout, done.stderr
    [run] = json.loads(done.stdout)["cases"][0]["arms"]["with"]
    return {grader["name"]: grader["passed"] for grader in run["graders"]}


@pytest.mark.parametrize("max_turns", [10, 2])
def test_every_verdict_is_that_of_the_real_command(tmp_path, monkeypatch, max_turns):
    graders = [
        {"name": f"{kind} {keys}", "type": kind, **keys}
        for kind, entries in GRADERS.items()
        for keys in entries
    ]
    written = {
        "schema_version": "1.1",
        "name": "one",
        "context": {"add_dirs": ["data"]},
        "execution": {"prompt": "Say hello.", "max_turns": max_turns},
        "graders": graders,
    }
    files = {"evals/one/case.yaml": json.dumps(written), "evals/one/data/in.csv": "1"}
    directory = skill(tmp_path, files=files)
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    with ModelServer(acting(1)) as server:
        [ours] = run_evals(directory, runner="pydantic-ai", base_url=server.base_url).outcomes
    real = real_verdicts(directory, tmp_path / "home")
    assert len(real) == len(graders)
    assert set(real.values()) == {True, False}
    assert held(ours) == real, ours.error


def tool_used(tool, input_match=".", **keys):
    return {"type": "tool_used", "tool": tool, "input_match": input_match, **keys}


def suite_under(product, graders, max_turns):
    written = {
        "schema_version": "1.1",
        "name": "one",
        "context": {"add_dirs": ["data"]},
        "execution": {"prompt": "Say hello.", "max_turns": max_turns},
        "graders": [{"name": name, **grader} for name, grader in graders.items()],
    }
    files = {"evals/one/case.yaml": json.dumps(written), "evals/one/data/in.csv": "given"}
    [outcome] = product.run(files=files).outcomes
    assert outcome.error is None
    return outcome


def test_a_suite_gets_the_same_verdicts_under_every_product(product):
    says = product.says
    product.plays(
        says.load("demo"),
        says.read("data/in.csv"),
        says.write("out.txt", "made here"),
        says.shell("echo hello"),
        reply=REPLY,
    )
    graders = {
        "loads": tool_used("Skill", r'"skill":"(demo:)?demo"'),
        "reads": tool_used("Read", r'"file_path":"/[^"]*data/in\.csv"', max=1),
        "writes": tool_used("Write", r"out\.txt", max=1),
        "runs": tool_used("Bash", '"command":"echo hello"'),
        "order": {"type": "tool_order", "before": "Skill", "after": "Write"},
        "made": {"type": "regex", "pattern": r"^out\.txt$", "target": "files"},
        "holds": {"type": "regex", "pattern": "made here", "target": FILE | {"path": "out.txt"}},
        "says": {"type": "regex", "pattern": "foo", "match": "count:3"},
        "saw": {"type": "regex", "pattern": "given", "target": "trace"},
        "no: edits": tool_used("Edit"),
        "no: other skill": tool_used("Skill", '"skill":"other"'),
        "no: order": {"type": "tool_order", "before": "Write", "after": "Read"},
        "no: the skill's copy": {"type": "file_exists", "path": "**/SKILL.md"},
    }
    expected = {name: not name.startswith("no: ") for name in graders}
    assert held(suite_under(product, graders, 10)) == expected


def test_a_suite_is_graded_on_what_was_done_by_max_turns(product):
    turns = [product.says.load("demo"), product.says.write("out.txt", "made here")]
    product.server.script = lambda request: Reply(
        f"step {(done := len(request.tool_results))}", calls=[turns[done]]
    )
    graders = {
        "writes": tool_used("Write"),
        "made": {"type": "file_exists", "path": "out.txt"},
        "says": {"type": "regex", "pattern": "^step 1$"},
    }
    assert held(suite_under(product, graders, 2)) == dict.fromkeys(graders, True)
    assert len(product.server.requests) == 2


def test_a_write_over_a_given_file_is_an_edit_in_opencode(product):
    product.plays(product.says.read("data/in.csv"), product.says.write("data/in.csv", "new"))
    assert held(suite_under(product, {"edits": tool_used("Edit")}, 10)) == {"edits": True}
