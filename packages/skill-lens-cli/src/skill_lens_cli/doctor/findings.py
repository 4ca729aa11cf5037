"""What `doctor` checks, apart from the runners."""

import asyncio
import os
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from skill_lens_core import Loaded, Problem, Settings, UserError, run_evals
from skill_lens_core.provisional import (
    ImageError,
    check_store_location,
    choose_sandbox,
    count,
    retirement_notice,
    shorten,
    summarise_store,
    tracked_store_problem,
    working_engine,
)

_MISTAKES_SHOWN = 3


class Diagnosis(NamedTuple):
    """One line of what `doctor` prints."""

    state: Literal["ok", "no", "note", "fix"]
    """`no` rules out only what needs it; `note` rules out nothing; `fix` stops the next run."""
    subject: str
    detail: str


def config(settings: Settings) -> Diagnosis:
    return Diagnosis(
        "ok", "config", str(settings.config_path or "no skill-lens.toml; the defaults")
    )


def retiring_models(settings: Settings) -> Iterator[Diagnosis]:
    models = [settings.model, settings.judge_model or settings.model]
    models += (name.partition("@")[2] for name in settings.default_runner or ())
    models += (target.model or "" for target in settings.targets.values())
    for model in dict.fromkeys(filter(None, models)):
        if notice := retirement_notice(model):
            yield Diagnosis("note", "model", notice)


def store(settings: Settings) -> Diagnosis:
    directory = settings.store_directory
    if directory is None:
        return Diagnosis("no", "store", "turned off, so each run pays in full; remove `store`")
    if problem := asyncio.run(tracked_store_problem(directory)):
        return Diagnosis("no", "store", str(problem))
    location = check_store_location(directory)
    if location.unwritable:
        advice = f"cannot write {location.unwritable}; set `store` to another directory"
        return Diagnosis("no", "store", advice)
    if not location.has_store:
        return Diagnosis("ok", "store", f"{directory}, made by the first run")
    try:
        summary = summarise_store(directory)
    except UserError as error:
        return Diagnosis("fix", "store", str(error))
    if summary.notices:
        return Diagnosis("no", "store", "\n".join(map(str, summary.notices)))
    results = summary.rows_by_table.get("results", 0)
    return Diagnosis("ok", "store", f"{directory}: {count(results, 'result')}")


def git() -> Diagnosis:
    needed = "--baseline previous, --baseline-ref and --changed-since need it"
    try:
        done = subprocess.run(["git", "--version"], capture_output=True, timeout=10, check=True)
    except (OSError, subprocess.SubprocessError):
        return Diagnosis("no", "git", f"does not start; install git. Only {needed}")
    return Diagnosis("ok", "git", done.stdout.decode(errors="replace").strip().removeprefix("git "))


def sandbox() -> Diagnosis:
    try:
        return Diagnosis("ok", "sandbox", choose_sandbox("required", "product_sandbox").backend)
    except UserError as error:
        return Diagnosis("no", "sandbox", f"{error}. Only products and scripts need it")


def images(loaded: Loaded, settings: Settings) -> Iterator[Diagnosis]:
    """Try the container engines, if any case has an image."""
    cases = sum(case.has_image for suite in loaded.suites for case in suite.cases)
    if not cases:
        return
    try:
        engine = asyncio.run(working_engine())
    except ImageError as error:
        yield Diagnosis("fix" if settings.allow_images else "no", "images", str(error))
        return
    works = f"{engine.name} works, for {count(cases, 'case')}"
    if settings.allow_images:
        yield Diagnosis("ok", "images", works)
    else:
        yield Diagnosis("note", "images", f"{works}; add --allow-images to let it build and pull")


def is_set(variable: str) -> bool:
    return bool(os.environ.get(variable, "").strip())


def keys(variables: Iterable[str]) -> Iterator[Diagnosis]:
    names = sorted(set(variables))
    present = list(filter(is_set, names))
    if present:
        yield Diagnosis("ok", "keys set", ", ".join(present))
    if absent := [name for name in names if name not in present]:
        yield Diagnosis("no", "keys not set", ", ".join(absent))


def skills(path: Path | None, loaded: Loaded) -> Diagnosis:
    if loaded.problems:
        return _mistakes("skills", loaded.problems)
    if not loaded.suites:
        where = f"in {path}" if path else "here"
        return Diagnosis("no", "skills", f"no SKILL.md {where}")
    cases = sum(len(suite.cases) for suite in loaded.suites)
    found = f"{count(len(loaded.suites), 'skill')} with {count(cases, 'case')} in {path}"
    return Diagnosis("ok" if cases else "no", "skills", found)


def dry_run(loaded: Loaded, settings: Settings, flags: list[str]) -> Diagnosis:
    """Try the run that is about to be advised, since it also needs its judge and its provider."""
    chosen = dict(zip(flags[::2], flags[1::2], strict=True))
    model = chosen.get("--model", settings.model)
    # The baseline that `min_delta` needs usually comes from a flag of `run`.
    changes = {"dry_run": True, "store": "", "min_delta": None, "model": model}
    try:
        run_evals(
            loaded.roots, settings.model_copy(update=changes), runner=chosen.get("--runner", ())
        )
    except UserError as error:
        return _mistakes("the run", error.problems)
    except (Exception, SystemExit) as error:
        return Diagnosis("fix", "the run", shorten(f"crashed with {error!r}", 300))
    return Diagnosis("ok", "the run", "a dry run finds no mistake")


def _mistakes(subject: str, problems: Sequence[Problem]) -> Diagnosis:
    lines = [str(problem) for problem in problems[:_MISTAKES_SHOWN]]
    hidden = len(problems) - len(lines)
    if hidden:
        lines.append(f"… and {count(hidden, 'more mistake')}")
    return Diagnosis("fix", subject, "\n".join(lines))
