"""Read a Tessl scenario: a `criteria.json` beside its `task.md`."""

from collections.abc import Iterator

from skill_lens_core.loading.formats.foreign.translation import (
    Keys,
    Translation,
    TranslationArg,
    read_keys,
)
from skill_lens_core.loading.parsing.text import read_text
from skill_lens_core.loading.parsing.validation import LocatedValue
from skill_lens_core.models.fields import NonBlank, Weight

_NO_NETWORK = "Tessl gives its agent a network, and here it has only the hosts that you allow"
_NO_PASS_MARK = "Tessl has no pass mark, so each item of a checklist must hold in full"
_NOT_HONOURED = ("scenario.json", "answers.md", "setup.sh", "resources")


def read_tessl(suite: LocatedValue) -> Iterator[Translation]:
    folder = suite.file.parent
    translation = Translation(folder.absolute().name, suite.file, line=1, sources=[folder])
    above = (*folder.parents, *folder.absolute().parents)
    translation.skills_under = next((one.parent for one in above if one.name == "evals"), above[0])
    translation.workspace["shell"] = True
    translation.judge = {"include": ["files"], "show_replies": False}
    translation.notes |= {_NO_NETWORK, _NO_PASS_MARK}
    with translation.reading("task.md"):
        translation.keys["task"] = read_text(translation.source("task.md"))
    for name in _NOT_HONOURED:
        with translation.reading(name):
            if (folder / name).exists():
                raise ValueError("is not supported; write this case in YAML")
    with translation.reading(is_a_check=True):
        read_keys(_criteria, translation, suite.data)
    yield translation


def _criteria(
    translation: TranslationArg,
    /,
    *,
    context: str = "",
    checklist: tuple[Keys, ...] = (),
    criteria: tuple[Keys, ...] = (),
    **labels: object,
) -> None:
    translation.judge["expected"] = context
    for item in (*checklist, *criteria):
        read_keys(_item, translation, item)


def _item(
    translation: TranslationArg,
    /,
    *,
    description: NonBlank,
    name: str = "",
    max_score: Weight | None = None,
    weight: Weight = 1.0,
    **labels: object,
) -> None:
    # The name comes last, since how a statement starts says whether it is an absence.
    translation.statement(f"{description} ({name})" if name else description, max_score or weight)
