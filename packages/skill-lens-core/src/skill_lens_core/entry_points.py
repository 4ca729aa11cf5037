"""Find runners, judges, evaluators and reporters by name, importing only the one asked for."""

from functools import cache
from importlib.metadata import EntryPoints, entry_points
from typing import Any, Literal

from skill_lens_core.errors import UserError, did_you_mean

Kind = Literal["runner", "judge", "evaluator", "reporter"]

# Each call reads the metadata of every installed package.
_all_entry_points = cache(entry_points)


def installed_names(kind: Kind) -> list[str]:
    return sorted(_registered(kind).names)


def load_installed(kind: Kind, name: str) -> Any:
    """The object that an installed package registered under `skill_lens.<kind>s`."""
    registered = _registered(kind)
    if name not in registered.names:
        raise UserError(f"unknown {kind} {name!r}; {did_you_mean(name, registered.names)}")
    entry = registered[name]
    try:
        return entry.load()
    except Exception as error:
        raise UserError(f"{kind} {name!r} ({entry.value}) failed to load: {error!r}") from error


def _registered(kind: Kind) -> EntryPoints:
    return _all_entry_points().select(group=f"skill_lens.{kind}s")
