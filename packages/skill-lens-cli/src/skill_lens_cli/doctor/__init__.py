"""What `doctor` prints."""

import asyncio
import os
import shutil
import textwrap
from itertools import chain
from pathlib import Path

from skill_lens_cli.doctor import findings
from skill_lens_cli.doctor.findings import Finding
from skill_lens_cli.doctor.runners import RunnerCheck, check_runners
from skill_lens_cli.rerun import command, path_argument
from skill_lens_core import Loaded, Settings, UserError, load_settings, load_suites
from skill_lens_core.model_adapter import without_secrets
from skill_lens_core.provisional import terminal_safe
from skill_lens_frameworks import KEY_VARIABLES

# Searching the whole of wherever the user stands, perhaps their home, would not be quick.
_USUAL_PLACES = ("skills", ".claude/skills", ".agents/skills")
_MARGIN = 22


def examine(path: Path | None, config: Path | None, overrides: dict[str, str]) -> int:
    try:
        settings = load_settings(config, **overrides)
        configured = findings.config(settings)
    except UserError as error:
        settings, configured = Settings(), Finding("fix", "config", str(error))
    path = path or _usual_place()
    loaded = load_suites([path] if path else [])
    checks = asyncio.run(check_runners(settings, loaded.private_places))
    variables = chain(*KEY_VARIABLES.values(), *(check.key_variables for check in checks))
    setup = [configured, *findings.retiring_models(settings)]
    setup += [findings.skills(path, loaded), findings.store(settings)]
    setup += [findings.git(), findings.sandbox(), *findings.keys(variables)]
    runners = [check.finding(settings) for check in checks]
    runner_flags, has_cases = _runner_flags(checks, settings), any(s.cases for s in loaded.suites)
    if runner_flags is not None and has_cases and not _need_fixing(*setup, *runners):
        setup.append(findings.dry_run(loaded, settings, runner_flags))
    print(
        "Setup", *map(_format_finding, setup), "\nRunners", *map(_format_finding, runners), sep="\n"
    )

    given = {"config": config, **overrides}
    flags = [word for k, v in given.items() if v for word in (f"--{k.replace('_', '-')}", str(v))]
    again = command("doctor", *([path_argument(path)] if path else []), *flags)
    if _need_fixing(*setup, *runners):
        step, code = f"mend each line marked `fix`, then: {again}", 2
    elif runner_flags is None:
        step, code = f"set up one runner as its line says, then: {again}", 2
    else:
        step, code = _next_command(path, loaded, [*runner_flags, *flags]), 0
    print(f"\nNext: {without_secrets(step)}")
    return code


def _need_fixing(*found: Finding) -> bool:
    return any(finding.state == "fix" for finding in found)


def _usual_place() -> Path | None:
    if os.path.isfile("SKILL.md"):
        return Path()
    return next((Path(place) for place in _USUAL_PLACES if os.path.isdir(place)), None)


def _runner_flags(checks: list[RunnerCheck], settings: Settings) -> list[str] | None:
    """None if no real runner works. One that was configured needs no `--runner`."""
    real = [check for check in checks if check.works and not check.scripted]
    if configured := [check for check in real if check.name in (settings.default_runner or ())]:
        return max((check.flags for check in configured), key=len)
    # A model runner is the cheapest start, and the only kind that reads --model and --base-url.
    best = max(real, key=lambda check: (check.uses_model, check.name), default=None)
    return ["--runner", best.name, *best.flags] if best else None


def _next_command(path: Path | None, loaded: Loaded, flags: list[str]) -> str:
    if path is None or not loaded.suites:
        return command("init", "path/to/your/skill")
    if not any(suite.cases for suite in loaded.suites):
        return command("init", path_argument(path))
    return command("run", path_argument(path), *flags)


def _format_finding(finding: Finding) -> str:
    width = max(shutil.get_terminal_size((100, 0)).columns - _MARGIN, 40)
    lines = [
        wrapped
        for line in without_secrets(finding.detail).split("\n")
        for wrapped in textwrap.wrap(line, width, break_long_words=False, break_on_hyphens=False)
    ]
    label = f"  {finding.state:4} {finding.subject} ".ljust(_MARGIN)
    return terminal_safe(label + f"\n{' ' * _MARGIN}".join(lines))
