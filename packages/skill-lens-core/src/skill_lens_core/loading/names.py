"""The names that mark a file as a suite, or as a secret. Letter case never matters."""

import re

YAML_FILE = re.compile(r".*\.ya?ml", re.I | re.DOTALL)
SUITE_FILE = re.compile(r".*\.evals?\.ya?ml", re.I | re.DOTALL)
SUITE_BESIDE_A_SKILL = re.compile(rf"{SUITE_FILE.pattern}|evals\.(ya?ml|json)", re.I | re.DOTALL)
TRIGGER_SET = re.compile(
    r"(?!.*results?\.)(.*trigger.*|eval[-_](queries|set))\.json", re.I | re.DOTALL
)
SUITE_IN_EVALS = re.compile(
    rf"{YAML_FILE.pattern}|evals\.json|{TRIGGER_SET.pattern}", re.I | re.DOTALL
)
SECRET_FILE = re.compile(
    r"\.env(rc|\..*)?|\.(npm|net|pypi)rc|\.git-credentials|id_(rsa|dsa|ecdsa|ed25519)",
    re.I | re.DOTALL,
)
SECRET_IF_IGNORED = re.compile(
    r"credential|secret|token|passw|api.?key|service.?account|cookie|auth|config|settings"
    r"|\.(env|pem|key|p12|pfx|local)\b",
    re.I,
)
"""Found in a file's name. Such a file is part of many skills, but not if it is kept out of git."""
OWN_FILE = re.compile(r"skill-lens(\.toml|-report\.(json|html)|-junit\.xml|-summary\.md)", re.I)
_SUITE_ANYWHERE = (
    r"(?!\._|\.#|.*(results?|metadata|report|schema|lock)\.)"
    r"((.*[-_.])?(evals?|triggers?)([-_.].*)?\.(jsonl?|ya?ml)|promptfoo.*\.(ya?ml|json)"
    r"|task\.toml|criteria\.json{})"
)
MAY_BE_A_SUITE = re.compile(_SUITE_ANYWHERE.format(""), re.I | re.DOTALL)
MAY_BE_A_SUITE_IN_EVALS = re.compile(
    _SUITE_ANYWHERE.format(r"|.*\.(ya?ml|jsonl?)|prompt\.md"), re.I | re.DOTALL
)


def may_be_part_of_a_suite(path: str) -> bool:
    *folders, name = path.split("/")
    in_a_suite = not {"evals", "tasks"}.isdisjoint(folders)
    return bool((MAY_BE_A_SUITE_IN_EVALS if in_a_suite else MAY_BE_A_SUITE).fullmatch(name))
