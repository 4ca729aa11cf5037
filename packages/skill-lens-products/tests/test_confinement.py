import asyncio
import os
import signal
import subprocess
import sys

import pytest

from model_server import ModelServer
from processes import eventually, is_free
from skill_lens_core.environment import macos
from skill_lens_core.environment.confinement import seatbelt_profile
from skill_lens_core.environment.network import egress
from skill_lens_core.models.settings import Settings
from skill_lens_core.plugin.protocols import Preflight
from skill_lens_products.installation import Installation
from skill_lens_products.presets import claude_code, codex, copilot, gemini, opencode
from skill_lens_products.sandbox_layout import Directories
from skills import case, commit, contains, held, skill, write

pytestmark = pytest.mark.sandbox
GET = "python3 -c 'import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read())'"
TUNNEL = (
    "python3 -c 'import http.client as h, os, sys; "
    'c = h.HTTPConnection(os.environ["HTTPS_PROXY"][7:]); c.set_tunnel(sys.argv[1]); '
    'c.request("GET", "/stats"); print(c.getresponse().read())\''
)
# The child holds a lock for as long as it lives.
LINGER = (
    'python3 -c \'import fcntl, os, time; os.fork(); lock = open("lock", "a"); '
    'fcntl.flock(lock, fcntl.LOCK_SH); open("ready", "w"); time.sleep(120)\''
)


def output(report):
    assert report.outcomes[0].error is None
    return report.outcomes[0].output


@pytest.mark.invariant(46, 50)
def test_the_skill_arrives_unedited_without_its_evals_and_leaves_before_grading(bench):
    files = {"SKILL.md": "---\r\nname: demo\r\n---\r\nBody\r\n", "refs/a.md": "", ".env": "K"}
    report = bench.shell(
        'echo "$0"; find . -type f | sort; cat my/demo/SKILL.md',
        case(workspace={}),
        options={"skills_dir": "my", "invoke": "use {name}: {task}"},
        files=files,
        keep_workspace=True,
    )
    listing = "use demo: say ok\n./my/demo/SKILL.md\n./my/demo/refs/a.md\n"
    assert output(report) == listing + files["SKILL.md"].removesuffix("\r\n")
    assert os.listdir(report.outcomes[0].workspace) == []


@pytest.mark.invariant(42)
def test_parallel_runs_never_see_each_other(bench):
    script = "mktemp -p /tmp m.XXX; mktemp -p ~ m.XXX; mktemp -p . m.XXX; sleep 0.5"
    script = f"({script}) > /dev/null; find /tmp /home /workspace -name 'm.???' | wc -l"
    report = bench.shell(script, repeat=3, concurrency=3)
    assert [outcome.output for outcome in report.outcomes] == ["3"] * 3
    assert list((bench.root / "tmp").iterdir()) == []


@pytest.mark.parametrize("through", ["project", "link"])
def test_read_paths_open_a_repository_but_not_its_evals_skills_or_history(bench, through):
    project = write(bench.root / "project", {"data.txt": "shared", ".git/HEAD": "history"})
    (bench.root / "link").symlink_to(project)
    shown = bench.root / through
    script = f"cd {shown}; cat data.txt .git/HEAD demo/SKILL.md demo/evals/cases.yaml; true"
    assert output(bench.shell(script, options={"read_paths": [str(shown)]})) == "shared"


def test_read_paths_open_neither_a_new_store_nor_a_home_behind_a_link(bench, monkeypatch):
    outer = write(bench.root / "outer", {"data.txt": "shared", "me/.netrc": "secret"})
    (bench.root / "me").symlink_to(outer / "me")
    monkeypatch.setenv("HOME", str(bench.root / "me"))
    script = f"cd {outer}; cat data.txt me/.netrc; ls -A store"
    report = bench.shell(script, options={"read_paths": [str(outer)]}, store=outer / "store")
    assert output(report) == "shared"


