"""What shipped checks cost: built-in ones in the agent loop, and one hook of a product."""

import gc
import json
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from threading import Thread

from model_server import Call, ModelProcess, Reply, Request
from skill_lens_core import run_evals
from skill_lens_core.environment.supervised import BARE_PYTHON
from skill_lens_products.hooks.service import hook_command

LOOP_TARGET, HOOK_TARGET = 1.05, 2
CASES, LOOP_ROUNDS, HOOK_ROUNDS = 50, 100, 200
GUARDS = [
    {"name": "stays-in-out", "check": "path_restrict", "allow": ["out/"]},
    {"name": "no-card-numbers", "check": "regex_deny", "pattern": r"\b(?:\d[ -]?){16}\b"},
]
WRITE = {"path": "out/report.md", "content": "Order 1041 came to 20 EUR.\n" * 40}
PAYLOAD = {"hook_event_name": "PreToolUse", "tool_name": "Write", "tool_input": WRITE}


def write_then_answer(request: Request) -> Reply:
    return Reply("done") if request.tool_results else Reply(calls=[Call("write_file", WRITE)])


def main() -> None:
    rows = [
        (f"Two built-in checks, `{r}`", *_loop(r), LOOP_TARGET)
        for r in ("pydantic-ai", "langchain")
    ]
    rows.append(("A hook, beside a bare Python", *_hook(), HOOK_TARGET))
    print("| | Without | With | Ratio | Target |\n|---|--:|--:|--:|--:|")
    for name, bare, guarded, ratio, target in rows:
        print(
            f"| {name} | {bare * 1000:.2f} ms | {guarded * 1000:.2f} ms | {ratio:.3f} | {target} |"
        )
    if any(ratio >= target for *_, ratio, target in rows):
        sys.exit("A target was missed.")


def _in_turn(bare: Callable[[], float], guarded: Callable[[], float], rounds: int) -> list[float]:
    """The median of each, and of their ratio. They swap places, so that drift favours neither."""
    bare(), guarded()
    pairs = [(bare(), guarded()) if n % 2 else (guarded(), bare())[::-1] for n in range(rounds)]
    return [*map(median, zip(*pairs, strict=True)), median(b / a for a, b in pairs)]


def _loop(runner: str) -> list[float]:
    with TemporaryDirectory() as name, ModelProcess("guards:write_then_answer") as server:

        def timed(guards: list[dict]) -> Callable[[], float]:
            skill = _skill(Path(name, str(len(guards))), guards)
            return lambda: _cpu_for_a_case(skill, runner, server.base_url, len(guards))

        return _in_turn(timed([]), timed(GUARDS), LOOP_ROUNDS)


def _skill(directory: Path, guards: list[dict]) -> Path:
    written = [{"kind": "contains", "file": WRITE["path"], "value": "20 EUR"}]
    shared = {"workspace": {}, "assertions": written}
    cases = [
        {"name": f"order {n}", "task": f"Report on order {n}.", **shared} for n in range(CASES)
    ]
    directory.mkdir()
    (directory / "SKILL.md").write_text("---\nname: orders\ndescription: Reports\n---\nReport.\n")
    (directory / "evals.yaml").write_text(json.dumps({"evals": guards, "cases": cases}))
    return directory


def _cpu_for_a_case(skill: Path, runner: str, base_url: str, guards: int) -> float:
    gc.collect()
    started = time.process_time()
    report = run_evals(skill, runner=runner, base_url=base_url, store="", concurrency=32)
    taken = time.process_time() - started
    checks = sum(len(s.checks) for o in report.outcomes for s in o.scores if s.evaluator == "guard")
    if (report.summary.passed, checks) != (CASES, CASES * guards):
        sys.exit(f"{report.summary.passed} of {CASES} cases passed, with {checks} shipped checks")
    return taken / CASES


def _hook() -> list[float]:
    """The whole command that a product runs, shell included, against a gateway that allows all."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        Thread(target=_allow_all, args=[listener], daemon=True).start()
        hook = ["/bin/sh", "-c", hook_command(listener.getsockname()[1], "hooks")]
        bare = [*BARE_PYTHON, "-c", "print('{}', end='')"]
        return _in_turn(lambda: _wall(bare), lambda: _wall(hook), HOOK_ROUNDS)


def _allow_all(listener: socket.socket) -> None:
    for _ in range(HOOK_ROUNDS + 1):
        with listener.accept()[0] as connection, connection.makefile("rb") as incoming:
            while incoming.readline().strip():
                pass
            connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            json.load(incoming)
            connection.sendall(b"{}")


def _wall(command: list[str]) -> float:
    payload, started = json.dumps(PAYLOAD).encode(), time.perf_counter()
    done = subprocess.run(command, input=payload, capture_output=True, env={})
    taken = time.perf_counter() - started
    if done.stdout != b"{}":
        sys.exit(f"{command} answered {done.stdout!r} and {done.stderr!r}")
    return taken


if __name__ == "__main__":
    main()
