"""`--watch` in a real terminal, with its requests counted at the model server."""

import json
import os
import pty
import re
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from model_server import ModelServer, Reply, Status
from skills import SKILL_MD, case, commit, contains, skill, skill_lens, write

CONFIG = """\
default_runner = "langchain"
model = "openai:local"
base_url = "{url}"
concurrency = 1
{more}
[prices."openai:local"]
input = 0
output = 200_000
"""
"""Each reply has five tokens, and so costs a dollar."""
ESCAPES = re.compile(r"\x1b\[[\d;?]*[a-zA-Z]")


class Terminal:
    """A watch that is running, and the project around it."""

    def __init__(self, root):
        self.root, self.process, self.delay, self._unread = root, None, 0, ""
        self.server, self._requests_seen = ModelServer(self._reply), 0

    def _reply(self, request):
        return Reply("no" if "BAD" in request.system else "ok", delay=self.delay)

    def configure(self, more=""):
        write(self.root, {"skill-lens.toml": CONFIG.format(url=self.server.base_url, more=more)})

    def start(self, *flags):
        self._ours, theirs = pty.openpty()
        self.process = subprocess.Popen(
            [sys.executable, "-m", "skill_lens_cli", "run", "skills", "--watch", *flags],
            cwd=self.root,
            env={
                "PATH": os.environ["PATH"],
                "HOME": str(self.root.parent / "home"),
                "TERM": "xterm",
            },
            **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
            # As the terminal's own process, it gets SIGINT when Ctrl-C is typed there.
            preexec_fn=lambda: (os.login_tty(theirs), signal.signal(signal.SIGINT, signal.SIG_DFL)),
        )
        os.close(theirs)
        return self.until("Ctrl-C stops.")

    def until(self, words):
        """What the terminal shows, up to these words."""
        deadline = time.monotonic() + 45
        while words not in self._unread:
            assert select.select([self._ours], [], [], max(deadline - time.monotonic(), 0))[0], (
                self._unread
            )
            try:
                self._unread += os.read(self._ours, 65_536).decode(errors="replace")
            except OSError:
                pytest.fail(f"it ended with: {self._unread}")
        shown, _, self._unread = self._unread.partition(words)
        return ESCAPES.sub("", shown + words)

    def save(self, files):
        write(self.root, files)
        return self.until("Ctrl-C stops.")

    def asked(self):
        """The tasks that the model got since this was last called."""
        new = self.server.requests[self._requests_seen :]
        self._requests_seen += len(new)
        return sorted(request.user_texts[0][:2] for request in new)

    def type(self, keys):
        os.write(self._ours, keys)


def text_of(name, more):
    return SKILL_MD.format(name=name) + more


def cases_of(name, **keys):
    return [case("1", task=f"{name}1"), case("2", task=f"{name}2", **keys)]


@pytest.fixture
def watch(tmp_path):
    terminal = Terminal(tmp_path / "project")
    with terminal.server:
        terminal.configure()
        for name in "ab":
            skill(terminal.root / "skills", *cases_of(name), name=name)
        yield terminal
        if terminal.process:
            terminal.process.kill()
            terminal.process.wait()
            with suppress(OSError):
                os.close(terminal._ours)


def test_a_saved_edit_is_answered_with_only_that_skills_requests(watch):
    # With no store, nothing but the watch itself can spare the other skill.
    assert "Watching 4 cases, 0 failing; spend $4.00" in watch.start("--store=")
    assert watch.asked() == ["a1", "a2", "b1", "b2"]

    shown = watch.save({"skills/a/SKILL.md": text_of("a", "BAD")})
    assert "skills/a/SKILL.md changed: 2 cases to run." in shown
    assert ("To fix (2):" in shown, "4 cases, 2 failing" in shown) == (True, True)
    assert "--watch" not in shown
    assert watch.asked() == ["a1", "a2"]

    # Opening a file in Vim is no edit, and saving by a rename is one.
    write(watch.root, {"skills/a/.SKILL.md.swp": "x", "new": text_of("b", "Renamed.")})
    (watch.root / "new").replace(watch.root / "skills/b/SKILL.md")
    assert "4 cases, 2 failing" in watch.until("Ctrl-C stops.")
    assert watch.asked() == ["b1", "b2"]

    for number in range(20):
        write(watch.root, {"skills/a/SKILL.md": text_of("a", f"Draft {number}.")})
    assert "0 failing" in watch.until("Ctrl-C stops.")
    assert "Draft 19." in watch.server.requests[-1].system
    assert watch.asked() == ["a1", "a2"]

    watch.type(b"\x03")
    assert "Traceback" not in watch.until("Interrupted.")
    assert watch.process.wait(30) == 130


