"""What became of the skill, judged from a product's calls and from what it sent to the model."""

import json
import re
from contextlib import suppress

import msgspec

from skill_lens_core.models.skill import Skill
from skill_lens_products.gateway.history import finished_calls
from skill_lens_products.gateway.relay import Sent
from skill_lens_products.product import Product
from skill_lens_products.trace import Call

_SKILL_FILE = re.compile(r"""(?:([^/\s"']*)/)?SKILL\.md""")
_PLAIN_WORDS = re.compile(r"\w[\w ,]{6,38}\w")
# Products fill in arguments and command output, and drop comments.
_REWRITTEN = re.compile(r"<!--.*?-->|```!.*?```|!`[^`]*`|\$\{?\w+", re.S)


def _phrases(text: str) -> list[str]:
    """The first stretches of a text that no quoting, wrapping or substitution will have changed."""
    return _PLAIN_WORDS.findall(_REWRITTEN.sub("\n", text[:4000]).replace("  ", "\n"))[:3]


class Evidence:
    """Gathered over one launch."""

    def __init__(self, product: Product, skill: Skill, skills_dir: str) -> None:
        self._product, self._skill = product, skill
        self._opening = _phrases(skill.instructions)
        self._listing = [*_phrases(skill.description)[:1], f"{skill.name}/SKILL.md"]
        self._copy = re.compile(rf"(?<![\w.-]){re.escape(skills_dir.split('/')[0])}\b")
        self.requests_seen = False
        self.was_sent = not self._opening
        self.was_listed = bool(skill.description) and len(self._listing) == 1
        self._own_calls: set[str] = set()
        self._earlier_calls: int | None = None
        self._delegated: dict[str, tuple[int, Call]] = {}

    def witness(self, sent: Sent) -> None:
        self.requests_seen = True
        if not (self.was_sent and self.was_listed):
            text = msgspec.json.encode(sent.body).decode()
            self.was_sent |= any(phrase in text for phrase in self._opening)
            self.was_listed |= any(phrase in text for phrase in self._listing)
        if self._product.delegates:
            with suppress(LookupError, TypeError, AttributeError):
                self._note_calls(sent)

    def with_subagents(self, calls: list[Call]) -> list[Call]:
        """The trace's calls, with those of its subagents put in where they began."""
        delegated = [entry for key, entry in self._delegated.items() if key not in self._own_calls]
        placed = [*enumerate(calls), *delegated]
        return [call for _, call in sorted(placed, key=lambda entry: entry[0])]

    def loads_skill(self, call: Call) -> bool:
        if self._names_skill(call):
            return call.succeeded
        directories = _SKILL_FILE.findall(self._arguments(call))
        if not any(name in ("", ".", self._skill.name) or "*" in name for name in directories):
            return False
        if call.succeeded and self._skill.name in directories and not call.result:
            return self._product.kind_of(call.name, call.arguments) == "read" and self.was_sent
        return all(phrase in call.result for phrase in self._opening or [self._skill.name])

    def touches_skill(self, call: Call) -> bool:
        """Whether a judge who saw this call could tell that a skill was there."""
        mentions = self._copy.search(self._arguments(call))
        return not self._skill.absent and bool(
            mentions or self._names_skill(call) or self.loads_skill(call)
        )

    def _names_skill(self, call: Call) -> bool:
        tool, argument = self._product.load_tool or ("", "")
        named = str(call.arguments.get(argument)).strip().removeprefix("/")
        return call.name == tool and named.lower() == self._skill.name.lower()

    def _arguments(self, call: Call) -> str:
        return json.dumps(call.arguments, ensure_ascii=False)

    def _note_calls(self, sent: Sent) -> None:
        calls = dict(finished_calls(sent.wire, sent.body))
        if self._earlier_calls is None:
            self._earlier_calls = len(calls)
        if not (agent := self._product.subagent(sent.headers, sent.body)):
            self._own_calls.update(calls)
            return
        for key, call in calls.items():
            call.agent = agent
            self._delegated.setdefault(key, (len(self._own_calls) - self._earlier_calls, call))
