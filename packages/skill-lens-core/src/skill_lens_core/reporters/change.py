"""The sentences about what a change did to the evals. Each reporter escapes them itself."""

from collections.abc import Iterator

from skill_lens_core.models.change import (
    ACCEPT_TRAILER,
    Acceptance,
    CaseChange,
    SettingChange,
    SkillChange,
)
from skill_lens_core.models.report import CaseRecord, Change, RunReport
from skill_lens_core.reporters.coverage import UNGUARDED_EDITS, unguarded_edit
from skill_lens_core.reporters.rows import AS_THE_BASE_HAS_IT, title
from skill_lens_core.reporters.verdicts import check_in_words
from skill_lens_core.text import count, shorten

HOW_TO_ACCEPT = "If that is intended, add this to a commit message"
_ENTRY_CHARACTERS = 600


def trailer_lines(report: RunReport) -> list[str]:
    """The lines that would accept each failure."""
    names = report.change.to_accept if report.change else []
    return [f"{ACCEPT_TRAILER}: {name}" for name in names]


def eval_changes(report: RunReport) -> dict[str, list[str]]:
    """What differs in the evals and the config, by heading. What weakens the gate comes first."""
    change = report.change
    if not change:
        return {}
    edited = [case for case in change.cases if case.kind == "changed"]
    edited.sort(key=lambda case: not (case.removed_checks or case.altered_checks))
    lists = {
        "Loosened settings": [_setting(one) for one in change.settings if one.loosened],
        UNGUARDED_EDITS: [unguarded_edit(edit) for edit in change.unguarded_edits],
        "Accepted": list(_accepted(change)),
        "Removed": _skills_and_cases(change, "removed"),
        "Intended changes": [_intended(case) for case in change.intended],
        "Edited cases": [_edit(case) for case in edited],
        "Other changed settings": [_setting(one) for one in change.settings if not one.loosened],
        "Moved or renamed": [_move(skill) for skill in change.skills if skill.kind == "moved"],
        "Added": _skills_and_cases(change, "added"),
        "Failing before, too": [title(case) + _checks(case) for case in change.failing_before],
    }
    return {heading: _shortened(entries) for heading, entries in lists.items()}


def _shortened(entries: list[str]) -> list[str]:
    return [shorten(entry, _ENTRY_CHARACTERS) for entry in entries]


def _intended(case: CaseRecord) -> str:
    return f"{title(case)} passes as it is now written, and fails as the base has it{_checks(case)}"


def _checks(case: CaseRecord) -> str:
    asked = [check_in_words(case, name) for name in case.checks]
    return f": {'; '.join(asked)}" if asked else ""


def _setting(setting: SettingChange) -> str:
    return f"{setting.key} went from {setting.before} to {setting.now}"


def _accepted(change: Change) -> Iterator[str]:
    """Each accepted failure, and then each acceptance that was not needed."""
    by_name = {acceptance.name: acceptance for acceptance in change.accepted}
    for case in change.accepted_failures:
        name = f"{title(case)} {AS_THE_BASE_HAS_IT}" if case.loosened else title(case)
        passed = f"passed {case.passed} of {count(case.runs, 'run')}"
        yield f"By {_source(by_name[case.accepted_by])}: {name} {passed}{_checks(case)}"
    needed = {case.accepted_by for case in change.accepted_failures}
    for acceptance in change.accepted:
        if acceptance.name not in needed:
            yield f"By {_source(acceptance)}: {acceptance.name}, in which nothing failed"


def _source(acceptance: Acceptance) -> str:
    return f"commit {acceptance.commit[:7]}" if acceptance.commit else "--accept"


def _skills_and_cases(change: Change, kind: str) -> list[str]:
    skills = [skill for skill in change.skills if skill.kind == kind]
    lines = [f"the skill {skill.skill_name} ({skill.path})" for skill in skills]
    return lines + [_case_title(case) for case in change.cases if case.kind == kind]


def _move(skill: SkillChange) -> str:
    old_name = skill.old_name or skill.skill_name
    return f"{skill.skill_name} ({skill.path}) was {old_name} ({skill.old_path or skill.path})"


def _edit(case: CaseChange) -> str:
    clauses = []
    if case.old_name:
        clauses.append(f"was named '{case.old_name}'")
    checks = {
        "no longer checks": case.removed_checks,
        "now checks": case.added_checks,
        "changed what lies behind the check": case.altered_checks,
    }
    clauses += [f"{label}: {', '.join(words)}" for label, words in checks.items() if words]
    if case.changed_keys:
        clauses.append(f"changed its {', '.join(case.changed_keys)}")
    return f"{_case_title(case)} {'; '.join(clauses)}".rstrip()


def _case_title(case: CaseChange) -> str:
    return f"{case.skill_name} :: {case.case_name}"
