"""A coverage map in LCOV's tracefile format, which editors and coverage services show."""

from collections import defaultdict

from skill_lens_core.errors import UserError
from skill_lens_core.models.report import RunReport
from skill_lens_core.plugin.report_options import ReportOptions
from skill_lens_core.reporters.escaping import one_line


def render(report: RunReport, options: ReportOptions) -> str:
    """Each line of a passage counts the cases that guard it, on the target that has fewest."""
    if report.coverage is None:
        raise UserError("only `skill-lens coverage` has an LCOV report")
    files: dict[str, dict[int, int]] = defaultdict(dict)
    for skill in report.coverage.skills:
        for passage in skill.passages:
            cases = len({(case.skill_name, case.case_name) for case in passage.guarded_by})
            counts = files[passage.file]
            for first, last in passage.lines:
                for line in range(first, last + 1):
                    counts[line] = min(cases, counts.get(line, cases))
    return "".join(_record(file, counts) for file, counts in files.items())


def _record(file: str, counts: dict[int, int]) -> str:
    lines = ["TN:", f"SF:{one_line(file)}"]
    lines += [f"DA:{line},{cases}" for line, cases in sorted(counts.items())]
    lines += [f"LF:{len(counts)}", f"LH:{sum(map(bool, counts.values()))}", "end_of_record"]
    return "\n".join(lines) + "\n"
