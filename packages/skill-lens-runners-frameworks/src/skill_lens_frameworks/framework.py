"""Make a runner and a judge from either framework, and give both the same errors."""

import logging
import pkgutil
import warnings
from dataclasses import dataclass
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

from skill_lens_core import Settings, UserError
from skill_lens_core.model_adapter import (
    ChatModel,
    ChatRequest,
    ModelChoice,
    ModelJudge,
    ModelRunner,
    ProviderError,
    Reply,
    without_secrets,
)
from skill_lens_frameworks.endpoint import ModelEndpoint
from skill_lens_frameworks.failures import provider_error
from skill_lens_frameworks.model_settings import refuse_unsendable_settings
from skill_lens_frameworks.options import openai_api

# These warn about calls that we make and that a user cannot change.
_NOISY_MODULES = r"(pydantic_ai|langchain\w*|openai|anthropic|skill_lens_frameworks)(\.|$)"
_NOISY_LOGGERS = ("google_genai", "langchain_google_genai")
_SILENCE = logging.NullHandler()


@dataclass(kw_only=True)
class ModelFramework:
    """A `Framework` that imports nothing of its own until `connect`."""

    name: str
    opener: str
    """Names the function that turns a `ModelEndpoint` into a `ChatModel`."""
    module: str
    distribution: str
    requirements: str
    requests_digest: str
    """Stands for what we send through this framework. `test_identity.py` says when to change it."""

    def runner(self, settings: Settings) -> ModelRunner:
        return ModelRunner(self, settings)

    def judge(self, settings: Settings) -> ModelJudge:
        return ModelJudge(self, settings)

    def missing(self, choice: ModelChoice) -> str:
        try:
            self._endpoint(choice)
        except UserError as error:
            return str(error)
        return ""

    def identity(self, choice: ModelChoice) -> Any:
        """JSON that changes when the requests or the model do. None if the model is unknown."""
        endpoint = self._endpoint(choice)
        served = endpoint.served_model()
        if not served:
            return None
        sender = [self.name, version(self.distribution), self.requests_digest]
        return [*sender, endpoint.base_url, served]

    def connect(self, choice: ModelChoice) -> ChatModel:
        endpoint = self._endpoint(choice)
        try:
            open_model = pkgutil.resolve_name(self.opener)
            _silence_framework_warnings()
            return _ErrorTranslatingModel(open_model(endpoint), endpoint)
        except UserError:
            raise
        except ModuleNotFoundError as error:
            raise self._not_installed(error.name) from None
        except Exception as error:
            # Each provider has its own exception for a missing package, key or region.
            reason = without_secrets(str(error))
            raise UserError(f"{self.name} cannot use model {choice.model!r}: {reason}") from None

    def _endpoint(self, choice: ModelChoice) -> ModelEndpoint:
        if find_spec(self.module) is None:
            raise self._not_installed(self.module)
        endpoint = ModelEndpoint.of(choice)
        refuse_unsendable_settings(endpoint)
        return endpoint

    def _not_installed(self, module: str | None) -> UserError:
        return UserError(
            f"{self.name} needs {module}, which is not installed; reinstall skill-lens with its "
            f"[{self.name}] extra, or run `pip install {self.requirements}` in its environment"
        )


def _silence_framework_warnings() -> None:
    warnings.filterwarnings("ignore", module=_NOISY_MODULES)
    for name in _NOISY_LOGGERS:
        # Keeps them off stderr, and leaves them to a program that has set up logging.
        logging.getLogger(name).addHandler(_SILENCE)


@dataclass(frozen=True)
class _ErrorTranslatingModel:
    """Lets only `ProviderError`s out of a framework's model."""

    model: ChatModel
    endpoint: ModelEndpoint

    async def request(self, request: ChatRequest) -> Reply:
        try:
            return await self.model.request(request)
        except ProviderError:
            raise
        except Exception as error:
            api = openai_api(self.endpoint, request.without)
            raise provider_error(error, self.endpoint, api) from None

    async def aclose(self) -> None:
        await self.model.aclose()
