"""Check which runners could start a run on this machine."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass, field

from skill_lens_cli.doctor.findings import Diagnosis, is_set
from skill_lens_core import Settings, UserError
from skill_lens_core.plugin import Preflight
from skill_lens_core.provisional import Plugin, installed_names, register, shorten
from skill_lens_frameworks import KEY_VARIABLES

_SMALL_MODELS = {
    "anthropic": "claude-haiku-4-5",
    "google": "gemini-flash-latest",
    "mistral": "mistral-small-latest",
    "deepseek": "deepseek-flash",
}


@dataclass(slots=True)
class RunnerCheck:
    """What was found out about one runner."""

    name: str
    works: bool = False
    detail: str = ""
    scripted: bool = False
    uses_model: bool = False
    key_variables: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    """What `run` needs beyond `--runner`."""

    def finding(self, settings: Settings) -> Diagnosis:
        if self.works:
            return Diagnosis("ok", self.name, self.detail)
        wanted = self.name in (settings.default_runner or ())
        return Diagnosis("fix" if wanted else "no", self.name, self.detail)


def is_a_target(name: str, settings: Settings) -> bool:
    """Whether the name gives a runner a model or settings of its own. The dry run checks those."""
    return "@" in name or name in settings.targets


async def check_runners(settings: Settings, private_places: frozenset[str]) -> list[RunnerCheck]:
    """Check each runner that is configured or installed. Those that work come first."""
    plain = [name for name in settings.default_runner or () if not is_a_target(name, settings)]
    names = dict.fromkeys([*plain, *settings.runners])
    names |= dict.fromkeys(installed_names("runner"))
    empty_run = Preflight(suites=[], private_places=private_places)
    checks = await asyncio.gather(*(_check_runner(name, settings, empty_run) for name in names))
    return sorted(checks, key=lambda check: (not check.works, check.scripted))


async def _check_runner(name: str, settings: Settings, empty_run: Preflight) -> RunnerCheck:
    check = RunnerCheck(name)
    try:
        runner = register("runner", name, settings)
        try:
            await _examine(runner, check, settings, empty_run)
        finally:
            await runner.aclose()
    except UserError as error:
        check.detail = "\n".join(str(p).removeprefix(f"{name}: ") for p in error.problems)
    except (Exception, SystemExit) as error:
        check.detail = shorten(f"crashed with {error!r}; upgrade or remove its package", 300)
    return check


async def _examine(
    runner: Plugin, check: RunnerCheck, settings: Settings, empty_run: Preflight
) -> None:
    check.scripted = runner.capabilities.scripted
    check.key_variables = list(runner.key_variables())
    check.uses_model = runner.capabilities.uses_model
    if why_missing := await runner.missing():
        other_model = await _another_model(check.name, settings) if check.uses_model else None
        if other_model is None:
            raise UserError(why_missing)
        check.flags = ["--model", other_model]
    elif runner.is_a_product:
        await runner.preflight(empty_run)
    check.works = True
    check.detail = await _describe_working(runner, check, settings)


async def _describe_working(runner: Plugin, check: RunnerCheck, settings: Settings) -> str:
    if check.scripted:
        return "plays a script; no model runs"
    if check.uses_model:
        model = " ".join(check.flags) or settings.model
        return f"ready for {model}"
    product = await runner.product_info()
    if product is None:
        return "ready"
    detail = f"ready: {product.executable} {product.version}".rstrip()
    if check.key_variables and not any(map(is_set, check.key_variables)):
        detail += ", if its own login or server lets it in; it has no key"
    return detail


async def _another_model(name: str, settings: Settings) -> str | None:
    """A model that the runner can use with a key that is set, unless the user chose a model."""
    if "model" in settings.model_fields_set:
        return None
    for model in _models_with_a_key():
        other = register("runner", name, settings.model_copy(update={"model": model}))
        if not await other.missing():
            return model
    return None


def _models_with_a_key() -> Iterator[str]:
    for provider, model in _SMALL_MODELS.items():
        if any(map(is_set, KEY_VARIABLES[provider])):
            yield f"{provider}:{model}"
