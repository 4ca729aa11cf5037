"""Set a prompt's trace beside what its hooks asked, since a product runs on when a hook fails."""

import json
from collections import defaultdict, deque
from collections.abc import Hashable, Iterator
from dataclasses import replace

from skill_lens_core.provisional import Scope
from skill_lens_products.hooks.handler import REFUSED, HookedCall, HookHandler
from skill_lens_products.trace import Call

_DENIAL = f"{REFUSED}denied by the check"

Pair = tuple[Call | None, HookedCall | None]


async def reconcile(
    hook_handler: HookHandler, traced: list[Call], *, stopped: bool
) -> tuple[list[Call], str]:
    """Every call, in the order that the guards met them, and any reason not to trust the run.

    The watch is left knowing which of them it saw, so that its `end` finds the others.
    """
    monitor, protocol, calls = hook_handler.monitor, hook_handler.protocol, []
    checked = list(hook_handler.prompt_loads)
    faults: list[str] = []
    live_scope, monitor.scope = monitor.scope, Scope(hook_handler.first_skill)
    for traced_call, entry in _in_order(
        hook_handler, [c for c in traced if c.name not in protocol.wrapper_tools]
    ):
        if entry:
            faults += () if stopped else _load_mismatches(hook_handler, traced_call, entry)
            # Calls that the trace leaves out stay out, as in a run with no checks, unless hidden.
            if entry.is_wrapper or not (traced_call or entry.call.agent or not entry.call.ran):
                continue
            call = _merge(traced_call, entry.call)
        else:
            assert traced_call is not None
            was_cut_off = stopped and not traced_call.settled
            call = replace(traced_call, ran=not (was_cut_off or protocol.is_malformed(traced_call)))
        recorded = hook_handler.record(call)
        is_late = not entry and call.ran and protocol.is_unhooked(call)
        if is_late and (fault := await hook_handler.check_unhooked(call)):
            faults.append(fault)
        if is_late or (entry and entry.is_open):
            await monitor.after_tool(recorded[-1])
        if recorded[-1].loads_skill:
            monitor.scope.load(recorded[-1].loads_skill, call.agent)
        calls.append(call)
        checked += recorded if call.ran and (entry or is_late) else ()
    monitor.scope = live_scope
    monitor.mark_checked(checked)
    return calls, next(iter(faults), "")


def _merge(traced_call: Call | None, hooked_call: Call) -> Call:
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
    """The calls that followed were then checked under the wrong skill."""
    if not any(guard.active_under for guard in hook_handler.monitor.guards) or entry.is_wrapper:
        return
    event = hook_handler.loads(entry.call)
    traced = hook_handler.loads(traced_call) if traced_call else event if entry.call.agent else ""
    if event != traced:
        yield f"did not tell its hooks and its trace the same of loading {event or traced}"


def _in_order(hook_handler: HookHandler, traced: list[Call]) -> Iterator[Pair]:
    """A call that no hook asked about follows the one before it in the trace."""
    matches = _matches(hook_handler, traced)
    traced_call: dict[HookedCall, Call] = {}
    following: dict[HookedCall | None, list[Call]] = defaultdict(list)
    last = None
    for index, call in enumerate(traced):
        if index in matches:
            last = matches[index]
            traced_call[last] = call
        else:
            following[last].append(call)
    yield from ((call, None) for call in following[None])
    for entry in hook_handler.entries:
        yield traced_call.get(entry), entry
        yield from ((call, None) for call in following[entry])


def _matches(hook_handler: HookHandler, traced: list[Call]) -> dict[int, HookedCall]:
    """By arguments first, then by name alone, as a product may reword them for its hooks.

    A denial matches only a call that shows it, so one that ran all the same is left over.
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
            fits = (ran or _DENIAL in call.result) and (
                exactly or not ran or not hook_handler.protocol.is_malformed(call)
            )
            if fits and index not in matches and (alike := waiting[key(call, exactly)]):
                matches[index] = alike.popleft()
    return matches
