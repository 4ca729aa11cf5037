"""The agents that play the baseline when a change edits the config."""

from dataclasses import dataclass

from skill_lens_core.cache.keys import digest_of
from skill_lens_core.cache.run_inputs import RUNNER_SETTINGS, readable_settings
from skill_lens_core.errors import UserError
from skill_lens_core.models.settings import ModelSettings, Settings
from skill_lens_core.planning.participants import Participants
from skill_lens_core.planning.targets import Target, TargetSpec


@dataclass(frozen=True, slots=True)
class Agents:
    """The settings of both sides, and a digest of each side's runners that needs no network."""

    settings: Settings
    base_settings: Settings
    digest: str
    base_digest: str
    install_plugins: bool

    @classmethod
    def of(cls, participants: Participants, settings: Settings, base: Settings) -> "Agents":
        names = participants.runners_at_the_base(base)
        now, before = [], []
        for name, target in participants.targets.items():
            now.append(_read_by(target, name, settings))
            before.append(_read_by(target, names[name], base))
        installs = any(runner.capabilities.installs_plugins for runner in participants.runners)
        return cls(settings, base, digest_of(now), digest_of(before), installs)


def _read_by(target: Target, name: str, settings: Settings) -> list[object]:
    """The runner behind a target's name, and the settings that could be in its fingerprint."""
    capabilities = target.runner.capabilities
    try:
        spec = TargetSpec.parse(name, settings)
    except UserError:
        # The change may be there to mend the base's config.
        return [name]
    readable = readable_settings(spec.settings_under(settings, capabilities), spec.runner)
    if not capabilities.reads_only_inputs:
        return [spec.runner, readable]
    read = RUNNER_SETTINGS
    if not capabilities.uses_model:
        read -= ModelSettings.model_fields.keys() - set(capabilities.honours)
    return [spec.runner, {key: value for key, value in readable.items() if key in read}]
