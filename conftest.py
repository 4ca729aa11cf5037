"""Rules for every test in the repository."""

import os
import signal
import sys
from functools import cache
from tempfile import mkdtemp

import pytest
from hypothesis import settings

from images import missing_programs

settings.register_profile("quick", derandomize=True, max_examples=150, deadline=None, database=None)
settings.load_profile("quick")

# A background job inherits these as ignored, and tests send them.
signal.signal(signal.SIGINT, signal.default_int_handler)
if hasattr(signal, "SIGHUP"):
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture(scope="session")
def _scratch(tmp_path_factory):
    """Holds the directories of every test, since each `mktemp` lists all that it made before."""
    return tmp_path_factory.mktemp("scratch")


@pytest.fixture(autouse=True)
def _own_directory(_scratch, monkeypatch):
    """A run keeps its store in the current directory, and no test may find another's."""
    monkeypatch.chdir(mkdtemp(prefix="cwd", dir=_scratch))


@pytest.fixture(autouse=True)
def _own_cache(_scratch, monkeypatch):
    """Environments are kept in the user's cache, which tests must leave alone."""
    monkeypatch.setenv("XDG_CACHE_HOME", mkdtemp(prefix="cache", dir=_scratch))


def pytest_runtest_setup(item):
    if item.get_closest_marker("sandbox") and (reason := _no_sandbox()):
        # A developer may lack a sandbox; CI may not.
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    if item.get_closest_marker("images") and sys.platform != "linux":
        pytest.skip("images need Linux")
    if item.get_closest_marker("images") and (missing := missing_programs()):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"not on PATH: {missing}")


@cache
def _no_sandbox():
    from skill_lens_core.environment.confinement import probe_sandbox

    sandbox = probe_sandbox()
    return sandbox.detail if sandbox.backend == "none" else ""
