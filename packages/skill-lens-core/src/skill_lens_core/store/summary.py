"""Describe a store from outside a run, for the `store` and `doctor` commands."""

import os
from pathlib import Path
from typing import NamedTuple

from skill_lens_core.environment.kept import kept_environments, kept_images
from skill_lens_core.errors import Problem
from skill_lens_core.store.database import FILE_NAME
from skill_lens_core.store.store import PastRun, Store


class StoreSummary(NamedTuple):
    size_bytes: int
    rows_by_table: dict[str, int]
    runs: list[PastRun]
    """The latest of its `reports`."""
    reports: int
    pruned_reports: int
    notices: list[Problem]
    environment_sizes: list[int]
    """The bytes in each environment that is kept for this user."""
    image_sizes: list[int]
    """The same for each unpacked image."""


class StoreLocation(NamedTuple):
    has_store: bool
    unwritable: Path | None
    """The file or directory that keeps a run from writing the store, if any."""


def summarise_store(directory: Path, *, prune_before: float | None = None) -> StoreSummary:
    """What the store holds, after any pruning. Raises UserError if there is no store."""
    with Store.existing(directory) as store:
        reports_before = store.count_reports()
        if prune_before is not None:
            store.prune(prune_before, shrink=True)
            kept_environments().prune(prune_before)
            kept_images().prune(prune_before)
        rows_by_table = store.counts()
        runs, reports = store.runs(), store.count_reports()
    size = sum(file.stat().st_size for file in directory.glob("*.sqlite3*"))
    environments, images = kept_environments().sizes(), kept_images().sizes()
    pruned = reports_before - reports
    return StoreSummary(
        size, rows_by_table, runs, reports, pruned, store.notices, environments, images
    )


def check_store_location(directory: Path) -> StoreLocation:
    """Whether a store is in `directory`, and whether a run could write there. Creates nothing."""
    file = directory.absolute() / FILE_NAME
    nearest = next(path for path in (file, *file.parents) if os.path.lexists(path))
    has_store = nearest == file
    right_kind = not os.path.isdir(file) if has_store else os.path.isdir(nearest)
    writable = right_kind and os.access(nearest, os.W_OK)
    return StoreLocation(has_store, unwritable=None if writable else nearest)
