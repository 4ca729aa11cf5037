"""Repositories and setup: built once, copied for each run, and stored as a difference."""

import asyncio
import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from skill_lens_core import RunResult, Settings, merge_shards, run_evals
from skill_lens_core.environment import copies, kept
from skill_lens_core.environment.factory import environment_for
from skill_lens_core.environment.kept import kept_environments
from skill_lens_core.environment.local import LocalEnvironment
from skill_lens_core.environment.machine import Machine
from skill_lens_core.models.case import InputFile
from skills import Plain, calls, case, cases_of, commit, contains, git, play, scripted, skill, write

pytestmark = pytest.mark.sandbox

APP = {
    f"evals/app/{name}": text for name, text in {"a.txt": "one\ntwo\n", "lib/b.txt": "b"}.items()
}
# Another at each run of setup, in a place that does not count as the workspace's own files.
STAMP = "mkdir node_modules; date +%s%N > node_modules/stamp"


def run(*commands):
    return [("run_command", {"command": command}) for command in commands]


def agent(*commands):
    runner = scripted({"calls": calls(*run(*commands)), "output": "ok"})
    runner.fingerprint = lambda: "unchanged"
    return runner


def output(outcome):
    assert outcome.error is None
    return "".join(command.output for command in outcome.commands)


@pytest.fixture(params=["copy", "overlay"])
def copying(request, monkeypatch):
    """Runs a test on each kind of private copy."""
    if request.param == "overlay":
        if not Machine(Settings()).has_overlays:
            pytest.skip("no overlay can be mounted here")
        monkeypatch.setattr(copies, "_MOST_FILES_COPIED", 0)
    return request.param


def test_git_makes_one_commit_that_is_the_same_each_time(tmp_path):
    one = case(workspace={"from": "app", "git": True})
    asked = run("git status -sb; git log --format='%s %H'; git commit -q --allow-empty -m more")
    first = play(tmp_path / "first", one, *asked, files=APP)
    time.sleep(1)
    second = play(tmp_path / "second", one, *asked, files=APP, fresh=True)
    assert output(first).startswith("## main\nInitial commit ")
    assert output(first) == output(second)
    assert (first.commands[0].exit_code, first.files) == (0, [])


@pytest.mark.parametrize("source", ["app", "app.bundle"])
def test_a_repository_or_a_bundle_keeps_its_history(tmp_path, source):
    app = tmp_path / "demo/evals/app"
    commit(app, {"a.txt": "first"})
    git(app, "branch", "old")
    commit(app, {"a.txt": "second"})
    git(app, "remote", "add", "origin", "https://user:password@example.com/app")
    git(app, "bundle", "create", "../app.bundle", "main", "old")
    one = case(workspace={"from": source, "git": True, "files": {"new.txt": ""}})
    outcome = play(tmp_path, one, *run("git status -sb; cat a.txt; git show old:a.txt; git remote"))
    assert output(outcome) == "## main\n?? new.txt\nsecondfirst"


def test_a_submodule_keeps_its_tags_but_not_its_hooks_or_config(tmp_path):
    app = tmp_path / "app"
    commit(app, {"a.txt": "first"})
    git(app, "tag", "v1")
    root = tmp_path / "project"
    commit(root, {"README": ""})
    git(root, "-c", "protocol.file.allow=always", "submodule", "add", str(app), "demo/evals/app")
    hooks = write(root / ".git/modules/demo/evals/app/hooks", {"pre-commit": "#!/bin/sh\nexit 1"})
    (hooks / "pre-commit").chmod(0o755)
    asked = run("git tag; git remote; git status -s; git commit -q --allow-empty -m x; echo $?")
    outcome = play(root, case(workspace={"from": "app", "shell": True}), *asked)
    assert output(outcome) == "v1\n0\n"


