"""The server in a process of its own, so that it shares no interpreter with what is timed."""

import json
import os
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection


class ModelProcess:
    """Takes `ModelServer`'s options, with the script named as `module:function`."""

    def __init__(self, script="model_server:call_then_answer", **options):
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        self._command = [sys.executable, "-m", "model_server", script, *flags, "--until-eof"]

    def __enter__(self):
        self._process = subprocess.Popen(
            self._command,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.url = self._process.stdout.readline().strip()
        if not self.url:
            self.__exit__()
            raise RuntimeError(f"the model server did not start: {self._command}")
        self.base_url = f"{self.url}/v1"
        return self

    def __exit__(self, *exception):
        self._process.communicate()

    def stats(self):
        with closing(HTTPConnection(self.url.removeprefix("http://"))) as connection:
            connection.request("GET", "/stats")
            return json.load(connection.getresponse())
