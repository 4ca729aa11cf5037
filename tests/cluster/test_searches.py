"""Blame and coverage send the workers versions of a skill that are made during the run."""

import json

from guilty_edit import command
from shop_facts import asks, shop, shop_command


def test_blame_names_the_line(tmp_path):
    done = command(tmp_path, "--cluster=local")
    assert done.returncode == 1, done.stderr
    assert "is broken by skills/demo/SKILL.md:9" in done.stdout


def test_coverage_is_the_same_as_on_one_machine(tmp_path):
    shop(tmp_path, asks("owner"), asks("floor"), files={"references/more.md": "More."})
    maps = []
    for flags in [], ["--cluster=local"]:
        done = shop_command(tmp_path, "coverage", "shop", "--store=", "--json-output=-", *flags)
        assert done.returncode == 0, done.stderr
        maps.append(json.loads(done.stdout)["coverage"]["skills"])
    assert maps[0] == maps[1]
    assert sum(one["status"] == "guarded" for one in maps[1][0]["passages"]) == 2
