"""What a broken rule is answered with."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Rejection:
    message: str
    param: str | None = None
    code: str = ""
    status: int = 400
