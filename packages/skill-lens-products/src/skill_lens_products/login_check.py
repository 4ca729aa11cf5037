"""Notice that a product's login was refused, where no relay saw its requests."""

from skill_lens_core import UserError
from skill_lens_core.model_adapter import Rejected
from skill_lens_products.trace import Trace


class LoginCheck:
    """Tells a refused login from one refused prompt, over the launches of a runner or a judge."""

    def __init__(self) -> None:
        self._has_worked = False

    def check(self, product: str, trace: Trace) -> None:
        """Raises UserError if the login is at fault."""
        self._has_worked |= bool(trace.calls) or (trace.finished and not trace.error)
        if not trace.error or trace.refused_with is None:
            return
        refusal = Rejected(product, trace.refused_with, {}, trace.error)
        if refusal.ends_run or (refusal.may_be_the_key and not self._has_worked):
            raise UserError(f"{product}'s login was refused: {trace.error}")
