"""Siblings that are already built work with a core patch in which every private module moved."""

import json
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from typing import NamedTuple

import pytest

from installing import PINS, ROOT, copy_of_the_repository, run
from model_server import ModelServer, Reply, always

CORE = "skill-lens-core"
PACKAGES = sorted(path.name for path in (ROOT / "packages").iterdir())
API_MODULES = {"__init__", "model_adapter", "plugin", "provisional"}


class Installation(NamedTuple):
    wheels: dict[str, Path]
    """As built before core's patch, by package."""
    bin: Path


def move_private_modules(core):
    """Add `_moved` to the name of each private module, and to each mention of it."""
    source = core / "src/skill_lens_core"
    for package, directory in [
        ("skill_lens_core.plugin", source / "plugin"),
        ("skill_lens_core", source),
    ]:
        modules = [path for path in directory.iterdir() if path.is_dir() or path.suffix == ".py"]
        private = [path for path in modules if path.stem not in API_MODULES]
        for path in private:
            path.rename(path.with_stem(f"{path.stem}_moved"))
        names = "|".join(path.stem for path in private)
        dotted = re.compile(rf"\b{re.escape(package)}\.({names})\b")
        imported = re.compile(rf"from {re.escape(package)} import ({names})\b")
        for file in [core / "pyproject.toml", *source.rglob("*.py")]:
            text = dotted.sub(r"\g<0>_moved", file.read_text(encoding="utf-8"))
            file.write_text(imported.sub(r"\g<0>_moved as \1", text), encoding="utf-8")


def release_a_patch_of_core(repository):
    core = repository / "packages" / CORE
    move_private_modules(core)
    (core / "CHANGELOG.md").write_text("# Changelog\n\n## Unreleased\n\n- Modules moved.\n")
    run("git", "add", "-A", cwd=repository)
    run("git", "commit", "-m", "Move", cwd=repository)
    run(sys.executable, "scripts/release.py", "core", "patch", cwd=repository)
    (wheel,) = repository.glob("dist/*.whl")
    return wheel


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    root = tmp_path_factory.mktemp("next-patch")
    repository = copy_of_the_repository(root / "repository")
    wheels = {}
    for name in PACKAGES:
        run("uv", "build", "--package", name, "--out-dir", root / name, cwd=repository)
        (wheels[name],) = (root / name).glob("*.whl")
    patched = release_a_patch_of_core(repository)
    assert patched.name != wheels[CORE].name
    extras = {"skill-lens-runners-frameworks": "[pydantic-ai]"}
    siblings = [f"{wheels[name]}{extras.get(name, '')}" for name in PACKAGES if name != CORE]
    run("uv", "venv", "--python", sys.executable, "env", cwd=root)
    # This fails if a sibling's range leaves out the patch.
    run("uv", "pip", "install", "--python", "env", "-c", PINS, patched, *siblings, cwd=root)
    shutil.rmtree(repository)
    return Installation(wheels, root / "env/bin")


def test_the_private_modules_are_gone(installed, tmp_path):
    code = (
        "from importlib.util import find_spec\n"
        "print(find_spec('skill_lens_core.models'), find_spec('skill_lens_core.plugin.base'))"
    )
    assert run(installed.bin / "python", "-c", code, cwd=tmp_path) == "None None\n"


def test_the_command_runs(installed, tmp_path):
    examples = shutil.copytree(ROOT / "examples", tmp_path / "examples")

    def command(*arguments):
        return run(installed.bin / "skill-lens", *arguments, cwd=examples)

    flags = ["--config", "offline.toml", "--baseline", "none", "--html-output", "report.html"]
    assert "Gate passed" in command("run", "skills", *flags)
    assert "case(s)" in command("list", "skills")
    assert "run 1" in command("store")
    assert json.loads(command("report", "--format", "json"))["outcomes"]
    (examples / "tools.yaml").write_text("tools:\n- name: lookup\n  returns: found\n")
    assert json.loads(command("mcp-spec", "tools.yaml"))["tools"][0]["name"] == "lookup"


@pytest.fixture
def path(tmp_path):
    """A skill of one case. Core is not installed here, so the usual helpers cannot write it."""
    (tmp_path / "demo").mkdir()
    (tmp_path / "demo/SKILL.md").write_text("---\nname: demo\ndescription: A demo\n---\nBe brief.")
    case = {"name": "one", "task": "say ok", "assertions": [{"kind": "contains", "value": "ok"}]}
    (tmp_path / "demo/evals.yaml").write_text(json.dumps({"cases": [case]}))
    return tmp_path / "demo"


def test_a_framework_runner_runs(installed, tmp_path, path):
    with ModelServer(always(Reply("ok"))) as server:
        flags = ["--runner", "pydantic-ai", "--model", "openai:m", "--base-url", server.base_url]
        printed = run(installed.bin / "skill-lens", "run", path, *flags, cwd=tmp_path)
    assert "Gate passed" in printed
    assert server.requests


def test_a_product_passes_and_fails_its_preflight(installed, tmp_path, path):
    command = [installed.bin / "skill-lens", "run", path, "--runner", "cli"]
    config = 'product_sandbox = "off"\n[runners.cli]\npass_env = []\ncommand = ["%s", "{prompt}"]\n'
    (tmp_path / "skill-lens.toml").write_text(config % "echo")
    assert "Gate passed" in run(*command, cwd=tmp_path)
    (tmp_path / "skill-lens.toml").write_text(config % "no-such-agent")
    refused = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert refused.returncode == 2
    assert "is not on PATH" in refused.stderr


@pytest.mark.parametrize("package", PACKAGES)
def test_a_wheel_holds_every_file_of_its_package_with_its_mode(installed, package):
    source = ROOT / "packages" / package / "src"
    names = run("git", "ls-files", "-co", "--exclude-standard", cwd=source).splitlines()
    files = [name for name in names if (source / name).is_file()]
    expected = {name: bool((source / name).stat().st_mode & 0o100) for name in files}
    with zipfile.ZipFile(installed.wheels[package]) as wheel:
        entries = [entry for entry in wheel.infolist() if ".dist-info/" not in entry.filename]
    executable = {entry.filename: bool(entry.external_attr >> 16 & 0o100) for entry in entries}
    assert executable == expected


def test_an_installed_program_is_executable(installed):
    (mktemp,) = installed.bin.parent.glob("lib/*/site-packages/skill_lens_core/**/macos_bin/mktemp")
    assert mktemp.stat().st_mode & 0o100
