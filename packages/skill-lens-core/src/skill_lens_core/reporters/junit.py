"""JUnit XML for the candidate arm. It is never all green when the gate failed."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from skill_lens_core.comparison.phrases import CUT_SHORT
from skill_lens_core.models.report import RunReport
from skill_lens_core.models.results import CANDIDATE, ItemId
from skill_lens_core.plugin.report_options import ReportOptions
from skill_lens_core.reporters import routing, targets, usage, verdicts, wording
from skill_lens_core.reporters.blame import blame_by_row, blame_lines
from skill_lens_core.reporters.confirmed import ConfirmedFailure, confirmed_failures, excuses
from skill_lens_core.reporters.escaping import one_line, terminal_safe
from skill_lens_core.reporters.excerpt import denial, excerpt
from skill_lens_core.reporters.rows import candidates, failed_runs, indent, row_key, run_suffix

MESSAGE_CHARS = 1000
_ILLEGAL_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")

_Result = Literal["passed", "failure", "error", "skipped"]
"""Each but `passed` is the name of the element that JUnit puts inside the test case."""

_RESULT_OF: dict[str, _Result] = {"passed": "passed", "failed": "failure", "errored": "error"}
_CONFIRMED_NAMES = {
    "regressed": "(regressed)",
    "loosened": "(regressed, and the evals were loosened)",
    "new": "(new and failing)",
}


@dataclass(frozen=True, slots=True)
class _Test:
    """One `<testcase>`."""

    suite: str
    name: str
    result: _Result
    text: str
    milliseconds: float = 0.0


def render(report: RunReport, options: ReportOptions) -> str:
    tests = [
        *_outcome_tests(report, options),
        *_routing_tests(report),
        *_confirmed_tests(report, options),
        *_skipped_tests(report),
        *_whole_run_tests(report),
    ]
    all_green = not any(test.result in ("failure", "error") for test in tests)
    if report.gate.exit_code and all_green:
        tests.append(_Test("skill-lens", "gate", "failure", "\n".join(report.gate.reasons)))
    suites = defaultdict(list)
    for test in tests:
        suites[test.suite].append(test)

    root = Element("testsuites", _suite_attributes("skill-lens", tests))
    run_properties = dict(_properties(report))
    skill_properties = _flaky_and_broken(report)
    for name, suite_tests in suites.items():
        root.append(_suite(name, suite_tests, run_properties | skill_properties[name]))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _outcome_tests(report: RunReport, options: ReportOptions) -> Iterator[_Test]:
    excused = excuses(report)
    for outcome in candidates(report):
        text = excerpt(outcome, options)
        if not text:
            text = "\n".join(f"denied: {denial(denied)}" for denied in outcome.denials)
        name = _test_name(outcome, report)
        result = _RESULT_OF[outcome.status]
        if result == "failure" and (excuse := excused.get(row_key(outcome))):
            result, text = "skipped", f"{excuse}\n{text}"
        yield _Test(outcome.skill_name, name, result, text, outcome.latency_ms)


def _routing_tests(report: RunReport) -> Iterator[_Test]:
    """One test that holds the routing figures. It errors if a control skill did not load."""
    figures = report.routing
    if not figures:
        return
    no_limit = len(figures.matrix) + len(figures.catalogue)
    lines = list(routing.sentences(figures, no_limit))
    for table in routing.tables(figures, no_limit):
        lines.extend(routing.aligned(table))
    if all(control.fired for control in figures.controls):
        yield _Test("skill-lens", "routing", "passed", "\n".join(lines))
    else:
        yield _Test("skill-lens", "routing", "error", "\n".join(report.gate.reasons[:1] + lines))


def _confirmed_tests(report: RunReport, options: ReportOptions) -> Iterator[_Test]:
    """A failure for each skill's confirmed failures, since their runs have no test case here."""
    grouped: defaultdict[tuple[str, str], list[ConfirmedFailure]] = defaultdict(list)
    for failure in confirmed_failures(report):
        name = _CONFIRMED_NAMES[failure.kind] + _runner_suffix(failure.case.runner, report)
        grouped[failure.case.skill_name, name].append(failure)
    blamed, runs = blame_by_row(report), failed_runs(report)
    for (skill, name), failures in grouped.items():
        lines = [verdicts.failure_line(failure, report) for failure in failures]
        lines += blame_lines([failure.case for failure in failures], blamed)
        for failure in failures:
            if run := runs.get((row_key(failure.case), failure.kind == "loosened")):
                lines += [f"{run.case_name}:", indent(excerpt(run, options), 2)]
        yield _Test(skill, name, "failure", "\n".join(lines))


def _skipped_tests(report: RunReport) -> Iterator[_Test]:
    stopped_by = "interrupted" if report.interrupted else "spend ceiling reached"
    for item in report.not_run:
        if item.arm == CANDIDATE:
            yield _Test(item.skill_name, _test_name(item, report), "skipped", stopped_by)
    for reason, skills in wording.skipped_skills(report).items():
        for skill in skills:
            yield _Test(skill, f"({reason})", "skipped", reason)


