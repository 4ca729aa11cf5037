"""What a person sees while a run goes on, and when it ends."""

import os
from typing import TextIO

from skill_lens_cli.display.plain import PlainDisplay
from skill_lens_cli.rerun import Rerun
from skill_lens_core import Settings


def display_on(stream: TextIO, settings: Settings, rerun: Rerun) -> PlainDisplay:
    """The live display on a terminal, and the plain one anywhere else."""
    if not stream.isatty() or os.environ.get("TERM") in ("dumb", "unknown"):
        return PlainDisplay(stream, settings, rerun)
    from skill_lens_cli.display.live import LiveDisplay

    return LiveDisplay(stream, settings, rerun)
