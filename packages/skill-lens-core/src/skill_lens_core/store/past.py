"""Read a past run's report, or the history of them all."""

import os
from collections.abc import Sequence
from pathlib import Path

from skill_lens_core.errors import UserError
from skill_lens_core.models.history import History
from skill_lens_core.models.report import RunReport
from skill_lens_core.models.settings import DEFAULT_STORE
from skill_lens_core.store.store import Store


def stored_report(
    run: int | None = None, store: str | os.PathLike[str] = DEFAULT_STORE
) -> RunReport:
    """The report of that run, or of the latest."""
    with Store.existing(Path(store)) as opened:
        return opened.report(run)


def stored_history(
    skills: str | Sequence[str] = (),
    store: str | os.PathLike[str] = DEFAULT_STORE,
    *,
    last: int = 10,
) -> History:
    """The history of these skills, or of all, with the `last` whole runs of each on each target."""
    if last < 1:
        raise UserError(f"last: must be 1 or more, not {last}")
    with Store.existing(Path(store)) as opened:
        return opened.history.history([skills] if isinstance(skills, str) else skills, last)
