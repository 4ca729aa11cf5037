"""Load suites as a run's settings ask."""

from collections.abc import Container, Iterable
from pathlib import Path

from skill_lens_core.loading.config import mapped_suites
from skill_lens_core.loading.suites import Loaded, Paths, load_suites
from skill_lens_core.models.settings import Settings


def private_files(settings: Settings, others: Iterable[Path] = ()) -> list[Path]:
    """The run's own files, which no agent may read."""
    files = [*settings.report_paths, *others, settings.config_path, settings.store_directory]
    return list(filter(None, files))


def load_for(
    paths: Paths, settings: Settings, private: Iterable[Path] = (), skipped: Container[str] = ()
) -> Loaded:
    return load_suites(
        paths,
        evals=settings.evals,
        mapped=mapped_suites(settings.suites, settings.config_path),
        private=private_files(settings, private),
        _skipped=skipped,
    )
