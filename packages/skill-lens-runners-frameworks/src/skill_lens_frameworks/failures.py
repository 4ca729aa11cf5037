"""Turn whatever a framework or an SDK raised into a `ProviderError`."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from skill_lens_core.model_adapter import NO_RESPONSES_API, ProviderError, Rejected, safe_message
from skill_lens_frameworks.endpoint import ModelEndpoint, OpenAIApi

# What httpx, aiohttp and botocore raise before a request has gone out. None need be installed.
_NOTHING_SENT = frozenset(
    {"ConnectError", "ConnectTimeout", "PoolTimeout", "ProxyError", "UnsupportedProtocol"}
    | {"ClientConnectorError", "ConnectionTimeoutError"}
    | {"EndpointConnectionError", "ConnectTimeoutError", "ProxyConnectionError"}
    | {"NoCredentialsError", "ParamValidationError", "SSLCertVerificationError"}
)
_NAMES_SOMETHING_ELSE = re.compile(r"model|deployment|item", re.I)


@dataclass(frozen=True)
class _ErrorResponse:
    """An HTTP response that was not a success."""

    status: int
    headers: Mapping[str, str]
    body: str


def provider_error(
    error: BaseException, endpoint: ModelEndpoint, api: OpenAIApi | None
) -> ProviderError:
    """Describe the error for core, which decides whether to retry."""
    causes = list(_causes(error))
    for cause in causes:
        if isinstance(cause, ProviderError):  # An SDK wraps what our own hook raised.
            return cause
    # The innermost exception is the SDK's, which holds the response as it came.
    for cause in reversed(causes):
        answer = _error_response_in(cause)
        if answer is None:
            continue
        rejected = Rejected(endpoint.source, answer.status, answer.headers, answer.body)
        if api == "responses" and not endpoint.names_its_api and _lacks_the_route(answer):
            return ProviderError(f"{NO_RESPONSES_API}: {rejected}", status=answer.status)
        return rejected
    # With no HTTP status, the connection or the body broke, which is worth a retry.
    message = f"no usable reply from {endpoint.source}: {_describe(causes)}"
    return ProviderError(safe_message(message), transient=True, may_be_billed=_was_sent(causes))


def _was_sent(causes: list[BaseException]) -> bool:
    for cause in causes:
        if any(kind.__name__ in _NOTHING_SENT for kind in type(cause).__mro__):
            return False
    return True


def _lacks_the_route(answer: _ErrorResponse) -> bool:
    return answer.status in (404, 405) and not _NAMES_SOMETHING_ELSE.search(answer.body)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def _describe(causes: list[BaseException]) -> str:
    telling = next((cause for cause in reversed(causes) if str(cause)), causes[0])
    return f"{type(telling).__name__}: {telling}"


def _error_response_in(error: BaseException) -> _ErrorResponse | None:
    """The response that an SDK's exception holds. SDKs share no base class for this."""
    response = getattr(error, "response", None)
    if isinstance(response, dict):  # botocore
        meta = response.get("ResponseMetadata", {})
        status, headers = meta.get("HTTPStatusCode"), meta.get("HTTPHeaders")
    else:
        status = _first_attribute(
            (error, "status_code"), (response, "status_code"), (error, "code")
        )
        headers = _first_attribute((response, "headers"), (error, "headers"))
    if not isinstance(status, int) or not 300 <= status < 600:
        return None
    body = _first_attribute((error, "body"), (error, "details")) or str(error)
    text = body if isinstance(body, str) else json.dumps(body, default=str)
    lowercase_headers = {name.lower(): value for name, value in (headers or {}).items()}
    return _ErrorResponse(status, lowercase_headers, text)


def _first_attribute(*places: tuple[object, str]) -> Any:
    """The first of these attributes that exists and is not empty."""
    for owner, name in places:
        if value := getattr(owner, name, None):
            return value
    return None
