"""`trajectory.asked` and `max_questions`: checks on what the agent asks its user."""

from dataclasses import dataclass
from typing import Any

from skill_lens_core.matching.questions import closing_questions, ending_that_may_ask
from skill_lens_core.matching.regex import search
from skill_lens_core.models.conditions import CannotGrade, Condition, FinishedRun, Verdict
from skill_lens_core.models.results import RunResult
from skill_lens_core.text import count, shorten


@dataclass(frozen=True)
class Asked(Condition):
    """A question of the agent's has the pattern, whether or not it was answered."""

    pattern: str

    def written(self) -> dict[str, Any]:
        return {"asked": [self.pattern]}

    async def grade(self, run: FinishedRun) -> Verdict:
        questions = _questions_of(run.result)
        for question in questions:
            if await search(self.pattern, question) is not None:
                return Verdict(True, f"asked {shorten(question, 200)!r}")
        for ending in _endings_that_may_ask(run.result):
            if await search(self.pattern, ending) is not None:
                raise _cannot_tell("asked", ending)
        return Verdict(False, _listed(questions))


@dataclass(frozen=True)
class MaxQuestions(Condition):
    """The agent asked at most so many questions."""

    most: int

    def written(self) -> dict[str, Any]:
        return {"max_questions": self.most}

    async def grade(self, run: FinishedRun) -> Verdict:
        questions = _questions_of(run.result)
        if not questions and not self.most and (endings := _endings_that_may_ask(run.result)):
            raise _cannot_tell("max_questions", endings[0])
        return Verdict(len(questions) <= self.most, f"{_listed(questions)}; limit {self.most}")


def _questions_of(result: RunResult) -> list[str]:
    questions = [text for exchange in result.exchanges for text in exchange.questions]
    for prompt in result.prompts:
        questions += [question.text for question in closing_questions(prompt.output)]
    return questions


def _endings_that_may_ask(result: RunResult) -> list[str]:
    return [ending for prompt in result.prompts if (ending := ending_that_may_ask(prompt.output))]


def _cannot_tell(key: str, ending: str) -> CannotGrade:
    return CannotGrade(
        f"{key} cannot tell, in this language, whether {shorten(ending, 200)!r} asks for "
        "something; use a rubric statement"
    )


def _listed(questions: list[str]) -> str:
    asked = f"asked {count(len(questions), 'question')}"
    return f"{asked}: {shorten(' '.join(questions), 300)}" if questions else asked
