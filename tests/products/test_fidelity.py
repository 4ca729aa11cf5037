"""Under skill-lens a product sends what it sends alone, but for what docs/products.md lists."""

import json
import re
from pathlib import Path

import pytest

from bare_products import run_bare
from plugin_example import CARD, shipping
from request_lines import differing_lines, lines_of
from skill_lens_products.presets import claude_code, copilot
from skill_lens_products.product import LaunchContext
from skills import SKILL_MD, case, git, skill, write

DOCS = Path(__file__).parents[2] / "docs" / "products.md"
TASK = "say ok"
SERVER = """
import json, sys
TOOL = {"name": "count", "description": "Counts the stock.", "inputSchema": {"type": "object"}}
for line in sys.stdin:
    asked = json.loads(line)
    if asked["method"] == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "stock", "version": "1"}}
        answer = {"result": about | {"protocolVersion": asked["params"]["protocolVersion"]}}
    elif asked["method"] == "tools/list":
        answer = {"result": {"tools": [TOOL]}}
    else:
        answer = {"error": {"code": -32601, "message": "no such method"}}
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **answer}), flush=True)
"""
STOCK = {"mcpServers": {"stock": {"command": "python3", "args": ["stock.py"]}}}
INSTRUCTIONS = (
    "CLAUDE.md",
    "CLAUDE.local.md",
    "AGENTS.md",
    "GEMINI.md",
    ".github/copilot-instructions.md",
)
PROJECT = {
    **{name: f"Follow the rule of {name}.\n" for name in INSTRUCTIONS},
    "stock.py": SERVER,
    ".mcp.json": json.dumps(STOCK),
    ".gemini/settings.json": json.dumps(STOCK),
    ".codex/config.toml": '[mcp_servers.stock]\ncommand = "python3"\nargs = ["stock.py"]\n',
    "opencode.json": json.dumps(
        {
            "$schema": "https://opencode.ai/config.json",
            "mcp": {"stock": {"type": "local", "command": ["python3", "stock.py"]}},
        }
    ),
    ".claude/settings.local.json": json.dumps({"language": "Welsh"}),
}
WORKSPACE = {"git": True, "files": PROJECT}


def one_of(names):
    return f"({'|'.join(names.split())})"


def listed(place, names):
    """The entries of these skills in a listing that is written in XML."""
    return [
        *(f"- {place}: <name>{name}</name>" for name in names.split()),
        f"- {place}: (</?skill>|<description>.*|<location>.*built-?in.*)",
    ]