def test_setup_has_the_variables_and_fixed_dates_but_no_fake_programs(tmp_path):
    setup = [
        'echo "$CI" > seen; command -v only-a-fake >> seen || true',
        "git config user.name Other; git commit -q --allow-empty -m more",
        "(sleep 1; echo late >> seen) &",
    ]
    fake = {"name": "only-a-fake", "returns": [{"stdout": "answer"}]}
    check = {"kind": "command", "value": 'test "$CI $(only-a-fake)" = "yes answer"'}
    workspace = {"git": True, "env": {"CI": "yes"}, "setup": setup}
    one = case(workspace=workspace, commands=[fake], assertions=[check])
    outcome = play(tmp_path, one, *run("sleep 1.2; cat seen; git log -1 --format='%an %cs'"))
    assert (outcome.status, output(outcome)) == ("passed", "yes\nOther 2025-01-01\n")


@pytest.mark.parametrize(
    ("keys", "options", "is_built_again"),
    [
        ({"shell": True}, {"command_timeout_seconds": 9.0}, False),
        ({"git": True}, {}, True),
        ({"env": {"CI": "1"}}, {}, True),
        ({"setup": [STAMP, "true"]}, {}, True),
        ({}, {"setup_hosts": ["example.com"]}, True),
        ({}, {"max_age": "0s"}, True),
    ],
)
def test_what_builds_an_environment_again(tmp_path, keys, options, is_built_again):
    asked = run("cat node_modules/stamp")
    first = play(tmp_path, case(workspace={"setup": STAMP}), *asked)
    second = play(tmp_path, case(workspace={"setup": STAMP} | keys), *asked, **options)
    assert (output(first) != output(second)) == is_built_again


def test_a_build_removes_what_is_long_unused_or_past_the_cap(tmp_path, monkeypatch):
    async def build(directory):
        (directory / "file").write_bytes(bytes(10_000))

    def use(key):
        with ExitStack() as held:
            return asyncio.run(directories.get(key, build, held))

    directories = kept.KeptDirectories(tmp_path / "kept")
    monkeypatch.setattr(kept, "_MOST_BYTES", 25_000)
    for key, days in (("unused", 8), ("oldest", 3), ("older", 2)):
        os.utime(use(key), (time.time() - days * 86_400,) * 2)
    assert sorted(os.listdir(directories.root)) == ["older", "oldest"]
    use("new")
    assert sorted(os.listdir(directories.root)) == ["new", "older"]


def test_each_conversation_starts_from_setups_home_and_an_empty_tmp(tmp_path):
    one = case(workspace={"setup": "touch ~/kept /tmp/mine"}, sessions=["first", "second"])
    outcome = play(tmp_path, one, *run("ls ~; ls /tmp | grep mine; touch ~/new /tmp/mine"))
    assert output(outcome) == "kept\n" * 2


@pytest.mark.parametrize("workspace", [{"shell": True}, {"git": True}])
def test_packages_and_caches_are_no_part_of_the_work(tmp_path, workspace):
    made = (
        "env/pyvenv.cfg env/bin/x target/CACHEDIR.TAG target/x a/__pycache__/x node_modules/x a/b"
    )
    command = f"for path in {made}; do mkdir -p $(dirname $path); touch $path; done; git init"
    outcome = play(tmp_path, case(workspace=workspace), *run(command))
    assert [file.path for file in outcome.files] == ["a/b"]


def test_shards_share_an_environment_and_their_merge_has_the_work(tmp_path):
    workspace = {"from": "app", "git": True, "setup": STAMP}
    path = skill(tmp_path, *(case(name, workspace=workspace) for name in "ab"), files=APP)
    runner = agent("cat node_modules/stamp; echo three >> a.txt")
    shards = [run_evals(path, runner=runner, shard=f"{n}/2", store="") for n in (1, 2)]
    first, second = merge_shards(shards, runner=runner, store="").outcomes
    assert output(first) == output(second)
    assert first.files[0].diff == second.files[0].diff == "@@ -1,2 +1,3 @@\n one\n two\n+three"


def test_a_fixture_cannot_point_at_the_history_that_holds_the_eval_files(tmp_path):
    path = skill(tmp_path, case(workspace={"from": "app"}), files=APP)
    commit(tmp_path)
    write(path, {"evals/app/.git": "gitdir: ../../../.git"})
    assert [file.target for file in cases_of(path)[0].inputs] == ["a.txt", "lib/b.txt"]


