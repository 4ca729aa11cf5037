"""The optional hooks that a product's runner and its judge have in common."""

import asyncio
import json
import os
from typing import Any

from skill_lens_core import Settings
from skill_lens_core.plugin import BasePlugin, ProductInfo, ProductSandbox
from skill_lens_core.provisional import EgressProxy, Host, retirement_notice, secret_variables
from skill_lens_products.access import LoginAccess, RelayAccess
from skill_lens_products.identity import fingerprint
from skill_lens_products.installation import Installation, PreparedProduct
from skill_lens_products.memory import how_many_fit
from skill_lens_products.model_apis import Api, ModelNeeded
from skill_lens_products.product import Product
from skill_lens_products.sandbox_layout import USERS_PROXIES


class ProductPlugin(BasePlugin):
    """The base of a product's runner and judge, which tells core about the installation."""

    reads_only_inputs = True

    def __init__(self, product: Product, settings: Settings) -> None:
        self.name = product.name
        self._product = product
        self._installation = Installation.of(product, settings)
        self.most_at_once = how_many_fit(product.memory_mb)

    def key_variables(self) -> list[str]:
        """Return the variables in which it looks for a key or a login."""
        login = list(self._product.login.variables) if self._product.login else []
        api = self._api()
        return [*(api.key_variables if api else ()), *login]

    def exposed_secrets(self) -> dict[str, str]:
        """Return all that its agent can read from outside the case, by name.

        Core picks which of it is secret.
        """
        installation, mode = self._installation, self._installation.settings.product_sandbox
        passed = installation.options.pass_env or ()
        exposed = {name: os.environ[name] for name in passed if name in os.environ}
        if isinstance(access := installation.access, LoginAccess):
            exposed |= access.secrets
        if mode == "off":
            exposed |= secret_variables()
        elif mode == "auto":  # With no sandbox it gets the user's proxy, and any password in that.
            exposed |= {n: value for n, value in secret_variables().items() if n in USERS_PROXIES}
        return exposed

    def notices(self) -> list[str]:
        texts = (self._retirement_notice(), self._fetch_notice())
        return [f"{self.name}: {text}" for text in texts if text]

    def missing(self) -> str:
        problem = next(self._installation.unmet_requirements(), None)
        return problem.message.removeprefix(f"{self.name}: ") if problem else ""

    def unpriced(self) -> str:
        if (prepared := self._installation.prepared) is None:
            return ""
        if prepared.provider is None:
            return f"{self.name} has no API key for the relay to meter its requests with"
        model = self._installation.model_name
        # A short name such as `opus` is the product's own; its requests will tell the model.
        return prepared.provider.unpriced(model) if any(map(str.isdigit, model)) else ""

    async def fingerprint(self) -> Any:
        return await asyncio.to_thread(fingerprint, self._installation)

    async def aclose(self) -> None:
        await self._installation.aclose()

    def product_info(self) -> ProductInfo | None:
        if (prepared := self._installation.prepared) is None:
            return None
        layout = prepared.layout
        return ProductInfo(
            name=self.name,
            executable=prepared.executable,
            version=prepared.version,
            trust="; ".join(self._trust(prepared)),
            sandbox=ProductSandbox(
                mode=self._installation.settings.product_sandbox,
                backend=layout.sandbox.backend,
                home_isolated=layout.isolated,
                detail=self._network(prepared) if layout.confined else layout.sandbox.detail,
            ),
        )

    def _api(self) -> Api | None:
        try:
            return self._product.api(self._installation.model, os.environ)
        except ModelNeeded:
            return None

    def _retirement_notice(self) -> str:
        """Return any notice that the model retires, naming models as this product does."""
        if (api := self._api()) is None:
            return ""
        notice = retirement_notice(f"{api.provider}:{self._installation.model_name}")
        prefix = f"{api.provider}/" if self._product.model_names_provider else ""
        return notice.replace(f"{api.provider}:", prefix)

    def _fetch_notice(self) -> str:
        tool, prepared = self._product.unusable_fetch_tool, self._installation.prepared
        confined = prepared is not None and prepared.layout.confined
        is_the_providers = tool in self._product.web_tools and self._installation.web_search
        if tool and not is_the_providers and confined and self._installation.options.allow_hosts:
            return f"its {tool} tool does not work in the sandbox; curl reaches allow_hosts"
        return ""

    def _trust(self, prepared: PreparedProduct) -> list[str]:
        """List what the report says of the agent's permissions and credentials."""
        notes = ["permission prompts off"] if self._installation.is_preset else []
        layout, access = prepared.layout, prepared.access
        if isinstance(access, RelayAccess):
            kept = "the API key stays outside" if layout.confined else "it is not given the API key"
            notes.append(f"{kept} (model requests are relayed)")
        elif isinstance(access, LoginAccess):
            notes.append(
                f"subscription login: {access.source} is passed in, where the agent can read it"
            )
        if not layout.isolated:
            return [*notes, "it has the real environment"]
        passed = self._installation.options.pass_env or ()
        if readable := [name for name in passed if name in layout.variables]:
            notes.append(f"the agent can read {', '.join(readable)}")
        return notes

    def _network(self, prepared: PreparedProduct) -> str:
        reachable = ["its model"] if prepared.provider else []
        reachable += map(str, prepared.egress.allowed)
        detail = f"network: only {', '.join(reachable)}" if reachable else "no network"
        return "; ".join([detail, *self._blocked(prepared.egress)])

    def _blocked(self, egress: EgressProxy) -> list[str]:
        """Describe the hosts that the agent was refused, and how to allow them."""
        providers = self._installation.provider_hosts
        its_own = sorted(entry for entry in egress.blocked if Host.parse(entry).is_among(providers))
        notes = []
        if others := sorted(egress.blocked.difference(its_own)):
            entries = json.dumps([*self._installation.options.allow_hosts, *others])
            fix = f"to allow, set allow_hosts = {entries} under [runners.{self.name}]"
            notes.append(f"blocked {', '.join(others)}: {fix}")
        if its_own:
            notes.append(f"blocked {', '.join(its_own)}: the provider's own, and best left closed")
        return notes
