"""What `list` prints."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from skill_lens_cli import garbage_collection
from skill_lens_cli.messages import tell
from skill_lens_core import EvalCase, Loaded, Notice, Problem, Suite, load_suites
from skill_lens_core.provisional import (
    count,
    grouped_notices,
    one_line,
    shorten,
    spec_violations,
    suites_mapped_here,
)

# Loading forgives these, although the specification does not.
_DEPARTURE_TOPICS = ("colon", "frontmatter")


def show_listing(paths: list[Path], evals: Path | None, *, strict: bool, as_json: bool) -> int:
    # All that it loads is kept until it exits, so looking for garbage only costs time.
    garbage_collection.stop()
    loaded = load_suites(paths, evals=evals, mapped=suites_mapped_here())
    found = [n for n in loaded.notices if n.topic in _DEPARTURE_TOPICS]
    for suite in loaded.suites:
        if not suite.skill.absent:
            found += spec_violations(suite.skill)
    loaded.notices[:] = [n for n in loaded.notices if n.topic not in _DEPARTURE_TOPICS]
    if strict:
        loaded.problems.extend(dict.fromkeys(found))
    else:
        loaded.notices.extend(dict.fromkeys(found))
    if as_json:
        print(json.dumps(_everything(loaded), indent=2, default=str))
        return 2 if loaded.problems else 0
    for suite in loaded.suites:
        fields = (suite.label, f"{len(suite.cases)} case(s)", str(suite.skill.directory))
        print(*map(one_line, fields), sep="\t")
    if not loaded.suites and not loaded.problems:
        tell("note", [f"found no SKILL.md in {', '.join(map(str, paths))}"])
    tell("note", grouped_notices(Notice(notice.topic, str(notice)) for notice in loaded.notices))
    tell("blocked", (problem for suite in loaded.suites for problem in _blocked(suite)))
    loaded.problems.raise_any()
    return 0


def _why_blocked(case: EvalCase) -> str:
    if not case.blocked and not case.has_checks:
        return "it has no checks"
    return case.blocked


def _blocked(suite: Suite) -> Iterator[Problem]:
    """One line for the cases of a file that share a reason."""
    alike: dict[tuple[Path | None, str], list[EvalCase]] = {}
    for case in suite.cases:
        if reason := _why_blocked(case):
            alike.setdefault((case.file, reason), []).append(case)
    for (file, reason), cases in alike.items():
        names = shorten(", ".join(repr(case.name) for case in cases), 300)
        subject = f"{count(len(cases), 'case')} ({names})" if cases[1:] else f"case {names}"
        yield Problem(f"{subject}: {shorten(reason, 500)}", file, cases[0].line)


def _everything(loaded: Loaded) -> dict[str, Any]:
    return {
        "skills": [described(suite) for suite in loaded.suites],
        "notices": [_problem(notice) for notice in loaded.notices],
        "errors": [_problem(problem) for problem in loaded.problems],
    }


def described(suite: Suite) -> dict[str, Any]:
    return {
        "name": suite.label,
        "description": suite.skill.description,
        "version": suite.skill.version,
        "path": suite.skill.directory,
        "cases": [_case(case) for case in suite.cases],
    }


def _case(case: EvalCase) -> dict[str, Any]:
    return {
        "name": case.name,
        "file": case.file,
        "line": case.line,
        "mode": case.mode,
        "tags": case.tags,
        "prompts": case.prompts,
        "inputs": [
            *(case.workspace.files if case.workspace else ()),
            *(f.target for f in case.inputs),
        ],
        "blocked": _why_blocked(case) or None,
        **_checks(case),
    }


def _checks(case: EvalCase) -> dict[str, Any]:
    """The case's checks under the keys of the YAML."""
    listed: dict[str, Any] = {}
    for check in case.checks:
        if check.evaluator == "assertion":
            label = {"label": check.description} if check.description else {}
            listed.setdefault("assertions", []).append(check.condition.written() | label)
        elif check.evaluator == "graders":
            listed.setdefault("graders", []).append({"id": check.id} | check.condition.written())
    sections = {"trajectory": case.trajectory, "budget": case.budget, "judge": case.judge}
    for key, section in sections.items():
        if section:
            listed[key] = section.model_dump(exclude_defaults=True)
    if case.threshold < 1:
        listed["threshold"] = case.threshold
    return listed


def _problem(problem: Problem) -> dict[str, Any]:
    return {key: getattr(problem, key) for key in ("topic", "file", "line", "message")}
