"""The preset for any other command, of which only the output is known."""

from functools import partial

from skill_lens_products.judge import ProductJudge
from skill_lens_products.product import LaunchRecipe, Product
from skill_lens_products.runner import ProductRunner
from skill_lens_products.trace import Trace


def _parse(stdout: bytes) -> Trace:
    text = stdout.decode(errors="replace")
    return Trace(output=text.removesuffix("\n").removesuffix("\r"), finished=True)


PRODUCT = Product(
    name="cli",
    launch=lambda context: LaunchRecipe([]),
    parse=_parse,
    memory_mb=400,
    api=lambda model, environment: None,
)
runner, judge = partial(ProductRunner, PRODUCT), partial(ProductJudge, PRODUCT)
