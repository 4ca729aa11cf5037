"""Run and judge skill evals in installed agent products."""

from skill_lens_products.bridge_spec import bridge_spec_text

__all__ = ["bridge_spec_text"]
