"""The manual's examples run, its links lead somewhere, and it leaves nothing out."""

import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import typer
import yaml

from skill_lens_cli.app import app
from skill_lens_core import load_settings, load_suites
from skill_lens_core.authoring.schemas import json_schema
from skill_lens_core.models.script import Script
from skill_lens_core.plugin import BasePlugin
from skills import skill

ROOT = Path(__file__).parents[2]
PAGES = {
    page: page.read_text(encoding="utf-8")
    for page in sorted(
        [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("packages/*/README.md")]
    )
}
MANUAL = "\n".join(PAGES.values())
# A guide's files belong together, so test_guides.py runs them.
REFERENCE = {page: text for page, text in PAGES.items() if page.parent.name != "guides"}
COMMANDS = typer.main.get_command(app).commands
# Marks an example that needs a real agent, or names that stand for the reader's own.
NOT_RUN = re.compile(r"my_runner|runner=.(?!fake)|claude_agent_sdk|def evaluate\(context")


def blocks(*languages, pages=REFERENCE):
    for page, text in pages.items():
        for found in re.finditer(rf"(?ms)^```(?:{'|'.join(languages)})\n(.*?)^```", text):
            yield pytest.param(
                found[1], id=f"{page.relative_to(ROOT)}:{text.count(chr(10), 0, found.start()) + 1}"
            )


def words_of(schema):
    if isinstance(schema, dict):
        yield from schema.get("properties", {})
        yield from filter(None, [*schema.get("enum", ()), schema.get("const")])
        schema = list(schema.values())
    for inner in schema if isinstance(schema, list) else ():
        yield from words_of(inner)


def undocumented(words):
    code = " ".join(re.findall(r"(?ms)^```.*?^```|`[^`\n]+`", MANUAL))
    return sorted(word for word in set(words) if not re.search(rf"(?<![\w-]){word}(?![\w-])", code))


def test_every_command_and_flag_is_documented():
    flags = [o for c in COMMANDS.values() for p in c.params for o in p.opts if o.startswith("--")]
    assert undocumented([*COMMANDS, *flags]) == []


def test_every_key_and_assertion_kind_is_documented():
    schemas = [json_schema("evals"), json_schema("config"), Script.model_json_schema()]
    assert undocumented(words_of(schemas)) == []


def test_every_input_and_output_of_the_action_is_documented():
    action = yaml.safe_load((ROOT / "action.yml").read_bytes())
    assert undocumented([*action["inputs"], *action["outputs"]]) == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`]+`", "", PAGES[page])
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = (page.parent / path).resolve() if path else page
        assert target.exists(), path
        headings = re.findall(r"(?m)^#+ (.*)", PAGES.get(target, ""))
        anchors = [
            re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
        ]
        assert not anchor or anchor in anchors, f"{path}#{anchor}"


@pytest.mark.parametrize("code", [b for b in blocks("python") if not NOT_RUN.search(b.values[0])])
def test_python_examples_run(tmp_path, code):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=False).returncode == 0


@pytest.mark.parametrize(
    "text",
    [
        b
        for b in blocks("yaml", "json")
        if re.match(r'cases:|evals:|\{"(evals|should_)|\[\{"query', b.values[0])
    ],
)
def test_eval_file_examples_load(tmp_path, text):
    name = "evals/evals.json" if text[0] in "[{" else "evals.yaml"
    files = {name: text, "files/orders.csv": "", "image/Dockerfile": ""}
    loaded = load_suites(skill(tmp_path, files=files))
    (suite,) = loaded.suites
    assert (loaded.problems, [case.blocked for case in suite.cases if case.blocked]) == ([], [])
    assert suite.cases or suite.skill.guards


@pytest.mark.parametrize("text", [b for b in blocks("toml") if "[project" not in b.values[0]])
def test_config_examples_load(tmp_path, text):
    (tmp_path / "c.toml").write_text(text)
    assert load_settings(tmp_path / "c.toml").model_fields_set >= tomllib.loads(text).keys()


def test_command_lines_use_real_commands_and_flags():
    lines = re.findall(
        r"(?m)^(?:\$ |\w+=\S+ )*skill-lens ([a-z].*)",
        "\n".join(b.values[0] for b in blocks("sh", "console", pages=PAGES)),
    )
    assert len(lines) > 5
    for line in lines:
        command, *words = shlex.split(line.rstrip("\\").partition("|")[0], comments=True)
        known = {o for p in COMMANDS[command].params for o in (*p.opts, *p.secondary_opts)}
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= known, line


def test_the_readme_leads_to_every_page():
    linked = re.findall(r"\]\((docs/[^)#]+\.md)", PAGES[ROOT / "README.md"])
    assert sorted(set(ROOT.glob("docs/**/*.md")) - {ROOT / path for path in linked}) == []


def test_every_optional_member_of_a_plugin_is_documented():
    members = [name for name in dir(BasePlugin) if not name.startswith("_")]
    rows = re.findall(r"(?m)^\| `(\w+)", PAGES[ROOT / "docs/extending.md"])
    assert sorted(set(members) - set(rows)) == []
