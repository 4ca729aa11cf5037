"""Blame through the real command, a real git repository and the scripted model server."""

from guilty_edit import command


def test_the_line_is_named_and_annotated(tmp_path):
    done = command(tmp_path)
    assert done.returncode == 1, done.stderr
    assert "skills/demo/SKILL.md:9 (changed): - Say BAD." in done.stdout
    assert "::error file=skills/demo/SKILL.md,line=9," in done.stderr


def test_a_flag_turns_it_off(tmp_path):
    done = command(tmp_path, "--no-blame")
    assert done.returncode == 1, done.stderr
    assert "SKILL.md:" not in done.stdout + done.stderr
    assert "Changed files: skills/demo/SKILL.md" in done.stdout
