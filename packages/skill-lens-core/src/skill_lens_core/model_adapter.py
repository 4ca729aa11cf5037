"""The API for model adapters, which send one request to a model for core's agent loop and judge."""

from typing import TYPE_CHECKING

from skill_lens_core.lazy_exports import LazyExports

if TYPE_CHECKING:
    from skill_lens_core.agent.runner import ModelRunner as ModelRunner
    from skill_lens_core.errors import did_you_mean as did_you_mean
    from skill_lens_core.grading.model_judge import ModelJudge as ModelJudge
    from skill_lens_core.llm.chat import ChatModel as ChatModel
    from skill_lens_core.llm.chat import ChatRequest as ChatRequest
    from skill_lens_core.llm.chat import Framework as Framework
    from skill_lens_core.llm.chat import Message as Message
    from skill_lens_core.llm.chat import ModelChoice as ModelChoice
    from skill_lens_core.llm.chat import Prompt as Prompt
    from skill_lens_core.llm.chat import ProviderError as ProviderError
    from skill_lens_core.llm.chat import Reply as Reply
    from skill_lens_core.llm.chat import RequestedCall as RequestedCall
    from skill_lens_core.llm.chat import ToolResults as ToolResults
    from skill_lens_core.llm.chat import ToolSpec as ToolSpec
    from skill_lens_core.llm.chat import Usage as Usage
    from skill_lens_core.llm.defaults import NO_RESPONSES_API as NO_RESPONSES_API
    from skill_lens_core.llm.defaults import Default as Default
    from skill_lens_core.llm.endpoints import key_variable_for as key_variable_for
    from skill_lens_core.llm.endpoints import why_key_is_exposed as why_key_is_exposed
    from skill_lens_core.llm.listing import listed_identity as listed_identity
    from skill_lens_core.llm.rejection import Rejected as Rejected
    from skill_lens_core.llm.rejection import safe_message as safe_message
    from skill_lens_core.llm.rejection import status_of_stream_error as status_of_stream_error
    from skill_lens_core.models.setting_types import Endpoint as Endpoint
    from skill_lens_core.models.settings import DEFAULT_MODEL as DEFAULT_MODEL
    from skill_lens_core.secrets import without_secrets as without_secrets
    from skill_lens_core.text import well_formed as well_formed
    from skill_lens_core.text import well_formed_json as well_formed_json
else:
    _exports = LazyExports(__name__)
    __getattr__ = _exports.get
    __dir__ = _exports.names
