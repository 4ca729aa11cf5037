import json

import pytest

from skill_lens_core import Skill, load_suites, render_report, run_evals
from skills import case, mistakes, skill, write


def read(tmp_path, text):
    loaded = load_suites(write(tmp_path / "folder", {"SKILL.md": text}))
    return loaded.suites[0].skill, loaded.notices


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "---\nname: a\ndescription: b\nversion: 2.10\nx: 1\n---\n\n c \n",
            ("a", "b", "2.10", "c"),
        ),
        (
            "\ufeff--- \r\nname: 7\r\nmetadata: {version: 1.0}\r\n---\r\nc\r\n",
            ("7", "", "1.0", "c"),
        ),
        (
            "---\nname:\ndescription: a --- b\n---\nc\n---\nd",
            ("folder", "a --- b", "", "c\n---\nd"),
        ),
        ("---\nname: a\nno closer", ("folder", "", "", "---\nname: a\nno closer")),
        ("just a body", ("folder", "", "", "just a body")),
        ("---\n---\nc", ("folder", "", "", "c")),
    ],
)
def test_frontmatter(tmp_path, text, expected):
    found, notices = read(tmp_path, text)
    assert (found.name, found.description, found.version, found.instructions) == expected
    assert notices == []


def test_an_unquoted_colon_is_read_as_meant(tmp_path):
    text = (
        "---\nname: a\ndescription: Use when: it's asked\n  twice: or more\nx: |\n  k: v: w\n---\n"
    )
    found, (notice,) = read(tmp_path, text)
    assert found.description == "Use when: it's asked twice: or more"
    assert notice.line == 3


@pytest.mark.parametrize("front", ["name: [a", "- a", "name: a\nname: b"])
def test_other_broken_frontmatter_is_a_mistake_only_in_a_skill_with_evals(tmp_path, front):
    files = {"SKILL.md": f"---\n{front}\n---\n"}
    assert "SKILL.md:" in mistakes(skill(tmp_path, case(), files=files))[0]
    without = load_suites(skill(tmp_path, name="other", files=files))
    assert (without.problems, len(without.notices)) == ([], 1)


@pytest.mark.parametrize(
    ("name", "tool"),
    [("pdf-fill", "pdf_fill"), ("3d", "skill_3d"), ("技能", "skill"), ("a" * 70, "a" * 64)],
)
def test_the_offered_tool_name(name, tool):
    assert Skill(name).tool_name == tool


def test_skills_are_found_at_any_depth_in_name_order(tmp_path):
    for place, name in [("z", "a"), ("y/deep/er", "b"), ("node_modules", "c"), ("x/evals", "d")]:
        skill(tmp_path / place, name=name)
    write(tmp_path, {"SKILL.md": "---\nname: root\n---", "doc/skill.md": "a template"})
    assert [suite.label for suite in load_suites(tmp_path).suites] == ["a", "b", "root"]


def test_a_missing_path_is_a_mistake(tmp_path):
    assert "no such file" in mistakes(tmp_path / "nope")[0]


def test_mirrors_are_one_skill_and_namesakes_are_two(tmp_path):
    real = skill(tmp_path / "skills", case())
    (tmp_path / "a-mirror").symlink_to(tmp_path / "skills")
    (tmp_path / "loop").symlink_to(tmp_path)
    by_file = write(tmp_path / "by-file", {"more.eval.yaml": "cases: [{name: two, task: t}]"})
    (by_file / "SKILL.md").symlink_to(real / "SKILL.md")
    copy = skill(tmp_path / "copy", case())
    found = {s.label: len(s.cases) for s in load_suites([tmp_path, real]).suites}
    assert found == {f"demo ({copy})": 1, f"demo ({real})": 2}


@pytest.mark.invariant(46)
def test_answers_and_secrets_are_withheld_from_the_bundle(tmp_path):
    withheld = [
        *("a/EVALS/x", ".git/config", "b/node_modules/x", "c/.Env.local", ".env", "d/.npmrc"),
        *("e/Evals.json", "f/x.EVAL.yml", "skill-lens.toml", ".skill-lens/db", "out/report.xml"),
        *(".envrc", "g/evals.yml", "g/x.evals.yaml"),
    ]
    shipped = ["refs/a.md", "refs/SKILL.md", "scripts/run.py", ".environment"]
    files = {**dict.fromkeys(withheld + shipped, "x"), "mocks.yaml": "tools: []"}
    path = skill(tmp_path, yaml="tool_libraries: [../mocks.yaml]\ncases: []", files=files)
    write(tmp_path, {"outside": "x"})
    links = {
        "in": "refs/a.md",
        "away": "../outside",
        "key": ".env",
        "lib": "mocks.yaml",
        "dir": "refs",
    }
    for name, target in links.items():
        (path / name).symlink_to(target)
    (suite,) = load_suites(path / "SKILL.md", private=[path / "out/report.xml"]).suites
    assert suite.skill.bundle.files == tuple(sorted([*shipped, "in", "dir/SKILL.md", "dir/a.md"]))


