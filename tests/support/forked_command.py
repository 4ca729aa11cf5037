"""Run the real command in a fork of a process that has already imported the frameworks.

Those imports are most of a short run. Our own code still starts from nothing, in its own process.
"""

import multiprocessing
import os
import runpy
import sys
from pathlib import Path
from subprocess import CompletedProcess
from tempfile import TemporaryDirectory

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    ["pydantic_ai.models.openai", "langchain_openai", "openai.resources.chat", "genai_prices"]
)


def run_forked(words, cwd, env):
    """The same as `subprocess.run` on `skill-lens` with these words, with its output as text."""
    with TemporaryDirectory() as directory:
        streams = Path(directory, "stdout"), Path(directory, "stderr")
        process = _FORKS.Process(target=_be_the_command, args=(words, cwd, env, streams))
        process.start()
        process.join()
        stdout, stderr = (stream.read_text("utf-8") for stream in streams)
    return CompletedProcess(words, process.exitcode, stdout, stderr)


def _be_the_command(words, cwd, env, streams):
    for descriptor, stream in enumerate(streams, start=1):
        with stream.open("wb") as file:
            os.dup2(file.fileno(), descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv[1:] = map(str, words)
    runpy.run_module("skill_lens_cli", run_name="__main__", alter_sys=True)
