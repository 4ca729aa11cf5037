"""The `skill-lens-mcp-bridge` command."""

import sys

from skill_lens_mcp_bridge.jsonrpc import serve
from skill_lens_mcp_bridge.server import Server
from skill_lens_mcp_bridge.spec import SpecError, Unreadable, load_spec

USAGE = """\
usage: skill-lens-mcp-bridge [--check] SPEC.json

Serve the mock tools in SPEC.json to an MCP client, over stdin and stdout.

  --check  Print "ok" if the spec can be served, and serve nothing."""


def main() -> int:
    # By hand, since importing argparse would use up much of the start-up allowance.
    arguments = sys.argv[1:]
    if "-h" in arguments or "--help" in arguments:
        print(USAGE)
        return 0
    paths = [argument for argument in arguments if argument != "--check"]
    if len(paths) != 1 or paths[0].startswith("-"):
        print(USAGE, file=sys.stderr)
        return 2
    try:
        return _run(paths[0], check="--check" in arguments)
    except KeyboardInterrupt:
        return 130
    except ConnectionError:  # The client has gone, which is how a session ends.
        return 0
    except OSError as error:
        print(f"error: cannot use stdin or stdout: {error.strerror}", file=sys.stderr)
        return 2


def _run(path: str, *, check: bool) -> int:
    """Check or serve the spec, and give the exit code."""
    try:
        spec = load_spec(path)
    except SpecError as error:
        for mistake in error.args:
            print(f"error: {path}: {mistake}", file=sys.stderr)
        failed_the_check = check and not isinstance(error, Unreadable)
        return 1 if failed_the_check else 2
    # Not `sys.stdout`, whose last flush would complain of a closed pipe as Python exits.
    with open(1, "wb", closefd=False) as stdout:
        if check:
            stdout.write(b"ok\n")
        else:
            with open(0, "rb", closefd=False) as stdin:
                serve(Server(spec), stdin, stdout)
    return 0


if __name__ == "__main__":
    sys.exit(main())
