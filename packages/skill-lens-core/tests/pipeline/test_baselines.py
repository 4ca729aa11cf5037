import asyncio
import json
import random
import shutil

import pytest

from simulated import in_turn, run_on, say
from skill_lens_core import Check, JudgeVerdict, RunResult, run_evals
from skill_lens_core.git import repository as git_module
from skill_lens_core.git.shared_repository import SharedRepository
from skills import Plain, case, commit, git, skill, write


def text(body, version=""):
    return f"---\nname: demo\nversion: {version}\n---\n{body}"


def baseline(path, **options):
    """What the baseline arm was given, or the note that says why it did not run."""
    seen = []

    def run(skill, case, context):
        if context.item.arm == "baseline":
            files = {name: (skill.directory / name).read_text() for name in skill.bundle.files}
            seen.append((skill.instructions, files, skill.directory))
        return RunResult(output="ok")

    report = run_evals(path, runner=Plain(run), **(options or {"baseline": "previous"}))
    if not seen:
        assert report.delta is None
        return f"{report.baseline_notes[0].kind}: {report.baseline_notes[0].reason}"
    assert not seen[0][2].exists()
    return seen[0][:2]


@pytest.fixture
def path(tmp_path):
    path = skill(tmp_path / "odd [dir]", case(), files={"SKILL.md": text("one"), "ref": "1"})
    commit(tmp_path)
    return path


def test_a_check_is_low_signal_only_against_no_skill(path):
    write(path, {"SKILL.md": text("two")})
    runner = Plain(lambda *_: RunResult(output="ok"))
    assert len(run_evals(path, runner=runner, baseline="none").delta.low_signal) == 1
    delta = run_evals(path, runner=runner, baseline_ref="HEAD").delta
    assert (delta.low_signal, delta.cases[0].low_signal) == ([], [])


@pytest.mark.invariant(36)
def test_the_none_baseline_holds_nothing_of_the_skill(tmp_path):
    model = in_turn(say())
    offered = case("b", mode="offered")
    path = skill(tmp_path, case(workspace={}, tools=[{"name": "t"}]), offered, files={"guide": ""})
    report = run_on(model, path, baseline="none", concurrency=1)
    candidate, bare, _ = model.requests
    assert not any(word in repr(bare).lower() for word in ("demo", "magic", "skill"))
    assert candidate.system.startswith(bare.system)
    assert [tool.name for tool in bare.tools] == ["t", "list_files", "read_file", "write_file"]
    assert [(note.case_name, note.kind) for note in report.baseline_notes] == [("b", "skipped")]


@pytest.mark.invariant(36)
def test_an_input_that_is_part_of_the_skill_stays_out_of_the_none_baseline(tmp_path):
    entry = {"id": 1, "prompt": "p", "files": ["SKILL.md", "in.csv"], "assertions": ["a"]}
    files = {"evals/evals.json": json.dumps({"evals": [entry]}), "evals/in.csv": ""}

    def run(skill, case, context):
        return RunResult(output=f"{case.task} {list(context.workspace.sizes())}")

    runner = Plain(run)
    runner.judge = lambda request: JudgeVerdict(checks=[Check("r1", True, str(request.prompts))])
    candidate, bare = run_evals(
        skill(tmp_path, files=files), runner=runner, baseline="none"
    ).outcomes
    assert candidate.output.endswith("- SKILL.md\n- in.csv ['SKILL.md', 'in.csv']")
    assert bare.output.endswith("directory:\n- in.csv ['in.csv']")
    assert candidate.scores == bare.scores


@pytest.mark.invariant(37, 46)
def test_previous_takes_instructions_and_bundle_from_one_commit(tmp_path, path):
    suite = json.dumps({"tool_libraries": ["../mocks.yaml"], "cases": [case()]})
    write(path, {"x/.ENV": "k", "mocks.yaml": "tools: []", "evals/cases.yaml": suite})
    (path / "link").symlink_to("ref")
    (path / "out").symlink_to("/etc/passwd")
    commit(tmp_path)
    write(path, {"SKILL.md": text("two"), "ref": "2", "new": ""})
    assert baseline(path) == ("one", {"link": "1", "ref": "1"})
    commit(tmp_path)
    assert baseline(path) == ("one", {"link": "1", "ref": "1"})


def test_with_a_version_previous_is_the_last_of_another_version(tmp_path, path):
    for content in (text("a", "2.1"), text("b", "2.1"), "---\n[broken\n---", text("c", "2.10")):
        write(path, {"SKILL.md": content})
        commit(tmp_path)
    write(path, {"SKILL.md": text("d", "2.10")})
    assert baseline(path)[0] == "b"


def test_line_endings_evals_and_ignored_files_are_no_change(tmp_path, path):
    write(path, {"ref": "2\n"})
    commit(tmp_path, {".gitignore": ".DS_Store"})
    crlf = {"SKILL.md": text("one").replace("\n", "\r\n"), "ref": "2\r\n"}
    write(path, {**crlf, ".DS_Store": "", "evals/notes": ""})
    assert baseline(path) == ("one", {"ref": "1"})


