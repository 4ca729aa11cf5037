"""`skill-lens judge-check`."""

from pathlib import Path
from typing import Annotated

import typer

from skill_lens_cli import garbage_collection
from skill_lens_cli.commands.stored import ConfigOption, StoreOption, settings_with, store_of


def judge_check(
    labels: Annotated[
        list[Path] | None,
        typer.Argument(metavar="LABELS", help="Files of labels, saved from the HTML report."),
    ] = None,
    judge: Annotated[
        list[str] | None, typer.Option("--judge", metavar="NAME", help="A judge; repeatable.")
    ] = None,
    judge_model: Annotated[
        list[str] | None,
        typer.Option("--judge-model", metavar="MODEL", help="A judge's model; repeatable."),
    ] = None,
    run: Annotated[
        int | None,
        typer.Option("--run", min=1, max=2**62, metavar="N", help="The stored run for controls."),
    ] = None,
    cases: Annotated[
        int, typer.Option("--cases", min=1, metavar="N", help="The most cases for controls.")
    ] = 20,
    max_spend: Annotated[
        float | None, typer.Option("--max-spend", metavar="USD", help="Stop at this spend.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    store: StoreOption = None,
    config: ConfigOption = None,
) -> int:
    """Measure how often a judge is wrong, on labels or on controls. No agent runs."""
    import json

    import msgspec

    from skill_lens_core import UserError, check_judge, render_judge_report, stored_report

    if labels and run:
        raise UserError("--run is for controls, which are made only when no labels are given")
    settings = settings_with(config, store=store, max_spend_usd=max_spend)
    work = labels or stored_report(run, store_of(settings))
    garbage_collection.start_running()
    report = check_judge(work, settings, judges=judge or (), models=judge_model or (), cases=cases)
    if as_json:
        print(json.dumps(msgspec.to_builtins(report), indent=2))
    else:
        print(render_judge_report(report), end="")
    return 2 if any(figures.ungraded for figures in report.judges) else 0
