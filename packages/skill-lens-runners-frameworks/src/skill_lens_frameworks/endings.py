"""Whether a reply ended before the model had finished, in each provider's words."""

from typing import Literal

CutBy = Literal["length", "filter", "error"]

_WORDS: dict[CutBy, str] = {
    "length": "length max_tokens max_output_tokens model_length model_context_window_exceeded",
    "filter": "content_filter content_filtered refusal safety recitation blocklist "
    "prohibited_content spii guardrail_intervened",
    "error": "error failed malformed_function_call",
}
_CUT_BY = {word: cause for cause, words in _WORDS.items() for word in words.split()}


def cut_by(*reasons: object) -> CutBy | None:
    return next(filter(None, (_CUT_BY.get(str(reason).lower()) for reason in reasons)), None)
