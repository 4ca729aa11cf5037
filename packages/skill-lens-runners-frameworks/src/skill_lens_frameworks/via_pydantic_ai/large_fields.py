"""Have the OpenAI SDK send a request's messages and tools without walking them."""

from typing import Any

from skill_lens_frameworks.endpoint import OpenAIApi
from skill_lens_frameworks.openai_fields import LARGE_FIELDS


def send_large_fields_as_they_are(client: Any, api: OpenAIApi) -> None:
    """Wrap the client's own `create`, since pydantic-ai has no hook around that call."""
    resource = client.chat.completions if api == "chat" else client.responses
    if "create" in vars(resource):
        return
    create = resource.create

    async def create_quickly(*, extra_body: Any = None, **fields: Any) -> Any:
        large = {name: fields[name] for name in LARGE_FIELDS if isinstance(fields.get(name), list)}
        # An empty list holds each one's place, so that the body's keys keep their order.
        fields |= {name: [] for name in large}
        return await create(**fields, extra_body=large | (extra_body or {}))

    resource.create = create_quickly
