"""Which parts of a skill an agent will go without."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from skill_lens_core.errors import Problem
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.skill import AgentPlugin, Skill, Suite
from skill_lens_core.plugin.registration import Plugin
from skill_lens_core.text import shorten


def missing_parts(suites: Sequence[Suite], runners: Sequence[Plugin]) -> Iterator[Problem]:
    skills = {skill.path: skill for one in suites for skill in (one.skill, *one.offered_skills)}
    plugins = {skill.plugin.name: skill.plugin for skill in skills.values() if skill.plugin}
    left_out = [
        f"{skill.name} names {file}" for skill in skills.values() for file in skill.bundle.left_out
    ]
    if left_out:
        yield _notice(f"no agent gets these files: {shorten('; '.join(left_out), 500)}")
    for runner in runners:
        for plugin in plugins.values():
            if runner.capabilities.installs_plugins:
                yield from _too_large(plugin)
                continue
            parts = [*plugin.parts, *(["other skills"] if len(plugin.skills) > 1 else [])]
            if plugin.parts or any(f"{plugin.name}:" in one.instructions for one in plugin.skills):
                missing = f"the plugin {plugin.name}, so it runs without its {', '.join(parts)}"
                yield _notice(f"{runner.name} cannot install {missing}")


def named_plugin_parts(skill: Skill, case: EvalCase, neighbours: Sequence[Skill]) -> list[str]:
    """The parts of its plugin that a skill's text names, and that the case does not supply."""
    plugin, text = skill.plugin, skill.instructions
    if plugin is None:
        return []
    words = set(re.findall(r"[\w-]+", text))
    # A command or a skill often has a common word for its name, so it needs its prefix.
    invoked = set(re.findall(rf"(?:(?<![\w./])/|\b{re.escape(plugin.name)}:)([\w-]+)", text))
    offered = {one.name for one in neighbours}
    others = (one.name for one in skill.other_plugin_skills if one.name not in offered)
    parts = [f"skill {name}" for name in others if name in invoked]
    places = {
        "agents": ("agent", words),
        "bin": ("program", words),
        "commands": ("command", invoked),
    }
    for file in map(PurePath, plugin.files):
        kind, names = places.get(file.parts[0], ("", set()))
        if file.stem in names:
            parts.append(f"{kind} {file.stem}")
    if "hooks" in plugin.parts and re.search(r"(?i)\bhooks?\b", text):
        parts.append("hooks")
    has_stand_ins = case.tools or case.mcp_servers
    if plugin.mcp_servers and not has_stand_ins and re.search(r"(?i)\bmcp", text):
        parts.append("MCP servers")
    return parts


def _too_large(plugin: AgentPlugin) -> Iterator[Problem]:
    if plugin.over_cap:
        yield _notice(f"{plugin.name} cannot be installed, as {plugin.over_cap}")
    elif plugin.left_out:
        only = "with only its parts and the files that they name"
        yield _notice(f"{plugin.name} is installed {only}, as otherwise {plugin.left_out}")


def _notice(text: str) -> Problem:
    return Problem(text, topic="runner")
