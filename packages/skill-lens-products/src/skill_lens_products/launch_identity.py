"""What a product is told and may do, as data that holds no path, port or token of this run."""

import os
from collections.abc import Iterator
from dataclasses import asdict, fields, replace
from typing import Any

from skill_lens_core.provisional import MACOS_PROGRAMS, SYSTEM_PATHS, Access, Policy, Sandbox
from skill_lens_products.access import LoginAccess, RelayAccess
from skill_lens_products.hooks.protocol import HookConfig
from skill_lens_products.installation import Installation, PreparedProduct
from skill_lens_products.product import LaunchContext, LaunchRecipe, Product, RelayEndpoint
from skill_lens_products.sandbox_layout import PASSED_ON, Directories, SandboxLayout
from skill_lens_products.skill_prompt import INLINE_PROMPT

BEHAVIOUR = "b4f66030e9c8"
"""The digest of a fixed exchange, for what is code and not data, such as the replies to mock calls
and hooks. `tests/test_identity.py` says when to change it."""

_URL, _PORT = "http://127.0.0.1:1", 1
_DIRECTORIES = Directories(
    "/@work", "/@home", "/@tmp", {p: p for p in ("/@work", "/@home", "/@tmp")}
)
_MACHINE_SPECIFIC_VARIABLES = ("PATH", "LD_LIBRARY_PATH", "DEVELOPER_DIR")
# They change advice, refusals and concurrency, and nothing that an agent is sent or can do.
_FIELDS_NOT_IN_KEY = (
    "install",
    "how_to_log_in",
    "own_hosts",
    "unusable_fetch_tool",
    "needs",
    "hides_mocks",
    "judge_flags",
    "memory_mb",
    "reasoning_efforts",
)


def launch_identity(installation: Installation, prepared: PreparedProduct) -> dict[str, Any]:
    """Return the part of the fingerprint that says how the product is launched."""
    return {
        "product": _data_fields(installation.product),
        "recipes": [asdict(launch) for launch in _recipes(installation, prepared)],
        "forcing": INLINE_PROMPT,
        "confinement": _confinement(prepared.layout),
        "hosts": [str(host) for host in prepared.egress.allowed],
        "behaviour": BEHAVIOUR,
    }


def _data_fields(product: Product) -> dict[str, Any]:
    """Return every field that is plain data, so that a new one counts unless it is exempted."""
    data = {}
    for field in fields(product):
        value = getattr(product, field.name)
        if field.name not in _FIELDS_NOT_IN_KEY and isinstance(value, str | int | tuple | dict):
            data[field.name] = value
    return data


def _recipes(installation: Installation, prepared: PreparedProduct) -> Iterator[LaunchRecipe]:
    """Yield a recipe for each kind of launch, with placeholders for this run's values."""
    access, relay = prepared.access, None
    if isinstance(access, RelayAccess):
        relay = RelayEndpoint(_URL, "@key", "@KEY_VARIABLE", access.is_own_server)
    plain = LaunchContext(
        model=installation.model,
        reasoning_effort=installation.settings.reasoning_effort,
        relay=relay,
        logged_in=isinstance(access, LoginAccess),
        environment=os.environ,
        home=_DIRECTORIES.home,
        confined=prepared.layout.confined,
        web_search=installation.web_search,
    )
    yield installation.product.launch(replace(plain, judging=True, reasoning_effort=""))
    yield installation.product.launch(
        replace(plain, plugins=["/@plugin"], hidden_skills=["@skill"], hidden_tools=["@tool"])
    )
    yield installation.product.launch(replace(plain, case_variables={"VARIABLE": "@value"}))
    yield installation.product.launch(replace(plain, asking_hook=HookConfig("@ask", 1, "/@hooks")))
    for servers in ({}, {"@server": ("@command", "@argument")}):
        for hook in (None, HookConfig("@hook", 1, "/@hooks")):
            context = replace(plain, mcp_servers=servers, hook=hook)
            yield installation.product.launch(context)
            yield installation.product.launch(replace(context, resume="@session"))


class _FixedPolicy(Policy):
    """A policy whose rules do not depend on which paths this machine has."""

    def rules(self) -> list[tuple[str, Access]]:
        """Return the rule for each path, whether or not it exists."""
        rules: dict[str, Access] = dict.fromkeys(self.readable, "read")
        rules |= dict.fromkeys(self.writable, "write")
        rules |= dict.fromkeys(self.hidden, "hide")
        return list(rules.items())


def _confinement(actual: SandboxLayout) -> dict[str, Any]:
    """Describe the sandbox's command and environment, with placeholders for paths."""
    sandbox = Sandbox(actual.sandbox.backend, "")
    layout = replace(
        actual,
        sandbox=sandbox,
        readable=("/@tools",),
        hidden=("/@tools/private",),
        variables={},
        cache="/@cache" if actual.cache else "",
    )
    policy = _FixedPolicy(**asdict(layout.policy(_DIRECTORIES, [_PORT])))
    environment = layout.environment(_DIRECTORIES, _URL)
    programs = os.path.realpath(MACOS_PROGRAMS)
    return {
        "system_paths": SYSTEM_PATHS,
        "command": [part.replace(programs, "/@programs") for part in sandbox.wrap([], policy)],
        "passed_on": PASSED_ON,
        "environment": {
            n: value for n, value in environment.items() if n not in _MACHINE_SPECIFIC_VARIABLES
        },
    }
