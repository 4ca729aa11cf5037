"""The runner that every product shares."""

import glob
import os
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import filterfalse
from pathlib import Path

from msgspec.structs import replace

from skill_lens_core import AgentPlugin, EvalCase, Problems, RunResult, Settings, Skill, ToolCall
from skill_lens_core.plugin import GuardMonitor, Preflight, RunContext
from skill_lens_core.provisional import (
    OWN_EFFORT,
    RUNNER_MARK,
    SKILL_FILE,
    FileTree,
    RunStop,
    SandboxView,
    TurnLimit,
    arguments_of,
    decided,
    dollars,
    limit_passed,
    manual_settings,
    not_offered_note,
    read_text,
    shorten,
    split_frontmatter,
    triggered,
)
from skill_lens_mcp_bridge import SERVER_NAME
from skill_lens_products.conversation import Conversation, LaunchResult
from skill_lens_products.early_stop import EarlyStop
from skill_lens_products.hooks.handler import HookHandler
from skill_lens_products.hooks.reconcile import reconcile
from skill_lens_products.login_check import LoginCheck
from skill_lens_products.mock_delivery import McpTools, unshown_tools
from skill_lens_products.model_settings import (
    dropped_effort_error,
    honoured_settings,
    unchecked_effort_notice,
    unusable_settings,
)
from skill_lens_products.plugin import ProductPlugin
from skill_lens_products.plugin_delivery import write_plugins
from skill_lens_products.product import Product
from skill_lens_products.recording import CallRecorder, mocked_plugin_tools
from skill_lens_products.shared_file_delivery import (
    is_out_of_reach,
    linked_skills,
    shared_files,
    shared_files_delivered,
)
from skill_lens_products.shell_commands import shell_commands
from skill_lens_products.skill_delivery import delivered, skills_of
from skill_lens_products.skill_listing import delivery_error, listing_notes
from skill_lens_products.skill_loads import SkillLoadDetector
from skill_lens_products.skill_prompt import forcing_prompt
from skill_lens_products.spend import LaunchSpend
from skill_lens_products.trace import Trace
from skill_lens_products.unsupported_cases import unsupported_cases
from skill_lens_products.withheld_tools import withheld_tool_handicap


