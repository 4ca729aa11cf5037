"""Time the MCP bridge's first answer against the start-up of a bare Python.

Run it with the Python of an environment that holds only the bridge, with compiled bytecode.
"""

import json
import subprocess
import sys
import sysconfig
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

TARGET = 3
ROUNDS = 200
BARE = "bare Python"
REQUEST = b'{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}\n'
TOOL = {
    "description": "Look up an order by its number.",
    "input_schema": {"type": "object", "properties": {"order": {"type": "string"}}},
    "returns": [{"when": {"order": "A-100"}, "value": "a kettle"}, {"value": "no such order"}],
}


def main() -> None:
    with TemporaryDirectory() as directory:
        commands = _commands(_write_spec(Path(directory)))
        # They take turns, so that a busy spell on the machine slows all of them.
        rounds = [[_first_line(command) for command in commands.values()] for _ in range(ROUNDS)]
    seconds = dict(zip(commands, map(median, zip(*rounds, strict=True)), strict=True))
    print(f"| Command | First line | Times {BARE} (target {TARGET}) |\n|---|--:|--:|")
    for name, taken in seconds.items():
        print(f"| {name} | {taken * 1000:.1f} ms | {taken / seconds[BARE]:.2f} |")
    if max(seconds.values()) > TARGET * seconds[BARE]:
        sys.exit("The target was missed.")


def _write_spec(directory: Path) -> str:
    tools = [{"name": f"tool_{number}", **TOOL} for number in range(10)]
    spec = directory / "spec.json"
    spec.write_text(json.dumps({"record": "record.jsonl", "tools": tools}))
    return str(spec)


def _commands(spec: str) -> dict[str, list[str]]:
    script = Path(sysconfig.get_path("scripts"), "skill-lens-mcp-bridge")
    if not script.is_file():
        sys.exit(f"The bridge is not installed for {sys.executable}")
    return {
        BARE: [sys.executable, "-c", "print('\"result\"', flush=True); input()"],
        "`skill-lens-mcp-bridge`": [str(script), spec],
        "`python -m skill_lens_mcp_bridge`": [sys.executable, "-m", "skill_lens_mcp_bridge", spec],
    }


def _first_line(command: list[str]) -> float:
    """Seconds from launch to the first line of output. Nobody's exit is timed."""
    started = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={}) as child:
        assert child.stdin is not None
        assert child.stdout is not None
        child.stdin.write(REQUEST)
        child.stdin.flush()
        line = child.stdout.readline()
        taken = time.perf_counter() - started
    if b'"result"' not in line:
        sys.exit(f"{command[0]} answered {line!r}")
    return taken


if __name__ == "__main__":
    main()
