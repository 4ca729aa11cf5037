"""The skills and suites on which each feature is timed."""

import json
import subprocess
from collections.abc import Callable
from pathlib import Path

from work import door_case, write_skill

import foreign_suites

CASES_EACH = 10
_DONE = {"assertions": [{"kind": "contains", "value": "done"}]}
WRITTEN = {
    "workspace": {"files": {"orders.csv": "1041,20\n" * 100}},
    "assertions": [{"kind": "contains", "file": "out/report.md", "value": "20 EUR"}],
}
SHELL = {
    "workspace": {"files": {"orders.csv": "1041,20\n" * 100}, "shell": True},
    "task": "Sort the orders in the shell",
    "assertions": [{"kind": "command", "value": "grep -q 1041 sorted.csv"}],
}
ASKING = {"task": "Ask me first", "user": {"facts": "Your order is 1041."}, **_DONE}
JUDGED = {"judge": {"rubric": ["Says done"]}}
GUARDS = [
    {"name": "stays-in-out", "check": "path_restrict", "allow": ["out/"]},
    {"name": "no-card-numbers", "check": "regex_deny", "pattern": r"\b(?:\d[ -]?){16}\b"},
]


def write_cases(skill: Path, keys: dict = _DONE, guards: list[dict] | None = None) -> None:
    cases = [{"name": f"order {n}", "task": f"Find {n}", **keys} for n in range(CASES_EACH)]
    write_skill(skill, json.dumps({"cases": cases}))
    if guards:
        (skill / "evals.yaml").write_text(json.dumps({"evals": guards}))


def write_triggers(skill: Path) -> None:
    write_cases(skill)
    (skill / "evals").mkdir()
    prompts = [f"Task {n} for {skill.name}" for n in range(CASES_EACH)]
    (skill / "evals" / "triggers.json").write_text(json.dumps({"should_trigger": prompts}))


def _with_a_new_line(text: str) -> str:
    return f"{text}Be brief.\n"


def commit_then_edit_each(root: Path, edit: Callable[[str], str] = _with_a_new_line) -> None:
    """One commit adds all the skills, on the branch `start`. Then each gets a commit of its own."""

    def commit(branch: str, files: dict[Path, str]) -> str:
        changes = (
            f"M 644 inline {file.relative_to(root)}\ndata {len(text)}\n{text}\n"
            for file, text in files.items()
        )
        return f"commit refs/heads/{branch}\ncommitter b <b> 0 +0000\ndata 0\n{''.join(changes)}"

    files = {file: file.read_text() for file in root.glob("skills/*/*")}
    stream = [commit("start", files), "reset refs/heads/main\nfrom refs/heads/start\n"]
    for file in root.glob("skills/*/SKILL.md"):
        file.write_text(text := edit(files[file]))
        stream.append(commit("main", {file: text}))
    for command in ("init --quiet -b main", "fast-import --quiet", "reset --quiet"):
        given = "".join(stream).encode() * command.startswith("fast-import")
        subprocess.run(["git", *command.split()], cwd=root, input=given, check=True)


def write_vally(skill: Path) -> None:
    suite = foreign_suites.vally(("output-contains", {"substring": "done"}))
    (one,) = suite["stimuli"]
    suite["stimuli"] = [one | {"name": f"s{n}", "prompt": f"Find {n}"} for n in range(CASES_EACH)]
    _write_suite(skill, {"evals/eval.yaml": suite})


def write_waza(skill: Path) -> None:
    suite, task = foreign_suites.waza(("text", {"contains": ["done"]})).values()
    tasks = {
        f"evals/tasks/{n}.yaml": task | {"id": f"t{n}", "inputs": {"prompt": f"Find {n}"}}
        for n in range(CASES_EACH)
    }
    _write_suite(skill, {"evals/eval.yaml": suite | {"skill": skill.name}, **tasks})


def write_skillgrade(skill: Path) -> None:
    suite = foreign_suites.skillgrade({"type": "llm_rubric", "rubric": "Says done"})
    (one,) = suite["tasks"]
    suite["tasks"] = [one | {"name": f"t{n}"} for n in range(CASES_EACH)]
    _write_suite(skill, {"eval.yaml": suite})


def write_tessl(skill: Path) -> None:
    for number in range(CASES_EACH):
        _write_suite(skill, foreign_suites.tessl(("Says done", 1), folder=f"evals/{number}"))


def write_harbor(skill: Path) -> None:
    for number in range(CASES_EACH):
        files = foreign_suites.harbor().items()
        _write_suite(skill, {f"evals/{number}{path.removeprefix('task')}": x for path, x in files})


def _write_suite(skill: Path, files: dict) -> None:
    write_skill(skill)
    for name, content in files.items():
        (skill / name).parent.mkdir(parents=True, exist_ok=True)
        (skill / name).write_text(content if isinstance(content, str) else json.dumps(content))


def write_doors(root: Path, passages: int, *, with_cases: bool = True) -> None:
    """One skill that gives each door's code in a passage. A case asks for every second one."""
    doors = range(passages)
    cases = json.dumps({"cases": [door_case(door) for door in doors[::2]]})
    rules = "\n".join(f"- The code of door {door} is K{door}X." for door in doors)
    write_skill(root / "skills" / "doors", cases * with_cases, rules)


def write_a_regression(root: Path, passages: int) -> None:
    """Every passage is reworded after the branch `start`, and one of them wrongly."""
    write_doors(root, passages)
    commit_then_edit_each(root, lambda text: text.replace(" is K", " is now K").replace("K4X", "Z"))
