"""The runner that every product shares."""

import os
from collections import Counter
from functools import partial

from msgspec.structs import replace

from skill_lens_core import EvalCase, Problems, RunResult, Settings, Skill, ToolCall
from skill_lens_core.plugin import GuardMonitor, Preflight, RunContext
from skill_lens_core.provisional import (
    TurnLimit,
    arguments_of,
    decided,
    manual_settings,
    not_offered_note,
    round_usd,
    shorten,
    triggered,
)
from skill_lens_mcp_bridge import SERVER_NAME
from skill_lens_products.case_limits import case_limit, stop_rule_of_case
from skill_lens_products.conversation import Conversation, LaunchResult
from skill_lens_products.conversation_setup import ConversationSetup
from skill_lens_products.early_stop import EarlyStop
from skill_lens_products.hooks.handler import HookHandler
from skill_lens_products.hooks.reconcile import reconcile
from skill_lens_products.mock_delivery import McpTools, unshown_tools
from skill_lens_products.model_settings import (
    dropped_effort_error,
    effort_notes,
    honoured_settings,
    unchecked_effort_notice,
    unusable_settings,
)
from skill_lens_products.plugin import ProductPlugin
from skill_lens_products.product import Product
from skill_lens_products.recording import CallRecorder
from skill_lens_products.shared_file_delivery import (
    is_out_of_reach,
    shared_files,
)
from skill_lens_products.shell_commands import shell_commands
from skill_lens_products.skill_delivery import skills_of
from skill_lens_products.skill_listing import delivery_error, listing_notes
from skill_lens_products.skill_loads import SkillLoadDetector
from skill_lens_products.skill_prompt import forcing_prompt, frontmatter_value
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
        self._setup = ConversationSetup(self._installation, self._skills_dir)

    async def preflight(self, run: Preflight) -> None:
        problems = Problems(unsupported_cases(self._installation, run.suites, self._skills_dir))
        with problems.collect():
            await self._installation.prepare(run)
            problems += unusable_settings(self._installation)
        problems.raise_any()
        copied = [skill for skill in skills_of(run.suites) if not self._setup.is_installed(skill)]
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

    async def run(self, skill: Skill, case: EvalCase, context: RunContext) -> RunResult:
        skills = [offered for offered in (skill, *context.neighbours) if not offered.absent]
        prompt = case.task or ""
        is_first_prompt = not context.conversation
        forced = skill if is_first_prompt and case.mode == "loaded" and not skill.absent else None
        if is_first_prompt:
            context.conversation["product"] = await self._setup.start(skill, case, context)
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
            self._product, load_detector, mcp_tools, self._setup.plugins(skill, context)
        )
        if context.guards:
            self._attach_hooks(conversation, context.guards, recorder, skills)
        if conversation.hook_handler:
            conversation.hook_handler.begin([] if forced else load_detector.loads_in_prompt(prompt))
        early_stop = EarlyStop(self._product, skill, case, load_detector)
        stop_rule = partial(stop_rule_of_case, case, context, early_stop)
        charged_before = context.charged_to_the_runner
        given = self._setup.given_files(skills, conversation)
        result = await conversation.ask(prompt, stop_rule, early_stop.observe)
        removed = given - self._setup.given_files(skills, conversation)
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
            or dropped_effort_error(self._installation, skill, result.spend)
        )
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
        notes += effort_notes(self._installation, used, result.spend)
        if limit.note:
            notes.append(limit.note)

        spend = result.spend
        stop = result.stop or case_limit(case, context, spend, len(recorded))
        requested_model = spend.requested_model
        if not conversation.relayed:
            requested_model = frontmatter_value(skill, "model")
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
            cost_usd=round_usd(spend.cost_usd),
            cache_savings_usd=round_usd(spend.cache_savings_usd),
            retry_cost_usd=round_usd(max(0.0, charged - spend.cost_usd)),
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
