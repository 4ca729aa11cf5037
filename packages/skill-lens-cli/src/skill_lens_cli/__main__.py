"""The process around the commands: its streams, its signals and its exit code."""

import os
import signal
import sys
from types import FrameType

from skill_lens_cli import garbage_collection, streams

USER_ERROR = 2


def main() -> None:
    if sys.getfilesystemencoding() != "utf-8":
        # File names are UTF-8 whatever the locale, and Python settles that only as it starts.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    streams.prepare()
    code = _exit_code(sys.argv[1:])
    garbage_collection.stop()
    sys.exit(code)


def _exit_code(arguments: list[str]) -> int:
    """Run the command. The code is 1 only if a gate failed, since CI reads 1 as a verdict."""
    signals = _SignalHandler()
    try:
        code = _dispatch(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 128 + signals.received
    except BaseException as error:  # SystemExit too: a plugin's exit(0) must not pass the gate.
        _explain(error)
        return USER_ERROR
    return code


def _dispatch(arguments: list[str]) -> int:
    if arguments[:1] == ["--version"]:
        from importlib.metadata import version

        print(version("skill-lens-cli"))
        return 0
    garbage_collection.start_loading()
    # httpx would import its own command line, and with it click, rich and pygments.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    from skill_lens_cli.app import invoke

    return invoke(arguments)


def _explain(error: BaseException) -> None:
    from skill_lens_cli import messages

    messages.explain(error)


class _SignalHandler:
    """Makes SIGTERM and SIGHUP clean up as Ctrl-C does, and remembers which it was."""

    def __init__(self) -> None:
        self.received: int = signal.SIGINT
        signal.signal(signal.SIGTERM, self._terminate)
        # nohup asks for SIGHUP to be ignored.
        if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            signal.signal(signal.SIGHUP, self._terminate)

    def _terminate(self, number: int, frame: FrameType | None) -> None:
        self.received = number
        if not callable(signal.getsignal(signal.SIGINT)):
            raise KeyboardInterrupt  # A background job ignores SIGINT.
        signal.raise_signal(signal.SIGINT)


if __name__ == "__main__":
    main()