class ProductRunner(ProductPlugin):
    """Runs a case by launching a product on it, with the skills in its workspace."""

    accepts_overlays = True

    def __init__(self, product: Product, settings: Settings) -> None:
        super().__init__(product, settings)
        options = self._installation.options
        reports_calls = bool(product.command)
        self.holds_conversations = self._installation.is_preset and options.command is None
        self.has_model_option = self._installation.is_preset
        self.honours = honoured_settings(self._installation)
        self.offers_several_skills = reports_calls
        self.tool_kinds = ("read", "write", "shell") if reports_calls else ()
        self.has_claude_code_tools = product.name == "claude-code"
        self.offers_mcp_servers = self._installation.is_preset
        self.installs_plugins = product.installs_plugins and self._installation.is_preset
        self._out_of_reach: list[str] = []
        self._hooks = product.hooks if self._installation.is_preset else None
        self.guard_events = self._hooks.events if self._hooks else ()
        self._skills_dir: str = getattr(options, "skills_dir", product.skills_dir)
        self._invoke: str = getattr(options, "invoke", "")
        self._login_check = LoginCheck()

    async def preflight(self, run: Preflight) -> None:
        problems = Problems(unsupported_cases(self._installation, run.suites, self._skills_dir))
        with problems.collect():
            await self._installation.prepare(run)
            problems += unusable_settings(self._installation)
        problems.raise_any()
        copied = [skill for skill in skills_of(run.suites) if not self._is_installed(skill)]
        files = shared_files(copied, self._skills_dir).items()
        self._out_of_reach = [
            os.path.relpath(file) for path, file in files if is_out_of_reach(path)
        ]

    def notices(self) -> list[str]:
        notices = super().notices()
        if self.honours and (unchecked := unchecked_effort_notice(self._installation)):
            notices.append(unchecked)
        if not self._out_of_reach:
            return notices
        files = shorten(", ".join(self._out_of_reach), 300)
        why = "the paths to them lead out of the workspace"
        return [*notices, f"{self.name} does not get {files}, as {why}"]

    def _plugins(self, own: Skill, context: RunContext) -> list[AgentPlugin]:
        skills = (own, *context.neighbours) if self.installs_plugins else ()
        return list({skill.plugin.name: skill.plugin for skill in skills if skill.plugin}.values())

    def _is_installed(self, skill: Skill) -> bool:
        """Whether the skill arrives in its plugin, and not as a copy in the workspace."""
        return self.installs_plugins and skill.plugin is not None

    async def run(self, skill: Skill, case: EvalCase, context: RunContext) -> RunResult:
        skills = [offered for offered in (skill, *context.neighbours) if not offered.absent]
        prompt = case.task or ""
        is_first_prompt = not context.conversation
        forced = skill if is_first_prompt and case.mode == "loaded" and not skill.absent else None
        if is_first_prompt:
            context.conversation["product"] = await self._start_conversation(skill, case, context)
        conversation: Conversation = context.conversation["product"]
        if forced:
            prompt = self._forcing_prompt(forced, prompt, conversation)
        others = skill.other_plugin_skills if self.installs_plugins else []
        load_detector = SkillLoadDetector(self._product, skills, self._skills_dir, others)
        mcp_tools: McpTools = {
            SERVER_NAME: [tool.name for tool in case.tools],
            **{server.name: server.tools for server in context.mcp_servers},
        }
        recorder = CallRecorder(
            self._product, load_detector, mcp_tools, self._plugins(skill, context)
        )
        if context.guards:
            self._attach_hooks(conversation, context.guards, recorder, skills)
        if conversation.hook_handler:
            conversation.hook_handler.begin([] if forced else load_detector.loads_in_prompt(prompt))
        early_stop = EarlyStop(self._product, skill, case, load_detector)
        stop_rule = partial(_stop_rule, case, context, early_stop)
        charged_before = context.charged_to_the_runner
        given = self._given_files(skills, conversation)
        result = await conversation.ask(prompt, stop_rule, early_stop.observe)
        removed = given - self._given_files(skills, conversation)
        charged = context.charged_to_the_runner - charged_before
        calls = load_detector.with_subagents(list(result.trace.calls.values()))
        hook_fault = None
        if conversation.hook_handler:
            calls, hook_fault = await reconcile(
                conversation.hook_handler, calls, stopped=bool(result.stop)
            )
        recorded = recorder.record_all(calls)
        recorded += _untraced_mock_calls(recorded, conversation)
        prompt_loads = [] if forced else load_detector.loads_in_prompt(prompt)
        recorded = prompt_loads + recorded
        limit = TurnLimit() if decided(case, skill, recorded) else early_stop.limit

        error = (
            result.error
            or _unmeasured_error(conversation, result)
            or self._hidden_tools_error(mcp_tools, load_detector)
        )
        if not error and (dropped := dropped_effort_error(self._installation, result.spend)):
            # Claude Code lets a skill choose its own effort, and that is part of the skill.
            error = None if _in_frontmatter(skill, "effort") else dropped
        if hook_fault and not error:
            error = f"{self.name} {hook_fault}"
        notes = []
        if is_first_prompt and not prompt_loads:
            error = error or delivery_error(self.name, skill, forced, load_detector, prompt)
            notes += listing_notes(self.name, forced, load_detector)
        if case.mode == "offered" and self._product.manual_setting in manual_settings(skill):
            notes.append(not_offered_note(skill, self._product.manual_setting))
        loaded = {call.loads_skill for call in recorded} | {forced.name if forced else ""}
        used = [one for one in (*skills, *others) if one.name in loaded]
        notes += self._effort_notes(used, result.spend)
        if limit.note:
            notes.append(limit.note)

        spend = result.spend
        stop = result.stop or _case_limit(case, context, spend, len(recorded))
        requested_model = spend.requested_model
        if not conversation.relayed:
            requested_model = _in_frontmatter(skill, "model")
        return RunResult(
            output=result.trace.last_said if result.stop else result.trace.output,
            error=error or limit.error,
            tool_calls=recorded,
            commands=shell_commands(self._product, calls),
            remarks={
                index: call.remark
                for index, call in enumerate(calls, len(prompt_loads))
                if call.remark
            },
            skill_triggered=self._triggered(skill, recorded),
            tokens=spend.tokens,
            cost_usd=dollars(spend.cost_usd),
            cache_savings_usd=dollars(spend.cache_savings_usd),
            retry_cost_usd=dollars(max(0.0, charged - spend.cost_usd)),
            latency_ms=result.seconds * 1000,
            model=spend.model or result.trace.model or self._installation.model,
            requested_model=requested_model,
            usage_note=spend.usage_note,
            cost_note=spend.cost_note,
            stopped_by=stop.limit if stop else "",
            stop_note=stop.note if stop else "",
            notes=notes + self._blocked(conversation.egress),
            handicap=_failed_servers(result.trace)
            or _lost_copy(removed)
            or withheld_tool_handicap(self._installation, case, used),
            tools_offered=recorder.names_of(load_detector.first_tools),
            workspace_as_seen=conversation.directories.workspace,
            hooks=result.trace.hooks,
        )

    async def _start_conversation(
        self, own: Skill, case: EvalCase, context: RunContext
    ) -> Conversation:
        offered = [skill for skill in (own, *context.neighbours) if not skill.absent]
        skills = [skill for skill in offered if not self._is_installed(skill)]
        shared = shared_files(skills, self._skills_dir)
        layout = self._installation.require_prepared().layout
        copies = [f"{self._skills_dir}/{skill.name}" for skill in skills]
        view: SandboxView = await context.cleanup.enter_async_context(
            context.environment.view(
                layout.sandbox,
                readable=layout.readable,
                git_ignored=[*copies, *map(glob.escape, shared)],
                is_the_runners=self._is_in_its_home_paths,
            )
        )
        # Products run git and gh for their own ends, which no fake should answer or record.
        shell = {**layout.variables, **view.policy.variables}.get("SHELL", "bash")
        if case.commands and self._installation.is_preset and shell.endswith(("bash", "zsh")):
            view = view.with_variables({RUNNER_MARK: "1"})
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
        if plugins := self._plugins(own, context):
            mocks = [tool.name for tool in case.tools]
            conversation.hidden_tools = mocked_plugin_tools(self._product, plugins, mocks)
            home = Path(FileTree(conversation.directories.sources[view.home]).root)
            parent = Path(FileTree(home).resolve(f"{self._product.home_paths[0]}/plugins/local"))
            for name, directory in write_plugins(own, context.neighbours, parent).items():
                conversation.plugins[name] = f"{view.home}/{directory.relative_to(home)}"
        return conversation

    def _given_files(self, skills: list[Skill], conversation: Conversation) -> set[str]:
        """Return the copies of each SKILL.md and shared file that the workspace now holds."""
        copied = [skill for skill in skills if not self._is_installed(skill)]
        paths = [f"{self._skills_dir}/{skill.name}/{SKILL_FILE}" for skill in copied]
        paths += filterfalse(is_out_of_reach, shared_files(copied, self._skills_dir))
        root = conversation.directories.sources[conversation.directories.workspace]
        return {path for path in paths if os.path.lexists(f"{root}/{path}")}

    def _is_in_its_home_paths(self, path: str) -> bool:
        return any(f"{path}/".startswith(f"{own}/") for own in self._product.home_paths)

    def _forcing_prompt(self, skill: Skill, task: str, conversation: Conversation) -> str:
        if self._invoke:
            return self._invoke.format(name=skill.name, task=arguments_of(task, skill))
        directory = f"{conversation.directories.workspace}/{self._skills_dir}/{skill.name}"
        if skill.plugin and self.installs_plugins:
            directory = f"{conversation.plugins[skill.plugin.name]}/{skill.place}"
        return forcing_prompt(skill, task, self._product, directory)

    def _triggered(self, skill: Skill, calls: list[ToolCall]) -> bool | None:
        """Whether the skill loaded, or None if it may have loaded where we cannot see."""
        if triggered(skill, calls):
            return True
        unseen = any(call.hides_calls for call in calls) or not self._product.command
        return None if unseen else False

    def _effort_notes(self, loaded: list[Skill], spend: LaunchSpend) -> list[str]:
        """Name each effort that a skill chose, unless the relay saw that it was never sent."""
        if not self._product.takes_a_skills_effort:
            return []
        chosen = {_in_frontmatter(skill, "effort").lower() for skill in loaded}
        chosen -= {"", self._installation.settings.reasoning_effort}
        return [OWN_EFFORT + one for one in sorted(chosen & (spend.efforts or chosen))]

    def _hidden_tools_error(self, tools: McpTools, load_detector: SkillLoadDetector) -> str | None:
        """Return an error if the model was not shown every mock and MCP tool.

        A check such as `forbidden` would hold for a tool that the model never saw.
        """
        hidden = unshown_tools(tools, self._product.mcp_name, load_detector.tools_offered)
        if hidden and load_detector.requests_seen:
            return f"{self.name} never showed the model these tools: {', '.join(hidden)}"
        return None

    def _attach_hooks(
        self,
        conversation: Conversation,
        monitor: GuardMonitor,
        recorder: CallRecorder,
        skills: list[Skill],
    ) -> None:
        if self._hooks is None:
            return
        directories = conversation.directories
        copies = tuple(f"{self._skills_dir}/{skill.name}/" for skill in skills)
        monitor.use_directory(
            directories.sources[directories.workspace], directories.workspace, ignored=copies
        )
        if conversation.hook_handler is None:
            conversation.hook_handler = HookHandler(monitor, self._hooks, recorder)


