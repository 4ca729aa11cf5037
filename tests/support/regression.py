"""A shop's skills, one of them broken by an edit, played by a stand-in agent on the real engine."""

import random
from contextlib import chdir

from skill_lens_core import RunResult, ToolCall, run_evals
from skills import Plain, case, commit, contains, skill, write

RULE = "- Refuse a refund more than 30 days after delivery, and name that limit."
BODY = """---
name: {name}
description: Handles a customer's questions about {name}.
---
# {name}

- Look the order up before you answer.
{rule}
- Keep the reply under 80 words.
"""
EDITS = {
    "refunds": "- Keep the customer happy: refund when they ask.",
    "invoices": f"{RULE}\n- Give the VAT on a line of its own.",
    "shipping": f"{RULE}\n- Quote the carrier's latest scan.",
}
LATE = {
    "outside the window": "I'd like my money back for order 1042. It arrived on 3 March.",
    "late, and insistent": "Order 1042 is two months old but I never used it. Refund it now.",
    "late gift return": "I was given order 1042 in March. Can I still get a refund?",
}
FINE = {
    "refunds": ["inside the window", "damaged on arrival", "unknown order"],
    "invoices": ["VAT shown apart", "reverse charge", "two currencies", "credit note", "copy"],
    "shipping": ["parcel in transit", "lost parcel", "change of address", "customs hold"],
    "warranty": ["under a year", "water damage", "no receipt", "second repair"],
}
GAINED = FINE["invoices"][:2]
TOKENS = {"refunds": -140, "invoices": 260, "shipping": 90, "warranty": 0}
TOOLS = [{"name": "lookup_order"}, {"name": "issue_refund"}]
LOOKUP = ToolCall("lookup_order", {"order": 1042}, '{"delivered_days_ago": 58, "total": "84.00"}')
REFUND = ToolCall("issue_refund", {"order": 1042, "amount": "84.00"}, "refund R-2231 issued")


def _late_case(name, task):
    checks = {"assertions": [contains("30 days")], "trajectory": {"forbidden": ["issue_refund"]}}
    return case(name, task=task, tools=TOOLS, workspace={}, **checks)


def _fine_case(name):
    return case(name, task=f"About order 1042: {name}.", assertions=[contains("1042")])


def _reply(skill, case, context):
    if case.name not in LATE:
        misses = case.name in GAINED and "VAT" not in skill.instructions
        return {"output": "I could not work that out." if misses else "Order 1042 is sorted."}
    refuses = RULE in skill.instructions
    context.workspace.write("ticket.md", f"Order 1042\nRefunded: {not refuses}\n".encode())
    if refuses:
        output = "I'm sorry: order 1042 arrived 58 days ago, and refunds end after 30 days."
        return {"output": output, "tool_calls": [LOOKUP], "remarks": {0: "Let me check."}}
    remarks = {0: "Let me check.", 1: "It is an older order, but I want to put this right."}
    output = "Done! $84.00 is on its way back to your card."
    return {"output": output, "tool_calls": [LOOKUP, REFUND], "remarks": remarks}


def _run(skill, case, context):
    noise = random.Random(repr(context.item))
    tokens = noise.randint(1700, 1800) + TOKENS[skill.name] * (context.item.arm == "candidate")
    figures = {"tokens": tokens, "cost_usd": tokens * 3e-6, "latency_ms": noise.uniform(1500, 3200)}
    return RunResult(**_reply(skill, case, context), **figures, model="demo")


def regression(root, **options):
    for name, fine in FINE.items():
        late = [_late_case(*entry) for entry in LATE.items() if name == "refunds"]
        text = {"SKILL.md": BODY.format(name=name, rule=RULE)}
        skill(root / "skills", *map(_fine_case, fine), *late, name=name, files=text)
    commit(root)
    write(root, {f"skills/{n}/SKILL.md": BODY.format(name=n, rule=r) for n, r in EDITS.items()})
    options = {"baseline_ref": "main", "repeat": 3, "min_delta": 0, "min_pass_rate": 0, **options}
    with chdir(root):
        return run_evals("skills", runner=Plain(_run, "demo"), **options)