def test_it_follows_every_kind_of_input_and_none_of_its_own_files(watch):
    root, evals = watch.root, "skills/b/evals/cases.yaml"
    commit(root, {"shared/tone.md": "Kind.", "skills/b/evals/files/in.txt": "one"})
    write(root, {"skills/a/SKILL.md": text_of("a", "Read [tone](../../shared/tone.md).")})
    with_a_fixture = cases_of("b", workspace={"from": "files"})
    write(root, {evals: json.dumps({"cases": with_a_fixture})})
    watch.start("--store=skills/a/kept", "--json-output=skills/a/out.json")
    watch.asked()

    assert "shared/tone.md changed" in watch.save({"shared/tone.md": "Curt."})
    assert watch.asked() == ["a1", "a2"]
    watch.save({"skills/b/evals/files/in.txt": "two"})
    assert watch.asked() == ["b2"]

    assert "cases.yaml:1" in watch.save({evals: "cases: ["})
    assert "no case to run" in watch.save({evals: json.dumps({"cases": with_a_fixture})})
    with_a_fixture[0]["assertions"] = [contains("never")]
    shown = watch.save({evals: json.dumps({"cases": with_a_fixture})})
    assert ("1 case to run" in shown, "1 failing" in shown, watch.asked()) == (True, True, [])
    assert json.loads((root / "skills/a/out.json").read_text())["summary"]["failed"] == 1

    assert "extra.yaml:1" in watch.save({"skills/a/evals/extra.yaml": "cases: ["})
    (root / "skills/a/evals/extra.yaml").unlink()
    assert "no case to run" in watch.until("Ctrl-C stops.")

    skill(root / "skills/more", *cases_of("c"), name="c")
    assert "Watching 6 cases" in watch.until("Ctrl-C stops.")
    watch.save({"skills/more/c/SKILL.md": text_of("c", "Edited.")})
    assert watch.asked() == ["c1", "c1", "c2", "c2"]

    watch.configure("max_requests = ")
    assert "not valid TOML" in watch.until("Ctrl-C stops.")
    watch.configure("max_requests = 9")
    assert "skill-lens.toml changed: 6 cases to run" in watch.until("Ctrl-C stops.")
    assert len(watch.asked()) == 6


def test_a_save_during_a_run_is_answered_after_it(watch):
    watch.start()
    watch.asked()
    watch.delay = 0.5
    write(watch.root, {"skills/a/SKILL.md": text_of("a", "First.")})
    watch.until("Plan: ")
    watch.save({"skills/b/SKILL.md": text_of("b", "Second.")})
    assert "skills/b/SKILL.md changed" in watch.until("Ctrl-C stops.")
    assert watch.asked() == ["a1", "a2", "b1", "b2"]


def test_one_ceiling_covers_the_whole_watch(watch):
    assert "spend $4.00, of $7" in watch.start("--max-spend=7")
    assert "spend $6.00, of $7" in watch.save({"skills/a/SKILL.md": text_of("a", "One.")})
    write(watch.root, {"skills/a/SKILL.md": text_of("a", "Two.")})
    watch.until("it has reached its spend ceiling (spend $7.00, of $7)")
    assert (watch.process.wait(30), len(watch.asked())) == (1, 7)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("pr --watch", "`run --watch --baseline-ref REF`"),
        ("run skills --watch --shard 1/2", "--shard runs its part once"),
        ("run skills --watch --dry-run", "runs nothing"),
        ("run nowhere --watch", "no such file or directory"),
    ],
)
def test_what_cannot_be_watched_is_refused(watch, line, message):
    commit(watch.root)
    done = skill_lens(watch.root, *line.split())
    assert (done.returncode, message in done.stderr, watch.asked()) == (2, True, [])


def test_a_case_that_errored_is_tried_again_at_the_next_save(watch):
    usual, watch.server.script = watch.server.script, lambda request: Status(400)
    assert "4 failing" in watch.start()
    watch.server.script = usual
    assert "0 failing" in watch.save({"skills/a/SKILL.md": text_of("a", "Edited.")})
