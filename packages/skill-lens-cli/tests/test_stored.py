import pytest

from skills import commit, git


@pytest.mark.parametrize("command", ["report", "history", "store", "store --prune --max-age 0s"])
def test_a_store_that_git_tracks_is_refused(cli, command):
    cli("run skills --runner fake")
    commit(cli.root)
    assert cli("report").returncode == 0
    git(cli.root, "add", "--force", ".skill-lens")
    result = cli(command)
    assert (result.returncode, result.stdout) == (2, "")
    assert "git tracks this store" in result.stderr


def test_doctor_says_that_a_tracked_store_is_not_used(cli):
    cli("run skills --runner fake")
    commit(cli.root)
    git(cli.root, "add", "--force", ".skill-lens")
    assert "git tracks this store" in " ".join(cli("doctor").stdout.split())