def test_setup_runs_once_and_each_run_has_its_own_copy(tmp_path, copying):
    cases = [case(name, workspace={"setup": STAMP}) for name in ("one", "two")]
    path, runner = skill(tmp_path, *cases), agent("cat node_modules/*; echo x > node_modules/x")

    def stamps(**options):
        report = run_evals(path, runner=runner, store="", repeat=2, baseline="none", **options)
        return {output(outcome) for outcome in report.outcomes}

    first = stamps()
    assert len(first) == 1
    assert stamps() == first
    assert stamps(fresh=True) != first
    assert len(kept_environments().sizes()) == 1


def test_a_large_workspace_is_an_overlay(tmp_path, copying):
    outcome = play(tmp_path, case(workspace={"setup": "touch a"}), *run("stat -f -c %T ."))
    assert (output(outcome) == "overlayfs\n") == (copying == "overlay")


def test_an_edited_fixture_is_set_up_again(tmp_path):
    one = case(workspace={"from": "app", "setup": "cp a.txt ~/copy"})
    assert output(play(tmp_path, one, *run("cat ~/copy"), files=APP)) == "one\ntwo\n"
    edited = APP | {"evals/app/a.txt": "edited"}
    assert output(play(tmp_path, one, *run("cat ~/copy"), files=edited)) == "edited"


def test_a_failed_setup_errors_the_case_with_its_output_and_starts_no_agent(tmp_path):
    one = case(workspace={"setup": ["true", "date +%N >&2\nfalse\necho went on"]})
    report = run_evals(skill(tmp_path, one), runner=agent("true"), repeat=3)
    (error,) = {outcome.error for outcome in report.outcomes}
    heading, printed = error.split("\n")
    assert heading.startswith("the workspace could not be set up: setup command 2 ('date")
    assert heading.endswith("exited with 1")
    assert printed.isdigit()
    assert [outcome.tool_calls for outcome in report.outcomes] == [[]] * 3
    assert kept_environments().sizes() == []


@pytest.mark.parametrize(
    ("command", "limit"),
    [
        ("sleep 60", {"setup_timeout_seconds": 0.5}),
        ("for n in $(seq 9); do head -c 900000 /dev/zero > $n; done", {"max_disk_bytes": 10**6}),
        ("head -c 9000000 /dev/zero > big", {"max_disk_bytes": 10**6}),
        ("for n in $(seq 30); do sleep 20 & done; wait", {"max_processes": 10}),
        (
            "python3 -c 'import time; x = b\"x\" * 10**8; time.sleep(20)'",
            {"max_memory_bytes": 10**7},
        ),
    ],
)
def test_a_setup_that_passes_a_limit_is_stopped(tmp_path, command, limit):
    outcome = play(tmp_path, case(workspace={"setup": command}), **limit)
    assert "was stopped" in outcome.error
    assert next(iter(limit)) in outcome.error


def test_a_setup_that_was_killed_half_way_is_not_reused(tmp_path):
    path = skill(
        tmp_path, case(workspace={"setup": "echo begun >> log; sleep 1; echo done >> log"})
    )
    code = f"from skill_lens_core import *; run_evals({str(path)!r}, runner=FakeRunner())"
    with subprocess.Popen([sys.executable, "-c", code]) as first:
        while first.poll() is None and not any(kept_environments().root.glob("*/*/*/log")):
            time.sleep(0.01)
        first.kill()
    assert output(run_evals(path, runner=agent("cat log")).outcomes[0]) == "begun\ndone\n"
    assert len(list(kept_environments().root.glob("*/*"))) == 1


def test_two_processes_share_one_setup(tmp_path):
    path = skill(tmp_path, case(workspace={"setup": f"sleep 1; {STAMP}"}))
    code = f"""from skill_lens_core import *
call = dict(tool="run_command", arguments=dict(command="cat node_modules/stamp"))
runner = FakeRunner(Script.model_validate(dict(replies=[dict(calls=[call])])))
print(run_evals({str(path)!r}, runner=runner, store="").outcomes[0].commands[0].output)"""
    both = [subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) for _ in "12"]
    first, second = (process.communicate()[0].strip() for process in both)
    assert first.isdigit()
    assert first == second


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"a package")

    with HTTPServer(("127.0.0.1", 0), Handler) as listening:
        threading.Thread(target=listening.serve_forever, args=(0.01,)).start()
        yield f"127.0.0.1:{listening.server_port}"
        listening.shutdown()


