"""Work out which skill an entry's `expected_skill` means."""

from typing import Any, NamedTuple

from skill_lens_core.loading.formats.evals_json import vocabulary as words
from skill_lens_core.loading.formats.evals_json.checks import UnsupportedCheck, as_text
from skill_lens_core.loading.formats.evals_json.context import FileContext


class ExpectedSkill(NamedTuple):
    """What must load, for an entry to pass."""

    should_trigger: bool
    """Whether the file's own skill, or one of its plugin's, must load."""
    member: str = ""
    """Which of the plugin's skills that is."""
    neighbour: str = ""
    """Another skill of the repository, which must load in its place."""


def expected_skill(written: list[Any], context: FileContext) -> ExpectedSkill:
    """Raises UnsupportedCheck for a name that is no skill's. It never means "must not load"."""
    names = {as_text(name).rpartition(":")[2].strip(" /").lower() for name in written}
    names -= words.NO_SKILL
    if not names:
        return ExpectedSkill(False)
    if len(names) > 1 and context.members:
        raise UnsupportedCheck("names several skills, in no known order; keep one")
    if not context.members and not names.isdisjoint(context.own_names):
        return ExpectedSkill(True)
    name, own = min(names), context.members or context.own_names
    other = context.find_skill(name)
    meant = [one for one in own if one.lower() == (other.name.lower() if other else name)]
    if not meant and not other:
        # A publisher's prefix is often added to a skill after its evals were written.
        meant = [one for one in own if one.lower().endswith(f"-{name}")]
        if meant:
            context.notes.add(f"the expected skill {name!r} is taken to be {meant[0]!r}")
    if context.members:
        if len(meant) == 1:
            return ExpectedSkill(True, member=meant[0])
    elif meant:
        return ExpectedSkill(True)
    elif other and len(names) == 1:
        return ExpectedSkill(False, neighbour=other.name)
    raise UnsupportedCheck(f"no skill is named {name!r}; correct it, or write null")
