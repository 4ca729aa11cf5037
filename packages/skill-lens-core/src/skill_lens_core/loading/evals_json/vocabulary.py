"""The words that people use in `evals.json`, and what each one means."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher


def _table(**spellings: str) -> dict[str, str]:
    return {word: role for role, words in spellings.items() for word in words.split()}


TOP_LEVEL = _table(
    cases="evals cases tests test_cases eval_cases evaluations scenarios",
    triggers="trigger_evals queries",
    should_trigger="should_trigger",
    should_not_trigger="should_not_trigger",
    label="skill_name skill",
    checks="quality_criteria",
    environment="setup",
    metadata="description notes note version schema schema_version name",
)
TOP_LEVEL_METADATA = re.compile(r"(generated|benchmark)_|\$")

CASE = _table(
    id="id eval_id",
    title="name eval_name title slug",
    prompt="prompt input question query task",
    context="context",
    turns="turns",
    files="files input_files attachments",
    reference="expected_output ground_truth expected expected_behavior expected_behaviour",
    checks="assertions expectations expected_behaviors expected_behaviours assert",
    covers="must_include expected_outputs",
    avoids="must_not must_not_include forbidden_outputs",
    literals="expected_output_contains",
    skill="expected_skill expected_skills",
    triggers="expected_activation should_trigger",
    tags="tags category",
    environment="fixture fixtures prepare_patch project_path setup cmd",
    elsewhere="expected_checks expected_test expected_tests",
    metadata="description desc note notes trap type case_set skill skills skill_name",
)
TRIGGER_CASE = {**CASE, **_table(prompt="q", triggers="trigger", metadata="expected_skill")}

SUGGESTS_CHECKS = re.compile(
    r"assert|expect|check(?!ed|out|point|sum)|must|forbid|criteri|rubric|grader|scorer"
)
SUGGESTS_AVOIDING = re.compile(r"forbid|unexpected|(^|_)(no|not|never|anti|avoid|negative)(_|$)")
NAMES_STATEMENTS = re.compile(r"(assertions|expectations|checks|checklist|criteria|rubrics?)$")

# The parts of a check that is an object.
KIND_KEYS = ("type", "check_method", "check")
PROSE_KEYS = ("text", "description", "check", "assertion", "statement", "criterion", "criteria")
LABEL_KEYS = ("name", "id")
LITERAL_KEYS = ("value", "values", "phrase", "phrases")
PATTERN_KEYS = ("pattern", "patterns")
PATH_KEYS = ("path", "file")
CHECK_METADATA = ("weight", "trap", "category", "note", "notes", "passed", "evidence")

CHECK_KINDS = _table(
    prose="semantic qualitative structural behavioral behavioural llm_judge",
    all="contains contains_phrase output_contains contains_all content file_contains "
    "content_contains",
    any="contains_any",
    none="not_contains output_not_contains file_not_contains",
    all_patterns="regex contains_pattern content_regex output_matches grep_all",
    any_patterns="grep_any",
    none_patterns="not_contains_pattern output_not_matches grep_none",
    exists="file_exists",
)


def normal(key: str) -> str:
    """`expectedOutput`, `Expected Output` and `expected-output` are all `expected_output`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[-\s]+", "_", key.strip(" .:\N{NO-BREAK SPACE}")).lower()


def near_miss(key: str, known: Iterable[str]) -> str | None:
    """The known key that this one is a slip of the finger away from."""
    for word in known:
        if abs(len(word) - len(key)) <= 2 and (
            sorted(word) == sorted(key) or SequenceMatcher(None, key, word).ratio() >= 0.88
        ):
            return word
    return None
