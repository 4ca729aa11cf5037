from guilty_edit import command


def test_blame_says_that_it_was_skipped(tmp_path):
    done = command(tmp_path, "--cluster=local")
    assert done.returncode == 1, done.stderr
    assert "skipped: it does not run on a cluster" in done.stdout
