"""The `file-produced` assertion."""

from collections.abc import Iterator

from skill_lens_core.matching.globs import glob_matches
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.checks import FileAssertion
from skill_lens_core.models.conditions import CannotGrade, FinishedRun, Verdict


class FileProduced(FileAssertion):
    """The workspace holds the file that `file` or `file_glob` names."""

    def mistakes(self, case: EvalCase) -> Iterator[str]:
        if case.workspace is None:
            return
        for path in (*case.workspace.files, *(file.target for file in case.inputs)):
            if path == self.file or glob_matches(self.file_glob or [], path):
                fault = f"the workspace already holds {path!r}, so this proves nothing"
                yield f"{fault}; check the file's content instead"

    async def grade(self, run: FinishedRun) -> Verdict:
        path = run.find_file(self.file, self.file_glob)
        if run.existed(path):
            raise CannotGrade(f"setup made {path!r}, so this proves nothing; check its content")
        return Verdict(True, f"{path!r} exists")
