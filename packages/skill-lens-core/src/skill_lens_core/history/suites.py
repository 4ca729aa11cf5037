"""Name a suite in a way that holds from run to run, which its label does not."""

from pathlib import Path

from skill_lens_core.models.settings import Settings
from skill_lens_core.models.skill import Suite
from skill_lens_core.planning.case_ids import ROUTING_SUFFIX, skill_label
from skill_lens_core.store.observations import ROUTING_SUITE, SuiteFacts
from skill_lens_core.store.places import Places
from skill_lens_core.text import well_formed


class SuiteNames:
    """Places skills in their repositories or, with none, from the directory of the store."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._places = Places(settings.store_directory or Path("store"))

    def repository_of(self, suite: Suite) -> Path | None:
        return self._places.repository_of(suite.skill.directory)

    def facts_of(self, suite: Suite) -> SuiteFacts:
        """With no commit, and no versions of the cases."""
        # A label holds the path as it was typed, and only if a namesake is in the same run.
        typed = well_formed(suite.skill.directory.as_posix())
        kind = self._places.of(self._settings.evals) if self._settings.evals else ""
        if self._settings.route or suite.label.endswith(ROUTING_SUFFIX):
            kind = f"{ROUTING_SUITE} {kind}".strip()
        return SuiteFacts(
            skill_name=skill_label(suite.label).removesuffix(f" ({typed})"),
            path=self._places.of(suite.skill.directory),
            suite=kind,
            cases={case.name: "" for case in suite.cases},
            blocked={case.name for case in suite.cases if case.blocked},
        )
