"""Checks on what the runner used. A limit that could not be measured never holds."""

from msgspec.structs import replace

from skill_lens_core.metering.spend import dollars
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.results import Check, EvalScore, RunResult


class BudgetEvaluator:
    name = "budget"

    async def evaluate(self, case: EvalCase, result: RunResult) -> EvalScore:
        checks, unmeasured = [], 0
        for key, used, note in (
            ("max_tokens", result.tokens, result.usage_note),
            ("max_cost_usd", result.uncached_cost_usd, result.cost_note),
            ("max_latency_ms", result.latency_ms, ""),
        ):
            if (limit := getattr(case.budget, key, None)) is None:
                continue
            if used is None or note:
                checks.append(Check(key, False, f"not measured: {note or 'no figure reported'}"))
                unmeasured += 1
            else:
                evidence = f"used {used:,.7g} of {limit:,.7g}"
                if key == "max_cost_usd" and result.cache_savings_usd:
                    evidence += ", at prices with no prompt cache"
                checks.append(Check(key, dollars(used) <= limit, evidence))
        if result.stopped_by == "max_requests":
            checks.append(Check("max_requests", False, result.stop_note))
        score = EvalScore.of(self.name, checks)
        if not unmeasured:
            return score
        held = sum(check.passed for check in checks)
        return replace(score, score=held / max(len(checks) - unmeasured, 1))
