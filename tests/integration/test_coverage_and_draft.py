"""From no evals to a gate, with the real command and clients."""

from pathlib import Path

import pytest

from shop_facts import FACTS, line_of, shop, shop_command, shop_text
from skill_lens_core import load_suites
from skill_lens_core.experiments.coverage.markdown import Document
from skill_lens_core.experiments.coverage.passages import SplitSkill
from skills import commit, write

CORPUS = Path(__file__).parents[3] / "shared/corpus"


@pytest.mark.parametrize("runner", ["pydantic-ai", "langchain"])
def test_draft_then_coverage_then_a_pull_request(tmp_path, runner):
    directory = shop(tmp_path)

    def command(*words):
        return shop_command(tmp_path, *words, runner=runner)

    drafted = command("draft", "shop", "--max-passages=5", "--draft-model=openai:gpt-5.5")
    assert drafted.returncode == 0, drafted.stderr
    assert "guarding 5 of 5 passages" in drafted.stdout
    for request in drafted.requests:
        is_a_draft = not request.system.startswith("You are a helpful")
        assert (request.model == "gpt-5.5") == is_a_draft

    mapped = command("coverage", "shop", "--min-coverage=0.9", "--lcov-output=skills.lcov")
    assert mapped.returncode == 1, mapped.stderr
    assert "5 of 6 passages" in mapped.stdout
    assert "LH:5" in (tmp_path / "skills.lcov").read_text()

    commit(tmp_path)
    write(directory, {"SKILL.md": shop_text({**FACTS, "owner": "Bob", "floor": "first"})})
    gated = command("pr", "--base=main")
    assert gated.returncode == 1, gated.stderr
    assert f"says little:\n  - shop/SKILL.md:{line_of('floor')} (changed)" in gated.stdout
    assert f"is broken by shop/SKILL.md:{line_of('owner')}" in gated.stdout


@pytest.mark.skipif(not CORPUS.exists(), reason="the corpus is not here")
def test_every_corpus_skill_splits_into_passages_that_give_back_its_file():
    skills = [suite.skill for suite in load_suites(CORPUS).suites if not suite.skill.absent]
    assert len(skills) > 100
    for skill in skills:
        source = SplitSkill(skill).source
        document = Document(source.removeprefix(skill.frontmatter))
        assert skill.frontmatter + document.without(()) == source
        owned = [line for block in document.blocks for line in block.lines]
        assert len(owned) == len(set(owned)), skill.path
        # With every passage cut, only rules, tags and link definitions are left.
        left = document.without(range(len(document.blocks))).split("\n")
        assert all(line.strip()[:1] in "-*<[" for line in left), skill.path
        # A cut never joins or splits the others, though a lead-in may meet a new neighbour.
        halved = Document(document.without(range(0, len(document.blocks), 2)))
        assert len(halved.blocks) <= len(document.blocks) // 2, skill.path
