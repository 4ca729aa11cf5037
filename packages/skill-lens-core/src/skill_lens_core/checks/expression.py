"""The `expression` assertion: a line of Python about the run, evaluated in the sandbox."""

import ast
import builtins
import json
import shlex
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from pydantic import model_validator

from skill_lens_core.checks.unseen_calls import require_every_call
from skill_lens_core.models.case import InputFile
from skill_lens_core.models.checks import RunAssertion
from skill_lens_core.models.conditions import CannotGrade, FinishedRun, Verdict
from skill_lens_core.models.fields import NonBlank
from skill_lens_core.text import shorten

_NAMES = ("output", "tool_calls", "errors", "duration_ms", "re")
_INPUT = ".skill-lens-expression.json"
_PROGRAM = f"""import json, re
names = json.load(open("{_INPUT}")) | {{"re": re}}
try:
    print("is", bool(eval(names.pop("expression"), names)))
except Exception as error:
    print("raised", ascii(error))"""


class Expression(RunAssertion):
    """The Python expression `value` is true. One that raises an error is not."""

    value: NonBlank

    @model_validator(mode="after")
    def _uses_only_known_names(self) -> Self:
        try:
            nodes = list(ast.walk(ast.parse(self.value.strip(), mode="eval")))
        except (SyntaxError, RecursionError, MemoryError) as error:
            raise ValueError(f"is not a Python expression: {error}") from None
        names = [node for node in nodes if isinstance(node, ast.Name)]
        known = {*_NAMES, *dir(builtins), *(n.arg for n in nodes if isinstance(n, ast.arg))}
        known |= {name.id for name in names if isinstance(name.ctx, ast.Store)}
        if unknown := {name.id for name in names} - known:
            raise ValueError(f"`{min(unknown)}` is not recorded; use {', '.join(_NAMES)}")
        return self

    def needs_shell(self) -> bool:
        return True

    async def grade(self, run: FinishedRun) -> Verdict:
        if "tool_calls" in self.value:
            require_every_call(run)
        result = run.result
        calls = [
            {"name": call.name, "arguments": call.arguments, "result": call.result}
            for call in result.tool_calls
        ]
        names = {"expression": self.value.strip(), "output": result.output, "tool_calls": calls}
        # A run that met an error is not graded at all.
        numbers = {"errors": [], "duration_ms": round(result.latency_ms or 0)}
        with TemporaryDirectory() as directory:
            file = Path(directory, _INPUT)
            file.write_text(json.dumps(names | numbers), encoding="ascii")
            command = f"python3 -I -c {shlex.quote(_PROGRAM)}"
            ending = await run.run_command(command, [InputFile(_INPUT, file)])
        subject, said = repr(shorten(self.value, 200)), ending.output.strip().rpartition("\n")[2]
        if ending.exit_code != 0:
            raise CannotGrade(f"{subject} was not evaluated: {ending.stopped or said}")
        return Verdict(said == "is True", f"{subject} {shorten(said, 300)}")
