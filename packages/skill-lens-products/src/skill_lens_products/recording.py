"""A product's call as a result shows it."""

from collections.abc import Iterable

from skill_lens_core import ToolCall
from skill_lens_core.provisional import MockTool
from skill_lens_products.product import Product
from skill_lens_products.skill_loads import SkillLoadDetector
from skill_lens_products.trace import Call


class CallRecorder:
    def __init__(
        self, product: Product, load_detector: SkillLoadDetector, mocks: Iterable[MockTool]
    ) -> None:
        self._product, self._load_detector = product, load_detector
        self._mocks = {product.mock_name.format(tool=tool.name): tool.name for tool in mocks}

    def __call__(self, call: Call) -> list[ToolCall]:
        """A call names one loaded skill, so one that read several is recorded for each."""
        if mock := self._mocks.get(call.name):
            return [ToolCall(mock, call.arguments, call.result, agent=call.agent, ran=call.ran)]
        return [
            ToolCall(
                call.name,
                call.arguments,
                call.result,
                reads_skill=self._load_detector.reads_skill(call),
                kind=self._product.kind_of(call.name, call.arguments),
                agent=call.agent,
                loads_skill=loaded,
                ran=call.ran,
            )
            for loaded in self._load_detector.loaded_by(call) or [""]
        ]
