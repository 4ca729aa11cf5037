"""Settings that could send a transcript or a key to a host that it was not meant for."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from urllib.parse import urlsplit

from skill_lens_core.errors import Problem
from skill_lens_core.llm.chat import ModelChoice
from skill_lens_core.llm.endpoints import is_private, key_variable_for, provider_of
from skill_lens_core.loading.config import blame_setting
from skill_lens_core.models.settings import Settings
from skill_lens_core.planning.participants import Participants
from skill_lens_core.planning.targets import Target
from skill_lens_core.secrets import is_secret_name


def endpoint_mistakes(
    participants: Participants, settings: Settings, *, judged: bool
) -> Iterator[Problem]:
    """`judged` says whether the judge's model will be asked anything."""
    choices = _choices_of(participants.every_target.values())
    judge, judge_choice = participants.judge, participants.judge_choice
    if judged and judge and judge_choice and judge.capabilities.uses_model:
        if mistake := unclear_judge_endpoint(judge_choice.settings, participants.targets.values()):
            yield mistake
        else:
            choices.append(ModelChoice.for_judge(judge_choice.settings))
    yield from _shared_keys(choices)
    for host, variable in settings.key_variables.items():
        if variable and not is_secret_name(variable):
            message = "must name a variable with KEY or TOKEN in its name, so that reports mask it"
            yield blame_setting(settings, ("key_variables", host), message)


def unclear_judge_endpoint(settings: Settings, targets: Iterable[Target]) -> Problem | None:
    """The mistake of a judge that alone would go to its provider, with nothing to say so."""
    judge = ModelChoice.for_judge(settings)
    if judge.base_url or "judge_base_url" in settings.model_fields_set:
        return None
    provider = provider_of(judge.model)
    # With no model runner, a `base_url` can only have been meant for the judge.
    choices = _choices_of(targets) or [replace(judge, base_url=settings.base_url)]
    hosts = [_own_host(one) for one in choices if provider_of(one.model) == provider]
    if not hosts or not all(hosts):
        return None
    return Problem(
        f"the judge's model {judge.model} could be at {hosts[0]}, like the run's, or at "
        f"{provider} itself; set `judge_base_url` in the config to the run's `base_url`, or to "
        f'"" to send the transcripts to {provider}'
    )


def _shared_keys(choices: Iterable[ModelChoice]) -> Iterator[Problem]:
    """A key comes from one host, so a second host on the internet would be given another's."""
    hosts: dict[str, set[str]] = defaultdict(set)
    for choice in choices:
        host = _own_host(choice)
        if host and is_private(host):
            continue
        if key_variable_for(choice.base_url, choice.key_variables) is None:
            hosts[provider_of(choice.model)].add(host)
    for provider, sharing in hosts.items():
        if len(sharing) > 1:
            names = " and ".join(host or f"{provider} itself" for host in sorted(sharing))
            yield Problem(
                f"one key would be sent to {names}; under [key_variables] in the config, write "
                f'"{max(sharing)}" = "VARIABLE" to give that host its key, or "" for none'
            )


def _choices_of(targets: Iterable[Target]) -> list[ModelChoice]:
    models = (target for target in targets if target.runner.capabilities.uses_model)
    return [ModelChoice.for_runner(target.settings) for target in models]


def _own_host(choice: ModelChoice) -> str:
    """The host of its `base_url`, or "" if that is the provider's."""
    host = urlsplit(choice.base_url).hostname or ""
    return "" if host == f"api.{provider_of(choice.model)}.com" else host
