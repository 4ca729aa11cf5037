"""What tells one release's agent and judge from another's, for the store's keys.

An upgrade must keep the store unless it changes what an agent is sent or can do. So each revision
is the digest of a fixed, scripted run, and `tests/store/test_revisions.py` says when to change it.
"""

import hashlib
from functools import cache
from pathlib import Path

TOOLS_REVISION = "9d5ab598178e"
"""The tools that every runner is handed: their replies, and what guards and limits do to a run."""
LOOP_REVISION = "51e9f4fb3cf3"
"""What the agent loop sends to a model."""
SHELL_REVISION = "51755f7d5ba6"
"""What an agent that has a shell is sent, and finds there. Only such a case has it in its key."""
JUDGE_REVISION = "664841f29e20"
"""What a judge is sent, and how its reply is read."""


@cache
def source_digest(*directories: Path) -> str:
    """Changes with any edit to the code, so that machines can tell that they run the same."""
    digest = hashlib.sha256()
    files = (file for directory in directories for file in sorted(directory.rglob("*")))
    for file in (file for file in files if file.suffix in (".py", ".js")):
        digest.update(file.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()
