"""Compare a prompt's trace with what its hooks asked, since a product runs on when a hook fails."""

import json
from collections import defaultdict, deque
from collections.abc import Hashable, Iterator
from dataclasses import replace

from skill_lens_core.provisional import Scope
from skill_lens_products.hooks.handler import REFUSED, HookedCall, HookHandler
from skill_lens_products.hooks.protocol import HookProtocol
from skill_lens_products.trace import Call

_DENIAL = f"{REFUSED}denied by the check"

Pair = tuple[Call | None, HookedCall | None]


async def reconcile(
    hook_handler: HookHandler, traced: list[Call], *, stopped: bool
) -> tuple[list[Call], str | None]:
    """Return every call in the order that the guards met them, and any reason to distrust the run.

    The monitor is told which of the calls it checked, so that its `end` finds the others.
    """
    monitor, protocol = hook_handler.monitor, hook_handler.protocol
    traced = [call for call in traced if call.name not in protocol.wrapper_tools]
    calls: list[Call] = []
    checked = list(hook_handler.prompt_loads)
    faults: list[str] = []
    # The prompt is replayed from its start, so that each call meets the skill then active.
    live_scope = monitor.scope
    monitor.scope = Scope(hook_handler.first_skill)
    for traced_call, entry in _in_order(hook_handler, traced):
        if entry:
            if not stopped:
                faults += _load_mismatches(hook_handler, traced_call, entry)
            # Calls that the trace leaves out stay out, as in a run with no checks, unless they
            # are a subagent's or were denied.
            is_left_out = traced_call is None and not entry.call.agent and entry.call.ran
            if entry.is_wrapper or is_left_out:
                continue
            call = _merge(traced_call, entry.call)
        else:
            assert traced_call is not None
            was_cut_off = stopped and not traced_call.settled
            call = replace(traced_call, ran=not (was_cut_off or protocol.is_malformed(traced_call)))
        recorded = hook_handler.record(call)
        is_unhooked = not entry and call.ran and protocol.is_unhooked(call)
        if is_unhooked and (fault := await hook_handler.check_unhooked(call)):
            faults.append(fault)
        if is_unhooked or (entry and entry.is_open):
            await monitor.after_tool(recorded[-1])
        if recorded[-1].loads_skill:
            monitor.scope.load(recorded[-1].loads_skill, call.agent)
        calls.append(call)
        if call.ran and (entry or is_unhooked):
            checked += recorded
    monitor.scope = live_scope
    monitor.mark_checked(checked)
    return calls, faults[0] if faults else None


def _merge(traced_call: Call | None, hooked_call: Call) -> Call:
    """Combine what the trace and the hooks said of the same call."""
    if traced_call is None:
        return hooked_call
    call = replace(traced_call, arguments=hooked_call.arguments | traced_call.arguments)
    call.agent = hooked_call.agent or traced_call.agent
    return (
        call
        if hooked_call.ran
        else replace(call, result=hooked_call.result, succeeded=False, ran=False)
    )


def _load_mismatches(
    hook_handler: HookHandler, traced_call: Call | None, entry: HookedCall
) -> Iterator[str]:
    """Yield a fault if the hooks and the trace disagree on which skill a call loaded.

    The calls that followed were then checked under the wrong skill.
    """
    if not any(guard.active_under for guard in hook_handler.monitor.guards) or entry.is_wrapper:
        return
    if traced_call is None and entry.call.agent:
        return  # A trace may leave out a subagent's calls.
    by_hooks = hook_handler.loads(entry.call)
    by_trace = hook_handler.loads(traced_call) if traced_call else ""
    if by_hooks != by_trace:
        yield f"did not tell its hooks and its trace the same of loading {by_hooks or by_trace}"


def _in_order(hook_handler: HookHandler, traced: list[Call]) -> Iterator[Pair]:
    """Pair the traced calls with the hooked ones, in the order of the hooks.

    A call that no hook asked about follows the one before it in the trace.
    """
    matches = _matches(hook_handler, traced)
    traced_by_entry: dict[HookedCall, Call] = {}
    following: dict[HookedCall | None, list[Call]] = defaultdict(list)
    last = None
    for index, call in enumerate(traced):
        if index in matches:
            last = matches[index]
            traced_by_entry[last] = call
        else:
            following[last].append(call)
    yield from ((call, None) for call in following[None])
    for entry in hook_handler.entries:
        yield traced_by_entry.get(entry), entry
        yield from ((call, None) for call in following[entry])


def _matches(hook_handler: HookHandler, traced: list[Call]) -> dict[int, HookedCall]:
    """Return the hooked call for each index in the trace that has one.

    Calls are matched by arguments first and then by name alone, as a product may reword them for
    its hooks.
    """

    def key(call: Call, exactly: bool) -> Hashable:
        is_delegated = hook_handler.protocol.names_subagents and bool(call.agent)
        content = call.arguments.get("cmd", call.arguments) if exactly else None
        return call.name, is_delegated, json.dumps(content, sort_keys=True)

    matches: dict[int, HookedCall] = {}
    for exactly, ran in ((True, False), (True, True), (False, False), (False, True)):
        waiting: dict[Hashable, deque[HookedCall]] = defaultdict(deque)
        taken = set(matches.values())
        for entry in hook_handler.entries:
            # Only a subagent's wrapper shows, since its calls come from the model's requests.
            can_show = entry.call.agent or not entry.is_wrapper
            if can_show and entry.call.ran == ran and entry not in taken:
                waiting[key(entry.call, exactly)].append(entry)
        for index, call in enumerate(traced):
            if index in matches or not _may_match(hook_handler.protocol, call, exactly, ran):
                continue
            if alike := waiting[key(call, exactly)]:
                matches[index] = alike.popleft()
    return matches


def _may_match(protocol: HookProtocol, call: Call, exactly: bool, ran: bool) -> bool:
    """Whether a traced call may be paired with a hooked one that `ran`, or else was denied."""
    if not ran:
        # A call that ran in spite of its denial must be left over, so that it is noticed.
        return _DENIAL in call.result
    return exactly or not protocol.is_malformed(call)
