"""The runner that every product shares."""

from collections import Counter
from collections.abc import Callable
from functools import partial

from skill_lens_core import EvalCase, Problems, RunResult, Settings, Skill, ToolCall
from skill_lens_core.plugin import GuardMonitor, Preflight, RunContext
from skill_lens_core.provisional import (
    Stop,
    TurnLimit,
    decided,
    dollars,
    limit_passed,
    read_text,
    split_frontmatter,
    triggered,
)
from skill_lens_products.conversation import Conversation, Played
from skill_lens_products.delivery import delivered, forcing_prompt
from skill_lens_products.ending import Ending
from skill_lens_products.hooks.handler import HookHandler
from skill_lens_products.hooks.reconcile import reconciled
from skill_lens_products.listing import listing_notes, undelivered
from skill_lens_products.mock_delivery import unshown_mocks
from skill_lens_products.plugin import UsesProduct
from skill_lens_products.product import Product
from skill_lens_products.recording import Recorder
from skill_lens_products.refusals import refusals
from skill_lens_products.reported import LoginCheck
from skill_lens_products.skill_loads import SkillLoadDetector
from skill_lens_products.trace import Spent, Trace


class ProductRunner(UsesProduct):
    def __init__(self, product: Product, settings: Settings) -> None:
        super().__init__(product, settings)
        options, reports_calls = self._installation.options, bool(product.command)
        self.holds_conversations = self._installation.is_preset and options.command is None
        self.offers_several_skills = reports_calls
        self.tool_kinds = ("read", "write", "shell") if reports_calls else ()
        self.has_claude_code_tools = product.name == "claude-code"
        self._hooks = product.hooks if self._installation.is_preset else None
        self.guard_events = self._hooks.events if self._hooks else ()
        self._skills_dir: str = getattr(options, "skills_dir", product.skills_dir)
        self._invoke: str = getattr(options, "invoke", "")
        self._login = LoginCheck()

    async def preflight(self, run: Preflight) -> None:
        problems = Problems(refusals(self._installation, run.suites, self._skills_dir))
        with problems.collect():
            await self._installation.prepare(run)
        problems.raise_any()

    async def run(self, skill: Skill, case: EvalCase, context: RunContext) -> RunResult:
        skills = [one for one in (skill, *context.neighbours) if not one.absent]
        prompt, opening = case.task or "", not context.conversation
        forced = skill if opening and case.mode == "loaded" and not skill.absent else None
        if opening:
            context.conversation["product"] = self._begin(skills, case, context)
        conversation: Conversation = context.conversation["product"]
        if forced:
            prompt = self._forcing(forced, prompt, conversation)
        load_detector = SkillLoadDetector(self._product, skills, self._skills_dir)
        record = Recorder(self._product, load_detector, case.tools)
        if context.guards:
            self._hook_up(conversation, context.guards, record, skills)
        if conversation.hook_handler:
            conversation.hook_handler.begin([] if forced else load_detector.summoned_by(prompt))
        ending = Ending(self._product, skill, case, load_detector)
        referee = partial(_referee, case, context, ending)
        charged_before = context.charged_to_the_runner
        played = await conversation.ask(prompt, referee, ending.witness)
        charged = context.charged_to_the_runner - charged_before
        calls = load_detector.with_subagents(list(played.trace.calls.values()))
        fault = ""
        if conversation.hook_handler:
            calls, fault = await reconciled(
                conversation.hook_handler, calls, stopped=bool(played.stop)
            )
        recorded = [one for call in calls for one in record(call)]
        recorded += _missing_from(recorded, conversation)
        summoned = [] if forced else load_detector.summoned_by(prompt)
        recorded = summoned + recorded
        limit = TurnLimit() if decided(case, skill, recorded) else ending.limit
        error = played.error or _unmeasured(conversation, played)
        error = error or self._hidden_mocks(case, load_detector)
        error = error or (f"{self.name} {fault}" if fault else None)
        if opening and not error and not summoned:
            error = undelivered(self.name, skill, forced, load_detector, prompt)
        spent = played.spent
        stop = played.stop or _limit(case, context, spent, len(recorded))
        notes = listing_notes(self.name, forced, load_detector) if opening and not summoned else []
        notes += [limit.note] if limit.note else []
        return RunResult(
            output=played.trace.last_said if played.stop else played.trace.output,
            error=error or limit.error,
            tool_calls=recorded,
            remarks={
                index: call.remark for index, call in enumerate(calls, len(summoned)) if call.remark
            },
            skill_triggered=self._triggered(skill, recorded, load_detector),
            tokens=spent.tokens,
            cost_usd=dollars(spent.cost_usd),
            cache_savings_usd=dollars(spent.cache_savings_usd),
            retry_cost_usd=dollars(max(0.0, charged - spent.cost_usd)),
            latency_ms=played.seconds * 1000,
            model=spent.model or played.trace.model or self._installation.model,
            requested_model=spent.requested_model if conversation.relayed else _own_model(skill),
            usage_note=spent.usage_note,
            cost_note=spent.cost_note,
            stopped_by=stop.limit if stop else "",
            stop_note=stop.note if stop else "",
            notes=notes + self._blocked(conversation.egress),
            workspace_as_seen=conversation.places.workspace,
            hooks=played.trace.hooks,
        )

    def _begin(self, skills: list[Skill], case: EvalCase, context: RunContext) -> Conversation:
        kept = context.workspace.root if context.workspace else None
        conversation = Conversation(
            self._installation, context.cleanup, self._login, workspace=kept, tools=case.tools
        )
        root = conversation.places.sources[conversation.places.workspace]
        # Later sessions share the first one's workspace, and so its copies of the skills.
        for skill in skills if kept is None or context.earlier is None else ():
            context.cleanup.enter_context(delivered(skill, root, self._skills_dir))
        return conversation

    def _forcing(self, skill: Skill, task: str, conversation: Conversation) -> str:
        if self._invoke:
            return self._invoke.format(name=skill.name, task=task)
        directory = f"{conversation.places.workspace}/{self._skills_dir}/{skill.name}"
        return forcing_prompt(skill, task, self._product.force, directory)

    def _triggered(
        self, skill: Skill, calls: list[ToolCall], load_detector: SkillLoadDetector
    ) -> bool | None:
        if triggered(skill, calls):
            return True
        delegated = any(call.name in self._product.delegates for call in calls)
        unseen = (delegated and not load_detector.requests_seen) or not self._product.command
        return None if unseen else False

    def _hidden_mocks(self, case: EvalCase, load_detector: SkillLoadDetector) -> str | None:
        """A check such as `forbidden` would hold for a tool that the model never saw."""
        names = [tool.name for tool in case.tools] if load_detector.requests_seen else []
        if hidden := unshown_mocks(names, self._product.mock_name, load_detector.tools_offered):
            return f"{self.name} never showed the model these mock tools: {', '.join(hidden)}"
        return None

    def _hook_up(
        self,
        conversation: Conversation,
        monitor: GuardMonitor,
        record: Recorder,
        skills: list[Skill],
    ) -> None:
        if self._hooks is None:
            return
        places = conversation.places
        copies = tuple(f"{self._skills_dir}/{skill.name}/" for skill in skills)
        monitor.use_directory(places.sources[places.workspace], places.workspace, ignored=copies)
        conversation.hook_handler = conversation.hook_handler or HookHandler(
            monitor, self._hooks, record
        )