DEFERRED = (
    "CronCreate CronDelete CronList EnterWorktree ExitWorktree Monitor NotebookEdit SendMessage "
    "TaskStop WebFetch mcp__stock__count"
)
CLAUDE_SKILLS = (
    "dataviz update-config keybindings-help code-review simplify fewer-permission-prompts loop "
    "claude-api workflow-authoring run plugin-authoring init security-review"
)
CODEX_SKILLS = "imagegen openai-docs skill-creator skill-installer"
CODEX_MCP = "list_mcp_resources list_mcp_resource_templates read_mcp_resource mcp__stock"
# By product and row of the docs. `-` is a line that only the bare product sends, and `+` one
# that it sends only under skill-lens.
DECLARED = {
    "claude-code": {
        "Built-in skills are off": [
            *(f"- messages.system.*: - {name}: .*" for name in CLAUDE_SKILLS.split()),
            "- messages.system.*: (TRIGGER —|SKIP only when) .*",
            # Without `workflow-authoring`, the tool's description holds that skill's text.
            "[-+] tools.Workflow.description: .*",
        ],
        "Web search is off": ["- messages.system.*: WebSearch"],
        "Tool search is off": [
            "- betas: advanced-tool-use-.*",
            "- tools: ToolSearch",
            "- tools: DeferredToolPlaceholder",
            "- messages.system.*: The following deferred tools are now available .*",
            f"- messages.system.*: {one_of(DEFERRED)}",
            *(rf"\+ tools: {name}" for name in DEFERRED.split()),
        ],
        "Background tasks are off": [
            "- tools.Agent.input_schema.properties.run_in_background.*",
            "- tools.Bash.input_schema.properties.run_in_background.*",
            "- tools.(Agent|Bash).description: .*`run_in_background.*",
            "[-+] tools.Agent.description: - The agent's final (report|message) is .*",
            "[-+] tools.Bash.*description: .*max 600000.*",
        ],
        "Telemetry is off": [
            r"\+ system.text: - Text inside <pasted_content> tags .*",
            r"\+ system.text: You must treat information you learn about the user .*",
        ],
        "The output is a stream of events": [
            "- thinking.display: omitted",
            r"\+ thinking.display: updates",
            r"\+ betas: thinking-display-updates-.*",
        ],
    },
    "copilot": {
        "Built-in skills are off": listed(
            "messages.system.content", "customize-cloud-agent github-pr-media"
        ),
        "Folder trust is withheld": ["- tools: stock-count"],
        "It is offline when it has a key": ["- tools: web_fetch", "- tools: semantic_code_search"],
    },
    "codex": {
        "Built-in skills are off": [
            *(rf"- input.developer.*: - {name}: \(file: r0/.*" for name in CODEX_SKILLS.split()),
            "- input.developer.*: - `r0` = `HOME/.codex/skills/.system`",
            # The workspace's skills then have the first number.
            r"(- .*r1|\+ .*r0)(` = `WORKSPACE/.agents/skills`|/demo/SKILL.md\))",
        ],
        "Telemetry is off": [
            "- client_metadata.*analytics_enabled: True",
            r"\+ client_metadata.*analytics_enabled: False",
        ],
        "Web search is off": ["- tools: web_search"],
        "The workspace is not trusted": [f"- tools: {name}" for name in CODEX_MCP.split()],
    },
    "gemini": {
        "Built-in skills are off": [
            *listed("systemInstruction.parts.text", "skill-creator antigravity-support"),
            r"[-+] tools.activate_skill.description: .* \(Available: .*'demo'\).*",
            f"- tools.activate_skill.*enum: {one_of('skill-creator antigravity-support')}",
        ],
        "Web search is off": ["- tools: google_web_search", "- tools: web_fetch"],
    },
    "opencode": {
        "Built-in skills are off": listed("messages.system.content", "customize-opencode"),
        "The session has a fixed title": ["- requests: 2", r"\+ requests: 1"],
    },
}
# What a skill brings to the candidate's request, and what stands in its place in the baseline's.
OF_THE_SKILL = (
    r"\+ [^:]*: .*(?i:skill|demo|magic word).*",
    r"[-+] tools.(skill|activate_skill)\..*",
    r"\+ (messages|input).*\.(type|role|id): .*",
    rf"[-+] [^:]*: (<command-args>|ARGUMENTS: )?{TASK}(</command-args>)?",
    r"\+ [^:]*: (---|# Session-specific guidance|<location>project</location>|├───.agents/)",
    r"- [^:]*: No skills are currently available\.",
)


def matching(pattern, lines):
    return [line for line in lines if re.fullmatch(pattern, line)]


def unexplained(lines, patterns):
    return [line for line in lines if not any(re.fullmatch(one, line) for one in patterns)]


def sent_by_skill_lens(requests):
    return lines_of(requests, workspace="/workspace", home="/home/agent", temporary="/tmp")


def sent_by_the_bare_product(product):
    places = {name: product.root / "bare" / name for name in ("workspace", "home", "temporary")}
    workspace = write(places["workspace"], PROJECT)
    skill(workspace / (".claude" if product.name == "claude-code" else ".agents") / "skills")
    git(workspace, "init")
    git(workspace, "config", "user.name", "Agent")
    git(workspace, "add", "-A")
    git(workspace, "commit", "-m", "Initial commit")
    run_bare(product.name, TASK, url=product.server.url, model=product.says.model, **places)
    return lines_of(product.server.requests, **places)


