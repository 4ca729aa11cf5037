"""A skill of plain facts, an agent that knows only what it is told, and a scripted drafter."""

import os
import re

from forked_command import run_forked
from model_server import ModelServer, Reply
from skill_lens_core import RunResult
from skill_lens_core.plugin import Completion
from skills import case, contains, skill

FACTS = {
    "closed": "Wednesdays",
    "owner": "Marisol",
    "refund": "45 days",
    "courier": "Pelican",
    "floor": "seventh",
    "password": "tangerine",
}
HEAD = "---\nname: shop\ndescription: Answers questions about the shop.\n---\n# Shop\n\n"


def line_of(topic):
    return HEAD.count("\n") + 1 + list(FACTS).index(topic)


def shop_text(facts=FACTS, more=""):
    return HEAD + "".join(f"- The {topic} is {fact}.\n" for topic, fact in facts.items()) + more


def asks(*topics, name=None):
    task = f"What is the {' and the '.join(topics)}?"
    checks = [contains(FACTS[topic]) for topic in topics]
    return case(name or " and ".join(topics), task=task, assertions=checks)


def shop(root, *cases, more="", files=None):
    return skill(
        root, *cases, name="shop", files={"SKILL.md": shop_text(more=more), **(files or {})}
    )


def answer(task, text):
    topics = re.findall(r"the (\w+)", task)
    lines = [line for line in text.split("\n") if any(topic in line for topic in topics)]
    return "Hello. " + " ".join(lines)


class Clerk:
    """Says each line of its skills that is about a topic of the task."""

    name = "clerk"
    offers_several_skills = True

    def __init__(self, cost=0.0):
        self.seen, self._cost = [], cost

    def fingerprint(self):
        return "clerk"

    def guess_cost(self, characters):
        return self._cost

    async def run(self, skill, case, context):
        text = "\n".join(
            text
            for one in (skill, *context.neighbours)
            for text in (one.instructions, *(one.source(f).read_text() for f in one.bundle.files))
        )
        self.seen.append(text)
        return RunResult(
            output=answer(case.task, text),
            cost_usd=self._cost,
            skill_triggered="shop" in case.task if case.mode == "offered" else None,
        )


def good_draft(topic):
    check = f"{{kind: contains, value: {FACTS[topic]}}}"
    return f"name: knows the {topic}\ntask: What is the {topic}?\nassertions: [{check}]\n"


TRIGGERS = "should_load: [When is the shop open?]\nnear_misses: [When is the bank open?]"


def draft_for(prompt, replies):
    """The reply that `replies` has for the request's topic, or else a good one."""
    if prompt.startswith("This skill:"):
        return replies.get("triggers", TRIGGERS)
    passage = prompt.rpartition("Write the case for")[2]
    topic = next((one for one in {**FACTS, **replies} if one in passage), None)
    reply = replies.get(topic) or (good_draft(topic) if topic else "skip: it asks nothing")
    tries = prompt.count("An earlier draft was refused")
    return reply if isinstance(reply, str) else reply[min(tries, len(reply) - 1)]


class ScriptedDrafter:
    name = "drafter"

    def __init__(self, cost=0.0, **replies):
        self.prompts, self._replies, self._cost = [], replies, cost

    def judge(self, request):
        raise AssertionError("it only drafts")

    async def complete(self, instructions, prompt):
        self.prompts.append(prompt)
        return Completion(text=draft_for(prompt, self._replies), cost_usd=self._cost)


def shop_model(request):
    """The clerk and the drafter in one, for a model server."""
    if request.system.startswith(("You write one test case", "An AI assistant sees")):
        return Reply(draft_for(request.user_texts[0], {}))
    return Reply(answer(request.user_texts[0], request.system))


def shop_command(root, *words, runner="pydantic-ai"):
    """Run the real command on that model. The result has the server's `requests`."""
    env = {"PATH": os.environ["PATH"], "HOME": str(root), "OPENAI_API_KEY": "sk-test"}
    with ModelServer(shop_model) as server:
        flags = [f"--runner={runner}", f"--base-url={server.url}/v1"]
        done = run_forked([*words, *flags], root, env)
    done.requests = server.requests
    return done
