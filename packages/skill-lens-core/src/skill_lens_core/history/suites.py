"""Name a suite in a way that holds from run to run, which its label does not."""

import os
from functools import cache
from pathlib import Path

from skill_lens_core.loading.repository import repository_root
from skill_lens_core.models.settings import Settings
from skill_lens_core.models.skill import Suite
from skill_lens_core.planning.case_ids import ROUTING_SUFFIX, skill_label
from skill_lens_core.store.observations import ROUTING, SuiteFacts
from skill_lens_core.text import well_formed


class SuiteNames:
    """Places skills in their repositories or, with none, from the directory of the store."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._home = Path(os.path.realpath(settings.store_directory or "store")).parent
        self._repository_around = cache(repository_root)
        self._real = cache(Path.resolve)

    def repository_of(self, suite: Suite) -> Path | None:
        return self._repository_of(self._real(suite.skill.directory))

    def facts_of(self, suite: Suite) -> SuiteFacts:
        """With no commit, and no versions of the cases."""
        # A label holds the path as it was typed, and only if a namesake is in the same run.
        typed = well_formed(suite.skill.directory.as_posix())
        kind = self._place(self._settings.evals) if self._settings.evals else ""
        if self._settings.route or suite.label.endswith(ROUTING_SUFFIX):
            kind = f"{ROUTING} {kind}".strip()
        return SuiteFacts(
            skill_name=skill_label(suite.label).removesuffix(f" ({typed})"),
            path=self._place(suite.skill.directory),
            suite=kind,
            cases={case.name: "" for case in suite.cases},
            blocked={case.name for case in suite.cases if case.blocked},
        )

    def _place(self, path: Path) -> str:
        real = self._real(path)
        return Path(os.path.relpath(real, self._repository_of(real) or self._home)).as_posix()

    def _repository_of(self, real: Path) -> Path | None:
        # Most skills share their parent, so that is searched only once.
        return real if os.path.exists(real / ".git") else self._repository_around(real.parent)