def test_a_toolchain_on_path_works_but_a_login_beside_it_stays_hidden(bench, monkeypatch):
    files = {"bin/tool": "#!/bin/sh\ncd $(dirname $0)/..; cat lib/data config; true"}
    prefix = write(bench.root / "home/.tool", files | {"lib/data": "works", "config": "token"})
    (prefix / "bin/tool").chmod(0o755)
    monkeypatch.setenv("PATH", f"{prefix}/bin:{bench.root}/home:{os.environ['PATH']}")
    assert output(bench.shell("tool")) == "works"


def test_a_project_on_path_with_its_product_inside_stays_hidden(bench, monkeypatch):
    files = {"node_modules/.bin/agent": "#!/bin/sh\nfind $1 -type f", "lib/a": "", ".env": ""}
    project = write(bench.root / "project", files | {"bin/tool": "", ".git/HEAD": ""})
    (agent := project / "node_modules/.bin/agent").chmod(0o755)
    directories = (agent.parent, project / "bin", project, project / "demo/evals", bench.root)
    monkeypatch.setenv("PATH", ":".join([*map(str, directories), os.environ["PATH"]]))
    table = {"command": ["agent", str(project), "{prompt}"], "pass_env": []}
    assert sorted(output(bench.run("cli", table)).split()) == [f"{project}/bin/tool", str(agent)]


def test_a_link_left_in_the_workspace_leads_the_harness_nowhere(bench):
    outside = write(bench.root / "outside", {"secret": "ok", "skills/demo/precious": ""})
    script = f"ln -s {outside}/secret out.txt; rm -r .agents; ln -s {outside} .agents"
    report = bench.shell(script, case(workspace={}, assertions=[contains("ok", file="out.txt")]))
    assert list(held(report.outcomes[0]).values()) == [False]
    assert (outside / "skills/demo/precious").exists()


@pytest.mark.parametrize(
    ("script", "limit"),
    [
        ("yes", "max_output_bytes"),
        ("yes >&2", "max_output_bytes"),
        ("yes > big", "max_disk_bytes"),
        ("while :; do head -c 99999 /dev/zero > $(mktemp); done", "max_disk_bytes"),
        ("i=0; while :; do i=$((i+1)); : > ~/$i; done", "max_disk_bytes"),
    ],
)
def test_output_and_disk_use_are_capped_as_they_are_written(bench, script, limit):
    options = {"max_output_bytes": 1000, "max_disk_bytes": 10**6, "timeout_seconds": 30}
    assert limit in bench.shell(script, options=options).outcomes[0].error


@pytest.mark.parametrize(
    "client", [GET + " http://{}/stats", TUNNEL + " {}"], ids=["get", "tunnel"]
)
def test_a_host_answers_only_once_it_is_allowed(bench, client):
    with ModelServer() as second:
        address = f"127.0.0.1:{second.port}"
        refused = bench.shell(client.format(address), options={"allow_hosts": ["localhost:1"]})
        assert ("403" in refused.outcomes[0].error, second.connections) == (True, 0)
        line = f'allow_hosts = ["127.0.0.1:1", "{address}"] under [runners.cli]'
        assert line in refused.products[0].sandbox.detail
        for entry in (address, "localhost"):
            allowed = bench.shell(client.format(address), options={"allow_hosts": [entry]})
            assert "request_count" in output(allowed)


def test_an_allowed_host_is_reached_through_the_user_s_proxy(bench, monkeypatch):
    monkeypatch.setattr(egress, "LOOPBACK", "none")  # So that the test's server counts as remote.
    with ModelServer() as proxy, ModelServer() as second:
        for name in ("HTTP_PROXY", "HTTPS_PROXY"):
            monkeypatch.setenv(name, f"http://me:hunter2@127.0.0.1:{proxy.port}")
        address = f"127.0.0.1:{second.port}"
        script = f"env; {GET} {second.url}/stats; {TUNNEL} {address} 2>&1; true"
        text = output(bench.shell(script, options={"allow_hosts": [address]}))
    # The scripted server answers a plain request, and refuses a tunnel.
    assert ("request_count" in text, "502" in text, "hunter2" in text) == (True, True, False)
    assert (proxy.connections, second.connections) == (2, 0)


