"""Core's table of retiring models keeps up with pydantic-ai's, and we advise none of them."""

import re
from pathlib import Path

import pytest
from pydantic_ai.providers import _model_deprecations

from skill_lens_core.llm.retirements import retirement_notice, retirements
from skill_lens_core.models.settings import DEFAULT_MODEL

ROOT = Path(__file__).parents[3]
THEIR_PROVIDERS = {"GEMINI_API": "google", "GOOGLE_CLOUD": "google-cloud"}
THEIRS = {
    THEIR_PROVIDERS.get(vendor, vendor.lower()): table
    for name, table in vars(_model_deprecations).items()
    if (vendor := name.removesuffix("_MODEL_DEPRECATIONS")) != name
}
NOT_FOR_CHAT = re.compile(
    r"^(code|text|ft)-|^ada$|babbage|curie|davinci|-instruct$|-completions$"
    r"|audio|search|computer-use|image|embedding|realtime|tts"
)
ADVICE = (
    "README.md",
    "action.yml",
    "docs/**/*",
    "examples/**/*",
    "packages/*/README.md",
    "packages/*/src/**/*",
)
TEXT_FILES = (".md", ".py", ".yml", ".yaml", ".toml", ".json")
# A line may show a retired model if it says so. A range or a pattern of names advises none.
ADVISES_NONE = re.compile(r"retire|deprecated|(and|or) later|re\.compile", re.I)
WORD = re.compile(r"[a-z][a-z0-9.-]*[a-z0-9]")


def test_our_table_has_each_chat_model_that_pydantic_ai_lists():
    theirs = {
        (provider, name): deprecation.retirement_date
        for provider, table in THEIRS.items()
        for name, deprecation in table.items()
        if not NOT_FOR_CHAT.search(name)
    }
    ours = {(p, name): it.day for p, table in retirements().items() for name, it in table.items()}
    assert {"openai", "anthropic", "google"} <= {provider for provider, _ in theirs}
    assert {key: ours.get(key, "missing") for key in theirs} == theirs, "update retirements.py"


def test_the_default_model_is_current():
    assert retirement_notice(DEFAULT_MODEL) == ""


@pytest.mark.parametrize("pattern", ADVICE)
def test_no_retiring_model_is_advised(pattern):
    retiring = {name for table in retirements().values() for name in table}
    files = [file for file in ROOT.glob(pattern) if file.suffix in TEXT_FILES]
    assert files
    named = [
        f"{file.relative_to(ROOT)}:{number}: {name}"
        for file in files
        if file.name != "retirements.py"
        for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), 1)
        for name in retiring.intersection(WORD.findall(line))
        if not ADVISES_NONE.search(line)
    ]
    assert named == [], "name a current model, or say on the line that this one is retired"