def test_only_setup_reaches_its_hosts(tmp_path, server):
    fetch = f"python3 -c 'import urllib.request as u; print(u.urlopen(\"http://{server}\").read())'"
    one = case(workspace={"setup": f"{fetch} > got"})
    refused = play(tmp_path, one, setup_hosts=["example.com"])
    advice = f'blocked {server}: to allow, set setup_hosts = ["example.com", "{server}"]'
    assert advice in refused.error
    got, again = play(tmp_path, one, *run("cat got", fetch), setup_hosts=[server]).commands
    assert got.output == "b'a package'\n"
    assert "Connection refused" in again.output


WORK = (
    "sed -i s/two/2/ a.txt; rm -r lib; mkdir lib; echo c > lib/c.txt; touch same; rm -r was-dir;"
    "echo file > was-dir; mkdir -p node_modules/x; touch node_modules/x/y; git commit -qam work"
)
BUILT = {"from": "app", "git": True, "setup": "echo s > same; mkdir was-dir; touch was-dir/in"}


def test_the_work_is_the_difference_from_what_setup_left(tmp_path, copying):
    outcome = play(tmp_path, case(workspace=BUILT), *run(WORK), files=APP)
    assert [(file.path, file.change, file.diff) for file in outcome.files] == [
        ("a.txt", "changed", "@@ -1,2 +1,2 @@\n one\n-two\n+2"),
        ("lib/c.txt", "added", None),
        ("was-dir", "added", None),
    ]
    assert outcome.removed_files == ["lib/b.txt", "was-dir/in"]


def test_the_file_tools_and_the_shell_see_each_others_writes(tmp_path, copying):
    asked = [
        ("write_file", {"path": "lib/b.txt", "content": "by the tool"}),
        *run("cat lib/b.txt; rm a.txt; ln -s /etc/passwd out; ln -s lib/b.txt in"),
        *(("read_file", {"path": path}) for path in ("in", "out", "a.txt")),
        ("list_files", {}),
    ]
    outcome = play(tmp_path, case(workspace={"from": "app", "git": True}), *asked, files=APP)
    assert [call.result for call in outcome.tool_calls[1:]] == [
        "exit code: 0\nby the tool",
        "by the tool",
        "refused: 'out' leads outside its directory",
        "refused: 'a.txt' does not exist",
        "in\nlib/b.txt",
    ]


def test_guards_and_script_checks_see_the_copy(tmp_path, copying):
    files = APP | {
        "evals.yaml": "evals:\n- {name: only-lib, check: path_restrict, allow: [lib/]}\n",
        "evals/check.py": "import json, sys\nopen(json.load(sys.stdin)['workspace'] + '/lib/new')",
    }
    check = {"kind": "script", "value": "evals/check.py"}
    one = case(workspace={"from": "app", "git": True}, assertions=[check])
    write_new = ("write_file", {"path": "lib/new", "content": ""})
    allowed = play(tmp_path, one, write_new, *run("touch lib/b.txt; git status"), files=files)
    assert allowed.status == "passed"
    assert play(tmp_path, one, write_new, *run("rm a.txt"), files=files).status == "failed"


def test_a_stored_run_is_graded_on_the_same_files_after_setup_is_run_again(tmp_path, copying):
    path = skill(
        tmp_path, case(workspace=BUILT, assertions=[contains("s", file="same")]), files=APP
    )
    first = run_evals(path, runner=agent(WORK), store="store").outcomes[0]
    kept_environments().prune(time.time())
    second = run_evals(path, runner=agent("false"), store="store").outcomes[0]
    assert (second.status, second.age_seconds is not None) == ("passed", True)
    assert (second.files, second.removed_files) == (first.files, first.removed_files)


