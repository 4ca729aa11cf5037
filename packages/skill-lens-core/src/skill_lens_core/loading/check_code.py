"""Find the script or function that a check names. Nothing is imported or run."""

import ast
import os
import warnings
from pathlib import Path

from skill_lens_core.errors import Problem, UserError, did_you_mean
from skill_lens_core.loading.parsing.text import read_text
from skill_lens_core.models.guards import Code

DEFAULT_FUNCTION = "evaluate"


def find_code(written: str, is_function: bool, root: Path, eval_file: Path) -> Code:
    """Find `PATH` or `PATH:FUNCTION` in the skill, or else beside the file that names it."""
    path, function = written.strip(), ""
    if is_function:
        path, _, function = path.partition(":")
        function = function or DEFAULT_FUNCTION
    directories = [root.resolve(), eval_file.parent.resolve()]
    places = [(directory / path).resolve() for directory in directories]
    file = next(filter(os.path.isfile, places), None)
    if file is None:
        raise ValueError(f"{path!r} was not found; give its path from the skill's directory")
    around = [directory for directory in directories if file.is_relative_to(directory)]
    if not around:
        raise ValueError(f"{path!r} is outside the skill; keep a copy in evals/")
    if is_function:
        defined = names_defined(file)
        if function not in defined:
            raise ValueError(f"{path} defines no {function!r}; {did_you_mean(function, defined)}")
    return Code(file, around[0], function)


def names_defined(file: Path) -> set[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(read_text(file))
    except (SyntaxError, RecursionError, MemoryError) as error:
        message = f"not valid Python: {getattr(error, 'msg', 'it nests too deep')}"
        raise UserError(Problem(message, file, getattr(error, "lineno", None))) from None
    names = set()
    for node in module.body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            names.add(node.name)
        elif isinstance(node, ast.ImportFrom):
            names |= {alias.asname or alias.name for alias in node.names}
        elif isinstance(node, ast.Assign):
            names |= {target.id for target in node.targets if isinstance(target, ast.Name)}
    return names
