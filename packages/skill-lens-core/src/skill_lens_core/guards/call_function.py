"""Run in a child process as `call_function.py FILE NAME`: print that function's verdict as JSON."""

import inspect
import json
import os
import runpy
import sys


def main(file: str, name: str) -> None:
    # The function's own prints go to stderr, so that stdout holds the verdict alone.
    verdict_stream = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    sys.path.insert(0, os.path.dirname(file))
    context = json.load(sys.stdin)
    result = runpy.run_path(file)[name](context)
    if inspect.iscoroutine(result):
        import asyncio

        result = asyncio.run(result)
    held, reason = result if isinstance(result, tuple | list) and len(result) == 2 else (result, "")
    if not isinstance(held, bool):
        sys.exit(f"{name}() must return (True or False, a reason), not {result!r:.200}")
    with verdict_stream:
        json.dump([held, str(reason or "")[:2000]], verdict_stream, ensure_ascii=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
