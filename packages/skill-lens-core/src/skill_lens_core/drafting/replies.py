"""Read a drafting model's reply as a case, and refuse one that reaches outside itself."""

import re
from pathlib import Path
from typing import Any

from skill_lens_core.errors import UserError
from skill_lens_core.loading.parsing.located import listed
from skill_lens_core.loading.parsing.yaml_reader import parse_yaml
from skill_lens_core.models.answer import split_reply
from skill_lens_core.models.draft import AttemptVerdict
from skill_lens_core.text import shorten, well_formed

CaseData = dict[str, Any]

LOADS_FOR = "loads for"
_FENCED = re.compile(r"^```[\w-]*[ \t]*\n(.*?)^```[ \t]*$", re.M | re.S)
# Models put a sentence before their YAML, or the prompt's own tags around it.
_FROM_THE_FIRST_KEY = re.compile(r"^((?:- )?[a-z_]+:\s.*?)(?:^</data[\w-]*>|\Z)", re.M | re.S)
_MOST_CHARACTERS = 100_000
_NAME_CHARACTERS = 80
MOST_TRIGGERS = 3
# A model that has read a stranger's skill writes these. So nothing here can name a file, an image
# or a server of the user's, and what the eval format gains later is refused until it is listed.
_CASE_KEYS = frozenset(
    {"name", "task", "turns", "user", "workspace", "tools", "commands"}
    | {"assertions", "trajectory", "judge"}
)
_WORKSPACE_KEYS = frozenset({"files", "git", "setup", "env", "shell"})
_ASSERTION_KEYS = frozenset(
    {"kind", "value", "file", "file_glob", "ignore_case", "json_schema", "turn", "label"}
)
_ASSERTION_KINDS = frozenset(
    {"contains", "not_contains", "regex", "not_regex", "equals", "json-schema"}
    | {"file-produced", "file-absent", "command"}
)


class Refused(Exception):
    """The draft is kept out before it has run."""

    def __init__(self, verdict: AttemptVerdict, reason: str) -> None:
        super().__init__(reason)
        self.verdict = verdict


def case_in(reply: str) -> CaseData:
    """Raises Refused. The loader is left to check the values."""
    data = _parsed(reply)
    if isinstance(data, dict) and "cases" in data:
        data = data["cases"]
    data = data[0] if isinstance(data, list) and data else data
    if not isinstance(data, dict):
        raise Refused("malformed", "the reply is not a case in YAML")
    if "skip" in data:
        raise Refused("declined", str(data["skip"]))
    _allow_only(_CASE_KEYS, data, "the key")
    if isinstance(data.get("workspace"), dict):
        _allow_only(_WORKSPACE_KEYS, data["workspace"], "the workspace key")
    for assertion in listed(data.get("assertions") or []):
        if not isinstance(assertion, dict):
            raise Refused("malformed", "each assertion needs a `kind` and a `value`")
        _allow_only(_ASSERTION_KEYS, assertion, "the assertion key")
        _allow_only(_ASSERTION_KINDS, [str(assertion.get("kind"))], "the assertion kind")
    return {**data, "name": _as_name(data.get("name") or data.get("task") or "drafted")}


def triggers_in(reply: str) -> list[CaseData]:
    """The prompts that should load the skill, and then the near misses. Raises Refused."""
    data = _parsed(reply)
    cases = []
    for key, label, loads in ("should_load", LOADS_FOR, True), ("near_misses", "ignores", False):
        prompts = data.get(key) if isinstance(data, dict) else None
        if not isinstance(prompts, list) or not all(isinstance(one, str) for one in prompts):
            raise Refused("malformed", f"the reply has no list of requests under `{key}`")
        for prompt in list(dict.fromkeys(prompts))[:MOST_TRIGGERS]:
            case = {"name": _as_name(f"{label} {prompt}"), "mode": "offered", "task": str(prompt)}
            cases.append({**case, "trajectory": {"skill_triggered": loads}})
    return cases


def _parsed(reply: str) -> Any:
    if len(reply) > _MOST_CHARACTERS:
        raise Refused("malformed", f"the reply is over {_MOST_CHARACTERS:,} characters")
    answer = well_formed(split_reply(reply).answer)
    found = _FENCED.search(answer) or _FROM_THE_FIRST_KEY.search(answer)
    try:
        return parse_yaml(found[1] if found else answer, Path("reply"))
    except UserError as error:
        raise Refused("malformed", error.problems[0].message) from None


def _allow_only(allowed: frozenset[str], given: Any, what: str) -> None:
    for name in given:
        if name not in allowed:
            known = ", ".join(sorted(allowed))
            raise Refused("malformed", f"a draft may not use {what} {name!r}, only {known}")


def _as_name(text: object) -> str:
    printable = "".join(one if one.isprintable() else " " for one in str(text))
    return shorten(" ".join(printable.split()), _NAME_CHARACTERS)
