import json

import pytest

from skills import commit

RUN = "run skills --runner fake"
EVERY_REPORT = (
    "--json-output out/a/r.json --junit-output out/r.xml --markdown-output out/r.md"
    " --report console=out/r.txt --report tally=out/tally"
)


def files_in(directory):
    return sorted(path.name for path in directory.rglob("*") if path.is_file())


def test_reports_are_written_and_a_user_error_leaves_none_behind(cli):
    result = cli(f"{RUN} {EVERY_REPORT}")
    assert json.loads(cli.read("out/a/r.json"))["gate"]["exit_code"] == result.returncode == 1
    assert 'failures="1"' in cli.read("out/r.xml")
    assert cli.read("out/r.md").startswith("## skill-lens")
    shown = "".join(line for line in result.stdout.splitlines(True) if " rerun: " not in line)
    assert (cli.read("out/r.txt"), cli.read("out/tally")) == (shown, "1 of 2")

    result = cli(f"{RUN} {EVERY_REPORT} --repeat 0")
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)
    assert files_in(cli.root / "out") == []


@pytest.mark.parametrize("limit", [1, 15, 200])
def test_a_truncated_summary_is_replaced_by_the_next_run(cli, limit):
    for _ in range(2):
        assert cli(f"{RUN} --markdown-output r.md --markdown-max-chars {limit}").returncode == 1
        assert 0 < len(cli.read("r.md")) <= limit


@pytest.mark.parametrize(
    ("flags", "name", "text"),
    [
        ("--json-output ", "skills/greet/evals/evals.json", '{"evals": []}'),
        ("--report tally=", "skills/greet/SKILL.md", "Greet."),
        ("--report tally=", "skills/greet/evals/cases.yaml", "cases: []"),
        ("--config ci.toml --report tally=", "ci.toml", "repeat = 1"),
        ("--junit-output ", "skill-lens.toml", ""),
        ("--json-output ", "mocks/tools.yaml", "tools: []"),
        ("--html-output ", ".skill-lens/store.sqlite3", "results"),
        ("--markdown-output ", "skills/greet/references/tone.md", "# Tone"),
        ("--markdown-output ", "README.md", "```\nskill-lens: 1 run on fake\nGate passed.\n```"),
        ("--json-output ", "package.json", '{"schema_version": 1, "name": "shop"}'),
        ("--html-output ", "index.html", "<!doctype html><title>Shop</title>"),
        ("--junit-output ", "pom.xml", '<?xml version="1.0"?><project/>'),
    ],
)
def test_a_mistyped_path_destroys_nothing(cli, flags, name, text):
    (cli.root / "link").symlink_to(cli.write(name, text))
    for path in (name, "link"):
        result = cli(f"{RUN} {flags}{path}")
        assert (result.returncode, cli.read(name)) == (2, text)
        assert result.stderr.startswith(f"error: {path}: ")


def test_a_path_through_a_missing_directory_destroys_nothing(cli):
    cli.write("ci.toml", "repeat = 1")
    assert cli(f"{RUN} --config ci.toml --markdown-output new/../ci.toml").returncode == 2
    assert cli.read("ci.toml") == "repeat = 1"


def test_a_report_replaces_what_another_tool_left(cli):
    cli.write("junit.xml", "<testsuites/>")
    assert cli(f"{RUN} --junit-output junit.xml").returncode == 1
    assert 'name="skill-lens"' in cli.read("junit.xml")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--json-output r --junit-output skills/../r", "two reports"),
        ("--json-output - --junit-output /dev/stdout", "two reports"),
        ("--report htlm=r.html", "unknown reporter"),
        ("--json-output ''", "needs a file name"),
        ("--markdown-output r.md --markdown-max-chars 0", "1 or more"),
        ("--markdown-output r.md --markdown-max-chars 1.5", "1 or more"),
    ],
)
def test_a_bad_request_is_refused_before_the_run(cli, flags, message):
    result = cli(f"{RUN} {flags}")
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.invariant(10)
@pytest.mark.parametrize(("case", "code"), [("good", 2), ("bad", 1)])
@pytest.mark.parametrize(
    "flag", ["--json-output skills", "--json-output site/plugin.py/r", "--report broken=r"]
)
def test_an_unwritable_report_turns_0_into_2_and_leaves_1(cli, flag, case, code):
    result = cli(f"{RUN} --case {case} {flag} --markdown-output r.md")
    assert result.returncode == code
    assert "report was not written" in result.stderr
    assert "pass rate" in result.stdout
    assert "pass rate" in cli.read("r.md")


@pytest.mark.parametrize("target", ["-", "/dev/stdout", "/dev/fd/1"])
def test_a_report_on_stdout_has_it_to_itself(cli, target):
    result = cli(f"{RUN} --json-output {target}")
    assert json.loads(result.stdout)["summary"]["total"] == 2
    assert "Gate FAILED" in result.stderr

    cli.write("log", "earlier\n")
    cli(f"{RUN} --json-output {target} >>log")
    assert cli.read("log").startswith("earlier\n{")


def test_devices_and_links_stay_what_they_are(cli):
    (cli.root / "link").symlink_to(cli.write("target", ""))
    result = cli(f"{RUN} --json-output /dev/null --junit-output link --report tally=/dev/stderr")
    assert (result.returncode, result.stderr) == (1, "1 of 2")
    assert "<testsuites" in cli.read("target")
    cli(f"{RUN} --junit-output link --repeat 0")
    assert ((cli.root / "link").is_symlink(), cli.read("target")) == (True, "")


def test_a_dry_run_leaves_the_last_report_alone(cli):
    cli.write("r.md", "## skill-lens: paid for")
    assert cli(f"{RUN} --markdown-output r.md --dry-run").returncode == 0
    assert cli.read("r.md") == "## skill-lens: paid for"


def test_every_kind_of_report_is_written_again(cli):
    for _ in range(2):
        assert cli(f"{RUN} {EVERY_REPORT} --html-output r.html").returncode == 1
        for format in ("text", "json", "html"):
            assert cli(f"history --format {format} --output h.{format}").returncode == 0


def test_another_packages_report_spares_a_file_that_git_tracks(cli):
    commit(cli.root, {"notes.txt": "Mine."})
    assert (cli(f"{RUN} --report tally=notes.txt").returncode, cli.read("notes.txt")) == (
        2,
        "Mine.",
    )


def test_the_step_summary_keeps_what_the_step_has_written(cli):
    cli.write("page", "# Skills\n")
    assert cli(f"{RUN} --markdown-output page", env={"GITHUB_STEP_SUMMARY": "page"}).returncode == 1
    assert cli.read("page").startswith("# Skills\n## skill-lens")
