"""Set up a product's conversation in a case's environment, with the skills in place."""

import glob
import os
from collections.abc import Mapping
from itertools import filterfalse
from pathlib import Path

from skill_lens_core import AgentPlugin, EvalCase, Skill
from skill_lens_core.plugin import RunContext
from skill_lens_core.provisional import (
    RUNNER_MARK,
    SKILL_FILE,
    FileTree,
    SandboxView,
)
from skill_lens_products.conversation import Conversation
from skill_lens_products.installation import Installation
from skill_lens_products.login_check import LoginCheck
from skill_lens_products.plugin_delivery import write_plugins
from skill_lens_products.recording import mocked_plugin_tools
from skill_lens_products.shared_file_delivery import (
    is_out_of_reach,
    linked_skills,
    shared_files,
    shared_files_delivered,
)
from skill_lens_products.skill_delivery import delivered

_SHELLS_THAT_SET_SHLVL = ("bash", "zsh")
_BASH = "/bin/bash"


class ConversationSetup:
    """Starts a runner's conversations, and knows where each skill goes."""

    def __init__(self, installation: Installation, skills_dir: str) -> None:
        self._installation, self._product = installation, installation.product
        self._skills_dir = skills_dir
        self._installs_plugins = self._product.installs_plugins and installation.is_preset
        self._login_check = LoginCheck()

    def plugins(self, own: Skill, context: RunContext) -> list[AgentPlugin]:
        """Return the plugins that the product installs for this case."""
        skills = (own, *context.neighbours) if self._installs_plugins else ()
        return list({skill.plugin.name: skill.plugin for skill in skills if skill.plugin}.values())

    def is_installed(self, skill: Skill) -> bool:
        """Whether the skill arrives in its plugin, and not as a copy in the workspace."""
        return self._installs_plugins and skill.plugin is not None

    async def start(self, own: Skill, case: EvalCase, context: RunContext) -> Conversation:
        """Open the sandbox and put the skills in place, until `context.cleanup` unwinds."""
        offered = [skill for skill in (own, *context.neighbours) if not skill.absent]
        skills = [skill for skill in offered if not self.is_installed(skill)]
        shared = shared_files(skills, self._skills_dir)
        layout = self._installation.require_prepared().layout
        copies = [f"{self._skills_dir}/{skill.name}" for skill in skills]
        view: SandboxView = await context.cleanup.enter_async_context(
            context.environment.view(
                layout.sandbox,
                readable=layout.readable,
                git_ignored=[*copies, *map(glob.escape, shared)],
                belongs_to_runner=self._is_in_its_home_paths,
            )
        )
        if case.commands and self._installation.is_preset:
            view = view.with_variables(_marking_own_calls(view, layout.variables))
        if case.may_run_commands and not layout.isolated:
            view = view.with_variables(_git_settings_from(view.home))
        conversation = Conversation(
            self._installation,
            context.cleanup,
            self._login_check,
            view=view,
            tools=case.tools,
            servers=context.mcp_servers,
            user=context.user,
        )
        root = conversation.directories.sources[conversation.directories.workspace]
        # Later sessions share the first one's workspace, and so its copies of the skills.
        if context.workspace is None or context.earlier is None:
            for skill in skills:
                context.cleanup.enter_context(delivered(skill, root, self._skills_dir))
            context.cleanup.enter_context(shared_files_delivered(shared, root))
        conversation.hidden_skills = linked_skills(shared, offered)
        if plugins := self.plugins(own, context):
            mocks = [tool.name for tool in case.tools]
            conversation.hidden_tools = mocked_plugin_tools(self._product, plugins, mocks)
            home = Path(FileTree(conversation.directories.sources[view.home]).root)
            parent = Path(FileTree(home).resolve(f"{self._product.home_paths[0]}/plugins/local"))
            for name, directory in write_plugins(own, context.neighbours, parent).items():
                conversation.plugins[name] = f"{view.home}/{directory.relative_to(home)}"
        return conversation

    def given_files(self, skills: list[Skill], conversation: Conversation) -> set[str]:
        """Return the copies of each SKILL.md and shared file that the workspace now holds."""
        copied = [skill for skill in skills if not self.is_installed(skill)]
        paths = [f"{self._skills_dir}/{skill.name}/{SKILL_FILE}" for skill in copied]
        paths += filterfalse(is_out_of_reach, shared_files(copied, self._skills_dir))
        root = conversation.directories.sources[conversation.directories.workspace]
        return {path for path in paths if os.path.lexists(f"{root}/{path}")}

    def _is_in_its_home_paths(self, path: str) -> bool:
        return any(f"{path}/".startswith(f"{own}/") for own in self._product.home_paths)


def _marking_own_calls(view: SandboxView, passed: Mapping[str, str]) -> dict[str, str]:
    """Return the variables by which a fake program knows the product's own calls, as to git.

    That works only if the agent's shell is bash or zsh, so any other shell of the user's gives way.
    """
    mark = {RUNNER_MARK: "1"}
    if chosen_by_the_case := view.policy.variables.get("SHELL"):
        return mark if chosen_by_the_case.endswith(_SHELLS_THAT_SET_SHLVL) else {}
    # An image is not passed the user's.
    if view.policy.root or passed.get("SHELL", _BASH).endswith(_SHELLS_THAT_SET_SHLVL):
        return mark
    return mark | {"SHELL": _BASH} if os.path.exists(_BASH) else {}


def _git_settings_from(home: str) -> dict[str, str]:
    """Return the variables that make git read the environment's settings under another HOME."""
    return {
        "GIT_CONFIG_COUNT": "2",
        "GIT_CONFIG_KEY_0": "include.path",
        "GIT_CONFIG_VALUE_0": f"{home}/.gitconfig",
        "GIT_CONFIG_KEY_1": "core.excludesFile",
        "GIT_CONFIG_VALUE_1": f"{home}/.config/git/ignore",
    }
