"""Read the history. The work grows with the skills and cases shown, and not with the runs."""

from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath

from msgspec.structs import asdict

from skill_lens_core.errors import Problem, UserError, did_you_mean
from skill_lens_core.models.history import History, Point, Series, SeriesId
from skill_lens_core.store.case_history import CaseHistory
from skill_lens_core.store.database import Database
from skill_lens_core.store.history import Record, SeriesState, decoded, series_key
from skill_lens_core.store.places import Places


class HistoryReader:
    """Answers questions about the history in one store."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def history(self, skills: Collection[str], last: int) -> History:
        """The series of these skills, each given by its name or a path above it, or else of all."""
        states = self._records(SeriesState, "SELECT key, body FROM series")
        wanted = self._named(skills, [state.series_id for state in states.values()])
        series = [
            self._series(key, state, last)
            for key, state in states.items()
            if not skills or key in wanted
        ]
        series.sort(key=lambda one: (one.skill_name, one.path, one.suite, one.runner, one.model))
        return History(series=series, notices=[str(one) for one in self._db.notices.values()])

    def verdicts(self, series_id: SeriesId) -> dict[str, bool]:
        """Whether each case that has ever run passed when it last did."""
        cases = self._cases(series_key(series_id))
        return {name: not case.is_unpassed for name, case in cases.items()}

    def _named(self, skills: Collection[str], series_ids: Collection[SeriesId]) -> set[str]:
        """The keys of their series. Raises UserError for a name or a path that has no history."""
        places, named, problems = Places(self._db.file.parent), set(), []
        for skill in skills:
            # A skill that has been removed is still known by the path that the history shows.
            folders = {PurePosixPath(skill), PurePosixPath(places.of(_directory_of(skill)))}
            own = {
                series_key(series_id)
                for series_id in series_ids
                if series_id.skill_name == skill
                or any(map(PurePosixPath(series_id.path).is_relative_to, folders))
            }
            if not own:
                hint = did_you_mean(skill, {series_id.skill_name for series_id in series_ids})
                problems.append(Problem(f"has no history of {skill!r}; {hint}", self._db.file))
            named |= own
        if problems:
            raise UserError(*self._db.notices.values(), *problems)
        return named

    def _series(self, key: str, state: SeriesState, last: int) -> Series:
        stored = self._cases(key)
        cases = [(name, stored[name]) for name in state.case_names if name in stored]
        failing = filter(None, (case.as_failing(name) for name, case in cases))
        flaky = filter(None, (case.as_flaky(name) for name, case in cases))
        points = sorted(self._points(key, last), key=lambda point: point.run)
        return Series(
            **asdict(state.series_id),
            last_run=state.last_run,
            points=points,
            earlier_points=max(state.points - len(points), 0),
            failing=sorted(failing, key=lambda case: -case.since.run),
            flaky=sorted(flaky, key=lambda case: case.flakiness, reverse=True),
        )

    def _points(self, key: str, last: int) -> Iterator[Point]:
        """The last whole points, which partial ones cannot crowd out, and any recent partial."""
        query = "SELECT run, body FROM points WHERE series = ? AND whole = ? ORDER BY run DESC"
        whole = self._records(Point, f"{query} LIMIT ?", key, True, last)
        partial = self._records(Point, f"{query} LIMIT ?", key, False, last)
        yield from whole.values()
        recent = sorted([*whole.values(), *partial.values()], key=lambda point: point.run)[-last:]
        yield from (point for point in recent if not point.whole)

    def _cases(self, key: str) -> dict[str, CaseHistory]:
        return self._records(CaseHistory, "SELECT name, body FROM cases WHERE series = ?", key)

    def _records(self, kind: type[Record], query: str, *values: object) -> dict[str, Record]:
        """The readable bodies of a query's rows, by its first column."""
        records = {}
        for name, body in self._db.read(query, *values):
            if (record := decoded(body, kind)) is None:
                self._db.add_notice("record", "holds a damaged record, which was passed over")
            else:
                records[name] = record
        return records


def _directory_of(skill: str) -> Path:
    path = Path(skill)
    return path.parent if path.name == "SKILL.md" else path
