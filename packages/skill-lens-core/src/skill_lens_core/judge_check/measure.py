"""Ask each judge about labelled work, and count where it disagrees."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from math import fsum

from msgspec.structs import replace

from skill_lens_core.comparison.summary import rate_interval
from skill_lens_core.errors import UserError
from skill_lens_core.execution.redaction import MaskingJudge
from skill_lens_core.grading.asking import ask_judge
from skill_lens_core.grading.judge import as_configured
from skill_lens_core.grading.unshown import why_ungradable
from skill_lens_core.metering.meter import Meter
from skill_lens_core.metering.pacing import Pacer
from skill_lens_core.metering.spend import CeilingReached, Spend, round_usd
from skill_lens_core.models.judge_check import (
    Disagreement,
    ErrorRate,
    JudgeFigures,
    JudgeReport,
    LabelledWork,
)
from skill_lens_core.models.results import JudgeVerdict
from skill_lens_core.models.settings import Settings
from skill_lens_core.plugin.protocols import Preflight
from skill_lens_core.plugin.registration import Plugin
from skill_lens_core.secrets import Secrets


async def measure(
    judges: Mapping[str, Plugin], items: Sequence[LabelledWork], settings: Settings
) -> JudgeReport:
    """The judges share one ceiling, and each takes an item before any takes the next."""
    private = frozenset({os.getcwd(), os.path.realpath(os.path.expanduser("~"))})
    for judge in judges.values():
        await judge.preflight(Preflight(suites=(), private_places=private))
        if settings.max_spend_usd is not None and (reason := await judge.unpriced()):
            raise UserError(f"max_spend_usd cannot be enforced: {reason}")
        await judge.connect()
    spend = Spend(settings.max_spend_usd)
    pacer = Pacer(
        settings.concurrency, min(one.capabilities.most_at_once for one in judges.values())
    )

    async def ask(name: str, item: LabelledWork) -> JudgeVerdict:
        judge = MaskingJudge(judges[name], Secrets(judges[name].exposed_secrets() or {}))
        meter = Meter(spend, pacer)
        try:
            async with meter.item(name):
                verdict = await ask_judge(as_configured(judge, settings), item.request)
                meter.charge_up_to(verdict.cost_usd or 0.0)
        except CeilingReached:
            return JudgeVerdict(error="the spend ceiling was reached", cost_usd=meter.charged)
        return replace(verdict, error=verdict.error or why_ungradable(item.request, verdict))

    tasks = [asyncio.create_task(ask(name, item)) for item in items for name in judges]
    try:
        answers = await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    verdicts = {name: answers[place :: len(judges)] for place, name in enumerate(judges)}
    figures = [_figures(name, items, own) for name, own in verdicts.items()]
    return JudgeReport(judges=figures, disagreements=_disagreements(items, verdicts))


def _figures(
    name: str, items: Sequence[LabelledWork], verdicts: list[JudgeVerdict]
) -> JudgeFigures:
    wrong_by_label: dict[bool, list[bool]] = {False: [], True: []}
    wrong_by_control: dict[str, list[bool]] = {}
    for item, verdict in zip(items, verdicts, strict=True):
        for check in verdict.checks if verdict.error is None else ():
            if (label := item.labels.get(check.id)) is not None:
                wrong_by_label[label].append(check.passed != label)
                if item.control:
                    wrong_by_control.setdefault(item.control, []).append(check.passed != label)
    graded = sum(map(len, wrong_by_label.values()))
    return JudgeFigures(
        judge=name,
        false_passes=_rate(wrong_by_label[False]),
        false_fails=_rate(wrong_by_label[True]),
        by_control={kind: _rate(wrong) for kind, wrong in wrong_by_control.items()},
        ungraded=sum(len(item.labels) for item in items) - graded,
        error=next((verdict.error for verdict in verdicts if verdict.error), ""),
        cost_usd=round_usd(fsum(verdict.cost_usd or 0.0 for verdict in verdicts)),
        cost_note=next((verdict.cost_note for verdict in verdicts if verdict.cost_note), ""),
    )


def _rate(wrong: list[bool]) -> ErrorRate:
    return ErrorRate(
        wrong=sum(wrong), of=len(wrong), interval=rate_interval(sum(wrong), len(wrong))
    )


def _disagreements(
    items: Sequence[LabelledWork], verdicts: Mapping[str, list[JudgeVerdict]]
) -> list[Disagreement]:
    found = []
    for place, item in enumerate(items):
        for check_id, label in item.labels.items():
            evidence = {}
            for name, own in verdicts.items():
                for check in own[place].checks if own[place].error is None else ():
                    if check.id == check_id and check.passed != label:
                        evidence[name] = check.evidence
            if evidence:
                statement = item.request.statements[check_id]
                found.append(
                    Disagreement(
                        name=item.name, statement=statement, label=label, evidence=evidence
                    )
                )
    return sorted(found, key=lambda one: (-len(one.evidence), one.label))
