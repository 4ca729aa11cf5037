"""Turn whatever a framework or an SDK raised into a `ProviderError`."""

import json
import math
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from typing import Any
from urllib.parse import urlsplit

from skill_lens_core.agent.chat import ProviderError
from skill_lens_core.text import shorten, well_formed, without_secrets
from skill_lens_frameworks.target import Target

_MESSAGE_LIMIT = 600
# Never the word "quota" alone: Google says it of limits that pass within the minute.
_OUT_OF_CREDIT = re.compile(
    "insufficient_quota|credit_balance_exhausted|billing_hard_limit_reached"
    "|(spend|usage)_limit_(exceeded|reached)"
    "|credit balance is too low|reached your specified (workspace )?API usage limits"
    r"|quotaId\W+\w*PerDay"
)
_GOOGLE_BAD_KEY = "API_KEY_INVALID"
_GOOGLE_RETRY_DELAY = re.compile(r"retryDelay\W+(\d+(?:\.\d+)?)s")


@dataclass(frozen=True)
class _Answer:
    """An HTTP response that was not a success."""

    status: int
    headers: Mapping[str, str]
    body: str


def provider_error(error: BaseException, target: Target) -> ProviderError:
    """With no HTTP status to go by, the connection or the body broke, which is worth a retry."""
    causes = list(_causes(error))
    source = urlsplit(target.base_url).netloc or target.provider
    # The innermost exception is the SDK's, which holds the response as it came.
    if answer := next(filter(None, map(_answer_in, reversed(causes))), None):
        return _refusal(answer, source)
    message = f"no usable reply from {source}: {_describe(causes)}"
    return ProviderError(safe_message(message), transient=True)


def safe_message(text: str) -> str:
    return shorten(well_formed(" ".join(without_secrets(text).split())), _MESSAGE_LIMIT)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def _describe(causes: list[BaseException]) -> str:
    telling = next((cause for cause in reversed(causes) if str(cause)), causes[0])
    return f"{type(telling).__name__}: {telling}"


def _answer_in(error: BaseException) -> _Answer | None:
    """SDKs share no base class, but each keeps the status and headers in one of a few places."""
    response = getattr(error, "response", None)
    if isinstance(response, dict):  # botocore
        meta = response.get("ResponseMetadata", {})
        status, headers = meta.get("HTTPStatusCode"), meta.get("HTTPHeaders")
    else:
        status = _first((error, "status_code"), (response, "status_code"), (error, "code"))
        headers = _first((response, "headers"), (error, "headers"))
    if not isinstance(status, int) or not 300 <= status < 600:
        return None
    body = _first((error, "body"), (error, "details")) or str(error)
    text = body if isinstance(body, str) else json.dumps(body, default=str)
    return _Answer(status, {name.lower(): value for name, value in (headers or {}).items()}, text)


def _first(*places: tuple[object, str]) -> Any:
    return next(filter(None, (getattr(owner, name, None) for owner, name in places)), None)


def _refusal(answer: _Answer, source: str) -> ProviderError:
    asked_wait = _retry_after(answer.headers)
    delay = _GOOGLE_RETRY_DELAY.search(answer.body)
    exhausted = answer.status == 402 or bool(_OUT_OF_CREDIT.search(answer.body))
    return ProviderError(
        safe_message(f"HTTP {answer.status} from {source}: {_explanation(answer.body)}"),
        status=401 if _GOOGLE_BAD_KEY in answer.body else answer.status,
        retry_after=float(delay[1]) if delay else asked_wait,
        # A server that names a time to come back expects waiting to help.
        out_of_credit=exhausted and asked_wait is None,
        # OpenAI answers 429 to a request that is by itself over the limit for a minute.
        too_large="Request too large" in answer.body,
    )


def _explanation(body: str) -> str:
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        parsed = json.loads(body)
        return str(parsed.get("error", parsed)["message"])
    return body


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if 0 <= (seconds := float(headers[name]) / per_second) < math.inf:
                return seconds
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(headers.get("retry-after", "")):
            return max(0.0, mktime_tz(date) - time.time())
    return None