@pytest.mark.invariant(37)
@pytest.mark.parametrize(("name", "seen"), [("demo", "old"), ("../../../../out", "")])
def test_an_earlier_version_is_delivered_only_under_a_safe_name(bench, name, seen):
    commit(bench.root / "project", {"demo/SKILL.md": f"---\nname: {name}\n---\nold"})
    report = bench.shell("tail -n 1 .agents/skills/*/SKILL.md", baseline_ref="HEAD")
    assert [outcome.output for outcome in report.outcomes] == ["Always say the magic word.", seen]
    assert ("rename it" in (report.outcomes[1].error or "")) == (not seen)


def test_an_agent_reaches_a_server_of_its_own(bench):
    serve = "echo mine > page; python3 -m http.server -b 127.0.0.1 8123 > /dev/null 2>&1 &"
    wait = "until grep -q :1FBB /proc/net/tcp; do sleep 0.05; done;"
    report = bench.shell(f"{serve} {wait} {GET} http://localhost:8123/page")
    assert ("mine" in output(report), report.products[0].sandbox.detail) == (True, "no network")


@pytest.mark.invariant(54)
@pytest.mark.parametrize(("mode", "seen"), [("required", "1 "), ("off", "1 2")])
def test_only_named_variables_go_in_unless_the_sandbox_is_off(bench, monkeypatch, mode, seen):
    monkeypatch.setenv("MY_KEY", "1")
    monkeypatch.setenv("OTHER", "2")
    options = {"pass_env": ["MY_KEY"]}
    report = bench.shell('echo "$MY_KEY $OTHER"', options=options, product_sandbox=mode)
    [info] = report.products
    assert (output(report), info.sandbox.home_isolated) == (seen, mode != "off")
    assert ("the agent can read MY_KEY" in info.trust) == (mode != "off")
    assert (info.sandbox.backend == "none") == (mode == "off")


@pytest.mark.invariant(48)
@pytest.mark.parametrize("mode", ["required", "off"])
@pytest.mark.parametrize("ending", ["timeout", "SIGINT", "SIGTERM", "SIGKILL"])
def test_nothing_of_a_product_survives(bench, mode, ending):
    script = f"setsid {LINGER} & {LINGER}" if mode == "required" else LINGER
    table = {"command": ["sh", "-c", script, "{prompt}"], "pass_env": []}
    table["timeout_seconds"] = 3 if ending == "timeout" else 100
    path = skill(bench.root / "project", case())
    options = {"runner": "cli", "runners": {"cli": table}, "product_sandbox": mode}
    source = (
        "import signal, skill_lens_core as s; signal.signal(2, signal.default_int_handler); "
        f"print(s.run_evals({str(path)!r}, **{options}).outcomes[0].error)"
    )
    env = os.environ | {"TMPDIR": str(bench.root / "tmp")}
    with subprocess.Popen([sys.executable, "-c", source], env=env, stdout=subprocess.PIPE) as run:
        [ready] = eventually(lambda: list(bench.root.glob("tmp/*/*/ready")))
        with ready.with_name("lock").open() as lock:
            assert not is_free(lock)
            if ending == "timeout":
                assert b"timeout_seconds (3)" in run.stdout.read()
            else:
                run.send_signal(getattr(signal, ending))
            eventually(lambda: is_free(lock))


def test_a_report_never_advises_opening_the_provider_s_host(bench, provider):
    with ModelServer() as second:
        asks = "; ".join(f"{GET} {server.url}/stats" for server in (provider, second))
        report = bench.claude(f"os.system({asks!r}); ask().read(); finish('ok')")
    for text in (report.products[0].sandbox.detail, "; ".join(report.outcomes[0].notes)):
        assert f'allow_hosts = ["127.0.0.1:{second.port}"]' in text
        assert f"blocked 127.0.0.1:{provider.port}: the provider's own" in text