def test_a_stored_run_is_not_laid_over_a_setup_that_came_out_differently(tmp_path):
    path = skill(tmp_path, case(workspace={"setup": "date +%N > token"}))
    run_evals(path, runner=agent("true"), store="store")
    assert run_evals(path, runner=agent("true"), store="store").reuse.reused == 1
    kept_environments().prune(time.time())
    assert run_evals(path, runner=agent("true"), store="store").reuse.reused == 0


def test_the_key_is_the_same_in_another_folder_and_knows_the_hosts_programs(tmp_path, monkeypatch):
    def reused(path):
        return run_evals(path, runner=agent("true"), store="store").reuse.reused

    path = skill(tmp_path / "here", case(workspace=BUILT), files=APP)
    assert reused(path) == 0
    assert reused(shutil.copytree(path, tmp_path / "there/demo")) == 1
    monkeypatch.setenv("PATH", str(write(tmp_path / "bin", {"new-program": ""})), prepend=":")
    assert reused(path) == 0


def test_a_check_runs_in_a_throwaway_copy_with_its_files(tmp_path, copying):
    path = skill(tmp_path, case(workspace=BUILT), files=APP)
    outside = write(tmp_path / "outside", {"test.sh": "untouched"})
    hidden = write(tmp_path, {"test.sh": "cat a.txt; ls lib; git log --format=%s; touch left"})

    async def check():
        with environment_for(cases_of(path)[0], Settings(), may_overlay=True).opened() as place:
            await place.set_up()
            async with place.shell() as shell:
                await shell.run(f"{WORK}; ln -s {outside} tests")
            before = place.changes()
            files = [InputFile("tests/test.sh", hidden / "test.sh")]
            result = await place.run_check("sh tests/test.sh", files)
            assert place.changes() == before
            return result

    assert asyncio.run(check()) == (0, "one\n2\nc.txt\nwork\nInitial commit\n", "")
    assert (outside / "test.sh").read_text() == "untouched"


def test_a_project_of_250_files_fits(tmp_path):
    files = {f"evals/app/src/{number}.py": "x" * 30_000 for number in range(250)}
    asked = ("write_file", {"path": "new.py", "content": ""})
    outcome = play(tmp_path, case(workspace={"from": "app"}), asked, files=files)
    assert (outcome.status, [file.path for file in outcome.files]) == ("passed", ["new.py"])


@pytest.mark.parametrize("setup", ["pwd > ~/at", 'pwd > at; ln -s "$PWD/at" ~/at'])
def test_without_a_sandbox_a_setup_that_notes_its_path_is_run_at_each_runs(tmp_path, setup):
    asked = run('test "$(cat ~/at)" = "$PWD" && touch new')
    outcome = play(tmp_path, case(workspace={"setup": setup}), *asked, script_sandbox="off")
    assert [file.path for file in outcome.files] == ["new"]


def test_without_a_sandbox_any_other_setup_runs_once(tmp_path):
    path, runner = skill(tmp_path, case(workspace={"setup": STAMP})), agent("cat node_modules/*")
    unconfined = run_evals(path, runner=runner, repeat=2, script_sandbox="off").outcomes
    assert output(unconfined[0]) == output(unconfined[1])
    assert output(run_evals(path, runner=runner).outcomes[0]) != output(unconfined[0])


def test_cases_that_share_a_fixture_hash_its_list_once(tmp_path, monkeypatch):
    listed, fingerprint = [], LocalEnvironment.fingerprint

    def noted(self, digest_file):
        listed.append(self.case.name)
        return fingerprint(self, digest_file)

    monkeypatch.setattr(LocalEnvironment, "fingerprint", noted)
    check = {"kind": "command", "value": "test -f lib/b.txt", "files": "app/lib"}
    workspace = {"from": "app", "git": True}
    cases = [case(name, workspace=workspace, assertions=[check]) for name in "abcde"]
    report = run_evals(skill(tmp_path, *cases, files=APP), runner=agent("true"), store="store")
    assert report.summary.passed == 5
    # For the key, for the history, and to see that no file was edited during the run.
    assert len(listed) == 3


