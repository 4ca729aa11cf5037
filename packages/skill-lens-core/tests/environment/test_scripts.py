import asyncio
import fcntl
import socket
import sys
import time

import pytest

from skill_lens_core import run_evals, run_evals_async
from skill_lens_core.environment import confinement
from skill_lens_core.environment.files import Refused
from skill_lens_core.environment.policy import Policy, installation_of
from skills import calls, case, play, refusal, scripted, skill, write

ON = {"allow_scripts": True, "script_interpreters": {"py": [sys.executable], "sh": ["bash"]}}
BOTH_WAYS = pytest.mark.parametrize(
    "mode", ["off", pytest.param("required", marks=pytest.mark.sandbox)]
)


def run_script(tmp_path, source, *args, name="scripts/s.py", files=None, **options):
    call = ("run_script", {"path": name, "args": list(args)})
    files = {"scripts/s.py": "", name: source, **(files or {})}
    outcome = play(tmp_path, case(workspace={}), call, files=files, **{**ON, **options})
    return outcome.tool_calls[0].result


@pytest.mark.invariant(47)
def test_scripts_are_off_by_default_and_the_report_says_so(tmp_path):
    assert "no tool named 'run_script'" in run_script(tmp_path, "", allow_scripts=False)
    report = run_evals(tmp_path, runner="fake")
    assert (report.scripts, report.script_notes[0].script_count) == (None, 1)


@pytest.mark.invariant(47)
@BOTH_WAYS
def test_a_script_gets_no_shell_no_stdin_and_no_secret(tmp_path, monkeypatch, mode):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    source = (
        "import os, sys, helper\n"
        "open('made', 'w'); open(os.environ['TMPDIR'] + '/t', 'w')\n"
        "print(sys.argv[1:], repr(sys.stdin.read()), os.listdir(), os.environ); sys.exit(3)"
    )
    files = {"scripts/helper.py": ""}
    reply = run_script(tmp_path, source, "$HOME; ls", "*", files=files, script_sandbox=mode)
    assert reply.startswith("exit code: 3\nstdout:\n['$HOME; ls', '*'] '' ['made']")
    assert "sk-secret" not in reply


@pytest.mark.parametrize("name", ["tool.py", "scripts/s.rb", "evals/scripts/x.py"])
def test_only_known_kinds_under_scripts_run(tmp_path, name):
    assert run_script(tmp_path, "print(1)", name=name, script_sandbox="off").startswith("refused")


def test_output_is_capped_and_a_full_workspace_is_mentioned(tmp_path):
    source = "print('x' * 99_999); open('big', 'w').write('x' * 20)"
    options = {"max_script_output_bytes": 5, "max_file_bytes": 10, "script_sandbox": "off"}
    reply = run_script(tmp_path, source, **options)
    assert "xxxxx\n[99,995 more bytes omitted]" in reply
    assert "warning: the workspace is over its caps" in reply


@pytest.mark.sandbox
def test_the_sandbox_holds(tmp_path):
    secret = write(tmp_path, {"secret": "s"}) / "secret"
    with socket.create_server(("127.0.0.1", 0)) as server:
        attempts = {
            "bundle": "open(here + '/../refs/a.md')",
            "secret": f"open('{secret}')",
            "evals": f"open('{tmp_path}/demo/evals/cases.yaml')",
            "withheld": "open(here + '/../.env')",
            "edit": "open(here + '/s.py', 'w')",
            "escape": "open('../escaped', 'w')",
            "root": "open('/escaped', 'w')",
            "network": f"socket.create_connection({server.getsockname()}, 2)",
        }
        source = "import os, socket\nhere = os.path.dirname(__file__)\n" + "".join(
            f"try: {code}; print('{name}')\nexcept OSError: pass\n"
            for name, code in attempts.items()
        )
        reply = run_script(tmp_path, source, files={"refs/a.md": "", ".env": "K"})
    assert reply == "exit code: 0\nstdout:\nbundle\n\nstderr:\n"


@pytest.mark.sandbox
def test_the_default_interpreters_start_in_the_sandbox(tmp_path):
    call = ("run_script", {"path": "scripts/s.sh"})
    files = {"scripts/s.sh": "python3 -c 'print(6 * 7)' > /dev/stdout"}
    outcome = play(tmp_path, case(workspace={}), call, files=files, allow_scripts=True)
    assert "stdout:\n42\n" in outcome.tool_calls[0].result


# The child holds a lock for as long as it lives.
LINGERING = """\
import fcntl, os, sys, time
lock = open("lock", "w"); fcntl.flock(lock, fcntl.LOCK_EX); open("ready", "w")
if os.fork() == 0 or sys.argv[1] == "hang": time.sleep(120)
"""


