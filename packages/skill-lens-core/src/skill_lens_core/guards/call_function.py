"""Run in a child process as `call_function.py FILE NAME`: print that function's verdict as JSON."""

import faulthandler
import inspect
import json
import os
import runpy
import sys
import traceback
from typing import Any


def main(file: str, name: str) -> None:
    # The function's own prints go to stderr, so that stdout holds the verdict alone.
    verdict_stream = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    sys.path.insert(0, os.path.dirname(file))
    faulthandler.enable()
    try:
        result = call(file, name, json.load(sys.stdin))
    except SystemExit:
        # The traceback tells whether it was the check's code or the agent's that exited.
        traceback.print_exc()
        sys.exit(1)
    if isinstance(result, tuple | list) and len(result) == 2:
        held, reason = result
    else:
        held, reason = result, ""
    if not isinstance(held, bool):
        print(f"{name}() must return (True or False, a reason), not {result!r:.200}", flush=True)
        sys.exit(2)
    with verdict_stream:
        json.dump([held, str(reason or "")[:2000]], verdict_stream, ensure_ascii=False)


def call(file: str, name: str, context: object) -> Any:
    result = runpy.run_path(file)[name](context)
    if inspect.iscoroutine(result):
        import asyncio

        return asyncio.run(result)
    return result


if __name__ == "__main__":
    main(*sys.argv[1:])
