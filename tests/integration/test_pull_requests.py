"""What each kind of pull request gives, through the real command, git and a model server."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from types import SimpleNamespace

import pytest

from forked_command import run_forked
from model_server import ModelServer, Reply, Status
from shop_repository import (
    CONFIG,
    GOOD_MODEL,
    WEAK_MODEL,
    agent,
    asks,
    make_shop,
    skill_text,
    suite,
)
from skills import commit, git

pytestmark = pytest.mark.sandbox

PR = ["pr"]
RELEASED_RECIPE = ["run", ".", "--baseline-ref", "main", "--min-delta", "0", "--min-pass-rate", "0"]
REFUNDS = "skills/refunds/SKILL.md"


@pytest.fixture
def shop(tmp_path):
    return make_shop(tmp_path / "shop")


def run(shop, words, make_script, store):
    output = shop.root.parent / f"{words[0]}.json"
    env = {"PATH": os.environ["PATH"], "HOME": str(shop.root.parent), "OPENAI_API_KEY": "sk-test"}
    with ModelServer(make_script()) as server:
        command = [*words, f"--base-url={server.url}/v1"]
        command += [f"--json-output={output}", f"--markdown-output={output}.md", *store]
        done = run_forked(command, shop.root, env)
    assert server.rejections == []
    if done.returncode == 2:
        return SimpleNamespace(code=2, console=done.stderr)
    return SimpleNamespace(
        code=done.returncode,
        console=done.stdout,
        markdown=output.with_suffix(".json.md").read_text(),
        report=json.loads(output.read_text()),
        requests=len(server.requests),
    )


def gate(shop, code, *said, flags=(), script=lambda: agent, store=("--store=",)):
    """Commit, run both recipes, and check that each gives this exit code and says these things."""
    commit(shop.root)
    with ThreadPoolExecutor() as threads:
        recipes = [[*PR, *flags], [*RELEASED_RECIPE, *flags]]
        results = list(threads.map(lambda words: run(shop, words, script, store), recipes))
    for result in results:
        assert result.code == code, result.console
        for text in said:
            assert text in result.console
            assert code == 2 or text in result.markdown.replace("\\", "")
    return results


def regressed(result):
    skills = result.report["confirmation"]["skills"]
    return [case["case_name"] for skill in skills for case in skill["regressed_cases"]]


def use_lfs(shop):
    """Keep `*.bin` as Git LFS does: a pointer in the commit, and the content in the checkout."""
    pointer = "version https://git-lfs.github.com/spec/v1"
    git(shop.root, "config", "filter.lfs.clean", f"echo {pointer}; cksum")
    git(shop.root, "checkout", "main")
    commit(shop.root, {".gitattributes": "*.bin filter=lfs\n", "skills/refunds/logo.bin": "logo"})
    git(shop.root, "checkout", "-B", "work")
    assert git(shop.root, "show", "main:skills/refunds/logo.bin").startswith(pointer)


@pytest.mark.invariant(66)
def test_a_readme_beside_a_skill_with_an_lfs_asset(shop):
    use_lfs(shop)
    shop.write({"README.md": "Reworded.\n"})
    pr, _ = gate(shop, 0)
    assert pr.requests == 0
    assert "nothing to compare" in pr.console.lower()


def test_a_skill_with_an_lfs_asset_is_still_compared(shop):
    use_lfs(shop)
    shop.rules(window="a year")
    gate(shop, 1, f"{REFUNDS}:6")


def test_a_rewording_through_a_six_second_outage(shop):
    def with_an_outage():
        started = []

        def script(request):
            started.append(time.monotonic())
            return Status(503) if started[-1] - started[0] < 6 else agent(request)

        return script

    shop.rules(window="within 30 days")
    gate(shop, 0, script=with_an_outage)


def test_a_broken_case_is_named_with_its_check_and_its_line(shop):
    shop.rules(window="a year", courier="by Heron Express")
    gate(
        shop,
        1,
        "window",
        'contains "30 days"',
        f"{REFUNDS}:6",
        "Skill-Lens-Accept: refunds::window",
    )


def test_a_case_that_goes_from_four_checks_of_five_to_none(shop):
    shop.rules(letter="none")
    for result in gate(shop, 1):
        assert regressed(result) == ["letter"]


def test_no_gain_pays_for_a_drop(shop):
    shop.rules(window="a year", hours="9 to 5", fee="free", tax="none")
    shop.cases(asks("fee", "free"), asks("tax", "none"))
    for result in gate(shop, 1):
        assert regressed(result) == ["window"]


INDIRECT = {
    "skills/accounts/SKILL.md": lambda shop, path: shop.replace(path, "logins", "invoices"),
    "kit/skills/parcels/SKILL.md": lambda shop, path: shop.remove("kit/skills/parcels"),
    "shared/rates.txt": lambda shop, path: shop.replace(path, "20%", "2%"),
    "skills/billing/scripts/total.sh": lambda shop, path: shop.replace(path, "\n", "\r\n"),
    "skill-lens.toml": lambda shop, path: shop.replace(path, GOOD_MODEL, WEAK_MODEL),
}


@pytest.mark.parametrize("path", INDIRECT)
def test_a_break_through_another_file_names_it(shop, path):
    INDIRECT[path](shop, path)
    gate(shop, 1, "regressed", path)


@pytest.mark.parametrize("name", ["refunds", "returns"])
def test_a_skill_that_is_moved_and_broken(shop, name):
    shop.rules(window="a year")
    shop.replace(REFUNDS, "name: refunds", f"name: {name}")
    shop.move("skills/refunds", f"desk/{name}")
    gate(shop, 1, f"{name} regressed", f"desk/{name}/SKILL.md:6")


LOOSENINGS = {
    "deletes the case": lambda shop: shop.cases(window=None),
    "weakens the check": lambda shop: shop.cases(window=asks("window", "window")),
    "eases the task": lambda shop: shop.cases(window=asks("easy", "30 days", name="window")),
    "deletes the evals": lambda shop: shop.remove("skills/refunds/evals"),
}


@pytest.mark.invariant(67)
@pytest.mark.parametrize("loosening", LOOSENINGS)
def test_a_break_that_loosens_its_evals(shop, loosening):
    git(shop.root, "checkout", "main")
    shop.rules(easy="30 days")
    commit(shop.root)
    git(shop.root, "checkout", "-B", "work")
    shop.rules(easy="30 days", window="a year")
    LOOSENINGS[loosening](shop)
    for result in gate(shop, 1, "evals were loosened", f"{REFUNDS}:6"):
        assert "regressed: +0 points" not in result.console


@pytest.mark.parametrize("name", ["SKILLS.md", "notes.txt"])
def test_a_misnamed_skill_file_leaves_orphans(shop, name):
    shop.move(REFUNDS, f"skills/refunds/{name}")
    gate(shop, 2, "evals/cases.yaml", "to no skill")


def test_a_new_skill_that_never_passes(shop):
    text, cases = skill_text("gifts", "Handles gifts.", {}), suite(asks("wrap", "paper"))
    shop.write({"skills/gifts/SKILL.md": text, "skills/gifts/evals/cases.yaml": cases})
    gate(shop, 1, "a new case of gifts does not work")


def test_a_new_case_that_never_passes(shop):
    shop.cases(asks("fee", "free"))
    gate(shop, 1, "a new case of refunds does not work")


def test_a_new_case_that_passes_nine_times_in_ten(shop):
    def unlucky_at_first():
        turns = count()

        def script(request):
            is_unlucky = "fee" in request.user_texts[0] and next(turns) % 10 == 0
            return Reply("No idea.") if is_unlucky else agent(request)

        return script

    shop.rules(fee="free")
    shop.cases(asks("fee", "free"))
    for result in gate(shop, 0, script=unlucky_at_first):
        assert [case["case_name"] for case in result.report["flaky_cases"]] == ["fee"]


def test_a_rule_that_changes_with_its_check(shop):
    shop.rules(window="45 days")
    shop.cases(window=asks("window", "45 days"))
    gate(shop, 0, "an intended change")


def test_removing_what_still_passes(shop):
    shop.rules(window="within 30 days")
    shop.cases(window=None, courier=asks("courier", "Heron", name="carrier"))
    shop.remove("skills/billing")
    for result in gate(shop, 0, "billing", "window", "carrier"):
        change = result.report["change"]
        assert [(one["skill_name"], one["kind"]) for one in change["skills"]] == [
            ("billing", "removed")
        ]
        assert [(one["case_name"], one["kind"], one["old_name"]) for one in change["cases"]] == [
            ("carrier", "changed", "courier"),
            ("window", "removed", ""),
        ]


def test_a_check_that_fails_on_both_sides(shop):
    shop.rules(window="within 30 days")
    for result in gate(shop, 0, "before, too"):
        failing = result.report["change"]["failing_before"]
        assert {one["case_name"]: one["checks"] for one in failing} == {
            "letter": ["contains[4]"],
            "hours": ["contains[0]"],
        }


def test_a_loosened_gate_decides_and_is_listed(shop):
    def refusing_the_fee():
        return lambda request: Status(400) if "fee" in request.user_texts[0] else agent(request)

    shop.cases(asks("fee", "free"))
    gate(shop, 1, "errored", script=refusing_the_fee)
    shop.write({"skill-lens.toml": f"{CONFIG}fail_on_error = false\n"})
    gate(shop, 0, "Loosened settings", "fail_on_error", script=refusing_the_fee)


def test_a_committed_store_is_not_used(shop):
    shop.rules(window="a year")
    commit(shop.root)
    assert run(shop, PR, lambda: lambda request: Reply("30 days Heron"), ()).code == 0
    git(shop.root, "add", "--force", ".skill-lens")
    gate(shop, 1, "git tracks this store", store=())


@pytest.mark.invariant(68)
@pytest.mark.parametrize("how", ["flag", "trailer"])
def test_an_accepted_case_passes_and_hides_no_other(shop, how):
    flags = ["--accept", "refunds::window"] if how == "flag" else []
    if how == "trailer":
        git(shop.root, "commit", "--allow-empty", "-m", "Go\n\nSkill-Lens-Accept: refunds::window")
    shop.rules(window="a year")
    gate(shop, 0, "accepted", "window (pydantic-ai) passed 0 of 1 run", flags=flags)
    shop.rules(window="a year", courier="anyone")
    for result in gate(shop, 1, flags=flags):
        assert regressed(result) == ["courier"]


def test_leaving_a_model_that_is_gone_needs_only_that_the_cases_work(shop):
    shop.remove("skills/billing")
    shop.remove("kit")
    shop.cases(letter=None, hours=None)
    shop.replace("skill-lens.toml", GOOD_MODEL, "ours")
    commit(shop.root)
    git(shop.root, "branch", "--force", "main")

    def without_ours():
        return lambda request: Status(404) if request.model == "ours" else agent(request)

    shop.replace("skill-lens.toml", "ours", GOOD_MODEL)
    gate(shop, 0, script=without_ours)
    shop.replace("skill-lens.toml", GOOD_MODEL, WEAK_MODEL)
    gate(shop, 1, "does not work", script=without_ours)


def test_leaving_a_provider_whose_key_is_gone(shop):
    shop.cases(letter=None, hours=None)
    shop.replace("skill-lens.toml", f"openai:{GOOD_MODEL}", "anthropic:claude-sonnet-5-6")
    commit(shop.root)
    git(shop.root, "branch", "--force", "main")
    shop.write({"skill-lens.toml": CONFIG})
    gate(shop, 0)
