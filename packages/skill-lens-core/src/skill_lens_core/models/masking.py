"""Mask secrets in a result or a report, by walking all of its data."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable
from functools import cache
from typing import Any, Literal, TypeVar, get_args, get_origin

from msgspec import Struct, structs

from skill_lens_core.secrets import SHORTEST_MASKED
from skill_lens_core.text import CUT_MARK

MASK = "[masked]"

Data = TypeVar("Data")


class Masker:
    """Replaces each secret by `[masked]`, in one pass over a text however many there are.

    `names` are those of skills, cases and runners. A text that is exactly one of them stays as it
    is, since it is public and a report is joined up by it.
    """

    def __init__(
        self,
        secrets: Iterable[str],
        names: Collection[str] = (),
        mask_for: Callable[[str], str] = lambda secret: MASK,
    ) -> None:
        self._known, self._names, self._mask_for = set(secrets), names, mask_for
        self._sorted = sorted(self._known)
        self._sizes: dict[str, list[int]] = {}
        heads_and_sizes = {(secret[:SHORTEST_MASKED], len(secret)) for secret in self._known}
        for head, size in sorted(heads_and_sizes, reverse=True):
            self._sizes.setdefault(head, []).append(size)

    def data(self, value: Data) -> Data:
        """A copy with every text in it masked, at any depth."""
        masked: Data = self._walk(value, is_free_form=False) if self._known else value
        return masked

    def text(self, text: str) -> str:
        if text in self._names:
            return text
        pieces, shown_from = [], 0
        for start in range(len(text)):
            sizes = self._sizes.get(text[start : start + SHORTEST_MASKED])
            if sizes and (found := self._secret_at(text, start, sizes)):
                secret, size = found
                if start >= shown_from:
                    pieces += [text[shown_from:start], self._mask_for(secret)]
                shown_from = max(shown_from, start + size)
        return "".join([*pieces, text[shown_from:]])

    def _secret_at(self, text: str, start: int, sizes: list[int]) -> tuple[str, int] | None:
        """The secret that begins here, and how much of it the text has."""
        # Evidence may have been cut in the middle of a secret.
        cut = text.find(CUT_MARK, start, start + sizes[0] + len(CUT_MARK))
        if cut > start:
            stub = text[start:cut]
            index = bisect_left(self._sorted, stub)
            if index < len(self._sorted) and self._sorted[index].startswith(stub):
                return self._sorted[index], len(stub)
        for size in sizes:
            if (candidate := text[start : start + size]) in self._known:
                return candidate, size
        return None

    def _walk(self, value: Any, *, is_free_form: bool) -> Any:
        """In free-form data, such as a call's arguments, a number can be a secret too."""

        def inner(item: Any) -> Any:
            return self._walk(item, is_free_form=is_free_form)

        match value:
            case str():
                return self.text(value)
            case Struct():
                return self._struct(value)
            case dict():
                return {inner(key): inner(item) for key, item in value.items()}
            case list() | tuple():
                return [inner(item) for item in value]
            case bool() | None:
                return value
            case int() | float() if not is_free_form:
                return value
        masked = self.text(str(value))
        return value if masked == str(value) else masked

    def _struct(self, value: Struct) -> Struct:
        changes = {}
        for name, is_free_form in _maskable_fields(type(value)):
            changes[name] = self._walk(getattr(value, name), is_free_form=is_free_form)
        return structs.replace(value, **changes)


@cache
def _maskable_fields(kind: type[Struct]) -> list[tuple[str, bool]]:
    """Every field but those that hold a fixed word or bytes, with whether it is free-form."""
    fields = []
    for field in structs.fields(kind):
        types = set(_types_in(field.type))
        if not types <= {Literal, bytes, type(None)}:
            fields.append((field.name, Any in types))
    return fields


def _types_in(annotation: Any) -> Iterable[Any]:
    if get_origin(annotation) is Literal:
        return [Literal]
    if members := get_args(annotation):
        return [kind for member in members for kind in _types_in(member)]
    return [annotation]