@pytest.mark.parametrize("workspace", [{"shell": True}, {"setup": "touch ~/from-setup"}])
def test_a_check_sees_the_agents_home_also_after_a_snapshot(tmp_path, copying, workspace):
    (one,) = cases_of(skill(tmp_path, case(workspace=workspace)))
    look = "find ~ -type f ! -name .gitconfig; git config user.name"

    async def check():
        with environment_for(one, Settings(), may_overlay=True).opened() as place:
            await place.set_up()
            async with place.shell() as shell:
                await shell.run(
                    "cd; rm -f from-setup; mkdir -p .cache/go-build; mkfifo pipe;"
                    "touch .cache/go-build/x .cache/tool;"
                    "git config --global user.name Other"
                )
            fresh, (entries, blobs) = await place.run_check(look), place.snapshot()
        with environment_for(one, Settings(), may_overlay=True).opened() as place:
            await place.restore(entries, blobs.__getitem__)
            return fresh.output, (await place.run_check(look)).output

    assert asyncio.run(check()) == ("/home/agent/.cache/tool\nOther\n",) * 2


def test_a_check_sees_what_the_agent_added_to_its_profile_and_none_of_ours(tmp_path):
    # The check's own sandbox adds our line once.
    counts = [f'test "$(grep -c {word} ~/.profile)" = 1' for word in ("mine", "PATH")]
    checks = [{"kind": "command", "value": count} for count in counts]
    one = case(commands=[{"name": "gh", "returns": [{"stdout": ""}]}], assertions=checks)
    assert play(tmp_path, one, *run("echo mine >> ~/.profile")).status == "passed"


def test_a_projects_directories_can_be_renamed_beside_many_packages(tmp_path):
    setup = "mkdir node_modules; cd node_modules; touch $(seq 1001)"
    one = case(workspace={"from": "app", "git": True, "setup": setup})
    outcome = play(tmp_path, one, *run("git mv lib src"), files=APP)
    assert [file.path for file in outcome.files] == ["src/b.txt"]
    assert outcome.removed_files == ["lib/b.txt"]


@pytest.mark.parametrize("rename", ["git mv lib src", "git -C . mv lib src 2>/dev/null || true"])
def test_a_run_whose_rename_an_overlay_refuses_is_made_again_on_a_copy(tmp_path, copying, rename):
    async def play_one(skill, case, context):
        await context.tools.call(*run(f"echo once >> log; echo once >> ~/log; {rename}")[0])
        return RunResult(output="ok", tool_calls=context.tools.calls, cost_usd=1.0)

    check = {"kind": "command", "value": 'test -f src/b.txt -a "$(cat log ~/log | wc -l)" = 2'}
    one = case(workspace={"from": "app", "git": True}, assertions=[check])
    runner = Plain(play_one)
    runner.accepts_overlays = True
    report = run_evals(skill(tmp_path, one, files=APP), runner=runner, repeat=2, concurrency=1)
    assert [(o.status, len(o.commands)) for o in report.outcomes] == [("passed", 1)] * 2
    assert [o.retry_cost_usd for o in report.outcomes] == [copying == "overlay", 0]


def test_a_silent_rename_of_a_file_is_not_paid_for_twice(tmp_path, copying):
    async def play_one(skill, case, context):
        await context.tools.call(*run("git mv -f ./a.txt lib 2> /dev/null")[0])
        return RunResult(output="ok", tool_calls=context.tools.calls, cost_usd=1.0)

    runner = Plain(play_one)
    runner.accepts_overlays = True
    path = skill(tmp_path, case(workspace={"from": "app", "git": True}), files=APP)
    [outcome] = run_evals(path, runner=runner).outcomes
    assert (outcome.removed_files, outcome.retry_cost_usd) == (["a.txt"], 0)


@pytest.mark.parametrize("silence", ["", "2>/dev/null"])
def test_a_check_can_rename_a_directory(tmp_path, copying, silence):
    check = {"kind": "command", "value": f"git mv lib src {silence} && test -f new"}
    one = case(workspace={"from": "app", "git": True}, assertions=[check])
    assert play(tmp_path, one, *run("touch new"), files=APP).status == "passed"


