"""The judge that every product shares."""

from collections.abc import Callable
from contextlib import AsyncExitStack

from skill_lens_core import JudgeRequest, JudgeVerdict, Problems, Settings
from skill_lens_core.plugin import Preflight
from skill_lens_core.provisional import INSTRUCTIONS, MalformedVerdict, Stop, grade, verdict_of
from skill_lens_products.conversation import Conversation
from skill_lens_products.plugin import UsesProduct
from skill_lens_products.product import Product
from skill_lens_products.refusals import flags_among
from skill_lens_products.reported import LoginCheck
from skill_lens_products.trace import Spent, Trace

# A verdict takes one, but a product may make a few of its own on the side.
_MOST_REQUESTS = 6


class _Failed(Exception):
    pass


class ProductJudge(UsesProduct):
    def __init__(self, product: Product, settings: Settings) -> None:
        super().__init__(product, settings)
        self._login = LoginCheck()

    async def preflight(self, run: Preflight) -> None:
        problems = Problems(
            self._installation.problem(f"a judge has no tools, so it cannot take {flag}", "args")
            for flag in flags_among(self._installation, self._product.judge_flags)
        )
        with problems.collect():
            await self._installation.prepare(run)
        problems.raise_any()

    async def judge(self, request: JudgeRequest) -> JudgeVerdict:
        bills: list[Spent] = []
        grading = grade(request, lambda prompt: self._ask(prompt, bills))
        return await verdict_of(grading, bills, _Failed)

    async def _ask(self, prompt: str, bills: list[Spent]) -> str:
        async with AsyncExitStack() as cleanup:
            conversation = Conversation(self._installation, cleanup, self._login, judging=True)
            played = await conversation.ask(f"{INSTRUCTIONS}\n\n{prompt}", _referee)
        bills.append(played.spent)
        if failure := played.error or (played.stop and played.stop.note):
            raise _Failed(failure)
        if played.trace.calls:
            raise MalformedVerdict("it used a tool, where it may only read what it is shown")
        return played.trace.output


def _referee(spent: Spent, so_far: Callable[[], Trace]) -> Stop | None:
    if spent.requests >= _MOST_REQUESTS:
        return Stop("max_requests", f"no verdict after {_MOST_REQUESTS} model requests")
    return None
