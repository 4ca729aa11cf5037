"""Keys that say whether a case or a skill has changed, apart from any one run."""

from collections.abc import Container

from skill_lens_core.cache.keys import StoreKeys
from skill_lens_core.environment.digests import FileDigests
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.results import ItemId
from skill_lens_core.models.settings import Settings
from skill_lens_core.models.skill import Skill
from skill_lens_core.planning.plan import WorkItem
from skill_lens_core.store.store import Key

_NO_ID = ItemId(skill_name="", case_name="", runner="")


class ContentKeys(StoreKeys):
    """The store's keys without the judge, the machine or an image's digest."""

    def __init__(
        self, private: Container[str], settings: Settings, digests: FileDigests | None = None
    ) -> None:
        super().__init__([], private, settings, judge="any", digests=digests)

    def of_run(self, item: WorkItem, agent: str, *, installs_plugins: bool) -> Key | None:
        """The key of the item under these settings, for a runner that reads only its inputs."""
        return self.of(
            item, agent, self._settings, reads_only_inputs=True, installs_plugins=installs_plugins
        )


def unnamed_item(skill: Skill, case: EvalCase, neighbours: tuple[Skill, ...]) -> WorkItem:
    """An item with no id, so that its key depends on no label or target."""
    return WorkItem(_NO_ID, skill, case, neighbours)
