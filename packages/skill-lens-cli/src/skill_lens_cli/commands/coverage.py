"""`skill-lens coverage`. It has the flags of `run` that say what plays the cases, and how."""

from typing import Annotated, Any

import typer

from skill_lens_cli.commands import Paths, is_report_flag
from skill_lens_cli.commands.run import flag, given_flags, with_flags_of_run

HOW_CASES_ARE_PLAYED = frozenset(
    {"config", "default_runner", "model", "base_url", "judge", "judge_model"}
    | {"max_spend_usd", "concurrency", "store", "max_age", "fresh", "dry_run"}
    | {"allow_scripts", "allow_images", "product_sandbox", "reasoning_effort", "service_tier"}
)
_FROM_RUN = HOW_CASES_ARE_PLAYED | {"evals", "tags", "case", "only", "changed_since", "cluster"}


def _is_wanted(name: str) -> bool:
    return name in _FROM_RUN or (is_report_flag(name) and name != "benchmark_output")


@with_flags_of_run(_is_wanted)
def coverage(
    context: typer.Context,
    paths: Paths,
    min_coverage: Annotated[
        str | None, flag("--min-coverage RATE", "Fail if less of a skill is guarded, from 0 to 1.")
    ] = None,
    max_extra_runs: Annotated[
        str | None, flag("--max-extra-runs N", "The most runs to make with passages taken out.")
    ] = None,
    lcov_output: Annotated[str | None, flag("--lcov-output FILE", "Write the map as LCOV.")] = None,
    **flags: Any,
) -> int:
    """Find which passages of a skill its cases guard.

    It runs the cases with some passages taken out, and sees which notice. Exits as `run` does.
    """
    from skill_lens_cli.gating import run_and_report
    from skill_lens_cli.rerun import Rerun

    given = given_flags(context) | {"coverage": True}
    return run_and_report(given, Rerun(context, given))
