"""The `script` and `function` assertions, which run the author's own code."""

from typing import ClassVar, Self

from pydantic import model_validator

from skill_lens_core.models.checks import Assertion
from skill_lens_core.models.conditions import CodeReference, FinishedRun, Verdict


class _CodeAssertion(Assertion):
    is_function: ClassVar[bool]

    value: str

    @model_validator(mode="after")
    def _names_only_its_code(self) -> Self:
        if self.reads_file:
            raise ValueError(f"{self.kind} reads the workspace itself; give its path as `value`")
        if not self.value:
            raise ValueError(f"{self.kind} with an empty `value` checks nothing")
        return self

    def code(self) -> CodeReference:
        return CodeReference(self.value, self.is_function)

    async def grade(self, run: FinishedRun) -> Verdict:
        return await run.run_code(self.code())


class ScriptCheck(_CodeAssertion):
    """The script at `value` exits with 0."""

    is_function: ClassVar[bool] = False


class FunctionCheck(_CodeAssertion):
    """The Python function at `value` says that the run passed."""

    is_function: ClassVar[bool] = True
