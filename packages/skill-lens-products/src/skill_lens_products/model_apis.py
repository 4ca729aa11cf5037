"""The model APIs that products call, and the variables that configure each."""

import re
from dataclasses import dataclass

_OPENAI_REASONING_MODEL = re.compile(r"gpt-[5-9]|o\d\b")


class ModelNeeded(ValueError):
    """The API cannot be chosen or used until the config names a model."""


@dataclass(frozen=True, slots=True)
class Api:
    """A model API that is reached with a key, and so through the relay."""

    provider: str
    key_variables: tuple[str, ...]
    base_url_variable: str
    default_base_url: str = ""


ANTHROPIC = Api(
    "anthropic",
    ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    "ANTHROPIC_BASE_URL",
    "https://api.anthropic.com",
)
OPENAI = Api("openai", ("OPENAI_API_KEY",), "OPENAI_BASE_URL", "https://api.openai.com/v1")
GOOGLE = Api(
    "google",
    ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    "GOOGLE_GEMINI_BASE_URL",
    "https://generativelanguage.googleapis.com",
)


def needs_responses(model: str) -> bool:
    """Whether it is one of OpenAI's models that refuse what products send to Chat Completions."""
    return bool(_OPENAI_REASONING_MODEL.match(model.rpartition("/")[2]))