def assert_released(lock):
    for _ in range(200):
        try:
            return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.05)
    pytest.fail("a child is still running")


@pytest.mark.invariant(48)
@BOTH_WAYS
@pytest.mark.parametrize(("how", "ending"), [("exit", "exit code: 0"), ("hang", "timed out")])
def test_no_child_outlives_its_script(tmp_path, monkeypatch, mode, how, ending):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    options = {"script_sandbox": mode, "script_timeout_seconds": 2, "keep_workspace": True}
    assert run_script(tmp_path, LINGERING, how, **options).startswith(ending)
    with next(tmp_path.glob("skill-lens-*/lock")).open() as lock:
        assert_released(lock)


@pytest.mark.invariant(45, 48)
@BOTH_WAYS
def test_an_interrupt_ends_the_script_and_cleans_up(tmp_path, monkeypatch, mode):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    path = skill(tmp_path, case(workspace={}), files={"scripts/s.py": LINGERING})
    runner = scripted({"calls": calls(("run_script", {"path": "scripts/s.py", "args": ["hang"]}))})

    async def interrupted():
        run = asyncio.create_task(run_evals_async(path, runner=runner, script_sandbox=mode, **ON))
        while not run.done() and not any(tmp_path.glob("skill-lens-*/ready")):
            await asyncio.sleep(0.02)
        with next(tmp_path.glob("skill-lens-*/lock")).open() as lock:
            run.cancel()
            await asyncio.wait([run])
            assert_released(lock)

    asyncio.run(interrupted())
    assert list(tmp_path.glob("skill-lens-*")) == []


@pytest.mark.invariant(49)
def test_the_sandbox_is_probed_once_and_its_absence_is_reported(tmp_path, monkeypatch):
    probes = []

    def probe():
        probes.append(1)
        return confinement.Sandbox("none", "bwrap is not on PATH")

    monkeypatch.setattr(confinement, "probe_sandbox", probe)
    path = skill(tmp_path, case(workspace={}), files={"scripts/s.py": ""})
    report = run_evals(path, runner="fake", repeat=3, script_sandbox="auto", **ON)
    assert (len(probes), report.scripts.sandbox) == (1, "none")
    assert "bwrap is not on PATH" in report.scripts.detail
    assert "apt-get install bubblewrap" in refusal(path, runner="fake", **ON)


def test_a_missing_interpreter_is_refused_before_any_case(tmp_path):
    path = skill(tmp_path, case(workspace={}), files={"scripts/s.py": ""})
    options = {"script_interpreters": {"py": ["no-such-python"]}, "script_sandbox": "off"}
    assert "not on PATH" in refusal(path, runner="fake", allow_scripts=True, **options)


def test_a_project_under_a_readable_directory_stays_hidden(tmp_path):
    write(tmp_path, {"app/evals": "", "app/.venv/x": ""})
    app, venv = str(tmp_path / "app"), str(tmp_path / "app/.venv")
    policy = Policy(cwd="/", readable=(str(tmp_path), venv), hidden=(app, f"{app}/evals", "/home"))
    assert [rule for rule in policy.rules() if str(tmp_path) in rule[0]] == [
        (str(tmp_path), "read"),
        (app, "hide"),
        (venv, "read"),
    ]
    profile = confinement.seatbelt_profile(policy)
    assert profile.index(f'deny file-read-data (subpath "{app}")') < profile.index(venv)
    assert "network" not in profile


def test_a_program_in_a_private_directory_opens_only_itself(tmp_path):
    write(tmp_path, {"opt/py/bin/python": "", "home/bin/x": ""})
    link = tmp_path / "home/bin/python"
    link.symlink_to(tmp_path / "opt/py/bin/python")
    assert installation_of(str(link), [str(tmp_path / "home")]) == [
        str(link),
        str(tmp_path / "opt/py"),
    ]


def test_the_macos_profile_opens_only_the_policy_s_ports():
    rules = confinement.seatbelt_profile(Policy(cwd="/", ports=(8080,))).splitlines()
    assert [rule for rule in rules if "network" in rule] == [
        '(allow network-outbound (remote ip "localhost:8080"))'
    ]


def test_a_link_where_a_mount_point_goes_is_refused(tmp_path):
    write(tmp_path, {"seen/tools/x": "", "real/other": ""})
    (tmp_path / "real/tools").symlink_to(tmp_path)
    seen, real = str(tmp_path / "seen"), str(tmp_path / "real")
    policy = Policy("/", (seen,), (f"{seen}/tools",), sources={seen: real})
    with pytest.raises(Refused, match="a link stands in the way"):
        confinement.bubblewrap_options(policy)
