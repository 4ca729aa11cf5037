"""The API modules export what `declared/` lists, and every type that their signatures name."""

import inspect
import subprocess
import sys
import typing
from importlib import import_module
from pathlib import Path

import pytest

DECLARED = Path(__file__).with_name("declared")
STABLE = ("skill_lens_core", "skill_lens_core.plugin")
MODULES = (*STABLE, "skill_lens_core.model_adapter", "skill_lens_core.provisional")

# Core makes these and hands them over, so their constructors are its own.
MADE_BY_CORE = {
    "GuardMonitor",
    "Meter",
    "Toolbox",
    "Workspace",
    "Spend",
    "Reservation",
    "Guard",
    "ShardReport",
}
# These mirror an eval file, the config or the JSON report. A program reads their nested parts
# without naming them.
MIRRORS_A_FORMAT = {
    "Delta",
    "EvalCase",
    "History",
    "DraftReport",
    "JudgeReport",
    "Outcome",
    "RunReport",
    "Script",
    "Settings",
    "Skill",
    "Guard",
    "ShardReport",
    "SkillVerdict",
    "Summary",
}
# Only core calls these methods, from another module.
CALLED_BY_CORE = {"EvalCase.of", "EvalCase.with_checks", "Guard.of", "Shelf.read"}


def exports(*module_names):
    found = {}
    for module in map(import_module, module_names):
        found |= {name: getattr(module, name) for name in module.__all__}
    return found


def is_ours(value):
    return getattr(value, "__module__", "").startswith("skill_lens_core")


def our_types_in(hint):
    if isinstance(hint, list):
        parts = hint
    elif origin := typing.get_origin(hint):
        parts = [origin, *typing.get_args(hint)]
    else:
        return {hint} if isinstance(hint, type) and is_ours(hint) else set()
    return set().union(*map(our_types_in, parts))


def annotated_parts(name, value):
    """A function itself, or a class with its public methods and properties."""
    if inspect.isfunction(value):
        yield name, value
    if not isinstance(value, type):
        return
    if name not in MIRRORS_A_FORMAT:
        yield name, value
    for member_name in dir(value):
        is_public_constructor = member_name == "__init__" and name not in MADE_BY_CORE
        if member_name.startswith("_") and not is_public_constructor:
            continue
        if f"{name}.{member_name}" in CALLED_BY_CORE:
            continue
        member = inspect.getattr_static(value, member_name, None)
        if isinstance(member, property) and name in MIRRORS_A_FORMAT:
            continue
        function = getattr(member, "fget", None) or getattr(member, "__func__", member)
        if inspect.isfunction(function) and is_ours(function):
            yield f"{name}.{member_name}", function


def unexported_types(exported):
    missing = set()
    for name, value in exported.items():
        for place, part in annotated_parts(name, value):
            hints = typing.get_type_hints(part, localns=exported)
            public = [hint for field, hint in hints.items() if not field.startswith("_")]
            for kind in our_types_in(public):
                if exported.get(kind.__name__) is not kind:
                    missing.add(f"{place} names {kind.__name__}")
    return sorted(missing)


@pytest.mark.parametrize("module", MODULES)
def test_a_module_exports_the_declared_names(module):
    listed = (DECLARED / f"{module}.txt").read_text().split()
    assert sorted(exports(module)) == listed, (
        f"update declared/{module}.txt if this is meant. Removing a name needs a minor release"
    )


def test_every_type_in_a_stable_signature_is_exported():
    assert unexported_types(exports(*STABLE)) == []


def test_a_type_that_is_left_out_is_found():
    exported = exports(*STABLE)
    del exported["Progress"], exported["Toolbox"]
    assert unexported_types(exported) == [
        "RunContext names Toolbox",
        "RunContext.__init__ names Toolbox",
        "run_evals_async names Progress",
    ]


def test_importing_the_api_modules_loads_nothing_else():
    code = f"import sys, {', '.join(MODULES)}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    ours = {name for name in loaded if name.startswith("skill_lens")}
    assert ours == {*MODULES, "skill_lens_core.lazy_exports"}


def test_a_name_that_is_not_exported_cannot_be_imported():
    with pytest.raises(ImportError, match="cannot import name 'Store'"):
        from skill_lens_core.provisional import Store  # noqa: F401
