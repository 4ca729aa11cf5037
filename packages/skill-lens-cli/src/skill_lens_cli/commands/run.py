"""`skill-lens run`: its flags. A parameter named after a setting overrides that setting."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from skill_lens_cli.commands import Evals, Paths


def _number(text: str) -> Any:
    """Parse a number. Other text passes through, for core to refuse with the other mistakes."""
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return text


def flag(spelling: str, help: str) -> Any:
    """An option, from its name and placeholder as the help shows them: `--repeat N`."""
    name, _, metavar = spelling.partition(" ")
    parser = _number if metavar in ("N", "RATE", "USD", "N|auto") else None
    return typer.Option(name, metavar=metavar or None, help=help, parser=parser, readable=False)


_Text = str | None
_Texts = list[str] | None
_Switch = bool | None
_Command = Callable[..., int]
# Since --model repeats, people repeat these too, and the last must not silently win.
_GIVEN_ONCE = {"baseline_model", "reasoning_effort"}


def given_flags(context: typer.Context) -> dict[str, Any]:
    """The parameters that the command line set, by name."""
    given = {name: value for name, value in context.params.items() if value not in (None, (), [])}
    for name in given.keys() & _GIVEN_ONCE:
        given[name], *more = given[name]
        if more:
            fix = "to compare several, name each under [targets.NAME]"
            raise typer.BadParameter(f"give --{name.replace('_', '-')} once; {fix}")
    return given


def run(
    context: typer.Context,
    paths: Paths,
    evals: Evals = None,
    config: Annotated[
        Path | None, flag("--config FILE", "Use this in place of the nearest skill-lens.toml.")
    ] = None,
    tags: Annotated[_Texts, flag("--tag TAG", "Run cases with this tag. Repeatable.")] = None,
    case: Annotated[_Text, flag("--case TEXT", "Run cases whose name holds this text.")] = None,
    only: Annotated[
        _Texts, flag("--only SKILL::CASE", "Run exactly this case. Repeatable.")
    ] = None,
    failed: Annotated[_Switch, flag("--failed", "Run the cases that failed last time.")] = None,
    watch: Annotated[
        _Switch, flag("--watch", "Keep running, and answer each edit with the cases it affects.")
    ] = None,
    tasks: Annotated[
        _Texts, flag("--task TEXT", "Run this under the shipped checks alone. Repeatable.")
    ] = None,
    tasks_file: Annotated[Path | None, flag("--tasks FILE", "The same, one task a line.")] = None,
    default_runner: Annotated[
        _Texts,
        flag("--runner NAME[@MODEL]", "A runner such as pydantic-ai, or a target. Repeatable."),
    ] = None,
    model: Annotated[
        _Texts, flag("--model MODEL", "The model, as provider:model. Repeatable.")
    ] = None,
    reasoning_effort: Annotated[
        _Texts, flag("--reasoning-effort LEVEL", "How hard the model thinks, such as low or high.")
    ] = None,
    service_tier: Annotated[
        _Text, flag("--service-tier flex", "Use the provider's cheaper and slower tier.")
    ] = None,
    base_url: Annotated[_Text, flag("--base-url URL", "The model's endpoint.")] = None,
    judge: Annotated[_Text, flag("--judge NAME", "What grades rubrics.")] = None,
    judge_model: Annotated[_Text, flag("--judge-model MODEL", "The judge's model.")] = None,
    baseline: Annotated[
        _Text, flag("--baseline none|previous", "Compare with no skill, or its last version.")
    ] = None,
    baseline_ref: Annotated[
        _Text, flag("--baseline-ref REF", "Compare with the merge base of REF and HEAD.")
    ] = None,
    baseline_model: Annotated[
        _Texts, flag("--baseline-model MODEL", "Compare with the same skills on this model.")
    ] = None,
    repeat: Annotated[_Text, flag("--repeat N", "Run each case N times.")] = None,
    min_pass_rate: Annotated[
        _Text, flag("--min-pass-rate RATE", "Fail under this pass rate, from 0 to 1.")
    ] = None,
    min_delta: Annotated[
        _Text,
        flag("--min-delta RATE", "0 fails a confirmed drop; more asks for a confirmed gain."),
    ] = None,
    delta_metric: Annotated[
        _Text, flag("--delta-metric NAME", "What --min-delta is asked of: pass_rate or score.")
    ] = None,
    alpha: Annotated[
        _Text, flag("--alpha RATE", "The most often that --min-delta may raise a false alarm.")
    ] = None,
    max_extra_runs: Annotated[
        _Text, flag("--max-extra-runs N", "The most runs to add to confirm a difference.")
    ] = None,
    blame: Annotated[
        _Switch, flag("--blame/--no-blame", "Find the lines that cause a confirmed regression.")
    ] = None,
    accept: Annotated[
        _Texts,
        flag("--accept SKILL[::CASE]", "Accept this regression or new failure. Repeatable."),
    ] = None,
    max_spend_usd: Annotated[
        _Text, flag("--max-spend USD", "Stop at this spend, and fail if work is left.")
    ] = None,
    concurrency: Annotated[
        _Text, flag("--concurrency N|auto", "The most cases to run at once.")
    ] = None,
    shard: Annotated[
        _Text, flag("--shard I/N", "Run part I of N, for `merge` to join the JSON reports.")
    ] = None,
    cluster: Annotated[
        _Text, flag("--cluster ADDRESS|local", "Run the agents on this Dask cluster's workers.")
    ] = None,
    changed_since: Annotated[
        _Text, flag("--changed-since REF", "Run only the skills that changed since REF.")
    ] = None,
    store: Annotated[_Text, flag("--store DIR", "Keep results here; '' keeps none.")] = None,
    max_age: Annotated[_Text, flag("--max-age AGE", "Reuse results up to this old, as 7d.")] = None,
    fresh: Annotated[_Switch, flag("--fresh", "Reuse nothing.")] = None,
    dry_run: Annotated[_Switch, flag("--dry-run", "Print the plan and stop.")] = None,
    allow_scripts: Annotated[
        _Switch, flag("--allow-scripts/--no-allow-scripts", "Let a skill run its scripts.")
    ] = None,
    allow_images: Annotated[
        _Switch, flag("--allow-images/--no-allow-images", "Build or pull the cases' images.")
    ] = None,
    product_sandbox: Annotated[
        _Text, flag("--product-sandbox required|auto|off", "Whether to confine products.")
    ] = None,
    keep_workspace: Annotated[
        _Switch, flag("--keep-workspace/--no-keep-workspace", "Keep and list the workspaces.")
    ] = None,
    full_output: Annotated[
        _Switch, flag("--full-output/--no-full-output", "Show the whole output of a failure.")
    ] = None,
    json_output: Annotated[_Text, flag("--json-output FILE", "Write the JSON report.")] = None,
    junit_output: Annotated[_Text, flag("--junit-output FILE", "Write JUnit XML.")] = None,
    markdown_output: Annotated[
        _Text, flag("--markdown-output FILE", "Write a Markdown summary.")
    ] = None,
    markdown_max_chars: Annotated[
        _Text, flag("--markdown-max-chars N", "Fit the Markdown summary in N characters.")
    ] = None,
    html_output: Annotated[_Text, flag("--html-output FILE", "Write the HTML report.")] = None,
    benchmark_output: Annotated[
        _Text, flag("--benchmark-output DIR", "Add an iteration to each skill's workspace here.")
    ] = None,
    report: Annotated[
        _Texts, flag("--report NAME=FILE", "Write any installed reporter's report. Repeatable.")
    ] = None,
) -> int:
    """Run the evals and gate on the result.

    Exits 0 if the gate passes, 1 if it fails, and 2 for a mistake in files, flags or setup.
    """
    from skill_lens_cli.gating import run_and_report
    from skill_lens_cli.rerun import Rerun

    given = given_flags(context)
    if context.info_name == "route":
        given["route"] = True
    return run_and_report(given, Rerun(context, given))


def with_flags_of_run(is_wanted: Callable[[str], bool]) -> Callable[[_Command], _Command]:
    """Give a command the wanted parameters of `run`, in place of its `**flags`."""

    def add_flags(command: _Command) -> _Command:
        parameters = dict(inspect.signature(command).parameters)
        del parameters["flags"]
        for name, parameter in inspect.signature(run).parameters.items():
            if is_wanted(name):
                parameters.setdefault(name, parameter)
        # Typer makes a command's flags from these two.
        command.__signature__ = inspect.Signature([*parameters.values()])  # type: ignore[attr-defined]
        command.__annotations__ = run.__annotations__ | command.__annotations__
        return command

    return add_flags
