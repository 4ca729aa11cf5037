"""Read `skill-lens.toml`, and lay flags over it."""

import os
import re
import tomllib
from functools import partial
from pathlib import Path
from typing import Any

from skill_lens_core.errors import Problem, Problems, UserError
from skill_lens_core.loading.parsing.located import Location, describe
from skill_lens_core.loading.parsing.text import pasting_slip, read_text
from skill_lens_core.loading.parsing.validation import Model, validate
from skill_lens_core.models.settings import Config, Settings, SuiteSettings

CONFIG_NAME = "skill-lens.toml"
_BASELINE_KEYS = ("baseline", "baseline_ref", "baseline_model")
_FLAGS = {
    "default_runner": "--runner",
    "max_spend_usd": "--max-spend",
    "models": "--model",
    "tags": "--tag",
    "tasks": "--task",
    **{
        key: "--" + key.replace("_", "-")
        for key in (
            *("model", "base_url", "judge", "judge_model", "min_pass_rate", "min_delta"),
            *("baseline", "baseline_ref", "repeat", "concurrency", "product_sandbox"),
            *("max_age", "changed_since", "alpha", "max_extra_runs", "shard", "cluster"),
            *("delta_metric", "accept", "baseline_model", "reasoning_effort", "service_tier"),
        )
    },
}


def load_settings(config: str | os.PathLike[str] | None = None, **overrides: Any) -> Settings:
    """Settings from `config`, or else the nearest `skill-lens.toml`, under `overrides`."""
    path = Path(config) if config is not None else _nearest_config()
    settings, problems = Settings(config_is_the_nearest=config is None), Problems()
    if path is not None:
        with problems.collect():
            settings = settings.model_copy(update={**read_config(path), "config_path": path})
    with problems.collect():
        settings = override(settings, overrides)
    problems.raise_any()
    return settings


def read_config(path: Path) -> dict[str, Any]:
    """The keys that a config file sets, validated. Raises UserError."""
    return _given(validate(Config, _read_toml(path), partial(_blame_file, path)))


def override(settings: Settings, overrides: dict[str, Any]) -> Settings:
    given = _given(validate(Settings, _with_one_model(overrides), _blame_flag))
    if given.keys() & set(_BASELINE_KEYS):
        # These keys make one choice, so a flag for any of them replaces them all.
        given = dict.fromkeys(_BASELINE_KEYS, "") | given
    return settings.model_copy(update={**given, "overridden": settings.overridden | set(overrides)})


def _with_one_model(overrides: dict[str, Any]) -> dict[str, Any]:
    """`model` may be given as a list. A runner reads one, so the list moves to `models`."""
    if "models" in overrides:
        raise UserError("models: no such setting; give `model` a list")
    if "model" not in overrides:
        return overrides
    model = overrides["model"]
    if not isinstance(model, list | tuple) or not model:
        return overrides | {"models": []}
    return overrides | {"model": model[0], "models": list(model) if len(model) > 1 else []}


def runner_options(settings: Settings, runner: str, model: type[Model]) -> Model:
    """The table `[runners.<runner>]`, checked against the model that the runner defines."""

    def blame(location: Location, message: str) -> Problem:
        return blame_setting(settings, ("runners", runner, *location), message)

    return validate(model, settings.runners.get(runner, {}), blame)


def blame_setting(settings: Settings, location: Location, message: str) -> Problem:
    """A mistake in a setting, placed at the flag or the config line that gave it."""
    if settings.config_path is None or location[0] in settings.overridden:
        return _blame_flag(location, message)
    return _blame_file(settings.config_path, location, message)


def _given(settings: Config) -> dict[str, Any]:
    return {key: getattr(settings, key) for key in settings.model_fields_set}


def config_places() -> list[Path]:
    """Where a config file is looked for, the nearest first."""
    here = Path.cwd()
    return [directory / CONFIG_NAME for directory in (here, *here.parents)]


def _nearest_config() -> Path | None:
    found = next(filter(os.path.isfile, config_places()), None)
    return Path(os.path.relpath(found)) if found else None


def _read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        reason = "it nests too deep" if isinstance(error, RecursionError) else str(error)
    found = re.search(r"at line (\d+)", reason)
    line = int(found[1]) if found else 0
    reason = reason.replace("Cannot overwrite a value", "a key is repeated")
    reason = reason.replace("Invalid value", "text needs quotes, and booleans lower case")
    raise UserError(Problem(f"not valid TOML: {pasting_slip(text, line) or reason}", path, line))


def _blame_flag(location: Location, message: str) -> Problem:
    place = describe(location)
    if flag := _FLAGS.get(str(location[0])):
        place += f" ({flag})"
    return Problem(f"{place}: {message}")


def _blame_file(path: Path, location: Location, message: str) -> Problem:
    # tomllib keeps no positions, so each key is looked for below the one before it.
    text, line, offset = read_text(path), None, 0
    for key in location:
        spelt = re.compile(rf"""^(?:[^#\n=]*[.\[]|[ \t]*)["']?{re.escape(str(key))}\b""", re.M)
        if found := spelt.search(text, offset):
            offset = found.start()
            line = text.count("\n", 0, offset) + 1
    return Problem(f"{describe(location)}: {message}", path, line)


def mapped_suites(suites: dict[str, str], config: Path | None) -> dict[Path, Path | None]:
    """The `suites` table with absolute paths. None stands for a suite that is not to be read."""
    home = config.parent if config else Path()
    return {
        Path(os.path.abspath(home / suite)): Path(os.path.abspath(home / skill)) if skill else None
        for suite, skill in suites.items()
    }


def suites_mapped_here() -> dict[Path, Path | None]:
    """The `suites` table of the nearest config, for a command that needs no other setting."""
    config = _nearest_config()
    if config is None or not _may_have_suites(config):
        return {}
    if (written := _read_toml(config).get("suites")) is None:
        return {}
    table = validate(SuiteSettings, {"suites": written}, partial(_blame_file, config))
    return mapped_suites(table.suites, config)


def _may_have_suites(config: Path) -> bool:
    """Looks at the bytes alone, so that a config which is broken elsewhere stops no command."""
    try:
        return b"suites" in config.read_bytes()
    except OSError:
        return True