def test_a_move_is_followed_and_a_copy_is_not(tmp_path, path):
    git(tmp_path, "tag", "start")
    write(path, {"SKILL.md": text("two")})
    commit(tmp_path)
    moved = path.rename(tmp_path / "moved")
    commit(tmp_path)
    assert baseline(moved) == baseline(moved, baseline_ref="start") == ("one", {"ref": "1"})
    copy = shutil.copytree(moved, tmp_path / "copy")
    commit(tmp_path)
    assert baseline(copy) == "unavailable: no earlier commit has a change"
    notes = run_evals(tmp_path, runner="fake", baseline_ref="HEAD^").baseline_notes
    reasons = [note.reason.removesuffix(" since HEAD^") for note in notes]
    assert reasons == ["the skill is new", "the skill is unchanged"]


def test_a_skill_at_the_root_of_its_repository(tmp_path):
    path = skill(tmp_path, case(), files={"SKILL.md": text("one"), "a/b": "1"})
    commit(path)
    commit(path, {"SKILL.md": text("two")})
    assert baseline(path) == ("one", {"a/b": "1"})


def test_a_ref_means_its_merge_base(tmp_path, path):
    git(tmp_path, "branch", "work")
    write(path, {"SKILL.md": text("main moved on")})
    commit(tmp_path)
    git(tmp_path, "checkout", "work")
    assert baseline(path, baseline_ref="main") == "skipped: the skill is unchanged since main"
    for body in ("two", "three"):
        write(path, {"SKILL.md": text(body)})
        commit(tmp_path)
    assert baseline(path, baseline_ref="main")[0] == "one"


@pytest.mark.invariant(38)
def test_git_trouble_is_a_note_that_fails_only_min_delta(tmp_path, monkeypatch):
    path = skill(tmp_path / "repo", case())
    assert "not a git repository" in baseline(path)
    assert run_evals(path, runner="fake", baseline="previous").gate.passed
    reasons = run_evals(path, runner="fake", baseline="previous", min_delta=-1).gate.reasons
    assert ["no baseline ran" in reasons[0], "demo has no baseline" in reasons[1]] == [True, True]

    commit(path.parent, {".gitignore": "demo"})
    assert "is not committed" in baseline(path)
    for ref in ("nope", "--output=x"):
        assert baseline(path, baseline_ref=ref).startswith(f"unavailable: no merge base with {ref}")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "git could not be started" in baseline(path)


def test_a_shallow_clone_is_named_as_the_cause(tmp_path, path, tmp_path_factory):
    write(path, {"ref": "2"})
    commit(tmp_path)
    clone = tmp_path_factory.mktemp("clone")
    git(clone, "clone", "--depth=1", tmp_path.as_uri(), ".")
    assert "shallow" in baseline(clone)


@pytest.mark.invariant(46)
def test_a_renamed_library_stays_out_of_the_baseline(tmp_path, path):
    for name in ("old.yaml", "new.yaml"):
        (path / "old.yaml").unlink(missing_ok=True)
        suite = json.dumps({"tool_libraries": [f"../{name}"], "cases": [case()]})
        write(path, {name: "tools: []", "evals/cases.yaml": suite})
        commit(tmp_path)
    write(path, {"ref": "2"})
    assert baseline(path) == baseline(path, baseline_ref="HEAD^") == ("one", {"ref": "1"})


@pytest.mark.parametrize(("least", "passes"), [(0, True), (0.1, False)])
def test_a_change_that_edits_no_skill_is_not_worse_nor_better(path, least, passes):
    assert (
        run_evals(path, runner="fake", baseline_ref="HEAD", min_delta=least).gate.passed == passes
    )


def test_many_skills_share_a_few_git_processes_and_keep_their_own_files(tmp_path, monkeypatch):
    names = [f"skill-{number}" for number in range(40)]
    for name in names:
        skill(tmp_path, case(), name=name, files={"notes.md": f"old {name}"})
    commit(tmp_path)
    write(tmp_path, {f"{name}/notes.md": "new" for name in names[::2]})
    started, seen, run_process = [], {}, git_module.run_process

    async def counted(command, **options):
        started.append(command)
        # Only questions that wait together share a process, so give them all time to arrive.
        await asyncio.sleep(0.3)
        return await run_process(command, **options)

    def run(skill, case, context):
        if context.item.arm == "baseline":
            seen[skill.name] = (skill.directory / "notes.md").read_text()
        return RunResult(output="ok")

    monkeypatch.setattr(git_module, "run_process", counted)
    run_evals(tmp_path, runner=Plain(run), baseline_ref="HEAD", store="")
    assert seen == {name: f"old {name}" for name in names[::2]}
    assert len(started) < len(names) / 2


def test_one_log_for_many_skills_finds_what_a_log_for_each_does(tmp_path):
    directories, chance = [f"skills/s {number}/" for number in range(10)], random.Random(0)
    commit(tmp_path, {f"{directory}SKILL.md": "first" for directory in directories})

    def edit():
        file = chance.choice(directories) + chance.choice(["SKILL.md", "evals/a", "docs/evals/a"])
        commit(tmp_path, {file: str(chance.random())})

    for number, strategy in enumerate(["-Xours", "-Xtheirs", "-sours"] * 2):
        git(tmp_path, "checkout", "-b", f"side{number}")
        edit(), edit()
        git(tmp_path, "checkout", "main")
        edit(), edit()
        git(tmp_path, "merge", "--no-ff", "--no-edit", strategy, f"side{number}")
    edit(), edit()

    async def logs(repository):
        return [await repository.commits_to(d, "HEAD", n) for d in directories for n in (2, 50)]

    shared = SharedRepository(tmp_path, [tmp_path / directory for directory in directories])
    assert asyncio.run(logs(shared)) == asyncio.run(logs(git_module.Repository(tmp_path)))
