"""The `file-produced` assertion."""

from collections.abc import Iterator
from typing import Self

from pydantic import model_validator

from skill_lens_core.matching.globs import glob_matches
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.checks import Assertion
from skill_lens_core.models.conditions import FinishedRun, Verdict


class FileProduced(Assertion):
    """The workspace holds the file that `file` or `file_glob` names."""

    @model_validator(mode="after")
    def _names_a_file(self) -> Self:
        if not self.reads_file:
            raise ValueError(f"{self.kind} needs `file` or `file_glob`")
        return self

    def mistakes(self, case: EvalCase) -> Iterator[str]:
        if case.workspace is None:
            return
        for path in (*case.workspace.files, *(file.target for file in case.inputs)):
            if path == self.file or glob_matches(self.file_glob or [], path):
                fault = f"the workspace already holds {path!r}, so this proves nothing"
                yield f"{fault}; check the file's content instead"

    async def grade(self, run: FinishedRun) -> Verdict:
        path = run.find_file(self.file, self.file_glob)
        return Verdict(True, f"{path!r} exists")
