"""Turn the calls in a product's trace into the tool calls of a result."""

from collections.abc import Iterable

from msgspec.structs import replace

from skill_lens_core import ToolCall
from skill_lens_core.provisional import MockTool
from skill_lens_products.product import Product
from skill_lens_products.skill_loads import SkillLoadDetector
from skill_lens_products.trace import Call


class CallRecorder:
    """Converts a product's calls, adding the kind of each and the skill that it loaded."""

    def __init__(
        self, product: Product, load_detector: SkillLoadDetector, mocks: Iterable[MockTool]
    ) -> None:
        self._product, self._load_detector = product, load_detector
        self._mocks = {product.mock_name.format(tool=tool.name): tool.name for tool in mocks}

    def __call__(self, call: Call) -> list[ToolCall]:
        """Convert one call, repeating it for each skill if it loaded several."""
        if mock := self._mocks.get(call.name):
            return [ToolCall(mock, call.arguments, call.result, agent=call.agent, ran=call.ran)]
        recorded = ToolCall(
            call.name,
            call.arguments,
            call.result,
            reads_skill=self._load_detector.reads_skill(call),
            kind=self._product.kind_of(call.name, call.arguments),
            agent=call.agent,
            ran=call.ran,
        )
        if skills := self._load_detector.loaded_by(call):
            return [replace(recorded, loads_skill=skill) for skill in skills]
        return [recorded]

    def record_all(self, calls: Iterable[Call]) -> list[ToolCall]:
        recorded = []
        for call in calls:
            recorded += self(call)
        return recorded
