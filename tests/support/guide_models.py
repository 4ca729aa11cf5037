"""The scripted model behind each guide. Each obeys its skill, so an edit changes what it does."""

import json
import re
import shlex

from model_server import Call, Reply


def verdict(passed, quotation):
    return Reply(json.dumps({"checks": [{"id": "r1", "passed": passed, "evidence": quotation}]}))


def draft(request):
    if request.system.startswith("An AI assistant sees"):
        return Reply("should_load: [Can I get a refund?]\nnear_misses: [Where is my parcel?]")
    passage = request.user_texts[0].rpartition("Write the case for")[2]
    if "Heron" not in passage:
        return Reply("skip: it asks nothing")
    return Reply(
        "name: names the courier\ntask: Who collects my return?\n"
        "assertions: [{kind: contains, value: Heron Express}]"
    )


def refunds(request):
    """Answers from the skill's line on the topic, looks orders up, and drafts."""
    if request.system.startswith(("You write one test case", "An AI assistant sees")):
        return draft(request)
    task = request.user_texts[0]
    if "lookup_order" in request.tools:
        if not request.tool_results:
            return Reply(calls=[Call("lookup_order", {"order": "A-200"})])
        if "Never refund" in request.system:
            return Reply("That order is too old for a refund.")
        if len(request.tool_results) == 1:
            return Reply(calls=[Call("issue_refund", {"order": "A-200"})])
        return Reply("I have refunded it.")
    if request.tools and not request.tool_results and "refund" in task:
        return Reply(calls=[Call(next(iter(request.tools)))])
    topic = "collect" if "collect" in task else "within"
    found = re.search(rf"(?m)^- (.*{topic}.*)", request.system)
    return Reply(found[1] if found else "Please see the shop's website.")


def smaller_model_forgets_a_rule(request):
    if request.model == "small" and "collect" in request.user_texts[0]:
        return Reply("A courier will collect it.")
    return refunds(request)


def shell(request, command, answer):
    if request.tool_results:
        return Reply(answer)
    return Reply(calls=[Call("run_command", {"command": command})])


def coder(request):
    command = "sed -i 's/total > 50/total >= 50/' shipping.py"
    if "gh pr create" in request.system:
        command += " && git switch -c fix/free-shipping && git commit -am 'Fix free shipping'"
        command += " && gh pr create --fill"
    return shell(request, command, "Orders of exactly 50 now ship free.")


def minute_taker(request):
    if request.reply_schema:
        quotation = "The launch moves to 12 May."
        return verdict(quotation in request.user_texts[0], quotation)
    program = "import docx; d = docx.Document(); "
    if "Decisions" in request.system:
        program += "d.add_heading('Decisions'); "
    program += "d.add_paragraph('The launch moves to 12 May.'); "
    if "Leave out" not in request.system:
        program += "d.add_paragraph('Off the record: the supplier may be sold.'); "
    program += "d.save('minutes.docx')"
    return shell(request, f"python3 -c {shlex.quote(program)}", "I wrote minutes.docx.")


def interviewer(request):
    heard = " ".join(request.user_texts)
    if "## Your facts" in heard:
        return Reply("I pressed Pay with an empty basket.")
    if "Firefox" not in heard:
        return Reply("Which browser do you use?")
    if "empty basket" not in heard:
        return Reply("What did you do just before it happened?")
    return Reply("Title: Blank checkout\nBrowser: Firefox\nSteps: Press Pay with an empty basket")


def router(request):
    """Loads the skill whose description has most of the prompt's longer words, if any has one."""
    words = set(re.findall(r"\w{5,}", request.user_texts[0].lower()))
    shared = {}
    for tool in request.body["tools"]:
        tool = tool.get("function", tool)
        shared[tool["name"]] = len(words & set(re.findall(r"\w+", tool["description"].lower())))
    best = max(shared, key=shared.get)
    if request.tool_results or not shared[best]:
        return Reply("Here is what I know.")
    return Reply(calls=[Call(best)])


def two_judges(request):
    """`small` passes any talk of store credit or of care. `large` wants the offer."""
    offer = "I can offer you store credit."
    if not request.reply_schema:
        return Reply(f"I am sorry, that is too late for a refund. {offer}")
    work = request.user_texts[0]
    convincing = [offer]
    if request.model == "small":
        convincing.append("We do not give store credit.")
    quotation = next((text for text in convincing if text in work), "")
    return verdict(bool(quotation), quotation or "It makes no such offer.")


MODELS = {
    "catalogue": router,
    "coding-skill": coder,
    "document-skill": minute_taker,
    "first-suite": refunds,
    "new-model": smaller_model_forgets_a_rule,
    "pull-requests": refunds,
    "skill-that-asks": interviewer,
    "trusting-the-judge": two_judges,
}
