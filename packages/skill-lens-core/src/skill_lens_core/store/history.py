"""Add a run to the history: a point for each skill and target, and each case's latest results."""

import sqlite3
from collections.abc import Callable, Sequence
from math import fsum
from operator import attrgetter
from statistics import fmean
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from skill_lens_core.environment.digests import digest_of
from skill_lens_core.models.history import Point, RunStamp, SeriesId
from skill_lens_core.store.case_history import CaseHistory
from skill_lens_core.store.observations import Observation, Result
from skill_lens_core.text import well_formed

Record = TypeVar("Record")


class SeriesState(Struct):
    """A series, with what its next point will be compared to."""

    series_id: SeriesId = msgspec.field(name="subject")
    last_run: float = 0.0
    points: int = 0
    case_names: list[str] = []
    """The suite's cases when it last ran. Others keep their records, as a branch may return."""
    last_results: str = ""
    last_whole_results: str = ""
    last_whole_cases: str = ""
    """These three are digests."""
    last_whole_rate: float | None = None


def series_key(series_id: SeriesId) -> str:
    return digest_of(series_id)[:16]


def decoded(body: bytes, kind: type[Record]) -> Record | None:
    """The record, or None if it is damaged."""
    try:
        return msgspec.json.decode(body, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, TypeError):
        return None


def add_to_history(
    connection: sqlite3.Connection, run: int, created: float, observations: Sequence[Observation]
) -> None:
    """Call it inside a transaction that holds the lock, since it reads what it then changes."""
    for observation in observations:
        facts, key = observation.facts, series_key(observation.series_id)
        stamp = RunStamp(run=run, created=created, commit=facts.commit, dirty=facts.dirty)
        row = connection.execute("SELECT body FROM series WHERE key = ?", (key,)).fetchone()
        state = (row and decoded(row[0], SeriesState)) or SeriesState(observation.series_id)
        state.last_run = created
        state.case_names = [well_formed(name) for name in facts.cases]
        _update_cases(connection, key, observation, stamp)
        if point := _next_point(state, observation, stamp):
            values = key, point.whole, run, msgspec.json.encode(point)
            connection.execute("INSERT OR REPLACE INTO points VALUES (?, ?, ?, ?)", values)
        body = msgspec.json.encode(state)
        connection.execute("INSERT OR REPLACE INTO series VALUES (?, ?)", (key, body))


def _update_cases(
    connection: sqlite3.Connection, key: str, observation: Observation, stamp: RunStamp
) -> None:
    stored = dict(connection.execute("SELECT name, body FROM cases WHERE series = ?", (key,)))
    rows = []
    for name, results in observation.cases.items():
        stored_name = well_formed(name)
        body = stored.get(stored_name)
        case = (body and decoded(body, CaseHistory)) or CaseHistory()
        version = observation.facts.cases.get(name, "")
        version = version and f"{version} {observation.settings}"
        case.add(results, stamp, version, is_merged=observation.is_merged)
        rows.append((key, stored_name, msgspec.json.encode(case)))
    connection.executemany("INSERT OR REPLACE INTO cases VALUES (?, ?, ?)", rows)


def _next_point(state: SeriesState, observation: Observation, stamp: RunStamp) -> Point | None:
    """The run's point, noted in `state`. There is none if it would only repeat what is known."""
    scored: dict[str, list[Result]] = {}
    for name, case in sorted(observation.cases.items()):
        if results := [result for result in case.planned if result.status != "errored"]:
            scored[well_formed(name)] = results
    point = _point(observation, scored, stamp)
    graded = [(one.mark, one.status, one.score) for case in scored.values() for one in case]
    results_digest = digest_of(list(scored), graded)

    if observation.is_merged or not point.new_results:
        if results_digest == (state.last_whole_results if point.whole else state.last_results):
            return None
        # Stored results add up to a point only where they cover the whole suite.
        if not point.whole and not point.new_results:
            return None

    state.points += 1
    state.last_results = results_digest
    if point.whole:
        cases_digest, before = digest_of(list(scored)), state.last_whole_rate
        if cases_digest == state.last_whole_cases and before is not None:
            point = replace(point, change=round((point.pass_rate or 0.0) - before, 12))
        state.last_whole_results, state.last_whole_cases = results_digest, cases_digest
        state.last_whole_rate = point.pass_rate
    return point


def _point(observation: Observation, scored: dict[str, list[Result]], stamp: RunStamp) -> Point:
    cases = observation.cases
    blocked = {name for name in observation.facts.blocked if name not in cases}
    blocked |= {name for name, case in cases.items() if case.is_blocked}
    total = len((observation.facts.cases.keys() | cases.keys()) - blocked)
    is_cut_short = any(case.is_cut_short for case in cases.values())
    results = [result for case in cases.values() if not case.is_blocked for result in case.planned]
    statuses = [result.status for result in results]
    by_case = list(scored.values())
    return Point(
        **asdict(stamp),
        whole=len(scored) == total > 0 and not is_cut_short,
        cases=len(scored),
        total_cases=total,
        passed=statuses.count("passed"),
        failed=statuses.count("failed"),
        errored=statuses.count("errored"),
        new_results=sum(result.created is None for result in results),
        pass_rate=_mean_of_cases(by_case, lambda result: result.status == "passed"),
        score=_mean_of_cases(by_case, attrgetter("score")),
        cost_usd=_mean_of_cases(by_case, attrgetter("cost_usd")),
        spent_usd=sum(result.spent_usd for result in results),
    )


def _mean_of_cases(
    cases: Sequence[Sequence[Result]], figure: Callable[[Result], Any]
) -> float | None:
    """The mean of each case's mean, or None unless every figure is known."""
    means = []
    for results in cases:
        figures = list(map(figure, results))
        if None in figures:
            return None
        means.append(fsum(figures) / len(figures))
    return fmean(means) if means else None
