"""What the packages other than core export to each other. Removing a name needs a minor release."""

from importlib import import_module

import pytest

DECLARED = {
    "skill_lens_frameworks": "KEY_VARIABLES LANGCHAIN PYDANTIC_AI",
    "skill_lens_mcp_bridge": (
        "CallEvent Event ListEvent Lookup SERVER_NAME Server Spec ToolSpec serve"
    ),
    "skill_lens_products": "bridge_spec_text",
}


@pytest.mark.parametrize("package", DECLARED)
def test_a_package_exports_the_declared_names(package):
    module = import_module(package)
    exported = [name for name in module.__all__ if hasattr(module, name)]
    assert sorted(exported) == DECLARED[package].split()
