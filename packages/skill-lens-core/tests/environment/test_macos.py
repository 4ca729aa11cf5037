"""The macOS profile and environment: as text anywhere, and in use on macOS."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from skill_lens_core.environment import macos
from skill_lens_core.environment.confinement import probe_sandbox, seatbelt_profile
from skill_lens_core.environment.policy import Policy
from skill_lens_core.environment.variables import base_variables
from skills import case, play

ON_MACOS = pytest.mark.skipif(sys.platform != "darwin", reason="needs macOS")


def test_preferences_are_closed_unless_the_policy_opens_them():
    assert "pref" not in seatbelt_profile(Policy(cwd="/", ports=(1,))).replace("Preferences", "")
    opened = seatbelt_profile(Policy(cwd="/", reads_preferences=True))
    assert '(allow ipc-posix-shm-read* (ipc-posix-name-prefix "apple.cfprefs."))' in opened
    assert all(f'"com.apple.cfprefsd.{name}"' in opened for name in ("agent", "daemon"))


@pytest.mark.parametrize(
    ("selected", "opened"),
    [
        ("/Applications/Xcode_26.app/Contents/Developer", "/Applications/Xcode_26.app"),
        ("/opt/CommandLineTools", "/opt/CommandLineTools"),
    ],
)
def test_the_profile_opens_what_the_system_s_tools_read(monkeypatch, selected, opened):
    monkeypatch.setattr(macos, "developer_directory", lambda: selected)
    profile = seatbelt_profile(Policy(cwd="/"))
    for path in (opened, "/private/etc/ssl/openssl.cnf", macos.MACOS_PROGRAMS):
        assert f'(allow file-read* file-read-data (subpath "{path}"))' in profile
    assert "/var/folders" not in profile.replace(macos.MACOS_PROGRAMS, "")


def test_the_environment_on_macos(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(macos, "developer_directory", lambda: "/Xcode.app/Contents/Developer")
    monkeypatch.setenv("PATH", "/usr/bin")
    env = base_variables("/scratch")
    assert env["PATH"] == f"{macos.MACOS_PROGRAMS}:/usr/bin"
    assert env["DEVELOPER_DIR"] == "/Xcode.app/Contents/Developer"
    assert (env["TMPPREFIX"], env["xcrun_db"]) == ("/scratch/zsh", "/scratch/xcrun_db")


@pytest.mark.parametrize(
    ("args", "start", "is_directory"),
    [
        ([], "tmp/tmp.", False),
        (["-d"], "tmp/tmp.", True),
        (["-dt", "my job"], "tmp/my job.", True),
        (["-d", "here.XXXXXX"], "here.", True),
    ],
)
def test_our_mktemp_uses_tmpdir_unless_given_a_template(tmp_path, args, start, is_directory):
    (tmp_path / "tmp").mkdir()
    command, env = [Path(macos.MACOS_PROGRAMS, "mktemp"), *args], {"TMPDIR": f"{tmp_path}/tmp/"}
    made = tmp_path / subprocess.check_output(command, cwd=tmp_path, env=env, text=True).strip()
    assert str(made).startswith(f"{tmp_path}/{start}")
    assert (made.exists(), made.is_dir()) == (True, is_directory)


def script_result(tmp_path, source):
    call, files = ("run_script", {"path": "scripts/s.sh"}), {"scripts/s.sh": f"set -e\n{source}"}
    outcome = play(tmp_path, case(workspace={}), call, files=files, allow_scripts=True)
    return outcome.tool_calls[0].result


@pytest.mark.sandbox
@pytest.mark.parametrize(
    "source",
    [
        'echo x > "$(mktemp)"; echo x > "$(mktemp -d)/a"',
        "cat <<END\nx\nEND",
        pytest.param("/bin/zsh -c 'cat <<END\nx\nEND'", marks=ON_MACOS),
        pytest.param("/usr/bin/git init -q", marks=ON_MACOS),
        pytest.param("/usr/bin/python3 -c 'import multiprocessing as m; m.Lock()'", marks=ON_MACOS),
        pytest.param('echo x > a; /usr/bin/curl -sS "file://$PWD/a"', marks=ON_MACOS),
    ],
)
def test_everyday_commands_work_in_the_sandbox(tmp_path, source):
    result = script_result(tmp_path, source)
    assert result.startswith("exit code: 0"), result


@pytest.mark.sandbox
@pytest.mark.skipif(sys.platform != "linux", reason="macOS drops the variable")
def test_a_script_can_find_a_shared_libpython(tmp_path, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", "/opt/python/lib")
    assert "/opt/python/lib" in script_result(tmp_path, 'echo "$LD_LIBRARY_PATH"')


@ON_MACOS
@pytest.mark.parametrize("opened", [False, True])
def test_only_a_policy_that_says_so_reaches_the_preferences_service(opened):
    look_up = (
        "import ctypes as c, sys; system = c.CDLL(None)\n"
        "port = c.c_uint.in_dll(system, 'bootstrap_port')\n"
        "name = b'com.apple.cfprefsd.daemon'\n"
        "print(system.bootstrap_look_up(port, name, c.byref(c.c_uint())) == 0)"
    )
    policy = Policy(cwd="/", readable=(sys.base_prefix, sys.prefix), reads_preferences=opened)
    command = probe_sandbox().wrap([os.path.realpath(sys.executable), "-Ic", look_up], policy)
    assert subprocess.check_output(command, cwd="/", text=True).strip() == str(opened)
