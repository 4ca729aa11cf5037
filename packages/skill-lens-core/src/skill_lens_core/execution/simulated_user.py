"""Play a case's `user`: by its written answers, or else by a model that knows only its facts."""

from collections.abc import Sequence

from skill_lens_core.agent.user_prompts import (
    NO_ANSWER,
    USER_INSTRUCTIONS,
    is_the_end,
    user_prompt,
)
from skill_lens_core.errors import describe
from skill_lens_core.matching.questions import Question, closing_questions, ending_that_may_ask
from skill_lens_core.matching.regex import search
from skill_lens_core.metering.meter import Meter
from skill_lens_core.models.answer import split_reply
from skill_lens_core.models.masking import Masker
from skill_lens_core.models.results import Exchange
from skill_lens_core.models.simulated_user import UserSpec
from skill_lens_core.plugin.registration import Plugin
from skill_lens_core.secrets import Secrets

_MAY_HAVE_ASKED = (
    "a reply with no question mark may have asked for an answer that it did not get; "
    "add `user.facts`, so that a model decides"
)


class SimulatedUser:
    """The user of one work item."""

    def __init__(
        self, spec: UserSpec, model: Plugin | None, meter: Meter, secrets: Secrets
    ) -> None:
        self._spec, self._model, self._meter, self._secrets = spec, model, meter, secrets
        self.exchanges: list[Exchange] = []
        self.notes: list[str] = []
        self.handicap = ""
        """Why a failure may be the user's doing, and not the skill's."""
        self.cost_usd, self.cost_note = 0.0, ""
        self.failure: Exception | None = None
        """Why the model could not answer. It may have been asked from inside a product's hook."""
        self._prompt, self._task, self._turns = 0, "", 0
        self._used: set[int] = set()

    def begin(self, prompt: int, task: str) -> None:
        """Start on one of the case's written prompts."""
        self._prompt, self._task, self._turns = prompt, task, 0

    async def reply_to(self, output: str, calls_before: int) -> str:
        """The next message after a turn that ended with this text, or "" if there is none."""
        message = split_reply(output).answer
        questions = closing_questions(message) or await self._unmarked_questions(message)
        if not questions or not self._take_a_turn():
            return ""
        if reply := await self._answer(questions, message):
            texts = [question.text for question in questions]
            self.exchanges.append(Exchange(self._prompt, message, texts, reply, calls_before))
        # A product would take a path at the start for one of its commands.
        return f"Answer: {reply}" if reply.startswith("/") else reply

    async def answer_all(self, questions: Sequence[Question]) -> list[str]:
        """An answer to each question of one call to a tool for asking."""
        may_answer, replies = self._take_a_turn(), []
        for question in questions:
            message = f"{question.text}\n{question.context}".strip()
            reply = (await self._answer([question], message) if may_answer else "") or NO_ANSWER
            self.exchanges.append(Exchange(self._prompt, message, [question.text], reply))
            replies.append(reply)
        return replies

    async def _unmarked_questions(self, message: str) -> list[Question]:
        """In a language whose requests we cannot read, the model decides if there is one."""
        if not (ending := ending_that_may_ask(message)):
            return []
        question = Question(ending)
        try:
            if self._spec.facts:
                return [question] if await self._ask_the_model(message) else []
            if await self._entry_for(question) not in (None, *self._used):
                self.handicap = _MAY_HAVE_ASKED
        except Exception as error:
            self.failure = self.failure or error
        return []

    def _take_a_turn(self) -> bool:
        self._turns += 1
        if self._turns > self._spec.max_turns:
            self.notes.append(out_of_turns(self._spec))
        return self._turns <= self._spec.max_turns

    async def _answer(self, questions: Sequence[Question], message: str) -> str:
        """The written answers, and then the model's to the questions that have none."""
        try:
            found = [await self._entry_for(question) for question in questions]
            entries = dict.fromkeys(entry for entry in found if entry is not None)
            self._used.update(entries)
            said = [self._spec.answers[entry].say for entry in entries]
            left = [one.text for one, entry in zip(questions, found, strict=True) if entry is None]
            if left and self._spec.facts:
                said.append(await self._ask_the_model("\n".join(left) if said else message))
            elif left:
                self.notes.append(
                    "the agent asked a question that no entry of user.answers matches"
                )
        except Exception as error:
            self.failure = self.failure or error
            return ""
        return "\n".join(filter(None, said))

    async def _entry_for(self, question: Question) -> int | None:
        entries = list(enumerate(self._spec.answers))
        tries = [(index, answer.when, question.text) for index, answer in entries]
        if question.leans_on_its_context:
            # A summary repeats what was settled, so the context counts only for an unused entry.
            tries += [(i, one.when, question.context) for i, one in entries if i not in self._used]
        for index, pattern, text in tries:
            if pattern and await search(pattern, text) is not None:
                return index
        return next((index for index, answer in entries if answer.when is None), None)

    async def _ask_the_model(self, message: str) -> str:
        assert self._model is not None
        prompt = user_prompt(self._spec.facts, self._task, self.exchanges, message)
        prompt = Masker(self._secrets.texts_in(prompt)).data(prompt)
        self._meter.spend.check()
        before = self._meter.charged
        completion = await self._model.complete(USER_INSTRUCTIONS, prompt)
        self._meter.charge_up_to(before + completion.cost_usd)
        self.cost_usd += completion.cost_usd
        self.cost_note = self.cost_note or completion.cost_note
        reply = split_reply(completion.text).answer.strip()
        if completion.error or not reply:
            raise UserModelFailed(completion.error or "its model said nothing")
        return "" if is_the_end(reply) else reply

    @property
    def error(self) -> str | None:
        if self.failure is None:
            return None
        is_ours = isinstance(self.failure, UserModelFailed)
        return f"the simulated user failed: {self.failure if is_ours else describe(self.failure)}"


def out_of_turns(spec: UserSpec) -> str:
    """The note of a run in which the agent asked more often than the user answers."""
    return f"the agent still asked after user.max_turns ({spec.max_turns})"


class UserModelFailed(Exception):
    """The model that plays the user gave no reply."""