def _own_model(skill: Skill) -> str:
    """The model that the skill's frontmatter asks for, if any."""
    if skill.absent:
        return ""
    keys = split_frontmatter(read_text(skill.path), skill.path)[0]
    return str(keys.get("model") or "")


def _missing_from(recorded: list[ToolCall], conversation: Conversation) -> list[ToolCall]:
    """The bridge also knows of calls that no trace shows."""
    shown, missing = Counter(call.name for call in recorded if call.kind is None and call.ran), []
    for answered in conversation.mocks.take_answered() if conversation.mocks else ():
        shown[answered.name] -= 1
        if shown[answered.name] < 0:
            missing.append(answered)
    return missing


def _unmeasured(conversation: Conversation, played: Played) -> str | None:
    if conversation.mocks and not conversation.mocks.listed:
        return "the product never asked the MCP bridge for the case's mock tools"
    if conversation.relayed and not played.spent.requests and not played.stop:
        return f"the product asked no model, and answered: {played.trace.output[:200]!r}"
    return None


def _referee(
    case: EvalCase, context: RunContext, ending: Ending, spent: Spent, so_far: Callable[[], Trace]
) -> Stop | None:
    counts_calls = case.trajectory is not None and case.trajectory.max_calls is not None
    if stop := _limit(case, context, spent, len(so_far().calls) if counts_calls else 0):
        return stop
    if stop := ending.reached(spent, so_far):
        return stop
    if spent.requests >= (most := context.settings.max_requests):
        return Stop("max_requests", f"stopped while still calling tools, at max_requests of {most}")
    return None


def _limit(case: EvalCase, context: RunContext, spent: Spent, calls: int) -> Stop | None:
    earlier = context.earlier or RunResult()
    return limit_passed(
        case,
        tokens=(earlier.tokens or 0) + spent.tokens,
        cost_usd=(earlier.uncached_cost_usd or 0.0) + spent.cost_usd + spent.cache_savings_usd,
        calls=len(earlier.tool_calls) + calls,
    )
