"""The words that people use in `evals.json`, and what each one means."""

import re
from difflib import get_close_matches
from functools import lru_cache


def _table(**spellings: str) -> dict[str, str]:
    return {word: role for role, words in spellings.items() for word in words.split()}


_THRESHOLDS = (
    "threshold pass_threshold passing_threshold score_threshold "
    "pass_score passing_score min_score minimum_score"
)

TOP_LEVEL = _table(
    threshold=_THRESHOLDS,
    cases="evals cases tests test_cases eval_cases evaluations scenarios",
    triggers="trigger_evals trigger_tests trigger_cases trigger_queries triggers queries",
    should_trigger="should_trigger",
    should_not_trigger="should_not_trigger",
    label="skill_name skill",
    checks="quality_criteria",
    setup="setup",
    metadata="description notes note version schema schema_version name",
)
TRIGGER_TOP_LEVEL = {
    **TOP_LEVEL,
    **_table(
        should_trigger="should positive positives",
        should_not_trigger="should_not negative negatives",
    ),
}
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
    skill="expected_skill expected_skills expect_skill expected_command",
    triggers="expected_activation expected_trigger should_trigger should_activate should_use_skill",
    must_not_trigger="should_not_trigger",
    tags="tags category",
    threshold=_THRESHOLDS,
    setup="setup",
    fixture="fixture fixtures project_path",
    unclear_step="cmd prepare_patch",
    elsewhere="expected_checks expected_test expected_tests",
    metadata="description desc note notes trap type case_set skill skills skill_name",
)
TRIGGER_CASE = {**CASE, **_table(prompt="q", triggers="trigger")}
NO_SKILL = frozenset({"", "null", "none"})

SUGGESTS_CHECKS = re.compile(
    r"assert|expect|check(?!ed|out|point|sum)|must|forbid|criteri|rubric|grader|scorer"
)
# At the top of a file, these more often describe the skill or the suite.
SUGGESTS_CHECKS_IN_A_CASE = re.compile(
    rf"{SUGGESTS_CHECKS.pattern}|^should(_|$)|anti_?pattern|red_flag|acceptance"
)
SUGGESTS_AVOIDING = re.compile(
    r"forbid|unexpected|antipattern|red_flag|(^|_)(no|not|never|anti|avoid|negative)(_|$)"
)
NAMES_STATEMENTS = re.compile(r"(assertions|expectations|checks|checklist|criteria|rubrics?)$")
# The levels of a scale cannot all hold at once.
GRADE = re.compile(r"\d|(pass|fail|partial|excellent|good|fair|poor|bad|high|medium|low)(ed|ing)?$")

# The parts of a check that is an object.
KIND_KEYS = ("type", "kind", "check_method", "check")
PROSE_KEYS = ("text", "description", "check", "assertion", "statement", "criterion", "criteria")
LABEL_KEYS = ("name", "id")
LITERAL_KEYS = ("value", "values", "phrase", "phrases", "substring", "terms", "command")
PATTERN_KEYS = ("pattern", "patterns")
PATH_KEYS = ("path", "file", "glob", "directory", "dir")
IGNORE_CASE_KEYS = ("ignore_case", "case_insensitive")
WEIGHT_KEYS = ("weight", "points")
RANK_KEYS = ("severity", "critical", "priority")
CHECK_METADATA = (
    *WEIGHT_KEYS,
    *RANK_KEYS,
    "trap",
    "category",
    "note",
    "notes",
    "passed",
    "evidence",
)

ON_A_PATH = ("exists", "absent", "directory")
"""The meanings whose operand is a path."""
CHECK_KINDS = _table(
    prose="semantic qualitative structural behavioral behavioural llm_judge",
    all="contains contains_phrase output_contains contains_all content file_contains "
    "content_contains",
    any="contains_any",
    none="not_contains not_contains_any output_not_contains file_not_contains",
    all_patterns="regex contains_pattern content_regex output_matches grep_all",
    any_patterns="grep_any",
    none_patterns="not_regex regex_absent not_contains_pattern output_not_matches grep_none",
    exists="file_exists file_matches_glob",
    absent="file_not_exists file_absent directory_not_exists dir_not_exists",
    directory="directory_exists dir_exists",
    command="command_succeeds",
)


@lru_cache(maxsize=4096)
def normal(key: str) -> str:
    """`expectedOutput`, `Expected Output` and `expected-output` are all `expected_output`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[-\s]+", "_", key.strip(" .:\N{NO-BREAK SPACE}")).lower()


@lru_cache(maxsize=4096)
def near_miss(key: str, known: tuple[str, ...]) -> str | None:
    """The known key that this one is a slip of the finger away from."""
    alike = [word for word in known if abs(len(word) - len(key)) <= 2]
    shuffled = [word for word in alike if sorted(word) == sorted(key)]
    return next(iter(shuffled or get_close_matches(key, alike, n=1, cutoff=0.88)), None)
