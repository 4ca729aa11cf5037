"""A runner and a judge that play a script, through the real tools and evaluators."""

from pathlib import Path
from typing import Self

from msgspec.structs import replace

from skill_lens_core.agent.loop import AgentLoop
from skill_lens_core.agent.runner import UsesAgentLoop, undeclared_tools
from skill_lens_core.llm.billing import PricedReply
from skill_lens_core.llm.chat import ChatRequest, Reply, RequestedCall, Usage
from skill_lens_core.loading.config import runner_options
from skill_lens_core.loading.parsing.text import read_text
from skill_lens_core.loading.parsing.validation import LocatedValue, validate
from skill_lens_core.loading.parsing.yaml_reader import parse_yaml
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.fields import NonBlank, UserModel
from skill_lens_core.models.results import Check, JudgeRequest, JudgeVerdict, RunResult
from skill_lens_core.models.script import Script, ScriptedReply
from skill_lens_core.models.settings import Settings
from skill_lens_core.models.skill import Skill
from skill_lens_core.plugin.base import BasePlugin
from skill_lens_core.plugin.protocols import Preflight, RunContext


class _FakeOptions(UserModel):
    script: NonBlank | None = None


class _Scripted(BasePlugin):
    name = "fake"
    scripted = True

    def __init__(self, script: Script | None = None, file: Path | None = None) -> None:
        self._script = script or Script()
        self.private_files = [file] if file else []

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        if "fake" not in settings.runners:
            return cls()
        if (name := runner_options(settings, "fake", _FakeOptions).script) is None:
            return cls()
        file = settings.config_path.parent / name if settings.config_path else Path(name)
        part = LocatedValue(parse_yaml(read_text(file), file), file, line=1)
        return cls(validate(Script, part.data, part.blame), file)


class FakeRunner(_Scripted, UsesAgentLoop):
    """Plays the replies of a script in place of a model's."""

    def exposed_secrets(self) -> dict[str, str]:
        return {}

    def preflight(self, run: Preflight) -> None:
        undeclared_tools(run.suites).raise_any()

    async def run(self, skill: Skill, case: EvalCase, context: RunContext) -> RunResult:
        for scripted in self._script.replies:
            if scripted.covers(context.item, case.task or ""):
                result = await _play(scripted, skill, case, context)
                return replace(result, error=scripted.error) if scripted.error else result
        output = f"[fake] {skill.name} handled: {case.task}"
        return RunResult(output=output, tokens=0, cost_usd=0.0, latency_ms=0.0, model="fake")


async def _play(
    scripted: ScriptedReply, skill: Skill, case: EvalCase, context: RunContext
) -> RunResult:
    calls = [RequestedCall(str(n), c.tool, c.arguments) for n, c in enumerate(scripted.calls)]
    steps = iter(Reply(calls=[call], usage=Usage(0, 0), model="fake") for call in calls)
    final = Reply(scripted.output, usage=Usage(0, scripted.tokens), model="fake")

    async def ask(request: ChatRequest) -> PricedReply:
        return PricedReply(next(steps, final))

    return await AgentLoop(ask, skill, case, context).run()


class FakeJudge(_Scripted):
    async def judge(self, request: JudgeRequest) -> JudgeVerdict:
        shown = "\n".join([request.output, *(exhibit.text for exhibit in request.exhibits)])
        checks = []
        for check_id, statement in request.statements.items():
            if (quote := self._script.evidence.get(statement)) is None:
                error = f"the fake judge has no `evidence` scripted for {statement!r}"
                return JudgeVerdict(error=error, cost_usd=0.0)
            found = quote in shown
            checks.append(
                Check(check_id, found, f"scripted: {'found' if found else 'no'} {quote!r}")
            )
        return JudgeVerdict(checks=checks, cost_usd=0.0)
