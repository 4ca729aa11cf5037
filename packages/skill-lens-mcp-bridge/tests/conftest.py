import json
import subprocess
import sysconfig
from pathlib import Path

import pytest

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "x-kept": [1, 2.5, None]}
TOOLS = [
    {"name": "weather", "description": "Météo ☀", "input_schema": SCHEMA, "returns": "sunny ☀"},
    {"name": "status", "returns": ["queued", "done"]},
    {"name": "fare", "returns": [{"when": {"to": "Ghent"}, "value": "9 €"}]},
]


class Bridge:
    """The installed command, with a spec and a record file of its own."""

    command = str(Path(sysconfig.get_path("scripts"), "skill-lens-mcp-bridge"))
    tools = TOOLS

    def __init__(self, directory):
        self.spec, self.record = directory / "spec.json", directory / "record.jsonl"
        self.write()

    def write(self, **changes):
        spec = {"version": "7", "record": str(self.record), "tools": TOOLS, **changes}
        self.spec.write_text(json.dumps(spec, indent=1))

    def events(self):
        return [json.loads(line) for line in self.record.read_text().splitlines()]

    def run(self, *flags, stdin=b"", **options):
        command = [self.command, *flags, self.spec]
        return subprocess.run(command, input=stdin, capture_output=True, timeout=60, **options)

    def start(self):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen([self.command, self.spec], **pipes)

    def send(self, *messages):
        """The responses of one process, which must end cleanly. Bytes are sent as they are."""
        done = self.run(stdin=b"".join(map(self.line, messages)))
        assert (done.returncode, done.stderr) == (0, b"")
        return [json.loads(line) for line in done.stdout.decode("ascii").splitlines()]

    def texts(self, *calls):
        return [response["result"]["content"][0]["text"] for response in self.send(*calls)]

    @staticmethod
    def line(message):
        return (message if isinstance(message, bytes) else json.dumps(message).encode()) + b"\n"

    @staticmethod
    def request(method, id=1, **params):
        return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}

    def call(self, name, arguments=None):
        return self.request("tools/call", name=name, arguments=arguments)


@pytest.fixture
def bridge(tmp_path):
    return Bridge(tmp_path)