def _whole_run_tests(report: RunReport) -> Iterator[_Test]:
    """Tests for what belongs to no case, such as an interrupt or the spend ceiling."""
    reasons = "\n".join(report.gate.reasons)
    if report.interrupted:
        yield _Test("skill-lens", "interrupted", "error", reasons)
        return
    if report.shard:
        yield _Test("skill-lens", "gate", "skipped", reasons)
        return
    if not candidates(report) and not report.gate.passed and not wording.needed_no_case(report):
        yield _Test("skill-lens", "no eval cases ran", "error", reasons)
    cut_short = report.not_run or CUT_SHORT in reasons
    if report.spend_ceiling and (cut_short or report.spend_ceiling.unpriced):
        text = f"the spend ceiling failed the gate\n{reasons}"
        yield _Test("skill-lens", "spend ceiling", "error", text)


def _test_name(item: ItemId, report: RunReport) -> str:
    return item.case_name + _runner_suffix(item.runner, report) + run_suffix(item, report)


def _runner_suffix(runner: str, report: RunReport) -> str:
    return f" ({runner})" if len(report.runners) > 1 else ""


def _suite_attributes(name: str, tests: list[_Test]) -> dict[str, str]:
    results = Counter(test.result for test in tests)
    return {
        "name": _attribute(name),
        "tests": str(len(tests)),
        "failures": str(results["failure"]),
        "errors": str(results["error"]),
        "skipped": str(results["skipped"]),
        "time": _seconds(sum(test.milliseconds for test in tests)),
    }


def _suite(name: str, tests: list[_Test], properties: dict[str, str]) -> Element:
    suite = Element("testsuite", _suite_attributes(name, tests))
    if properties:
        parent = SubElement(suite, "properties")
        for key, value in properties.items():
            SubElement(parent, "property", name=f"skill-lens.{key}", value=_attribute(value))
    suite.extend(map(_testcase, tests))
    if scripted := properties.get("scripted"):
        SubElement(suite, "system-out").text = _text(scripted)
    return suite


def _properties(report: RunReport) -> Iterator[tuple[str, str]]:
    if report.headline:
        yield "headline", report.headline
    for target in report.targets:
        if model := targets.model_and_settings(target, report):
            yield f"model.{targets.label(target, report)}", model
    heading, *rows = targets.table(report) or [[]]
    for name, *cells in rows:
        figures = (
            f"{title}: {cell}" for title, cell in zip(heading[1:], cells, strict=True) if cell
        )
        yield f"target.{name}", " | ".join(figures)
    if confirmation := report.confirmation:
        yield "verdict", confirmation.verdict
        yield "confirmation", next(verdicts.confirmation(report))
    if report.summary.pass_rate_interval:
        yield "counts", wording.counts(report)
    if lines := list(verdicts.reliability(report)):
        yield "reliability", " | ".join(lines)
    if report.delta:
        yield "delta", next(wording.comparison(report))
    if report.scripted:
        yield "scripted", report.scripted
    if not report.gate.passed:
        yield "gate", report.gate.word
    if report.reuse.reused:
        yield "reuse", usage.reuse(report)
    if report.scripts:
        yield "scripts.sandbox", report.scripts.sandbox
        yield "scripts.detail", report.scripts.detail
    if report.products:
        yield "products", " | ".join(map(wording.product, report.products))


def _flaky_and_broken(report: RunReport) -> defaultdict[str, dict[str, str]]:
    """For each skill, the properties that name its flaky and its broken cases."""
    properties: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for kind, cases in ("flaky", report.flaky_cases), ("broken", report.broken_cases):
        names = defaultdict(list)
        for case in cases:
            names[case.skill_name].append(case.case_name + _runner_suffix(case.runner, report))
        for skill, case_names in names.items():
            properties[skill][kind] = " | ".join(case_names)
    return properties


def _testcase(test: _Test) -> Element:
    names = {"classname": _attribute(test.suite), "name": _attribute(test.name)}
    case = Element("testcase", names, time=_seconds(test.milliseconds))
    if test.result != "passed":
        text = _text(test.text)
        message = text.partition("\n")[0]
        if len(message) > MESSAGE_CHARS:
            message = f"{message[: MESSAGE_CHARS - 1]}…"
        SubElement(case, test.result, message=message).text = text
    elif test.text:
        SubElement(case, "system-out").text = _text(test.text)
    return case


def _seconds(milliseconds: float) -> str:
    return f"{milliseconds / 1000:.3f}"


def _text(text: str) -> str:
    return terminal_safe(_ILLEGAL_IN_XML.sub("", text))


def _attribute(text: str) -> str:
    return one_line(_ILLEGAL_IN_XML.sub("", text))
