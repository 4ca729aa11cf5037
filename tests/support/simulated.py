"""An in-process model on a simulated clock, for core, whose tests have no framework."""

import asyncio
import inspect
import selectors

from skill_lens_core import Settings, run_evals_async
from skill_lens_core.agent.runner import ModelRunner
from skill_lens_core.grading.model_judge import ModelJudge
from skill_lens_core.llm.chat import Reply, RequestedCall, Usage


class Model:
    """A framework and its model in one. `answer(request)` returns a reply or raises."""

    name = "model"
    served = None

    def __init__(self, answer):
        self.answer, self.requests, self.times = answer, [], []
        self.in_flight, self.loads = 0, []

    def missing(self, choice):
        return ""

    def identity(self, choice):
        return self.served

    def connect(self, choice):
        return self

    async def aclose(self):
        pass

    async def request(self, request):
        self.requests.append(request)
        self.times.append(asyncio.get_running_loop().time())
        self.in_flight += 1
        self.loads.append(self.in_flight)
        try:
            reply = self.answer(request)
            return await reply if inspect.isawaitable(reply) else reply
        finally:
            self.in_flight -= 1


def say(text="ok", tokens=(10, 5)):
    return Reply(text, usage=Usage(*tokens) if tokens else None)


def use(tool, arguments=None, tokens=(10, 5)):
    call = RequestedCall("1", tool, {} if arguments is None else arguments)
    return Reply(calls=[call], usage=Usage(*tokens))


def in_turn(*actions):
    remaining = iter(actions)

    def answer(request):
        action = next(remaining, actions[-1])
        if isinstance(action, Exception):
            raise action
        return action

    return Model(answer)


def run_on(model, path, /, judge=None, **overrides):
    settings = Settings(**overrides)
    judge = judge and ModelJudge(judge, settings)
    run = run_evals_async(path, settings, runner=ModelRunner(model, settings), judge=judge)
    with asyncio.Runner(loop_factory=_SkippingLoop) as runner:
        return runner.run(run)


class _SkippingLoop(asyncio.SelectorEventLoop):
    """Its clock jumps to the next timer, so a minute of waiting takes no time."""

    def __init__(self):
        self._clock = 0.0
        loop = self

        class Selector(selectors.DefaultSelector):
            def select(self, timeout=None):
                loop._clock += timeout or 0
                return super().select(timeout and 0)

        super().__init__(Selector())

    def time(self):
        return self._clock

    async def shutdown_default_executor(self, timeout=None):
        """Threads take real time to join, so this clock would skip past any timeout."""
        await super().shutdown_default_executor()
