"""Import each name of an API module on first use, so that a command loads only what it runs."""

import ast
import sys
from importlib import import_module
from typing import Any


class LazyExports:
    """Serves the names that a module imports under `if TYPE_CHECKING:`.

    It reads them from the module's source, so type checkers and running code share one list.
    """

    def __init__(self, module_name: str) -> None:
        self._module_name = module_name
        self._origins: dict[str, str] = {}

    def get(self, name: str) -> Any:
        """The module's `__getattr__`."""
        if name == "__all__":
            return self.names()
        origin = self._read_origins().get(name)
        if origin is None:
            raise AttributeError(f"module {self._module_name!r} has no attribute {name!r}")
        return getattr(import_module(origin), name)

    def names(self) -> list[str]:
        """The module's `__dir__`."""
        return sorted(self._read_origins())

    def _read_origins(self) -> dict[str, str]:
        if not self._origins:
            module: Any = sys.modules[self._module_name]
            self._origins = _deferred_imports(module.__loader__.get_data(module.__file__))
        return self._origins


def _deferred_imports(source: bytes) -> dict[str, str]:
    """Map each name that the first `if` block imports to the module that defines it."""
    block = next(node for node in ast.parse(source).body if isinstance(node, ast.If))
    origins = {}
    for statement in block.body:
        if isinstance(statement, ast.ImportFrom) and statement.module:
            for alias in statement.names:
                origins[alias.name] = statement.module
    return origins
