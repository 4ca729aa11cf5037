"""Images under `pr`, `--shard` and `merge`, through the real command."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from images import DOCKERFILE, use_private_engines, write_image
from skills import calls, case, commit, contains, git, skill, write

pytestmark = [pytest.mark.sandbox, pytest.mark.images]

IMAGE = "skills/demo/evals/image"
WITH_A_NOTE = f"{DOCKERFILE}COPY note /note\n"
BUILT = {"dockerfile": "image/Dockerfile"}


class Project:
    """A repository whose agent reports what its image holds. It is on a branch off `main`."""

    def __init__(self, root):
        self.root, self._log = root / "project", root / "engine.log"
        wrapper = f'#!/bin/sh\necho "$1" >> {self._log}\nexec {shutil.which("podman")} "$@"\n'
        write(root, {"bin/podman": wrapper})
        (root / "bin/podman").chmod(0o755)
        self._path = f"{root}/bin:{os.environ['PATH']}"
        work = calls(("run_command", {"command": "(only-here; cat /note) > said"}))
        script = json.dumps({"replies": [{"calls": work, "output": "ok"}]})
        config = 'default_runner = "fake"\nstore = ""\n[runners.fake]\nscript = "script.json"\n'
        write(self.root, {"skill-lens.toml": config, "script.json": script})
        write(write_image(self.root / IMAGE, WITH_A_NOTE), {"note": "first"})
        self.start_from(BUILT)

    def uses(self, workspace):
        checks = [contains("hello from the image\nfirst", file="said")]
        cases = (case(name, task=name, workspace=workspace, assertions=checks) for name in "ab")
        skill(self.root / "skills", *cases)

    def start_from(self, workspace):
        self.uses(workspace)
        commit(self.root)
        git(self.root, "branch", "--force", "base")

    def run(self, *words):
        self._log.write_text("")
        command = [sys.executable, "-m", "skill_lens_cli", *words]
        env = os.environ | {"PATH": self._path}
        done = subprocess.run(command, cwd=self.root, env=env, capture_output=True, text=True)
        done.engine_commands = self._log.read_text().split()
        return done

    def pr(self):
        return self.run("pr", "--base=base", "--allow-images")


@pytest.fixture
def project(tmp_path, tmp_path_factory, monkeypatch):
    use_private_engines(tmp_path_factory, monkeypatch)
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)
    return Project(tmp_path)


def test_an_untouched_image_is_not_built(project):
    write(project.root, {"README.md": "Reworded.", "skills/demo/evals/notes.txt": "Near it."})
    done = project.pr()
    assert (done.returncode, done.engine_commands) == (0, [])


@pytest.mark.parametrize(
    ("file", "text", "code"),
    [
        ("Dockerfile", WITH_A_NOTE.replace("hello", "goodbye"), 1),
        ("Dockerfile", f"{WITH_A_NOTE}ENV HARMLESS=1\n", 0),
        ("note", "second", 1),
    ],
    ids=["breaking", "harmless", "context"],
)
def test_an_edit_to_the_dockerfile_or_its_context_is_a_change(project, file, text, code):
    write(project.root / IMAGE, {file: text})
    done = project.pr()
    assert (done.returncode, "build" in done.engine_commands) == (code, True), done.stdout
    assert "changed its dockerfile" in done.stdout
    assert code == 0 or f"changed files: {IMAGE}/{file}\n" in done.stdout


def test_an_edit_to_the_skill_is_a_change_in_an_image_too(project):
    with (project.root / "skills/demo/SKILL.md").open("a") as file:
        file.write("Be brief.\n")
    done = project.pr()
    assert (done.returncode, "2 passed, 0 failed" in done.stdout) == (0, True), done.stdout
    assert project.run("pr", "--base=base").returncode == 1


def test_another_image_name_is_a_change(project):
    for note in ("second", "first"):
        write(project.root / IMAGE, {"note": note})
        build = ["podman", "build", "--pull=never", f"--tag=localhost/{note}", project.root / IMAGE]
        subprocess.run(build, check=True, capture_output=True)
    project.start_from({"image": "localhost/first"})
    project.uses({"image": "localhost/second"})
    done = project.pr()
    assert (done.returncode, "demo regressed" in done.stdout) == (1, True), done.stdout


def test_shards_build_their_images_and_a_merge_builds_none(project):
    for number in (1, 2):
        flags = ["--allow-images", f"--shard={number}/2", f"--json-output={number}.json"]
        assert project.run("run", "skills", *flags).returncode == 0
    done = project.run("merge", "1.json", "2.json")
    assert (done.returncode, done.engine_commands) == (0, [])
    assert "2 of 2 runs passed" in done.stdout
