"""Run in a child process as `call_script.py FILE`: run that script, and show why it ended."""

import os
import sys


def main(file: str) -> None:
    # `-c` put the workspace first, where the agent's files could stand in for these imports.
    sys.path[0] = os.path.dirname(file)
    import faulthandler
    import runpy
    import traceback

    faulthandler.enable()
    sys.argv = [file]
    workspace = os.path.join(os.getcwd(), "")
    try:
        runpy.run_path(file, run_name="__main__")
    except SystemExit as exit_:
        # An exit from inside the agent's code is not the script's verdict.
        files = [frame.filename for frame in traceback.extract_tb(exit_.__traceback__)]
        on_disk = [os.path.abspath(name) for name in files if os.path.isfile(name)]
        if any(path.startswith(workspace) for path in on_disk):
            traceback.print_exc()
            sys.exit(1)
        raise


if __name__ == "__main__":
    main(sys.argv[1])
