"""Read a past run's report."""

import os
from pathlib import Path

from skill_lens_core.models.report import RunReport
from skill_lens_core.models.settings import DEFAULT_STORE
from skill_lens_core.store.store import Store


def stored_report(
    run: int | None = None, store: str | os.PathLike[str] = DEFAULT_STORE
) -> RunReport:
    """The report of that run, or of the latest."""
    with Store.existing(Path(store)) as opened:
        return opened.report(run)
