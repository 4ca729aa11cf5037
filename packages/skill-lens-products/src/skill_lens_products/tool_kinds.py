"""Sort a product's tools into the kinds `read`, `write` and `shell`."""

import re
from collections.abc import Callable

from skill_lens_core.plugin import ToolKind
from skill_lens_products.trace import Json

_PLAIN_READ = re.compile(r"(cat|head|tail|nl|ls|sed -n '?[\d,$]+p'?) [^|;&<>`$\n]*")


def only_reads(arguments: Json) -> bool:
    """Whether a shell call does no more than print files."""
    return bool(_PLAIN_READ.fullmatch(str(arguments.get("command") or arguments.get("cmd"))))


def kinds_by_name(
    *, read: tuple[str, ...], write: tuple[str, ...], shell: tuple[str, ...]
) -> Callable[[str, Json], ToolKind | None]:
    """Build `Product.kind_of` for a product whose tool names alone tell the kind."""
    kinds: dict[str, ToolKind] = dict.fromkeys(read, "read")
    kinds |= dict.fromkeys(write, "write")
    kinds |= dict.fromkeys(shell, "shell")
    return lambda name, arguments: kinds.get(name)
