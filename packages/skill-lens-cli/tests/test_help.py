import re

import pytest
import typer

from skill_lens_cli.app import app, invoke
from skill_lens_cli.help import UNLISTED_FLAGS

COMMANDS = typer.main.get_command(app).commands


def sections(capsys, *words):
    assert invoke([*words, "--help"]) == 0
    parts = re.split(r"(?m)^([A-Z][\w ]+):\n", capsys.readouterr().out)
    names = (re.findall(r"(?m)^  (?:-h, )?([\w-]+)", text) for text in parts[2::2])
    return dict(zip(parts[1::2], names, strict=True))


def test_every_command_is_under_a_job(capsys):
    found = sections(capsys)
    del found["Options"]
    assert found["Run them"] == ["run", "pr", "route", "merge"]
    assert "Other" not in found
    assert sorted(name for names in found.values() for name in names) == sorted(COMMANDS)


@pytest.mark.parametrize("command", ["run", "pr", "route", "merge", "coverage", "draft"])
def test_every_flag_of_a_long_list_is_under_a_job(capsys, command):
    found = sections(capsys, command)
    assert found["Other"] == ["--config", "--help"]
    shown = [name for names in found.values() for name in names]
    unlisted = UNLISTED_FLAGS.get(command, "").split()
    assert len(shown) + len(unlisted) == len(COMMANDS[command].params) + 1


@pytest.mark.parametrize(
    ("command", "refused"),
    [
        ("pr", ["--failed", "--watch", "confirmed gain"]),
        ("route", ["--task", "--blame", "none|"]),
        ("draft", ["Repeatable"]),
    ],
)
def test_help_offers_nothing_that_its_command_refuses(capsys, command, refused):
    invoke([command, "--help"])
    text = " ".join(capsys.readouterr().out.split())
    assert [words for words in refused if words in text] == []


@pytest.mark.parametrize("command", sorted(COMMANDS))
def test_help_shows_no_python_type(capsys, command):
    assert invoke([command, "--help"]) == 0
    assert not re.search(
        r"<(list\[|(?i:path)>|str>|int\b|=x<=\d{9})|\[\[[A-Z]", capsys.readouterr().out
    )
