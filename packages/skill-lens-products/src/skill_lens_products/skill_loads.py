"""What became of each skill, judged from a product's calls and from what it sent to the model."""

import json
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from skill_lens_core import Skill, ToolCall
from skill_lens_products.gateway.history import finished_calls
from skill_lens_products.gateway.model_request import ModelRequest
from skill_lens_products.product import Product
from skill_lens_products.skill_exposure import SearchableRequest, SkillExposure
from skill_lens_products.tool_kinds import only_reads
from skill_lens_products.trace import Call

_SKILL_FILE = re.compile(r"""(?:(?<![^/\s"'])([^/\s"']*+)/)?SKILL\.md""")


def _as_text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _goes_by(skill: Skill, name: str) -> bool:
    """Whether it is the skill's name or, in a plugin, its directory's. `plugin:` may lead."""
    if not skill.place:
        return name == skill.name.lower()
    plugin, _, own = name.rpartition(":")
    is_elsewhere = plugin and skill.plugin and plugin != skill.plugin.name.lower()
    return not is_elsewhere and own in (skill.name.lower(), skill.place.rpartition("/")[2].lower())


class SkillLoadDetector:
    """Works out which skills one launch loaded, from its calls and its model requests."""

    def __init__(
        self,
        product: Product,
        skills: Iterable[Skill],
        skills_dir: str,
        others: Iterable[Skill] = (),
    ) -> None:
        """`others` can be loaded too, and nothing is asked of how they were listed."""
        self.exposures = [SkillExposure(skill) for skill in skills]
        names = {exposure.skill.name for exposure in self.exposures}
        self._loadable = self.exposures + [
            SkillExposure(one) for one in others if one.name not in names
        ]
        self.first_tools: set[str] = set()
        """Those of the main agent's first request that had any."""
        self.requests_seen = False
        self.tools_offered: set[str] = set()
        self._product = product
        self._skills_dir_pattern = re.compile(
            rf"(?<![\w.-]){re.escape(skills_dir.split('/')[0])}\b|/plugins/local/"
        )
        self._main_agent_calls: dict[str, Call] = {}
        self._earlier_call_count: int | None = None
        self._subagent_calls: dict[str, tuple[int, Call]] = {}

    def observe(self, model_request: ModelRequest) -> None:
        """Note the tools, skills and calls that a model request shows."""
        self.requests_seen = True
        self.tools_offered |= model_request.tool_names
        self.first_tools = self.first_tools or model_request.tool_names
        unseen = [
            exposure
            for exposure in self.exposures
            if not (exposure.was_sent and exposure.was_listed)
        ]
        if unseen:
            request = SearchableRequest(model_request.body)
            for exposure in unseen:
                exposure.update(request)
        if self._product.delegates:
            with suppress(LookupError, TypeError, AttributeError):
                self._note_calls(model_request)

    def with_subagents(self, calls: list[Call]) -> list[Call]:
        """Return the trace's calls, with those of its subagents put in where they began."""
        delegated = [
            entry
            for key, entry in self._subagent_calls.items()
            if key not in self._main_agent_calls
        ]
        placed = [*enumerate(self._with_results(calls)), *delegated]
        return [call for _, call in sorted(placed, key=lambda entry: entry[0])]

    def hides_calls(self, call: Call) -> bool:
        """Whether the call gives work to a subagent whose calls no trace or request shows."""
        return call.name in self._product.delegates and not self.requests_seen

    def loaded_by(self, call: Call) -> list[str]:
        """Return the skills that a call loaded, by the product's tool or by reading SKILL.md."""
        if named := self._named_by(call):
            return named if call.succeeded else []
        directories = _SKILL_FILE.findall(_as_text(call.arguments))
        return [
            exposure.skill.name
            for exposure in self._loadable
            if self._reads_instructions(exposure, call, directories)
        ]

    def loads_in_prompt(self, prompt: str) -> list[ToolCall]:
        """Return a made-up call for each skill that the prompt loads by name.

        A prompt such as `/name` loads a skill and leaves no event in the trace.
        """
        names = re.findall(self._product.summons, prompt) if self._product.summons else []
        sent = (
            exposure.skill.name
            for exposure in self.exposures
            if exposure.was_sent or not self.requests_seen
        )
        return [
            ToolCall("Skill", {"skill": name}, reads_skill=True, loads_skill=name)
            for name in sent
            if name in names
        ]

    def reads_skill(self, call: Call) -> bool:
        """Whether the call loads a skill or reads its files, and so is hidden from a judge.

        Running a skill's scripts is work, and is not hidden.
        """
        tool, _ = self._product.load_tool or ("", "")
        kind = self._product.kind_of(call.name, call.arguments)
        reads = kind == "read" or (kind == "shell" and only_reads(call.arguments))
        in_copy = reads and self._skills_dir_pattern.search(_as_text(call.arguments))
        return bool(call.name == tool or in_copy or self.loaded_by(call))

    def _with_results(self, calls: list[Call]) -> Iterator[Call]:
        """Fill in what the trace left out of the results, from what the model was told."""
        told: dict[str, deque[Call]] = defaultdict(deque)
        for call in list(self._main_agent_calls.values())[self._earlier_call_count :]:
            told[_as_text([call.name, call.arguments])].append(call)
        for call in calls:
            alike = told[_as_text([call.name, call.arguments])]
            if not alike:
                yield call
                continue
            as_told, exit_code = alike.popleft(), call.exit_code
            if exit_code is None:
                exit_code = self._product.exit_code_in(as_told)
            yield replace(call, result=call.result or as_told.result, exit_code=exit_code)

    def _named_by(self, call: Call) -> list[str]:
        """Return the skills that a call to the product's load tool asks for."""
        if self._product.load_tool is None:
            return []
        tool, argument = self._product.load_tool
        if call.name != tool:
            return []
        wanted = str(call.arguments.get(argument)).strip().removeprefix("/").lower()
        skills = (exposure.skill for exposure in self._loadable)
        return [skill.name for skill in skills if _goes_by(skill, wanted)][:1]

    def _reads_instructions(
        self, exposure: SkillExposure, call: Call, directories: list[str]
    ) -> bool:
        """Whether a call that names a SKILL.md in these directories read this skill's."""
        if exposure.skill.name not in directories:
            # A bare file name, a glob or a variable could stand for any skill.
            is_ambiguous = any(name in ("", ".") or set(name) & set("*{$") for name in directories)
            return is_ambiguous and exposure.is_in(call.result)
        if exposure.is_in(call.result):
            return True
        is_silent = call.succeeded and not call.result and call.name == self._product.silent_reader
        return is_silent and bool(self._skills_dir_pattern.search(_as_text(call.arguments)))

    def _note_calls(self, model_request: ModelRequest) -> None:
        calls = dict(finished_calls(model_request.wire, model_request.body))
        if self._earlier_call_count is None:
            self._earlier_call_count = len(calls)
        if not (agent := self._product.subagent(model_request.headers, model_request.body)):
            self._main_agent_calls.update(calls)
            return
        for key, call in calls.items():
            call.agent = agent
            self._subagent_calls.setdefault(
                key, (len(self._main_agent_calls) - self._earlier_call_count, call)
            )
