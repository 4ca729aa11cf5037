"""Shards' reports, read and checked against each other."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from skill_lens_core.errors import Problem, Problems, UserError
from skill_lens_core.experiments.studies import study_for
from skill_lens_core.loading.config import override
from skill_lens_core.models.report import RunReport, Shard
from skill_lens_core.models.settings import Settings
from skill_lens_core.shards.design import differences
from skill_lens_core.shards.flags import CARRIED_FLAGS, SAFE_FLAGS

ShardSource = RunReport | str | os.PathLike[str]
_MOST_NAMED = 5
_FLAGS = {
    "base_url": "--base-url",
    "allow_scripts": "--allow-scripts",
    "product_sandbox": "--product-sandbox",
}


@dataclass(frozen=True, slots=True)
class ShardReport:
    report: RunReport
    shard: Shard
    file: Path | None

    @property
    def name(self) -> str:
        return f"shard {self.shard.index}/{self.shard.count}"

    def problem(self, message: str) -> Problem:
        return Problem(f"{self.name} {message}", self.file)

    def unlike(self, other: str, names: Sequence[str], fix: str) -> Iterator[Problem]:
        if names:
            yield self.problem(f"differs from {other} in {_listed(names)}; {fix}")


def read_shards(sources: Sequence[ShardSource | ShardReport]) -> list[ShardReport]:
    """Every shard of one run, once each and in order, or a UserError."""
    problems, parts = Problems(), []
    for source in sources:
        with problems.collect():
            parts.append(source if isinstance(source, ShardReport) else _part(source))
    problems.raise_any()
    if not parts:
        raise UserError("there is no shard to merge")
    parts.sort(key=lambda part: part.shard.index)
    Problems(_mistakes(parts)).raise_any()
    return parts


def has_work_left(parts: Sequence[ShardReport], settings: Settings) -> bool:
    """Whether `merge` may have to run an agent."""
    outcomes = [outcome for part in parts for outcome in part.report.outcomes]
    experiments = study_for(settings).experiments
    may_add_runs = any(one.may_add_runs(settings, outcomes) for one in experiments)
    return may_add_runs or any(part.report.not_run for part in parts)


def with_shard_flags(settings: Settings, parts: Sequence[ShardReport]) -> Settings:
    given = parts[0].shard.flags.items()
    flags = {k: v for k, v in given if k in CARRIED_FLAGS and k not in settings.overridden}
    risky: dict[str, Any] = {name: flags.pop(name) for name in flags.keys() - SAFE_FLAGS}
    settings = override(settings, flags)
    if not has_work_left(parts, settings):
        return override(settings, risky)
    ours = settings.model_dump(mode="json", include=set(risky))
    if lacking := sorted(name for name in risky if ours[name] != risky[name]):
        spelt = ", ".join(_FLAGS.get(name, name) for name in lacking)
        raise UserError(f"merge has runs to make, so repeat the shards' {spelt}")
    return settings


def differing_agents(ours: Mapping[str, str], theirs: Mapping[str, str]) -> list[str]:
    """An agent is identified only by a run that has a store."""
    return [name for name in differences(ours, theirs) if name in ours and name in theirs]


def _part(source: ShardSource) -> ShardReport:
    file = None if isinstance(source, RunReport) else Path(source)
    report = source if isinstance(source, RunReport) else _read(Path(source))
    if (shard := report.shard) is None or not 1 <= shard.index <= shard.count:
        raise UserError(Problem("this report is not a shard's; run with --shard I/N", file))
    return ShardReport(report, shard, file)


def _read(file: Path) -> RunReport:
    try:
        return msgspec.json.decode(file.read_bytes(), type=RunReport)
    except OSError as error:
        raise UserError(Problem(f"cannot be read: {error.strerror}", file)) from None
    except (ValueError, RecursionError) as error:
        raise UserError(Problem(f"is not the --json-output of a shard: {error}", file)) from None


def _mistakes(parts: Sequence[ShardReport]) -> Iterator[Problem]:
    first, seen, agents = parts[0], defaultdict(list), dict[str, str]()
    for part in parts:
        if part.shard.count != first.shard.count:
            yield part.problem(f"is from another split than {first.name}; give all the same N")
            continue
        seen[part.shard.index].append(part)
        if seen[part.shard.index][1:]:
            yield part.problem("is given twice")
        if part.report.interrupted:
            yield part.problem("was interrupted; run it again")
        unlike = list(differences(first.shard.design, part.shard.design))
        yield from part.unlike(first.name, unlike, "run all from one commit, with the same flags")
        unlike = differing_agents(agents, part.shard.agents)
        yield from part.unlike("an earlier shard", unlike, "run all on the same one")
        agents = part.shard.agents | agents
    total = first.shard.count
    indexes = range(1, min(total, len(seen) + _MOST_NAMED) + 1)
    if missing := [f"{index}/{total}" for index in indexes if index not in seen]:
        yield Problem(f"a shard is missing: {_listed(missing, total - len(seen))}")


def _listed(names: Sequence[str], total: int = 0) -> str:
    more = max(total, len(names)) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
