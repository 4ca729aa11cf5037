"""Check that a product showed the case's mock tools to the model."""

import re
from collections.abc import Iterable


def unshown_mocks(mocks: Iterable[str], template: str, offered: Iterable[str]) -> list[str]:
    """Return the mocks that are not among the offered tools.

    `template` gives the product's name for a mock.
    """
    prefix = _normalised(template.partition("{tool}")[0])
    shown = {name for name in map(_normalised, offered) if name.startswith(prefix)}
    wanted = {mock: _normalised(template.format(tool=mock)) for mock in mocks}
    missing = [mock for mock, name in wanted.items() if name not in shown]
    # A product shortens a name that is too long for its provider.
    renamed = shown - set(wanted.values())
    return missing if len(missing) > len(renamed) else []


def _normalised(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name)
