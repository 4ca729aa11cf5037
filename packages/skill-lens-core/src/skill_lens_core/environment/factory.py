"""The one place that decides which kind of environment a case gets."""

from skill_lens_core.environment.base import Environment
from skill_lens_core.environment.local import LocalEnvironment
from skill_lens_core.environment.scripts import ScriptSandbox
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.settings import Settings


def environment_for(
    case: EvalCase, settings: Settings, sandbox: ScriptSandbox | None = None
) -> Environment:
    """The case's environment, not yet opened. It needs `sandbox` only to run commands."""
    return LocalEnvironment(case, settings, sandbox)
