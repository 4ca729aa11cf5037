import json

import pytest

SKILL = "---\nname: Greet\ndescription: Use when: greeted\n---\nSee [this](gone.md)."
EVALS = [{"prompt": "p", "assertions": ["a"]}, *[{"prompt": "p", "cmd": "x"}] * 2]


@pytest.fixture
def cli(cli):
    cli.write("odd/SKILL.md", SKILL)
    cli.write("odd/evals/evals.json", json.dumps(EVALS))
    return cli


def test_departures_are_notes_unless_strict(cli):
    lenient, strict = cli("list odd"), cli("list odd --strict")
    assert (lenient.returncode, lenient.stderr.count("note: ")) == (0, 3)
    assert (strict.returncode, strict.stderr.count("error: ")) == (2, 3)
    assert lenient.stdout == strict.stdout == "Greet\t3 case(s)\todd\n"
    assert "blocked: odd/evals/evals.json:1: 2 cases ('eval-2', 'eval-3'): cmd:" in lenient.stderr


def test_json_has_everything_even_with_errors(cli):
    cli.write("bad/SKILL.md", "")
    cli.write("bad/evals/evals.json", "{")
    done = cli("list odd bad --json")
    listing = json.loads(done.stdout)
    first, second, _ = listing["skills"][0]["cases"]
    assert (first["judge"]["rubric"], first["blocked"], second["blocked"][:3]) == (
        ["a"],
        None,
        "cmd",
    )
    assert (done.returncode, listing["errors"][0]["file"]) == (2, "bad/evals/evals.json")


def test_notices_of_a_large_repository_are_grouped(cli):
    for number in range(20):
        cli.write(f"many/s{number}/SKILL.md", SKILL)
    notes = cli("list many").stderr.splitlines()
    assert (len(notes), "and 17 more" in notes[3]) == (12, True)


@pytest.mark.parametrize(("kind", "key"), [("", "cases"), ("config", "min_pass_rate")])
def test_schema(cli, kind, key):
    assert key in json.loads(cli(f"schema {kind}").stdout)["properties"]
