"""Keep Python's garbage collector from searching the objects that last for a whole command."""

import gc

# In objects made since the last search. Imports and eval files make many, and next to no garbage.
_WHILE_LOADING = 2_000_000
_WHILE_RUNNING = 100_000
_OLDER_GENERATIONS = 20, 20


def start_loading() -> None:
    gc.set_threshold(_WHILE_LOADING, *_OLDER_GENERATIONS)


def start_running() -> None:
    """Search more often, since model requests leave garbage, but only among newer objects."""
    gc.freeze()
    gc.set_threshold(_WHILE_RUNNING, *_OLDER_GENERATIONS)


def stop() -> None:
    """Search no more, even as the interpreter exits, in a command that keeps all it makes."""
    gc.disable()
    gc.freeze()


def collect_everything() -> None:
    """Free what a finished run had loaded, in a command that goes on to another."""
    gc.unfreeze()
    gc.collect()
