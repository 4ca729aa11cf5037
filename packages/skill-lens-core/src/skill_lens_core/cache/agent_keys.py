"""What identifies each target's agent, and the judge, in the store."""

from dataclasses import dataclass, field

from skill_lens_core.agent.identity import JUDGE_REVISION, TOOLS_REVISION
from skill_lens_core.cache.keys import digest_of
from skill_lens_core.environment.confinement import probe_sandbox
from skill_lens_core.environment.host_programs import host_digest
from skill_lens_core.grading.verdicts import JUDGE_INSTRUCTIONS
from skill_lens_core.planning.plan import Plan
from skill_lens_core.plugin.registration import Plugin


@dataclass(frozen=True, slots=True)
class AgentKeys:
    """One that has no fingerprint has no key here, and its work is never reused."""

    targets: dict[str, str] = field(default_factory=dict)
    judge: str | None = None
    host: str = ""
    """The programs that a shell finds where the agents run, if any of them may run commands."""

    def described(self) -> dict[str, str]:
        """The keys by names that a person can read, to say in what two machines differ."""
        named = {f"the agent behind {name}": key for name, key in self.targets.items()}
        if self.judge:
            named["the judge's model"] = self.judge
        return named


async def identify_agents(plan: Plan) -> AgentKeys:
    """Ask each runner for its fingerprint, and the judge if it has anything to grade."""
    targets = {}
    for name, target in plan.participants.every_target.items():
        if name in plan.participants.unusable:
            continue
        if key := await _key_of(target.runner, [TOOLS_REVISION]):
            targets[name] = key
    host = _host_key(plan)
    judge = plan.participants.judge
    if judge is None or not plan.selection.needs_a_judge:
        return AgentKeys(targets, host=host)
    return AgentKeys(targets, await _key_of(judge, [JUDGE_REVISION, JUDGE_INSTRUCTIONS]), host)


def _host_key(plan: Plan) -> str:
    cases = (case for suite in plan.selection.suites for case in suite.cases)
    has_a_product = any(runner.is_a_product for runner in plan.participants.runners)
    if not has_a_product and not any(case.may_run_commands for case in cases):
        return ""
    return digest_of(host_digest(), probe_sandbox().backend)


async def _key_of(plugin: Plugin, our_part: list[str]) -> str | None:
    if (fingerprint := await plugin.fingerprint()) is None:
        return None
    return digest_of(plugin.name, fingerprint, our_part)
