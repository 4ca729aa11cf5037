"""Each documented way to install gives a skill-lens that runs outside the checkout."""

import shutil
import sys

import pytest

from installing import PINS, ROOT, copy_of_the_repository, run


@pytest.fixture
def repository(tmp_path):
    return copy_of_the_repository(tmp_path / "repository")


@pytest.fixture
def elsewhere(tmp_path):
    return shutil.copytree(ROOT / "examples", tmp_path / "elsewhere")


def assert_gates(command, elsewhere):
    flags = ["--config", "offline.toml", "--baseline", "none"]
    assert "Gate passed" in run(command, "run", "skills", *flags, cwd=elsewhere)


def install_wheels(elsewhere, pattern):
    run("uv", "venv", "--python", sys.executable, "env", cwd=elsewhere)
    wheels = sorted((ROOT / "dist").glob(pattern))
    run("uv", "pip", "install", "--python", "env", "-c", PINS, *wheels, cwd=elsewhere)
    return elsewhere / "env/bin"


def test_pip_install_from_git(repository, elsewhere):
    run(sys.executable, "-m", "venv", "env", cwd=elsewhere)
    url = f"git+{repository.as_uri()}"
    run("env/bin/pip", "install", "--no-compile", "-c", PINS, url, cwd=elsewhere)
    shutil.rmtree(repository)
    assert_gates("env/bin/skill-lens", elsewhere)


def test_pip_installs_a_clone_as_it_is_now_and_not_as_it_was_last_time(repository, tmp_path):
    run(sys.executable, "-m", "venv", "env", cwd=tmp_path)
    install = [tmp_path / "env/bin/pip", "install", "--no-compile", "-c", PINS, "."]
    run(*install, cwd=repository)
    sources = list(repository.glob("packages/*/src/*/__init__.py"))
    for source in sources:
        source.with_name("pulled.txt").write_text("new")
    run(*install, cwd=repository)
    assert len(list(tmp_path.glob("env/lib/*/site-packages/*/pulled.txt"))) == len(sources) == 5


def test_uv_tool_install_from_git(repository, elsewhere):
    url = f"git+{repository.as_uri()}#subdirectory=packages/skill-lens-cli"
    places = {"UV_TOOL_DIR": str(elsewhere / "tools"), "UV_TOOL_BIN_DIR": str(elsewhere / "bin")}
    options = ["--python", sys.executable, "-c", PINS]
    run(
        "uv",
        "tool",
        "install",
        *options,
        f"skill-lens-cli[langchain] @ {url}",
        cwd=elsewhere,
        **places,
    )
    shutil.rmtree(repository)
    assert_gates("bin/skill-lens", elsewhere)
    assert list(elsewhere.glob("tools/*/lib/*/site-packages/langchain_core"))


@pytest.mark.invariant(64)
def test_the_wheels_run_with_no_extra(elsewhere):
    assert_gates(install_wheels(elsewhere, "*.whl") / "skill-lens", elsewhere)


def test_core_runs_alone(elsewhere):
    code = (
        "from skill_lens_core import load_settings, run_evals\n"
        "print(run_evals('skills', load_settings('offline.toml')).gate.passed)"
    )
    python = install_wheels(elsewhere, "skill_lens_core-*.whl") / "python"
    assert run(python, "-c", code, cwd=elsewhere) == "True\n"


def test_a_release_bumps_builds_and_tags_one_package(repository, elsewhere):
    def versions():
        projects = sorted(repository.glob("packages/*/pyproject.toml"))
        return [
            next(s for s in p.read_text().split("\n") if s.startswith("version")) for p in projects
        ]

    changelog = repository / "packages/skill-lens-core/CHANGELOG.md"
    changelog.write_text("# Changelog\n\n## Unreleased\n\n- A change.\n")
    run("git", "commit", "-am", "Change", cwd=repository)
    before = versions()
    run(sys.executable, "scripts/release.py", "core", "major", cwd=repository)
    (new,) = {after.split('"')[1] for after in versions() if after not in before}
    assert run("git", "tag", "--points-at", "HEAD", cwd=repository) == f"skill-lens-core-v{new}\n"
    assert f"## {new}\n\n- A change." in changelog.read_text()
    assert (repository / f"dist/skill_lens_core-{new}-py3-none-any.whl").exists()
    cli = (repository / "packages/skill-lens-cli/pyproject.toml").read_text()
    assert f"skill-lens-core>={new.removesuffix('.0')}," in cli