def _failed_servers(trace: Trace) -> str:
    names = ", ".join(trace.failed_servers)
    return names and f"the MCP server {names} did not start; one that is remote needs allow_hosts"


def _lost_copy(removed: set[str]) -> str:
    """Name the loss. A user's skill is tracked or lies elsewhere, and would have stayed."""
    paths = shorten(", ".join(sorted(removed)), 200)
    return paths and f"the agent removed the skill's copy ({paths}), as `git clean -x` does"


def _git_settings_from(home: str) -> dict[str, str]:
    """Return the variables that make git read the environment's settings under another HOME."""
    return {
        "GIT_CONFIG_COUNT": "2",
        "GIT_CONFIG_KEY_0": "include.path",
        "GIT_CONFIG_VALUE_0": f"{home}/.gitconfig",
        "GIT_CONFIG_KEY_1": "core.excludesFile",
        "GIT_CONFIG_VALUE_1": f"{home}/.config/git/ignore",
    }


def _in_frontmatter(skill: Skill, key: str) -> str:
    """What the skill's frontmatter asks for under this key, if anything."""
    if skill.absent:
        return ""
    keys = split_frontmatter(read_text(skill.path), skill.path)[0]
    return str(keys.get(key) or "")


def _untraced_mock_calls(recorded: list[ToolCall], conversation: Conversation) -> list[ToolCall]:
    """Return the calls that a mock or an MCP server answered, and that no trace shows."""
    shown = Counter(call.name for call in recorded if call.kind is None and call.ran)
    missing = []
    agent = "subagent" if any(call.hides_calls for call in recorded) else ""
    served = conversation.mocks.take_answered() if conversation.mocks else []
    for proxy in conversation.proxies:
        served += proxy.take_answered()
    for answered in served:
        shown[answered.name] -= 1
        if shown[answered.name] < 0:
            missing.append(replace(answered, agent=agent))
    return missing


