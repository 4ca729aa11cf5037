"""Find what a reply asks of the user."""

import re
from functools import cache
from typing import Literal, NamedTuple

from skill_lens_core.matching.languages import LANGUAGES

_CODE = re.compile(r"^[ \t]*```.*?(?:^[ \t]*```|\Z)", re.M | re.S)
_INLINE_CODE = re.compile(r"`[^`\n]*+`")
_QUESTION_MARKS = (
    "?\N{FULLWIDTH QUESTION MARK}\N{SMALL QUESTION MARK}\N{ARABIC QUESTION MARK}"
    "\N{GREEK QUESTION MARK}\N{ETHIOPIC QUESTION MARK}\N{INTERROBANG}\N{DOUBLE QUESTION MARK}"
    "\N{QUESTION EXCLAMATION MARK}\N{EXCLAMATION QUESTION MARK}"
)
_CLOSERS = "*_)\"'`\N{RIGHT DOUBLE QUOTATION MARK}"
# Greek is usually typed with a semicolon for its question mark.
_GREEK_MARK = r"[\u0386-\u03ce]{2};"
# On its own, this emoji marks a status.
_EMOJI_MARK = r"\w[\N{BLACK QUESTION MARK ORNAMENT}\N{WHITE QUESTION MARK ORNAMENT}]"
_QUESTION_MARK = re.compile(
    rf"([{_QUESTION_MARKS}]|{_GREEK_MARK}|{_EMOJI_MARK})"
    # Other scripts' quotation marks, or an emoji, may follow it.
    rf"([{_CLOSERS}!\s]|[^\w\x00-\x7f{_QUESTION_MARKS}])*+$"
)
_INNER_QUESTION_MARK = re.compile(r"[\N{INVERTED QUESTION MARK}\N{ARMENIAN QUESTION MARK}]")
_ENGLISH_OR_QUOTED = re.compile(rf"^\s*>|{LANGUAGES['English'].sign}", re.I)
_ENGLISH_REQUEST = re.compile(LANGUAGES["English"].request, re.I)
_SENTENCE_END = re.compile(
    rf"(?:(?<=[.!\N{{DEVANAGARI DANDA}}{_QUESTION_MARKS}])|(?<={_GREEK_MARK}))"
    rf"(?<!\d\.)(?<!e\.g\.)(?<!i\.e\.)[{_CLOSERS}]*+\s+"
    r"|(?<=[\N{IDEOGRAPHIC FULL STOP}\N{FULLWIDTH QUESTION MARK}])"
)
_COLONS = (":", "\N{FULLWIDTH COLON}")
_WORD = re.compile(r"[^\W\d_]+")
_SYMBOL = re.compile(r"[\N{MICRO SIGN}\u0391-\u03c9][a-zA-Z]?")
_WORDS_THAT_SHOW_A_LANGUAGE = 3
_WAITS = re.compile(r"\b(before I|go ahead|proceed|continue)\b", re.I)
_POINTS_BACK = re.compile(r"\b(it|one|that|these|this|which (do|should|would)|proceed)\b", re.I)
_LIST_ITEM = re.compile(r"\s*([-*\N{BULLET}]|\w[.)])\s")
# A list, and what is indented under its items, belongs to the paragraph before it.
_PARAGRAPH_END = re.compile(r"\n[ \t\r]*\n\s*?^(?=\S)(?!(?:[-*\N{BULLET}]|\**\w[.)]\**)\s)", re.M)
# A question may be followed by its options, and then by what the agent will do with the answer.
_CLOSING_PARAGRAPHS = 3


class Question(NamedTuple):
    text: str
    context: str = ""
    """The paragraph around it, or the options that it offers."""

    @property
    def leans_on_its_context(self) -> bool:
        """Whether it does not name its own subject, as in "Which one?"."""
        return len(self.text.split()) < 3 or bool(_POINTS_BACK.search(self.text))


def closing_questions(reply: str) -> list[Question]:
    """All the questions of a reply that ends by asking, and none of any other reply."""
    found = [_questions_in(paragraph) for paragraph in _paragraphs(reply)]
    if not any(found[-_CLOSING_PARAGRAPHS:]):
        return []
    return [question for questions in found for question in questions]


def ending_that_may_ask(reply: str) -> str:
    """The end of a reply that shows no question, but in whose language we could miss a request."""
    ending = "\n\n".join(_paragraphs(reply)[-_CLOSING_PARAGRAPHS:])
    # Names, and symbols such as pi, are the same in every language.
    words = _WORD.findall(ending[:1].lower() + ending[1:])
    foreign_words = [
        word for word in words if not (word.isascii() or word.istitle() or _SYMBOL.fullmatch(word))
    ]
    if len(foreign_words) < _WORDS_THAT_SHOW_A_LANGUAGE or _in_any_language("sign").search(ending):
        return ""
    return "" if closing_questions(reply) else ending


def _paragraphs(reply: str) -> list[str]:
    prose = _INLINE_CODE.sub(lambda code: code[0].replace("?", ""), _CODE.sub("", reply))
    return _PARAGRAPH_END.split(prose.strip())


@cache
def _in_any_language(field: Literal["sign", "request", "courtesy"]) -> re.Pattern[str]:
    """Compiled on first use, since most runs look for no question."""
    return re.compile("|".join(getattr(one, field) for one in LANGUAGES.values()), re.I)


def _questions_in(paragraph: str) -> list[Question]:
    texts: list[str] = []
    # A request such as "Please tell me:" stands for the items that follow it.
    opening, in_a_list = "", False
    for line in paragraph.splitlines():
        sentences = [one.strip() for one in _SENTENCE_END.split(line) if _asks(one)]
        if in_a_list and _LIST_ITEM.match(line):
            texts += sentences or [line.strip()]
            opening = ""
        elif sentences and sentences[-1].rstrip(_CLOSERS).endswith(_COLONS):
            texts += sentences[:-1]
            opening, in_a_list = sentences[-1], True
        else:
            texts += sentences
    return [Question(text, paragraph) for text in [*texts, opening] if text]


def _asks(sentence: str) -> bool:
    if _in_any_language("courtesy").search(sentence) and not _WAITS.search(sentence):
        return False
    if _QUESTION_MARK.search(sentence):
        return True
    # Another language's request there is text that the agent worked on.
    if _ENGLISH_OR_QUOTED.search(sentence):
        return bool(_ENGLISH_REQUEST.search(sentence))
    request = _in_any_language("request")
    return bool(_INNER_QUESTION_MARK.search(sentence) or request.search(sentence))
