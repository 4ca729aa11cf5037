"""Quote a failed process's output in an error message."""

from skill_lens_core.provisional import ProcessResult

_TAIL_CHARACTERS = 1000


def output_tail(finished: ProcessResult) -> str:
    """Return the end of the process's stderr, or of its stdout if stderr is blank."""
    text = str(finished.stderr).strip() or str(finished.stdout).strip() or "it printed nothing"
    return text if len(text) <= _TAIL_CHARACTERS else f"…{text[-_TAIL_CHARACTERS:]}"