def test_a_bundle_over_the_cap_says_so(tmp_path):
    path = skill(tmp_path, files={f"f/{n}": "" for n in range(1001)})
    assert "1,000 files" in load_suites(path).suites[0].skill.bundle.over_cap


@pytest.mark.parametrize(
    ("front", "description"),
    [
        ("description:\n  Plans: a role.\n  Use it.\nx: 1", "Plans: a role. Use it."),
        ("description:\n  Trigger: plan", "Trigger: plan"),
        ("description: [Beta] Plans\nargument-hint: [file] [flags]", "[Beta] Plans"),
        ('description: "Plans" well\nmetadata:\n  a: b: c', '"Plans" well'),
    ],
)
def test_other_unquoted_prose_is_read_as_meant(tmp_path, front, description):
    found, notices = read(tmp_path, f"---\n{front}\n---\n")
    assert (found.description, len(notices)) == (description, 1)


@pytest.mark.parametrize(
    "name", ["evals/a.eval.yaml", "evals/b.yml", "evals/evals.json", "evals.yaml"]
)
def test_an_eval_file_is_never_taken_for_the_skill(tmp_path, name):
    directory = skill(tmp_path, files={name: json.dumps({"cases": [case()]})})
    advice = f"is not a skill; give its skill's directory, and --evals {directory / name}"
    assert mistakes(directory / name) == [f"{directory / name}: {advice} to run only this file"]


def test_a_stray_data_file_from_a_shell_glob_stops_nothing(tmp_path):
    skill(write(tmp_path, {"marketplace.json": "{}"}), case())
    assert mistakes(list(tmp_path.iterdir())) == []


def test_what_an_editor_leaves_beside_an_open_file_is_withheld(tmp_path):
    left = dict.fromkeys([".a.eval.yaml.swp", "a.eval.yaml~", "#evals.yaml#", "docs/.DS_Store"], "")
    directory = skill(tmp_path, case(), files={"docs/a.md": "", **left})
    assert load_suites(directory).suites[0].skill.bundle.files == ("docs/a.md",)


def test_an_earlier_report_in_the_skill_is_withheld_whatever_it_is_called(tmp_path):
    own = {
        "page.html": "<!doctype html>",
        "a.json": '{"schema_version": 1}',
        "a.md": "# skill-lens",
    }
    directory = skill(tmp_path, case(), files=own)
    report = run_evals(directory, runner="fake", store="")
    names = {"html": "r.HTML", "json": "out/r.json", "junit": "r.xml", "markdown": "r.md"}
    write(directory, {name: render_report(report, format) for format, name in names.items()})
    assert set(load_suites(directory).suites[0].skill.bundle.files) == set(own)


def test_a_saved_console_report_in_the_skill_is_withheld(tmp_path):
    own = {
        "sample.log": "[PASS] a :: b (c)\nGate passed.\n",
        "plan.txt": "Plan: 2 cases of wine\n",
        "requirements.txt": "",
    }
    directory = skill(tmp_path, case(), files=own)
    console = render_report(run_evals(directory, runner="fake", store=""), "console")
    saved = {
        "out.TXT": console,
        "long.log": "a line of the CI job\n" * 10_000 + console,
        "results": console,
        "interrupted.out": "Plan: 2 cases = 2 runs\n",
        "redirected.md": f"Plan: 1 case = 1 run\n{console}",
        "just-opened-by-tee.log": "",
    }
    write(directory, saved)
    assert set(load_suites(directory).suites[0].skill.bundle.files) == set(own)


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_the_file_that_takes_this_runs_output_is_withheld(tmp_path, monkeypatch, stream):
    directory = skill(tmp_path, case(), files={"notes.md": ""})
    with (directory / "today.md").open("w") as file:
        monkeypatch.setattr(f"sys.{stream}", file)
        assert load_suites(directory).suites[0].skill.bundle.files == ("notes.md",)