@pytest.mark.parametrize("preset", [claude_code, codex, copilot, gemini, opencode])
def test_on_macos_each_product_gets_xcode_and_only_codex_the_preferences(
    bench, provider, monkeypatch, preset
):
    for name in ("OPENAI", "GOOGLE_GEMINI", "COPILOT_PROVIDER"):
        monkeypatch.setenv(f"{name}_BASE_URL", provider.url)
    settings = Settings(runners={preset.PRODUCT.name: {"model": "openai/m-1"}})
    installation = Installation(preset.PRODUCT, settings)
    prepared = asyncio.run(installation.prepare(Preflight(suites=(), private_places=frozenset())))
    asyncio.run(installation.aclose())
    xcode = "/Applications/Xcode.app/Contents/Developer"
    monkeypatch.setattr(macos, "developer_directory", lambda: xcode)
    monkeypatch.setattr(sys, "platform", "darwin")
    directories = Directories("/work", "/home", "/scratch", {})
    profile = seatbelt_profile(prepared.layout.policy(directories, [1]))
    env = prepared.layout.environment(directories)
    assert ("cfprefsd" in profile) == (preset is codex)
    assert '(subpath "/Applications/Xcode.app")' in profile
    assert (env["TMPPREFIX"], env["DEVELOPER_DIR"]) == ("/scratch/zsh", xcode)
    assert env["PATH"] == f"{macos.MACOS_PROGRAMS}:{os.environ['PATH']}"


@pytest.mark.sandbox
@pytest.mark.parametrize("mode", ["required", "off"])
def test_git_has_an_identity_and_passes_over_the_skills_copy(bench, mode):
    commit = "touch new; git add -A; git commit -qm work; git show --name-only --format=%an"
    repository = case(workspace={"git": True})
    report = bench.shell(f"ls .agents/skills; {commit}", repository, product_sandbox=mode)
    assert report.outcomes[0].output.split() == ["demo", "Agent", "new"]


@pytest.mark.sandbox
@pytest.mark.parametrize("ignored", ["*\n!*/\n!*.md\n", "!.agents/skills/**\n"])
def test_no_exception_in_a_gitignore_shows_git_the_skills_copy(bench, ignored):
    repository = case(workspace={"git": True, "files": {".gitignore": ignored}})
    report = bench.shell("touch new.md; git add -A; git status --porcelain", repository)
    assert report.outcomes[0].output.split() == ["A", "new.md"]


@pytest.mark.sandbox
def test_a_glob_does_not_see_the_skills_copy(bench):
    absent = case(workspace={}, assertions=[{"kind": "file-absent", "file_glob": "**/*.md"}])
    assert bench.shell("echo done", absent).gate.passed


def test_the_top_level_disk_limit_holds_unless_the_product_has_its_own(bench):
    script = "head -c 2000000 /dev/zero > big && echo ok"
    [outcome] = bench.shell(script, max_disk_bytes=10**6).outcomes
    assert "max_disk_bytes (1,000,000)" in outcome.error
    own = bench.shell(script, max_disk_bytes=10**6, options={"max_disk_bytes": 10**7})
    assert own.outcomes[0].status == "passed"


@pytest.mark.parametrize(
    ("script", "status"),
    [
        ("git clean -fdxq", "errored"),
        ("git clean -fdq", "failed"),
        ("git clean -fdx; echo ok", "passed"),
    ],
)
def test_a_failure_after_the_skills_copy_was_removed_is_an_error(bench, script, status):
    [outcome] = bench.shell(script, case(workspace={"git": True})).outcomes
    assert outcome.status == status
    assert (".agents/skills/demo/SKILL.md" in (outcome.error or "")) == (status == "errored")
