"""Each guide works as written: its own files and commands, on a scripted model.

`guide_pages` says how a page is read. After a change to the console's wording, run this file with
`UPDATE_GUIDES=1`, which puts the nearest real line in place of each stale one. Then read the diff
and the prose around it. With `-s`, pytest shows the whole output of every command.
"""

import os
import subprocess
import sysconfig
from difflib import ndiff
from pathlib import Path

import pytest

from guide_models import MODELS
from guide_pages import Command, Edit, Write, as_printed, steps_of
from model_server import ModelServer
from skills import write

GUIDES = Path(__file__).parents[2] / "docs/guides"
NEED_A_SANDBOX = ("coding-skill", "document-skill")
# The address by which a guide names the reader's own model server.
LOCAL_SERVER = "http://localhost:8080/v1"


def guides():
    for page in sorted(GUIDES.glob("*.md")):
        marks = [pytest.mark.sandbox] if page.stem in NEED_A_SANDBOX else []
        yield pytest.param(page, id=page.stem, marks=marks)


def run(command, project, home, server):
    env = {
        "PATH": f"{sysconfig.get_path('scripts')}:{os.environ['PATH']}",
        "HOME": str(home),
        "OPENAI_API_KEY": "sk-test",
        "OPENAI_BASE_URL": server.base_url,
    }
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    done = subprocess.run(["sh", "-c", command.line], cwd=project, env=env, check=False, **pipes)
    print(f"$ {command.line}\n{done.stdout}")
    assert done.returncode == command.exit_code, command.line
    return done.stdout


def follow(text, project, home, server):
    """Takes each step of a guide, and returns the page with the lines that were really printed."""
    pieces, position = [], 0
    for step in steps_of(text):
        match step:
            case Write(path, content):
                write(project, {path: content.replace(LOCAL_SERVER, server.base_url)})
            case Edit(path, old, new):
                content = (project / path).read_text(encoding="utf-8")
                assert content.count(old) == 1, f"the diff does not fit {path}"
                write(project, {path: content.replace(old, new)})
            case Command(shown=shown, span=(start, end)):
                lines = as_printed(shown, run(step, project, home, server))
                pieces += [text[position:start], *(f"{line}\n" for line in lines)]
                position = end
    assert pieces, "the guide runs no command"
    return "".join([*pieces, text[position:]])


@pytest.mark.parametrize("page", list(guides()))
def test_a_guide_works_as_written(tmp_path, page):
    text = page.read_text(encoding="utf-8")
    write(tmp_path, {"home/.gitconfig": "[user]\nname = Test\nemail = test@example.com\n"})
    with ModelServer(MODELS[page.stem]) as server:
        printed = follow(text, tmp_path / "project", tmp_path / "home", server)
    assert server.rejections == []
    if os.environ.get("UPDATE_GUIDES"):
        page.write_text(printed, encoding="utf-8")
    else:
        stale = [line for line in ndiff(text.split("\n"), printed.split("\n")) if line[0] in "+-"]
        assert not stale, "\n".join(["if the new output is right, use UPDATE_GUIDES=1", *stale])


@pytest.mark.parametrize(
    ("shown", "printed"),
    [
        (["1 passed…", "Gate passed"], ["1 passed…", "Gate passed"]),
        (["Gate passed", "1 passed…"], ["1 passed…", "Gate passed"]),
        (["2 passed, 0 failed"], ["1 passed, 0 failed"]),
        (["Gate"], ["Gate passed"]),
    ],
)
def test_a_stale_or_misplaced_line_is_noticed(shown, printed):
    assert as_printed(shown, "Plan: 1 run\n1 passed, 0 failed\nGate passed\n") == printed
