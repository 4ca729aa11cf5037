import json
import re

import pytest

from skill_lens_core.authoring.starter import init_evals
from skill_lens_core.errors import UserError
from skill_lens_core.loading.suites import load_suites
from skill_lens_core.models.fields import PLACEHOLDER


def make_skill(directory, name="refunds", files=()):
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "SKILL.md").write_text(f"---\nname: {json.dumps(name)}\n---\nHelp.\n")
    for file in files:
        (directory / file).parent.mkdir(exist_ok=True)
        (directory / file).write_text("cases: []")
    return directory


def test_the_starter_blocks_until_it_is_filled_in_and_then_loads(tmp_path):
    [file] = init_evals(make_skill(tmp_path)).written
    assert len(load_suites(tmp_path).problems) == file.read_text().count(PLACEHOLDER) == 4

    uncommented = re.sub(r"(?m)^  # (?=- |  )", "  ", file.read_text())
    file.write_text(uncommented.replace(PLACEHOLDER, "Say:"))
    loaded = load_suites(tmp_path)
    assert loaded.problems == []
    assert [case.has_checks for case in loaded.suites[0].cases] == [True] * 5


@pytest.mark.parametrize(
    ("name", "stem"),
    [
        ("My Skill_v1.2", "My-Skill_v1.2"),
        ("../../etc/passwd", "etc-passwd"),
        ("a\ncases: [x]\x1b #", "a-cases-x"),
        ("退款", "skill"),
        ("..", "skill"),
        ("x" * 999, "x" * 200),
    ],
)
def test_any_name_gives_a_safe_file_that_loads(tmp_path, name, stem):
    [file] = init_evals(make_skill(tmp_path, name) / "SKILL.md").written
    assert file == tmp_path / "evals" / f"{stem}.eval.yaml"
    file.write_text(file.read_text().replace(PLACEHOLDER, ""))
    assert len(load_suites(tmp_path).suites[0].cases) == 3


@pytest.mark.parametrize(
    ("files", "target"),
    [(["a.eval.yaml"], ""), (["a.eval.yaml", "evals/b.yaml"], "evals"), (["a.yaml"], "evals")],
)
def test_it_follows_the_skills_layout(tmp_path, files, target):
    written = init_evals(make_skill(tmp_path, files=files)).written
    assert written == [tmp_path / target / "refunds.eval.yaml"]


@pytest.mark.invariant(19)
def test_a_file_is_replaced_only_for_one_skill_with_force(tmp_path):
    skill = make_skill(tmp_path / "refunds", files=["evals/refunds.eval.yaml"])
    target = skill / "evals/refunds.eval.yaml"
    with pytest.raises(UserError, match="exists already"):
        init_evals(skill)
    with pytest.raises(UserError, match="--force takes one skill"):
        init_evals(tmp_path, force=True)
    assert init_evals(tmp_path).skipped == [skill]
    assert target.read_text() == "cases: []"
    init_evals(skill, force=True)
    assert PLACEHOLDER in target.read_text()


def test_force_leaves_a_linked_file_alone(tmp_path):
    skill = make_skill(tmp_path, files=["evals/shared.txt"])
    (skill / "evals/refunds.eval.yaml").symlink_to("shared.txt")
    init_evals(skill, force=True)
    assert (skill / "evals/shared.txt").read_text() == "cases: []"


def test_a_directory_gets_a_starter_for_each_skill_without_evals(tmp_path):
    bare = make_skill(tmp_path / "group/bare", "bare")
    covered = make_skill(tmp_path / "covered", files=["evals/evals.json"])
    done = init_evals(tmp_path)
    assert (done.written, done.skipped) == ([bare / "evals/bare.eval.yaml"], [covered])


def test_mistakes_are_user_errors_and_write_nothing(tmp_path):
    with pytest.raises(UserError, match=r"holds no SKILL\.md"):
        init_evals(tmp_path)
    with pytest.raises(UserError, match="no such file"):
        init_evals(tmp_path / "missing")
    good = make_skill(tmp_path / "a")
    (make_skill(tmp_path / "b") / "SKILL.md").write_text("---\n[\n---\n")
    with pytest.raises(UserError, match="not valid YAML"):
        init_evals(tmp_path)
    assert not (good / "evals").exists()
    (good / "evals").write_text("a file")
    with pytest.raises(UserError, match="cannot be written"):
        init_evals(good)
