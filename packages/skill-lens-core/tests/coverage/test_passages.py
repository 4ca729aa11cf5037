import random
from textwrap import dedent

import pytest

from skill_lens_core.experiments.coverage.markdown import Document
from skill_lens_core.experiments.coverage.passages import SplitSkill, successors
from skill_lens_core.loading.suites import load_suites
from skills import skill

TEXT = dedent("""\
    # Title

    An opening
    on two lines.

    ## Step 1: look

    Run this:

    ```sh
    ls

    - not an item
    ```

    ## Step 2: act

    <rules>
    Follow these:

    1. First
    2. Second
       - inner a
       - inner b
    3. Third
    </rules>

    | a | b |
    |---|---|
    | 1 | 2 |

    ---

    ## Never guess
    """)


def passages(text):
    document = Document(text)
    return [
        (block.kind, "\n".join(document.lines[line] for line in block.lines))
        for block in document.blocks
    ]


def without(*starts, text=TEXT):
    cut = {n for n, (_, own) in enumerate(passages(text)) if own.strip().startswith(starts)}
    assert len(cut) == len(starts)
    return Document(text).without(Document(text).tidied(cut))


def test_a_text_splits_into_paragraphs_items_tables_and_code():
    assert passages(TEXT) == [
        ("heading", "# Title"),
        ("paragraph", "An opening\non two lines."),
        ("heading", "## Step 1: look"),
        ("code", "Run this:\n\n```sh\nls\n\n- not an item\n```"),
        ("heading", "## Step 2: act"),
        ("paragraph", "Follow these:"),
        ("item", "1. First"),
        ("item", "2. Second"),
        ("item", "   - inner a"),
        ("item", "   - inner b"),
        ("item", "3. Third"),
        ("table", "| a | b |\n|---|---|\n| 1 | 2 |"),
        ("heading", "## Never guess"),
    ]
    assert Document(TEXT).without(()) == TEXT


def test_a_cut_leaves_no_gap_in_the_numbers_and_no_empty_section():
    text = without("Run this", "1. First")
    # A number in a heading may be a name, as in "Tier 2", so it stays.
    assert "two lines.\n\n## Step 2: act\n" in text
    assert "Follow these:\n\n1. Second\n   - inner a\n   - inner b\n2. Third\n</rules>" in text


def test_inner_items_take_the_place_of_an_item_that_is_cut():
    assert "1. First\n- inner a\n- inner b\n2. Third" in without("2. Second")


def test_a_cut_leaves_no_second_rule():
    assert without("B", text="A\n\n---\n\nB\n\n---\n\nC\n") == "A\n\n---\n\nC\n"


def test_words_in_angle_brackets_are_no_tag():
    assert passages("<Never tell it>\n\n<a href='x'>") == [("paragraph", "<Never tell it>")]


def test_a_lead_in_goes_with_the_last_of_its_list():
    assert without("- a", "- b", text="Intro.\n\nUse:\n\n- a\n- b\n\nEnd.\n") == "Intro.\n\nEnd.\n"


@pytest.mark.parametrize("seed", range(30))
def test_what_is_left_holds_exactly_the_other_passages(seed):
    chance = random.Random(seed)
    forms = ["Word{} said.", "- word{}", "```\nword{}\n```", "> word{}", "## word{}", "1. word{}"]
    text = "\n\n".join(chance.choice(forms).format(f"<{n}>") for n in range(12)) + "\n"
    cut = set(chance.sample(range(12), chance.randrange(13)))
    left = Document(text).without(cut)
    assert [n for n in range(12) if f"<{n}>" not in left] == sorted(cut)
    assert len(Document(left).blocks) == 12 - len(cut)
    assert "\n\n\n" not in left


FILES = {
    "SKILL.md": "\ufeff---\r\nname: demo\r\n---\r\nRead [it](guide.md).\r\n\r\nThen stop.\r\n",
    "guide.md": "# Guide\n\nBe kind.\n",
    "LICENSE": "Anyone may use it.\n",
    "references/logo.png": b"\x89PNG\0",
    "scripts/go.sh": "#!/bin/sh\necho hi\n",
}


def test_references_and_scripts_are_passages_and_are_emptied_in_place(tmp_path):
    directory = skill(tmp_path, files=FILES)
    (directory / "scripts/go.sh").chmod(0o755)
    split = SplitSkill(load_suites(directory).suites[0].skill)
    assert [(one.file, one.lines[0]) for one in split.passages] == [
        ("", 4),
        ("", 6),
        ("guide.md", 1),
        ("scripts/go.sh", 1),
    ]
    (tmp_path / "scratch").mkdir()
    cut = split.without({1, 2, 3}, tmp_path / "scratch")
    assert cut.path.read_text() == "---\nname: demo\n---\nRead [it](guide.md).\n"
    assert (cut.directory.name, cut.bundle.files) == ("demo", split.skill.bundle.files)
    assert cut.source("guide.md").read_text() == "# Guide\n"
    assert cut.source("scripts/go.sh").read_text() == "#!/bin/sh\n"
    assert cut.source("scripts/go.sh").stat().st_mode & 0o100
    assert (directory / "guide.md").read_text() == FILES["guide.md"]


def test_a_passage_is_followed_through_a_move_and_an_edit():
    assert successors("abcde", "bcXea") == {0: 4, 1: 0, 2: 1, 3: 2, 4: 3}
    assert successors("abc", "ac") == {0: 0, 2: 1}
    assert successors("abc", "aXYc") == {0: 0, 2: 3}
