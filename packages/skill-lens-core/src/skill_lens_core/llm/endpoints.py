"""Where a model's key may be sent."""

import socket
from collections.abc import Mapping
from functools import cache
from ipaddress import ip_address
from urllib.parse import urlsplit

_PRIVATE_DOMAINS = (".localhost", ".local", ".internal", ".lan", ".home.arpa")


def provider_of(model: str) -> str:
    """Whose key a model takes. `openai-chat` is another API of the same provider."""
    return model.strip().partition(":")[0].partition("-")[0]


def key_variable_for(url: str, key_variables: Mapping[str, str]) -> str | None:
    """The variable that the config names for the URL's host, if it names one."""
    parts = urlsplit(url)
    return key_variables.get(parts.netloc.lower(), key_variables.get(parts.hostname or ""))


def is_private(host: str) -> bool:
    """Whether a name or an address is, as written, on this machine or a private network."""
    try:
        return not ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(_PRIVATE_DOMAINS)


def why_key_is_exposed(url: str, variable: str) -> str:
    """Why sending the variable's key to this URL would let others read it, or ""."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    if parts.scheme != "http" or is_private(host) or _has_only_private_addresses(host):
        return ""
    return (
        f"{variable} would be sent unencrypted to {host}, which was not found on a private "
        f"network; use https, or unset {variable} if the server needs no key"
    )


@cache
def _has_only_private_addresses(host: str) -> bool:
    try:
        found = socket.getaddrinfo(host, None)
    except (OSError, UnicodeError):
        # A proxy may still find it.
        return False
    return all(is_private(str(address[0])) for *_, address in found)
