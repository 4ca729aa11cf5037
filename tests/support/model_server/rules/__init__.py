"""What the providers refuse.

A rule takes a `Request` and yields a `Rejection` for each fault. A wire's rules hold for every
model on it, and a provider's for its own models on its own wires. The comment on a rule names its
source: a path is in an installed package, and "reported" is the provider's error as public
repositories quote it. Where only the rule is confirmed, the comment says "our wording".
"""

from model_server.models import provider_of
from model_server.rules import (
    anthropic,
    anthropic_wire,
    deepseek,
    google,
    openai,
    openai_wires,
    retired,
)

_BY_WIRE = {
    "chat": openai_wires.CHAT,
    "responses": openai_wires.RESPONSES,
    "messages": anthropic_wire.RULES,
    "gemini": google.WIRE,
}
_BY_PROVIDER = {
    ("openai", "chat"): openai.CHAT,
    ("openai", "responses"): openai.RESPONSES,
    ("anthropic", "messages"): anthropic.RULES,
    ("google", "gemini"): google.NATIVE,
    ("google", "chat"): google.CHAT,
    ("deepseek", "chat"): deepseek.CHAT,
}


def first_broken(request):
    """The `Rejection` that the request earns, or None."""
    of_provider = _BY_PROVIDER.get((provider_of(request.base_model), request.api), ())
    rules = (retired.model_exists, *_BY_WIRE[request.api], *of_provider)
    return next((rejection for rule in rules for rejection in rule(request)), None)
