"""The candidate's outcomes, gathered by case and runner."""

from collections import defaultdict
from dataclasses import dataclass

from skill_lens_core.models.report import ArmStats, CaseDelta, Group, RunReport
from skill_lens_core.models.results import BASELINE, CANDIDATE, ItemId, Outcome
from skill_lens_core.plugin.report_options import ReportOptions
from skill_lens_core.reporters.excerpt import excerpt

VERDICTS = {"passed": "PASS", "failed": "FAIL", "errored": "ERROR"}


@dataclass(frozen=True, slots=True)
class CaseRow:
    """Every repetition of one case on one runner."""

    outcomes: list[Outcome]
    compared: CaseDelta | None

    @property
    def title(self) -> str:
        return title(self.outcomes[0])

    @property
    def verdict(self) -> str:
        statuses = {outcome.status for outcome in self.outcomes}
        return VERDICTS[next(s for s in ("errored", "failed", "passed") if s in statuses)]

    def explain(self, options: ReportOptions) -> str:
        """The excerpts, with those that repetitions share shown once."""
        if len(self.outcomes) == 1:
            return excerpt(self.outcomes[0], options)
        runs = defaultdict(list)
        for outcome in self.outcomes:
            if text := excerpt(outcome, options):
                runs[text].append(str(outcome.repeat_index + 1))
        return "\n".join(
            f"{'run' if len(numbers) == 1 else 'runs'} {', '.join(numbers)}:\n{indent(text, 2)}"
            for text, numbers in runs.items()
        )


def candidates(report: RunReport) -> list[Outcome]:
    return [outcome for outcome in report.outcomes if outcome.arm == CANDIDATE]


def case_rows(report: RunReport) -> list[CaseRow]:
    grouped = defaultdict(list)
    for outcome in candidates(report):
        grouped[_key(outcome)].append(outcome)
    compared = {_key(case): case for case in report.delta.cases} if report.delta else {}
    return [CaseRow(outcomes, compared.get(key)) for key, outcomes in grouped.items()]


def title(item: Group | ItemId) -> str:
    return f"{item.skill_name} :: {item.case_name} ({item.runner})"


def item_title(item: ItemId, report: RunReport) -> str:
    arm = " [baseline]" if item.arm == BASELINE else ""
    return f"{title(item)}{arm}{run_suffix(item, report)}"


def run_suffix(item: ItemId, report: RunReport) -> str:
    if report.confirmation and item.repeat_index >= report.repeat:
        return f" [confirmation {item.repeat_index - report.repeat + 1}]"
    return f" [run {item.repeat_index + 1}/{report.repeat}]" if report.repeat > 1 else ""


def fraction(arm: ArmStats | None) -> str:
    if arm is None:
        return "not run"
    scored = f"{arm.passed}/{arm.runs - arm.errored}"
    return f"{scored} (+{arm.errored} errored)" if arm.errored else scored


def indent(text: str, width: int) -> str:
    margin = " " * width
    return margin + text.replace("\n", f"\n{margin}")


def _key(item: Group | ItemId) -> tuple[str, str, str]:
    return item.skill_name, item.case_name, item.runner
