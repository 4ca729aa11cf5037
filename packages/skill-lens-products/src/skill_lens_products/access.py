"""How a product reaches its model, decided from the environment."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from pydantic import TypeAdapter, ValidationError

from skill_lens_core.model_adapter import Endpoint, why_key_is_exposed
from skill_lens_core.provisional import is_secret_name
from skill_lens_products.model_apis import Api
from skill_lens_products.product import Product, SavedLogin


@dataclass(frozen=True, slots=True)
class RelayAccess:
    """Access by an API key, which the relay holds outside the sandbox."""

    api: Api
    base_url: str
    key_variable: str
    key: str = field(repr=False)
    """Empty for a server that needs none."""

    @property
    def is_own_server(self) -> bool:
        return self.base_url.rstrip("/") != self.api.default_base_url


@dataclass(frozen=True, slots=True)
class LoginAccess:
    """Access by a subscription login, which has to be passed into the sandbox."""

    source: str
    """The variable or file that the credential comes from."""
    hosts: tuple[str, ...]
    secrets: Mapping[str, str] = field(repr=False)
    """What the agent can read, by name."""
    files: Mapping[str, str] = field(default_factory=dict, repr=False)
    """By path under the temporary home. With none, `source` is a variable to pass in."""


ModelAccess = RelayAccess | LoginAccess | None


def find_access(product: Product, model: str, environment: Mapping[str, str]) -> ModelAccess:
    """Return the access that the environment gives, if any. Raises ValueError.

    A key comes before a login, since a key stays outside the sandbox.
    """
    if api := product.api(model, environment):
        key_variable = _first_set(api.key_variables, environment)
        own_url = environment.get(api.base_url_variable, "").strip()
        # A named server beats a login too, as Copilot's may be a GITHUB_TOKEN set for other uses.
        if own_url or (key_variable and api.default_base_url):
            return _relay_access(api, own_url, key_variable or api.key_variables[-1], environment)
    login = product.login
    if login and (variable := _first_set(login.variables, environment)):
        return LoginAccess(variable, login.hosts, {variable: environment[variable]})
    return None


def access_by_saved_login(product: Product, model: str, saved: SavedLogin) -> ModelAccess:
    """Return the access that a saved login gives.

    A saved API key is relayed like any other. Raises ValueError.
    """
    if saved.key and (api := product.api(model, {})):
        return _relay_access(api, "", saved.name, {saved.name: saved.key})
    if saved.has_expired:
        fix = f"start `{product.command[0]}` and send it a prompt, which renews it"
        raise ValueError(f"the login in {saved.name} has expired; {fix}")
    return LoginAccess(saved.name, saved.hosts, saved.secrets, saved.files)


def how_to_get_access(product: Product, model: str, environment: Mapping[str, str]) -> str:
    """Return the advice for a user who has no credential for this product."""
    ways = []
    if api := product.api(model, environment):
        server = "" if api.default_base_url else f"{api.base_url_variable} and "
        ways.append(f"set {server}{' or '.join(api.key_variables)}")
    if product.how_to_log_in:
        ways.append(f"The sandbox hides your usual login; to use it, {product.how_to_log_in}")
    return ". ".join(ways)


def secrets_among(names: Iterable[str], environment: Mapping[str, str]) -> list[str]:
    """Return the names that look like a secret's and are set in the environment."""
    return [name for name in names if is_secret_name(name) and environment.get(name)]


def _first_set(names: Iterable[str], environment: Mapping[str, str]) -> str | None:
    return next((name for name in names if environment.get(name, "").strip()), None)


def _relay_access(
    api: Api, own_url: str, variable: str, environment: Mapping[str, str]
) -> RelayAccess:
    try:
        base_url = TypeAdapter(Endpoint).validate_python(own_url or api.default_base_url)
    except ValidationError as error:
        raise ValueError(f"{api.base_url_variable} {error.errors()[0]['ctx']['error']}") from None
    key = environment.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise ValueError(f"{variable} holds a character that no key has; copy it again")
    if key and (reason := why_key_is_exposed(base_url, variable)):
        raise ValueError(reason)
    return RelayAccess(api, base_url, variable, key)
