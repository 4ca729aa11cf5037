"""The judge that every framework shares."""

import re
from dataclasses import replace
from typing import Any

from msgspec import structs

from skill_lens_core.agent.runner import UsesModel
from skill_lens_core.grading.verdicts import (
    JUDGE_INSTRUCTIONS,
    MalformedVerdict,
    grade,
    unseen_in,
    verdict_of,
)
from skill_lens_core.llm.billing import PricedReply
from skill_lens_core.llm.chat import ChatRequest, Framework, ModelChoice, Prompt, ProviderError
from skill_lens_core.llm.stop_reasons import why_incomplete
from skill_lens_core.models.results import (
    Attachment,
    Check,
    Completion,
    JudgeRequest,
    JudgeVerdict,
)
from skill_lens_core.models.settings import Settings

_UNACCEPTABLE = (400, 413, 415, 422)
# Some servers say this with a 404 or a 500.
_NO_VISION = re.compile(r"image input|content.*type|multimodal", re.I)


class ModelJudge(UsesModel):
    """Grades a request by asking a model, through any framework."""

    def __init__(self, framework: Framework, settings: Settings) -> None:
        super().__init__(framework, ModelChoice.for_judge(settings), settings)
        self._takes_schema = True

    async def judge(self, request: JudgeRequest) -> JudgeVerdict:
        answers: list[PricedReply] = []
        attached = [exhibit.attachment for exhibit in request.exhibits if exhibit.attachment]
        grading = self._grade_with_most_attached(request, attached, answers)
        verdict = await verdict_of(grading, answers, ProviderError)
        return structs.replace(verdict, unseen=unseen_in(request, attached))

    async def complete(self, instructions: str, prompt: str) -> Completion:
        try:
            answer = await self._client.ask(ChatRequest(instructions, [Prompt(prompt)]))
        except ProviderError as error:
            return Completion(error=str(error))
        return Completion(
            text=answer.reply.text,
            error=why_incomplete(answer.reply.stop_reason) if answer.reply.cut_by else None,
            cost_usd=answer.cost_usd,
            cost_note=answer.cost_note,
        )

    async def _grade_with_most_attached(
        self, request: JudgeRequest, attached: list[Attachment], answers: list[PricedReply]
    ) -> list[Check]:
        """Grade with all files, else images, else none, and leave those that it took in `attached`.

        Only a refusal tells what a model takes.
        """

        async def ask(prompt: str, schema: dict[str, Any]) -> str:
            messages = [Prompt(prompt, list(attached))]
            answers.append(
                await self._ask(ChatRequest(JUDGE_INSTRUCTIONS, messages, reply_schema=schema))
            )
            reply = answers[-1].reply
            if reply.cut_by:
                raise MalformedVerdict(why_incomplete(reply.stop_reason))
            return reply.text

        while True:
            try:
                return await grade(request, ask, attached)
            except ProviderError as error:
                is_refused = error.status in _UNACCEPTABLE or _NO_VISION.search(str(error))
                if not (attached and is_refused):
                    raise
            images = [file for file in attached if file.media_type.startswith("image/")]
            attached[:] = images if images != attached else []

    async def _ask(self, chat: ChatRequest) -> PricedReply:
        """Ask with the reply schema, and without it from then on if the endpoint refuses it."""
        if self._takes_schema:
            try:
                return await self._client.ask(chat)
            except ProviderError as error:
                if error.status not in _UNACCEPTABLE:
                    raise
        answer = await self._client.ask(replace(chat, reply_schema=None))
        self._takes_schema = False
        return answer