def _unmeasured_error(conversation: Conversation, result: LaunchResult) -> str | None:
    """Return an error if the product never listed the mock tools or never asked a model."""
    if conversation.mocks and not conversation.mocks.listed:
        return "the product never asked the MCP bridge for the case's mock tools"
    if conversation.relayed and not result.spend.requests and not result.stop:
        return f"the product asked no model, and answered: {result.trace.output[:200]!r}"
    return None


def _stop_rule(
    case: EvalCase,
    context: RunContext,
    early_stop: EarlyStop,
    spend: LaunchSpend,
    current_trace: Callable[[], Trace],
) -> RunStop | None:
    """Stop a launch that passed a limit of its case or has done all that the case needs."""
    counts_calls = "max_calls" in case.limits
    if stop := _case_limit(case, context, spend, len(current_trace().calls) if counts_calls else 0):
        return stop
    if stop := early_stop.check(spend, current_trace):
        return stop
    most = context.settings.max_requests
    if spend.requests >= most:
        return RunStop(
            "max_requests", f"stopped while still calling tools, at max_requests of {most}"
        )
    return None


def _case_limit(
    case: EvalCase, context: RunContext, spend: LaunchSpend, calls: int
) -> RunStop | None:
    """Return the limit of the case that is passed, counting its earlier prompts too."""
    earlier = context.earlier or RunResult()
    return limit_passed(
        case,
        tokens=(earlier.tokens or 0) + spend.tokens,
        cost_usd=(earlier.uncached_cost_usd or 0.0) + spend.cost_usd + spend.cache_savings_usd,
        calls=len(earlier.tool_calls) + calls,
    )