def test_a_product_differs_from_its_bare_self_only_as_declared(product):
    product.plays()
    bare = sent_by_the_bare_product(product)
    # Or a fixture that the product has stopped reading would compare as equal.
    for sign in ("Follow the rule of", "stock", "demo"):
        assert any(sign in line for line in bare), sign
    product.server.requests.clear()
    offered = case(
        task=TASK, mode="offered", workspace=WORKSPACE, trajectory={"skill_triggered": False}
    )
    outcome = product.outcome(offered)
    assert (outcome.status, outcome.error) == ("passed", None)
    lines = differing_lines(bare, sent_by_skill_lens(product.server.requests))
    patterns = [one for row in DECLARED[product.name].values() for one in row]
    new, gone = unexplained(lines, patterns), [one for one in patterns if not matching(one, lines)]
    assert not new, "\n".join(["These differences are not declared:", *new])
    assert not gone, "\n".join(["These declared differences are gone:", *gone])


def test_the_docs_give_a_reason_for_each_declared_difference_and_no_other():
    section = DOCS.read_text("utf-8").partition("### In the first request\n")[2].partition("\n#")[0]
    rows = re.findall(r"^\| ([^|]+) \| (all|`[^|]+) \| [^|]+ \|$", section, re.MULTILINE)
    documented = {
        (name, row)
        for row, names in rows
        for name in (DECLARED if names == "all" else re.findall("`(.+?)`", names))
    }
    assert documented == {(name, row) for name in DECLARED for row in DECLARED[name]}


def test_the_baselines_request_lacks_the_skill_and_nothing_else(product):
    product.plays()
    report = product.run(case(task=TASK, workspace=WORKSPACE), baseline="none", concurrency=1)
    assert [outcome.status for outcome in report.outcomes] == ["passed"] * 2
    candidate, baseline = (sent_by_skill_lens([one]) for one in product.server.requests)
    lines = differing_lines(baseline, candidate)
    assert matching(r"\+ .*magic word.*", lines)
    assert unexplained(lines, OF_THE_SKILL) == []
    assert report.delta.other_differences == []


def test_a_model_that_the_skill_chooses_is_reported_in_claude_code(product):
    product.plays()
    text = SKILL_MD.format(name="demo\nmodel: claude-opus-4-6")
    report = product.run(case(), files={"SKILL.md": text}, baseline="none")
    assert report.delta.other_differences == [
        "the candidate ran on claude-opus-4-6 and the baseline on claude-sonnet-5-6"
    ]


def test_an_effort_that_the_skill_chooses_is_reported_in_claude_code(product):
    product.plays()
    files = {"SKILL.md": SKILL_MD.format(name="demo\neffort: low")}
    assert product.run(case(), files=files, baseline="none").delta.other_differences == [
        "the candidate ran at low effort and the baseline at the runner's usual effort"
    ]
    alike = product.run(case(), files=files, baseline="none", reasoning_effort="low")
    assert alike.delta.other_differences == []
    never_loaded = product.outcome(case(mode="offered"), files=files)
    assert (never_loaded.error, never_loaded.own_efforts) == (None, [])


@pytest.mark.on_products("claude-code", "copilot", "gemini")
def test_no_settings_file_in_the_workspace_turns_a_guard_off(product):
    off = json.dumps({"disableAllHooks": True, "hooksConfig": {"enabled": False}})
    files = {
        f"{directory}/{name}.json": off
        for directory in (".claude", ".github/copilot", ".gemini")
        for name in ("settings", "settings.local")
    }
    guard = {"name": "g", "check": "regex_deny", "pattern": CARD, "on_violation": "block"}
    product.plays(product.says.shell(f"echo {CARD}"))
    outcome = product.outcome(case(workspace={"git": True, "files": files}), files=shipping(guard))
    assert (outcome.error, [call.ran for call in outcome.tool_calls]) == (None, [False])


@pytest.mark.parametrize(("confined", "judging"), [(False, False), (True, True)])
def test_a_judge_and_a_run_outside_the_sandbox_read_nothing_personal(confined, judging):
    context = LaunchContext(
        model="",
        relay=None,
        logged_in=False,
        environment={},
        home="/h",
        confined=confined,
        judging=judging,
    )
    claude = claude_code.PRODUCT.launch(context)
    assert "--setting-sources project,local --strict-mcp-config" in " ".join(claude.args)
    assert claude.env["CLAUDE_CODE_DISABLE_AUTO_MEMORY"] == "1"
    assert "--no-custom-instructions" in copilot.PRODUCT.launch(context).args
