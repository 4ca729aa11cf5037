"""Run and judge skill evals on any model, through pydantic-ai or LangChain."""

from skill_lens_frameworks.endpoint import KEY_VARIABLES
from skill_lens_frameworks.framework import ModelFramework

__all__ = ["KEY_VARIABLES", "LANGCHAIN", "PYDANTIC_AI"]

PYDANTIC_AI = ModelFramework(
    name="pydantic-ai",
    opener="skill_lens_frameworks.via_pydantic_ai.providers:open_model",
    module="pydantic_ai",
    distribution="pydantic-ai-slim",
    requirements="'pydantic-ai-slim[openai,anthropic]'",
    requests_digest="942cabb263c3",
)
LANGCHAIN = ModelFramework(
    name="langchain",
    opener="skill_lens_frameworks.via_langchain.providers:open_model",
    module="langchain_core",
    distribution="langchain-core",
    requirements="langchain langchain-openai langchain-anthropic",
    requests_digest="7da4bb3d361f",
)
