"""The graders of `claude plugin eval`, under any runner."""

from skill_lens_core.grading.graders.evaluator import GraderEvaluator
from skill_lens_core.grading.graders.needs import why_ungradable

__all__ = ["GraderEvaluator", "why_ungradable"]
