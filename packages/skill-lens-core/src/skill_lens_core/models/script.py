"""The script that the `fake` runner and judge play in place of a model."""

from typing import Literal

from pydantic import Field

from skill_lens_core.models.fields import Count, JsonObject, NonBlank, UserModel
from skill_lens_core.models.results import ItemId


class ScriptedCall(UserModel):
    """A tool call that the `fake` runner makes."""

    tool: NonBlank
    arguments: JsonObject = Field(default_factory=dict)


class ScriptedReply(UserModel):
    """A reply for each work item that has all the values given from `skill` to `task_contains`."""

    skill: str | None = None
    case: str | None = None
    arm: Literal["candidate", "baseline"] | None = None
    repeat_index: Count | None = None
    task_contains: str = ""
    calls: list[ScriptedCall] = Field(default_factory=list)
    output: str = ""
    tokens: Count = 0
    error: str | None = None

    def covers(self, item: ItemId, task: str) -> bool:
        return (
            self.skill in (None, item.skill_name)
            and self.case in (None, item.case_name)
            and self.arm in (None, item.arm)
            and self.repeat_index in (None, item.repeat_index)
            and self.task_contains in task
        )


class Script(UserModel):
    """The replies of the `fake` runner, and the evidence that the `fake` judge looks for."""

    replies: list[ScriptedReply] = Field(default_factory=list)
    evidence: dict[str, NonBlank] = Field(default_factory=dict)
    """For each rubric statement, the text that the judge must be shown for it to hold."""
