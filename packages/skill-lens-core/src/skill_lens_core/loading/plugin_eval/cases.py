"""Turn one case directory into an eval case."""

from pathlib import Path

from skill_lens_core.loading.findings import Findings
from skill_lens_core.loading.plugin_eval.layout import CASE_FILE, PROMPT_FILE
from skill_lens_core.models.case import EvalCase, WorkspaceSpec


def read_plugin_case(directory: Path, findings: Findings) -> EvalCase:
    file = directory / (PROMPT_FILE if (directory / PROMPT_FILE).exists() else CASE_FILE)
    return EvalCase(
        name=directory.name,
        mode="offered",
        workspace=WorkspaceSpec(),
        file=file,
        blocked="its graders are not read; run it with `claude plugin eval`",
    )
