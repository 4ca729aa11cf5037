"""The plugin behind `pytest --skill-lens PATH`.

pytest loads this module in every run, so it imports nothing until the option is given.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pytest

SETTINGS = {
    "base-url": ("base_url", "The model's endpoint."),
    "judge": ("judge", "What grades rubrics."),
}
"""For each option that takes text, the setting that it overrides and its help."""


def pytest_addoption(parser: "pytest.Parser") -> None:
    add = parser.getgroup("skill-lens", "evals of Agent Skills").addoption
    add("--skill-lens", action="store_true", help="Run the eval cases under the paths as tests.")
    add("--skill-lens-config", metavar="FILE", help="In place of the nearest skill-lens.toml.")
    add("--skill-lens-runner", metavar="NAME", action="append", help="What runs them. Repeatable.")
    add("--skill-lens-model", metavar="TEXT", action="append", help="The model. Repeatable.")
    add("--skill-lens-fresh", action="store_true", help="Reuse nothing from the store.")
    for option, (_, help) in SETTINGS.items():
        add(f"--skill-lens-{option}", metavar="TEXT", help=help)


def pytest_configure(config: "pytest.Config") -> None:
    if config.getoption("skill_lens"):
        from skill_lens_core.pytest_plugin.hooks import EvalSession

        config.pluginmanager.register(EvalSession(config, _overrides(config)), "skill-lens-session")


def _overrides(config: "pytest.Config") -> dict[str, object]:
    """The settings that were given on pytest's command line."""
    setting_of = {"runner": "default_runner", "model": "model", "fresh": "fresh"}
    for option, (setting, _) in SETTINGS.items():
        setting_of[option] = setting
    overrides = {}
    for option, setting in setting_of.items():
        if value := config.getoption(f"--skill-lens-{option}"):
            overrides[setting] = value
    return overrides
