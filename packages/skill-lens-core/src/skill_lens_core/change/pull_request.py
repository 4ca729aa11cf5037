"""The settings of `skill-lens pr`: its base, and the defaults that it has in place of `run`'s."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from skill_lens_core.errors import UserError
from skill_lens_core.git.pull_request import find_base
from skill_lens_core.git.repository import GitError, Repository
from skill_lens_core.loading.config import blame_setting, override
from skill_lens_core.models.settings import Settings

PULL_REQUEST_DEFAULTS: dict[str, Any] = {"min_delta": 0.0, "min_pass_rate": 0.0}


async def for_a_pull_request(settings: Settings, paths: list[Path]) -> Settings:
    """The settings with the base found, and with defaults that only a regression fails."""
    if "min_delta" in settings.overridden and (settings.min_delta or 0) > 0:
        message = "pr asks that nothing got worse; to ask for a gain, use `run --baseline-ref`"
        raise UserError(blame_setting(settings, ("min_delta",), message))
    if settings.baseline_model and "baseline_model" in settings.overridden:
        raise UserError("baseline_model: `pr` compares with the base commit's own model")
    unset = PULL_REQUEST_DEFAULTS.keys() - settings.model_fields_set
    settings = settings.model_copy(update={key: PULL_REQUEST_DEFAULTS[key] for key in unset})
    # A gain that the config asks for is a question for `run`, against another baseline.
    settings = settings.model_copy(update={"min_delta": min(settings.min_delta or 0.0, 0.0)})
    is_named = settings.baseline_ref and "baseline_ref" in settings.overridden
    if is_named or (settings.baseline_ref and settings.config_path is None):
        return override(settings, {"baseline_ref": settings.baseline_ref})
    return override(settings, {"baseline_ref": await _base_for(paths)})


async def _base_for(paths: list[Path]) -> str:
    place = next(filter(os.path.exists, paths), Path())
    try:
        repository = await Repository.outermost(place if place.is_dir() else place.parent)
    except GitError as error:
        raise UserError(f"pr compares with a commit, but {error}") from None
    return await find_base(repository, os.environ)


async def ignored_places(paths: list[Path]) -> set[str]:
    """What git ignores under the paths, such as a worktree, which is no part of a pull request.

    Under a path that is ignored itself, such as a build's output, everything counts.
    """
    ignored = "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
    places: set[str] = set()
    for directory in filter(os.path.isdir, paths):
        # The comparison reports a directory that is in no repository.
        with suppress(GitError):
            names = await Repository(directory).fields(*ignored)
            places.update(os.path.abspath(directory / name) for name in names)
    return places
