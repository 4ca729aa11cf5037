"""Check this machine for `doctor`, and advise on the next command."""

import asyncio
import os
import shutil
import textwrap
from pathlib import Path

from skill_lens_cli.doctor import findings
from skill_lens_cli.doctor.findings import Diagnosis
from skill_lens_cli.doctor.runners import RunnerCheck, check_runners, is_a_target
from skill_lens_cli.rerun import command, path_argument
from skill_lens_core import Loaded, Settings, UserError, load_settings, load_suites
from skill_lens_core.model_adapter import without_secrets
from skill_lens_core.provisional import suites_mapped_here, terminal_safe
from skill_lens_frameworks import KEY_VARIABLES

# Searching the whole of wherever the user stands, perhaps their home, would not be quick.
_USUAL_PLACES = ("skills", ".claude/skills", ".agents/skills")
_MARGIN = 22


def examine(path: Path | None, config: Path | None, overrides: dict[str, str]) -> int:
    """Print the findings and the next step, and return the exit code."""
    try:
        settings = load_settings(config, **overrides)
        config_finding = findings.config(settings)
    except UserError as error:
        settings = Settings()
        config_finding = Diagnosis("fix", "config", str(error))
    path = path or _usual_place()
    loaded = load_suites([path] if path else [], mapped=suites_mapped_here())
    checks = asyncio.run(check_runners(settings, loaded.private_places))
    setup = [
        config_finding,
        *findings.retiring_models(settings),
        findings.skills(path, loaded),
        findings.store(settings),
        findings.git(),
        findings.sandbox(),
        *findings.images(loaded, settings),
        *findings.keys(_key_variables(checks)),
    ]
    runners = [check.finding(settings) for check in checks]
    runner_flags = _runner_flags(checks, settings)
    has_cases = any(suite.cases for suite in loaded.suites)
    if runner_flags is not None and has_cases and not _need_fixing(*setup, *runners):
        setup.append(findings.dry_run(loaded, settings, runner_flags))
    print("Setup", *map(_format_finding, setup), sep="\n")
    print("\nRunners", *map(_format_finding, runners), sep="\n")

    flags = _as_flags({"config": config, **overrides})
    paths = [path_argument(path)] if path else []
    again = command("doctor", *paths, *flags)
    if _need_fixing(*setup, *runners):
        _print_next_step(f"mend each line marked `fix`, then: {again}")
        return 2
    if runner_flags is None:
        _print_next_step(f"set up one runner as its line says, then: {again}")
        return 2
    _print_next_step(_next_command(path, loaded, [*runner_flags, *flags]))
    return 0


def _print_next_step(step: str) -> None:
    print(f"\nNext: {without_secrets(step)}")


def _key_variables(checks: list[RunnerCheck]) -> set[str]:
    variables: set[str] = set()
    for names in KEY_VARIABLES.values():
        variables.update(names)
    for check in checks:
        variables.update(check.key_variables)
    return variables


def _as_flags(values: dict[str, object]) -> list[str]:
    flags = []
    for name, value in values.items():
        if value:
            flags += [f"--{name.replace('_', '-')}", str(value)]
    return flags


def _need_fixing(*found: Diagnosis) -> bool:
    return any(finding.state == "fix" for finding in found)


def _usual_place() -> Path | None:
    if os.path.isfile("SKILL.md"):
        return Path()
    return next((Path(place) for place in _USUAL_PLACES if os.path.isdir(place)), None)


def _runner_flags(checks: list[RunnerCheck], settings: Settings) -> list[str] | None:
    """The flags that make `run` use a real runner that works, or None if there is none."""
    if any(is_a_target(name, settings) for name in settings.default_runner or ()):
        return []
    real = [check for check in checks if check.works and not check.scripted]
    configured = [check for check in real if check.name in (settings.default_runner or ())]
    if configured:  # These need no `--runner`.
        return max((check.flags for check in configured), key=len)
    # A model runner is the cheapest start, and the only kind that reads --model and --base-url.
    best = max(real, key=lambda check: (check.uses_model, check.name), default=None)
    return ["--runner", best.name, *best.flags] if best else None


def _next_command(path: Path | None, loaded: Loaded, flags: list[str]) -> str:
    if path is None or not loaded.suites:
        return command("init", "path/to/your/skill")
    if not any(suite.cases for suite in loaded.suites):
        skill = path if len(loaded.suites) == 1 else loaded.suites[0].skill.directory
        by_hand = command("init", path_argument(path))
        return f"{command('draft', path_argument(skill), *flags)}\n  or, by hand: {by_hand}"
    return command("run", path_argument(path), *flags)


def _format_finding(finding: Diagnosis) -> str:
    width = max(shutil.get_terminal_size((100, 0)).columns - _MARGIN, 40)
    lines = []
    for line in without_secrets(finding.detail).split("\n"):
        lines += textwrap.wrap(line, width, break_long_words=False, break_on_hyphens=False)
    label = f"  {finding.state:4} {finding.subject} ".ljust(_MARGIN)
    line_break = "\n" + " " * _MARGIN
    return terminal_safe(label + line_break.join(lines))