def test_a_new_check_finds_a_stored_run_as_the_agent_left_it(tmp_path, copying):
    work = (
        "for name in c a d b; do echo $name > $name.out; sleep 0.02; done; rm a.txt; ln -s lib to;"
        "mkdir -m 700 private ~/.ssh; chmod 750 lib; chmod +x lib/b.txt; git commit -qam work"
    )
    look = (
        "ls -t *.out; stat -c %a private ~/.ssh lib lib/b.txt; readlink to; git log --format=%s;"
        "git diff --stat"
    )
    expected = "b.out d.out a.out c.out 700 700 750 755 lib work Initial commit"

    def outcome(command):
        check = {"kind": "command", "value": command}
        one = case(workspace={"from": "app", "git": True}, assertions=[check])
        path = skill(tmp_path, one, files=APP)
        return run_evals(path, runner=agent(work), store="store").outcomes[0]

    for reused, more in ((False, ""), (True, "; test ! -e a.txt")):
        graded = outcome(f'set -e; test "$(echo $({look}))" = "{expected}"{more}')
        assert (graded.status, graded.age_seconds is not None) == ("passed", reused)


def test_a_repository_arrives_clean_with_its_links_and_all_its_directories(tmp_path):
    app = write(tmp_path / "demo/evals/app", {"lib/evals/a.txt": "a", "gone": ""})
    for name, target in {"to é": "lib", "to-file": "lib/evals/a.txt", "dangling": "none"}.items():
        (app / name).symlink_to(target)
    commit(app)
    (app / "gone").unlink()
    outcome = play(tmp_path, case(workspace={"from": "app", "shell": True}), *run("git status -s"))
    assert output(outcome) == " D gone\n"


@pytest.mark.parametrize(("expected", "reused"), [("ok", 1), ("something else", 0)])
def test_a_run_that_met_a_limit_is_reused_only_if_it_passes(tmp_path, expected, reused):
    path = skill(tmp_path, case(workspace={"shell": True}, assertions=[contains(expected)]))
    options = {"store": "store", "command_timeout_seconds": 0.5}
    run_evals(path, runner=agent("sleep 60"), **options)
    assert run_evals(path, runner=agent("true"), **options).reuse.reused == reused


def test_a_full_disk_errors_the_run_and_nothing_is_stored(tmp_path, monkeypatch):
    path, usage = skill(tmp_path, case(workspace={"shell": True})), shutil.disk_usage(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=0))
        outcome = run_evals(path, runner=agent("true"), store="store").outcomes[0]
    assert "this machine's disk is full" in outcome.error
    assert run_evals(path, runner=agent("true"), store="store").reuse.reused == 0


def test_a_denied_text_of_several_lines_is_not_shown_in_a_diff(tmp_path):
    guards = "evals:\n- {name: key, check: regex_deny, pattern: 'BEGIN\\s+\\d+'}\n"
    write_key = run("{ echo BEGIN; echo $((11111111 * 7)); } >> a.txt")
    one = case(workspace={"from": "app", "git": True})
    outcome = play(tmp_path, one, *write_key, files=APP | {"evals.yaml": guards})
    assert outcome.files[0].text == "one\ntwo\n[masked]\n"
    assert "77777777" not in repr(outcome)


@pytest.mark.skipif(sys.platform != "linux", reason="only there does a sandbox have its own /tmp")
def test_a_check_sees_the_files_in_tmp_that_the_task_names(tmp_path):
    look = "test -f /tmp/out/a.txt -a -f /tmp/b.csv -a ! -e /tmp/scratch"
    checks = [{"kind": "command", "value": look}]
    path = skill(tmp_path, case(task="Write /tmp/out/a.txt and /tmp/b.csv.", assertions=checks))
    runner = agent("cd /tmp; mkdir out; touch out/a.txt b.csv scratch")
    for reused in (0, 1):
        report = run_evals(path, runner=runner, store="store")
        assert (report.summary.passed, report.reuse.reused) == (1, reused)
