"""The judge that every framework shares."""

from dataclasses import replace

from skill_lens_core.agent.chat import ChatRequest, Framework, ModelChoice, Prompt, ProviderError
from skill_lens_core.agent.client import Answer
from skill_lens_core.agent.grading import INSTRUCTIONS, MalformedVerdict, grade, reply_schema
from skill_lens_core.agent.protocols import Preflight
from skill_lens_core.agent.runner import UsesModel
from skill_lens_core.agent.spend import dollars
from skill_lens_core.models.results import JudgeRequest, JudgeVerdict
from skill_lens_core.models.settings import Settings


class ModelJudge(UsesModel):
    def __init__(self, framework: Framework, settings: Settings) -> None:
        super().__init__(framework, ModelChoice.for_judge(settings), settings)
        self._takes_schema = True

    def preflight(self, run: Preflight) -> None:
        self._client.connect()

    async def judge(self, request: JudgeRequest) -> JudgeVerdict:
        answers: list[Answer] = []

        async def ask(prompt: str) -> str:
            chat = ChatRequest(INSTRUCTIONS, [Prompt(prompt)], reply_schema=reply_schema(request))
            answers.append(await self._ask(chat))
            return answers[-1].reply.text

        checks, error = [], None
        try:
            checks = await grade(request, ask)
        except MalformedVerdict as fault:
            error = f"the judge's reply could not be used, twice: {fault}"
        except ProviderError as failure:
            error = str(failure)
        return JudgeVerdict(
            checks=checks,
            error=error,
            cost_usd=dollars(sum(answer.cost_usd for answer in answers)),
            cost_note=next((answer.cost_note for answer in answers if answer.cost_note), ""),
        )

    async def _ask(self, chat: ChatRequest) -> Answer:
        """Some endpoints refuse a reply schema; the prompt alone then has to do."""
        if self._takes_schema:
            try:
                return await self._client.ask(chat)
            except ProviderError as error:
                if error.status not in (400, 422):
                    raise
        answer = await self._client.ask(replace(chat, reply_schema=None))
        self._takes_schema = False
        return answer
