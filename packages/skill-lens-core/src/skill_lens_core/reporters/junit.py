"""JUnit XML for the candidate arm. It is never all green when the gate failed."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from skill_lens_core.comparison.phrases import CUT_SHORT
from skill_lens_core.models.report import RunReport
from skill_lens_core.models.results import CANDIDATE, ItemId
from skill_lens_core.plugin.report_options import ReportOptions
from skill_lens_core.reporters import routing, verdicts, wording
from skill_lens_core.reporters.escaping import one_line, terminal_safe
from skill_lens_core.reporters.excerpt import denial, excerpt
from skill_lens_core.reporters.rows import candidates, run_suffix

MESSAGE_CHARS = 1000
_ILLEGAL_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_ELEMENTS = {"passed": "", "failed": "failure", "errored": "error"}


@dataclass(frozen=True, slots=True)
class _Test:
    suite: str
    name: str
    element: str
    """`failure`, `error`, `skipped`, or nothing for a pass."""
    text: str
    milliseconds: float = 0.0


def render(report: RunReport, options: ReportOptions) -> str:
    tests = [
        *_outcomes(report, options),
        *_routing(report),
        *_verdicts(report),
        *_skipped(report),
        *_run_errors(report),
    ]
    if report.gate.exit_code and not any(t.element in ("failure", "error") for t in tests):
        tests.append(_Test("skill-lens", "gate", "failure", "\n".join(report.gate.reasons)))
    suites = defaultdict(list)
    for test in tests:
        suites[test.suite].append(test)

    root = Element("testsuites", _totals("skill-lens", tests))
    properties, unsteady = dict(_properties(report)), _flaky_and_broken(report)
    root.extend(
        _suite(name, members, properties | unsteady[name]) for name, members in suites.items()
    )
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _outcomes(report: RunReport, options: ReportOptions) -> Iterator[_Test]:
    for outcome in candidates(report):
        element, text = _ELEMENTS[outcome.status], excerpt(outcome, options)
        text = text or "\n".join(f"denied: {denial(denied)}" for denied in outcome.denials)
        yield _Test(outcome.skill_name, _name(outcome, report), element, text, outcome.latency_ms)


def _routing(report: RunReport) -> Iterator[_Test]:
    if routed := report.routing:
        everything = len(routed.matrix) + len(routed.catalogue)
        tables = routing.tables(routed, everything)
        lines = [
            *routing.sentences(routed, everything),
            *(s for t in tables for s in routing.aligned(t)),
        ]
        blind = any(not control.fired for control in routed.controls)
        text = "\n".join([*report.gate.reasons[:blind], *lines])
        yield _Test("skill-lens", "routing", "error" if blind else "", text)


def _verdicts(report: RunReport) -> Iterator[_Test]:
    """A regression can be confirmed on runs that have no test case here, so it gets its own."""
    for skill in report.confirmation.skills if report.confirmation else ():
        if cases := skill.regressed_cases:
            runner = f" ({skill.runner})" if len(report.runners) > 1 else ""
            text = "\n".join(verdicts.changed(case, report) for case in cases)
            yield _Test(skill.skill_name, f"(regressed){runner}", "failure", text)


def _skipped(report: RunReport) -> Iterator[_Test]:
    for item in report.not_run:
        if item.arm == CANDIDATE:
            yield _Test(
                item.skill_name,
                _name(item, report),
                "skipped",
                "interrupted" if report.interrupted else "spend ceiling reached",
            )
    for reason, skills in wording.skipped_skills(report).items():
        yield from (_Test(skill, f"({reason})", "skipped", reason) for skill in skills)


def _run_errors(report: RunReport) -> Iterator[_Test]:
    reasons = "\n".join(report.gate.reasons)
    if report.interrupted:
        yield _Test("skill-lens", "interrupted", "error", reasons)
        return
    if report.shard:
        yield _Test("skill-lens", "gate", "skipped", reasons)
        return
    if not candidates(report) and not (report.unchanged_skills and report.gate.passed):
        yield _Test("skill-lens", "no eval cases ran", "error", reasons)
    cut = report.not_run or CUT_SHORT in reasons
    if report.spend_ceiling and (cut or report.spend_ceiling.unpriced):
        text = f"the spend ceiling failed the gate\n{reasons}"
        yield _Test("skill-lens", "spend ceiling", "error", text)


def _name(item: ItemId, report: RunReport) -> str:
    runner = f" ({item.runner})" if len(report.runners) > 1 else ""
    return f"{item.case_name}{runner}{run_suffix(item, report)}"


def _totals(name: str, tests: list[_Test]) -> dict[str, str]:
    elements = Counter(test.element for test in tests)
    return {
        "name": _attribute(name),
        "tests": str(len(tests)),
        "failures": str(elements["failure"]),
        "errors": str(elements["error"]),
        "skipped": str(elements["skipped"]),
        "time": _seconds(sum(test.milliseconds for test in tests)),
    }


def _suite(name: str, tests: list[_Test], properties: dict[str, str]) -> Element:
    suite = Element("testsuite", _totals(name, tests))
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
    if tested := report.confirmation:
        yield "verdict", tested.verdict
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
        yield "reuse", wording.reuse(report)
    if report.scripts:
        yield "scripts.sandbox", report.scripts.sandbox
        yield "scripts.detail", report.scripts.detail
    if report.products:
        yield "products", " | ".join(map(wording.product, report.products))


def _flaky_and_broken(report: RunReport) -> defaultdict[str, dict[str, str]]:
    """For each skill, the properties that name its own such cases."""
    properties: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for kind, cases in ("flaky", report.flaky_cases), ("broken", report.broken_cases):
        names = defaultdict(list)
        for case in cases:
            runner = f" ({case.runner})" if len(report.runners) > 1 else ""
            names[case.skill_name].append(case.case_name + runner)
        for skill, own in names.items():
            properties[skill][kind] = " | ".join(own)
    return properties


def _testcase(test: _Test) -> Element:
    names = {"classname": _attribute(test.suite), "name": _attribute(test.name)}
    case = Element("testcase", names, time=_seconds(test.milliseconds))
    if test.element:
        text = _text(test.text)
        message = text.partition("\n")[0]
        if len(message) > MESSAGE_CHARS:
            message = f"{message[: MESSAGE_CHARS - 1]}…"
        SubElement(case, test.element, message=message).text = text
    elif test.text:
        SubElement(case, "system-out").text = _text(test.text)
    return case


def _seconds(milliseconds: float) -> str:
    return f"{milliseconds / 1000:.3f}"


def _text(text: str) -> str:
    return terminal_safe(_ILLEGAL_IN_XML.sub("", text))


def _attribute(text: str) -> str:
    return one_line(_ILLEGAL_IN_XML.sub("", text))
