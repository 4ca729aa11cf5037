"""What a provider means by an HTTP response that is not a success."""

import json
import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz

from skill_lens_core.llm.chat import ProviderError
from skill_lens_core.secrets import without_secrets
from skill_lens_core.text import shorten, well_formed

_MESSAGE_LIMIT = 600
# Never the word "quota" alone: Google says it of limits that pass within the minute.
_OUT_OF_CREDIT = re.compile(
    "insufficient_quota|credit_balance_exhausted|billing_hard_limit_reached"
    "|(spend|usage)_limit_(exceeded|reached)"
    "|credit balance is too low|reached your specified (workspace )?API usage limits"
    r"|quotaId\W+\w*PerDay"
)
_MODERATION = re.compile(r"moderat|flagged|content.?(policy|filter)|guardrail|safety", re.I)
_GOOGLE_BAD_KEY = "API_KEY_INVALID"
_GOOGLE_RETRY_DELAY = re.compile(r"retryDelay\W+(\d+(?:\.\d+)?)s")
_STATED_STATUS = re.compile(r'"(?:code|status|status_code)":\s*([45]\d\d)\b')
# An error's specific code comes beside a general type, so the general ones stand last.
_STREAM_ERRORS = (
    (429, "insufficient_quota|rate_limit|too_many_requests|resource_exhausted|slow_down"),
    (402, "billing_error"),
    (401, "authentication_error|invalid_api_key|unauthenticated"),
    (403, "permission_error|permission_denied"),
    (404, "not_found"),
    (413, "request_too_large"),
    (529, "overloaded"),
    (504, "timeout_error|deadline_exceeded"),
    (400, r'"invalid_|context_length_exceeded|_policy'),
)


class Rejected(ProviderError):
    """An error that a provider answered with. `headers` are by lower-case name."""

    def __init__(
        self,
        source: str,
        status: int,
        headers: Mapping[str, str],
        body: str,
        *,
        may_be_billed: bool | None = None,
    ) -> None:
        asked_wait = _retry_after(headers)
        delay = _GOOGLE_RETRY_DELAY.search(body)
        exhausted = status == 402 or bool(_OUT_OF_CREDIT.search(body))
        super().__init__(
            safe_message(f"HTTP {status} from {source}: {_explanation(body)}"),
            status=401 if _GOOGLE_BAD_KEY in body else status,
            retry_after=float(delay[1]) if delay else asked_wait,
            # A server that names a time to come back expects waiting to help.
            out_of_credit=exhausted and asked_wait is None,
            # OpenAI answers 429 to a request that is by itself over the limit for a minute.
            too_large="Request too large" in body,
            flagged=bool(_MODERATION.search(body)),
            may_be_billed=may_be_billed,
        )
        self.body = body


def status_of_stream_error(body: str) -> int:
    """The HTTP status that stands for an error which came inside a stream, after a 200."""
    if stated := _STATED_STATUS.search(body):
        return int(stated[1])
    for status, names in _STREAM_ERRORS:
        if re.search(names, body, re.I):
            return status
    return 500


def safe_message(text: str) -> str:
    """A provider's words as one short line, without any key that they repeat."""
    return shorten(well_formed(" ".join(without_secrets(text).split())), _MESSAGE_LIMIT)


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
