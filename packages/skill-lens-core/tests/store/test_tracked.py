"""A commit can put anything in a store, so one that git tracks proves nothing."""

from pathlib import Path

import pytest

from skill_lens_core import RunResult, run_evals
from skills import Plain, case, commit, git, skill


def run(path, reply, **options):
    runner = Plain(lambda *_: RunResult(output=reply))
    runner.fingerprint = lambda: 1
    return run_evals(path, runner=runner, **options)


@pytest.mark.parametrize("is_linked", [False, True])
def test_a_tracked_store_is_neither_read_nor_written(tmp_path, is_linked):
    path, store = skill(tmp_path, case()), tmp_path / "kept"
    assert run(path, "ok", store=store).gate.passed
    commit(tmp_path)
    assert run(path, "no", store=store).reuse.reused == 1

    git(tmp_path, "add", "--force", "kept")
    if is_linked:
        store = Path(tmp_path, "link")
        store.symlink_to("kept")
    before = (store / "store.sqlite3").read_bytes()
    report = run(path, "no", store=store)

    assert (report.gate.passed, report.reuse.reused) == (False, 0)
    assert "git tracks" in report.notices[0].text
    assert (store / "store.sqlite3").read_bytes() == before
