"""Find where a drafted task gives its own answer away."""

import re

from skill_lens_core.checks.text import TextAssertion
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.skill import Skill

_WORDS_THAT_MAKE_A_QUOTATION = 8
_KINDS_THAT_AN_ECHO_PASSES = ("contains", "equals", "regex")


async def leak_in(case: EvalCase, passage: str) -> str:
    """How an agent could pass the case from its task alone, or ""."""
    task = "\n".join(case.prompts)
    for check in case.assertions:
        keys = check.written()
        is_on_the_reply = not {"file", "file_glob"} & keys.keys()
        if isinstance(check, TextAssertion) and is_on_the_reply:
            if keys["kind"] not in _KINDS_THAT_AN_ECHO_PASSES:
                continue
            value = str(keys["value"])
            if _words(value) and f" {_words(value)} " in f" {_words(task)} ":
                return f"the task already holds {value!r}, which a check looks for"
            if (await check.examine(task)).passed:
                return f"the task itself passes the check for {value!r}"
    words, spoken = _words(passage).split(), f" {_words(task)} "
    size = _WORDS_THAT_MAKE_A_QUOTATION
    for start in range(len(words) - size + 1):
        if f" {' '.join(words[start : start + size])} " in spoken:
            return "the task quotes the passage"
    return ""


def name_in(case: EvalCase, skill: Skill) -> str:
    """How a trigger prompt asks for the skill by name, or "". A plain word may be its subject."""
    name = re.escape(skill.name)
    by_name = name if re.search(r"[-_:]", skill.name) else rf"/{name}|{name} skill"
    if re.search(rf"(?<!\w)({by_name})(?!\w)", case.prompts[0], re.I):
        return "the task names the skill"
    return ""


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))
