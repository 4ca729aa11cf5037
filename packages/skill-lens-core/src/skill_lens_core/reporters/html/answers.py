"""The first screen's answers to a reviewer: did it get worse, where, and why."""

from collections import Counter

from msgspec.structs import replace

from skill_lens_core.models.report import Confirmation, Delta, RunReport
from skill_lens_core.reporters import blame
from skill_lens_core.reporters.confirmed import Kind
from skill_lens_core.reporters.figures import capitalised
from skill_lens_core.reporters.html.cases import CaseRuns, View
from skill_lens_core.reporters.verdicts import failure_counts
from skill_lens_core.text import count

_CASES_NAMED = 4
REASONS_GIVEN = 3
_EXCUSED = ("accepted", "failed before too", "intended")


def answers(report: RunReport, cases: list[CaseRuns]) -> View | None:
    """The three answers. A map of coverage, and a run of nothing, have none."""
    if report.coverage or not cases:
        return None
    failing = [(index, case) for index, case in enumerate(cases) if _counts_as_failing(case)]
    failing.sort(key=lambda entry: (not entry[1].confirmed, entry[1].change))
    faulty = [case for _, case in failing]
    if report.delta or report.confirmation or any(case.confirmed for case in faulty):
        question, answer = "Did it get worse?", _whether_worse(report, cases, faulty)
    else:
        question, answer = "Did anything fail?", _whether_failed(report, cases, faulty)
    has_a_drop = any(case.confirmed or case.change < 0 for case in faulty)
    named = failing[:_CASES_NAMED]
    hidden = len(failing) - len(named)
    evidence = dict.fromkeys(case.why for _, case in named if case.why)
    return {
        "question": question,
        "answer": answer,
        "whereQuestion": "Where?" if has_a_drop or not report.delta else "What fails?",
        "where": [{"index": index, "counts": _counts(report, case)} for index, case in named],
        "more": f"… and {count(hidden, 'more case')}" if hidden else "",
        "causes": _shared_causes(faulty) or _routing_mistakes(report),
        "evidence": list(evidence)[:REASONS_GIVEN],
    }


def finding(report: RunReport, case: CaseRuns) -> View:
    """What an open case says first, if its failure was confirmed: its counts and its causes."""
    if not case.confirmed:
        return {}
    return {"finding": [{"text": f"It {_counts(report, case)}."}, *_causes(case)]}


def _counts_as_failing(case: CaseRuns) -> bool:
    if case.label in _EXCUSED:
        return False
    return bool(case.confirmed) or case.pair.treatment.passed < len(case.pair.treatment)


def _whether_failed(report: RunReport, cases: list[CaseRuns], failing: list[CaseRuns]) -> str:
    answer = f"Yes, {len(failing):,} of {count(len(cases), 'case')}." if failing else "No."
    if report.not_run:
        answer += f" {count(len(report.not_run), 'run')} did not finish."
    return f"{answer} With no baseline, this run cannot say whether anything got worse."


def _whether_worse(report: RunReport, cases: list[CaseRuns], failing: list[CaseRuns]) -> str:
    kinds = Counter(case.confirmed.kind for case in failing if case.confirmed)
    clauses = []
    if regressed := kinds["regressed"] + kinds["loosened"]:
        clauses.append(f"a drop in {count(regressed, 'case')}")
    if kinds["new"]:
        clauses.append(f"the failure of {count(kinds['new'], 'new or edited case')}")
    if clauses:
        return f"Yes. Further runs confirmed {' and '.join(clauses)}."
    if report.delta and (obstacle := _why_not_compared(report, report.delta)):
        return f"That is not known, as {obstacle}."
    if report.confirmation:
        return _unconfirmed(report, report.confirmation)
    if dropped := sum(case.change < 0 for case in failing):
        untested = "That may be chance; `--min-delta 0` adds runs to test it."
        return f"Perhaps. {count(dropped, 'case')} passed less often than the baseline. {untested}"
    if any(case.change < 0 for case in cases):
        return "No, apart from what was accepted or intended."
    return "No. No case passed less often than the baseline."


def _why_not_compared(report: RunReport, delta: Delta) -> str:
    if report.interrupted:
        return "the run was interrupted"
    return delta.caveat or ("" if delta.comparable_cases else "no case could be compared")


def _unconfirmed(report: RunReport, confirmation: Confirmation) -> str:
    if any(skill.unsettled for skill in confirmation.skills):
        return "Perhaps. The runs ended before a suspected change was settled."
    if report.change and (report.change.accepted_failures or report.change.intended):
        return "No drop was confirmed, apart from what was accepted or intended."
    if confirmation.verdict == "improved":
        return "No drop was confirmed, and a gain was."
    return "No drop was confirmed, though these runs cannot rule one out."


def _counts(report: RunReport, case: CaseRuns) -> str:
    """How often the case passed, as in `passed 1 of 3 runs`."""
    if failure := case.confirmed:
        # The row's name says if it is the base's form, and "Why?" names the checks.
        kind: Kind = "new" if failure.kind == "new" else "regressed"
        counts = failure_counts(kind, replace(failure.case, checks=[]), report)
        return f"{counts}, counting confirmation runs" if case.confirmation_runs else counts
    runs, baseline = case.pair.treatment, case.pair.control
    counts = f"passed {runs.passed} of {count(len(runs), 'run')}"
    if errored := len(runs) - len(runs.scored):
        counts += f" ({errored:,} errored)"
    if baseline.scored:
        counts += f", and the baseline {baseline.passed} of {len(baseline.scored)}"
    return counts


def _causes(case: CaseRuns) -> list[View]:
    """Each hunk that broke the case or, if none was found, what is known of the cause."""
    if not case.confirmed:
        return []
    if not case.blame or not case.blame.hunks:
        return [{"text": text} for text in blame.causes(case.confirmed.case, case.blame)]
    role = "one of several causes that act together" if case.blame.together else "the cause"
    return [
        {
            "text": capitalised(f"{role} is `{hunk.file}:{hunk.line}` ({hunk.change})"),
            "line": blame.quoted(hunk),
        }
        for hunk in case.blame.hunks
    ]


def _routing_mistakes(report: RunReport) -> list[View]:
    wrong = report.routing.wrong_cells if report.routing else []
    return [{"text": capitalised(cell.mistake)} for cell in wrong[:REASONS_GIVEN]]


def _shared_causes(cases: list[CaseRuns]) -> list[View]:
    """Each cause once, with the one that breaks most cases first."""
    causes = [cause for case in cases for cause in _causes(case)]
    by_text = {cause["text"]: cause for cause in causes}
    commonest = Counter(cause["text"] for cause in causes).most_common()
    shown = []
    for text, broken in commonest[:REASONS_GIVEN]:
        label = f"{text}, for {count(broken, 'case')}" if len(cases) > 1 else text
        shown.append(by_text[text] | {"text": label})
    if hidden := len(commonest) - len(shown):
        shown.append({"text": f"… and {hidden:,} more, under Blame in the notes"})
    return shown
