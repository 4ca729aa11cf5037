"""How a product reaches its model, decided from the environment."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from pydantic import TypeAdapter, ValidationError

from skill_lens_core.models.settings import Endpoint
from skill_lens_core.text import SECRET_NAME
from skill_lens_products.product import Api, Login, Product


@dataclass(frozen=True, slots=True)
class Relayed:
    api: Api
    base_url: str
    key_variable: str
    key: str = field(repr=False)
    """Empty for a server that needs none."""

    @property
    def is_own_server(self) -> bool:
        return self.base_url.rstrip("/") != self.api.default_base_url


@dataclass(frozen=True, slots=True)
class LoggedIn:
    login: Login
    variable: str


Access = Relayed | LoggedIn | None


def find_access(product: Product, model: str, environment: Mapping[str, str]) -> Access:
    """A key comes before a login, since a key stays outside the sandbox. Raises ValueError."""
    api, login = product.api(model, environment), product.login
    key = _first_set(api.key_variables, environment) if api else ""
    own_url = environment.get(api.base_url_variable, "").strip() if api else ""
    # A named server beats a login too: Copilot's may be a GITHUB_TOKEN that is set for other uses.
    if api and (own_url or (key and api.default_base_url)):
        return _relayed(api, own_url, key or api.key_variables[-1], environment)
    if login and (variable := _first_set(login.variables, environment)):
        return LoggedIn(login, variable)
    return None


def how_to_get_access(product: Product, model: str, environment: Mapping[str, str]) -> str:
    ways = []
    if api := product.api(model, environment):
        server = "" if api.default_base_url else f"{api.base_url_variable} and "
        ways.append(server + " or ".join(api.key_variables))
    if product.login:
        ways.append(f"{product.login.variables[0]} for a subscription")
    return f"set {', or '.join(ways)}"


def secrets_among(names: Iterable[str], environment: Mapping[str, str]) -> list[str]:
    return [name for name in names if SECRET_NAME.search(name) and environment.get(name)]


def _first_set(names: Iterable[str], environment: Mapping[str, str]) -> str:
    return next((name for name in names if environment.get(name, "").strip()), "")


def _relayed(api: Api, own_url: str, variable: str, environment: Mapping[str, str]) -> Relayed:
    try:
        base_url = TypeAdapter(Endpoint).validate_python(own_url or api.default_base_url)
    except ValidationError as error:
        raise ValueError(f"{api.base_url_variable} {error.errors()[0]['ctx']['error']}") from None
    key = environment.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise ValueError(f"{variable} holds a character that no key has; copy it again")
    return Relayed(api, base_url, variable, key)
