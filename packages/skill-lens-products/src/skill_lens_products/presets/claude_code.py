"""The preset for Claude Code."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from skill_lens_core.model_adapter import Usage
from skill_lens_core.plugin import HookRun, Question
from skill_lens_core.provisional import IN_THE_FRONTMATTER
from skill_lens_products.hooks.asking import AskingTool
from skill_lens_products.hooks.protocol import (
    SIGNATURE,
    HookEvent,
    HookProtocol,
    Stage,
    parse_claude_payload,
)
from skill_lens_products.judge import ProductJudge
from skill_lens_products.model_apis import ANTHROPIC, Api
from skill_lens_products.product import LaunchContext, LaunchRecipe, Login, Product
from skill_lens_products.runner import ProductRunner
from skill_lens_products.tool_kinds import kinds_by_name
from skill_lens_products.trace import Call, Json, Trace, from_events, text_of

_LOGIN = "CLAUDE_CODE_OAUTH_TOKEN"
# docs/products.md gives the reason for each, under "Differences from your own use".
_ENVIRONMENT = dict.fromkeys(
    (
        "DISABLE_AUTOUPDATER",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
        "CLAUDE_CODE_DISABLE_BUNDLED_SKILLS",
        "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS",
    ),
    "1",
) | dict.fromkeys(("ENABLE_TOOL_SEARCH", "ENABLE_CLAUDEAI_MCP_SERVERS"), "false")
# These two stay when the other bundled skills are turned off.
_STILL_BUNDLED = ("plugin-authoring", "doctor")
_SETTINGS: Json = {
    # Or WebFetch first asks api.anthropic.com about each host, and fails when it cannot.
    "skipWebFetchPreflight": True,
}
_WEB_TOOLS = ("WebSearch",)
_CONTINUE_PROMPT = "Output token limit hit"
STAGES: dict[str, Stage] = {
    "PreToolUse": "pre_tool",
    "PostToolUse": "post_tool",
    "PostToolUseFailure": "post_tool",
    "SubagentStart": "start",
    "SubagentStop": "stop",
    "Stop": "stop",
}


def _api(model: str, environment: Mapping[str, str]) -> Api:
    """Return the API, with the login counted as a key if it goes to the user's own gateway."""
    if environment.get(ANTHROPIC.base_url_variable) and environment.get(_LOGIN):
        return replace(ANTHROPIC, key_variables=(*ANTHROPIC.key_variables, _LOGIN))
    return ANTHROPIC


def _recipe(context: LaunchContext) -> LaunchRecipe:
    args, env = ["--include-hook-events"], dict(_ENVIRONMENT)
    if context.judging or not context.confined:
        # Or it would use the settings, servers and memory in the user's own home.
        args += ["--setting-sources", "project,local", "--strict-mcp-config"]
        env["CLAUDE_CODE_DISABLE_AUTO_MEMORY"] = "1"
    args += [f"--plugin-dir={directory}" for directory in context.plugins]
    overrides = dict.fromkeys([*_STILL_BUNDLED, *context.hidden_skills], "off")
    # These outrank the workspace's settings, which the agent can write.
    table = context.hook.table(STAGES) if context.hook else {}
    if context.asking_hook:
        (entry,) = context.asking_hook.table(["PreToolUse"])["PreToolUse"]
        table.setdefault("PreToolUse", []).append(entry | {"matcher": "AskUserQuestion"})
    hooks = {"hooks": table, "disableAllHooks": False} if table else {}
    args += [f"--settings={json.dumps({'skillOverrides': overrides} | _SETTINGS | hooks)}"]
    if context.model:
        args.append(f"--model={context.model}")
    if context.reasoning_effort:
        args.append(f"--effort={context.reasoning_effort}")
    if context.resume:
        args.append(f"--resume={context.resume}")
    if context.judging:
        args += ["--tools=", "--disable-slash-commands", "--system-prompt=You are a grader."]
    if context.mcp_servers:
        servers = {
            name: {"command": c[0], "args": c[1:]} for name, c in context.mcp_servers.items()
        }
        args.append(f"--mcp-config={json.dumps({'mcpServers': servers})}")
    withheld = [*context.hidden_tools, *(() if context.web_search else _WEB_TOOLS)]
    args += [f"--disallowedTools={tool}" for tool in withheld]
    if context.asking_hook:
        # The first flag offers AskUserQuestion, and with it a plan mode that nobody could approve.
        args += ["--permission-prompt-tool=stdio", "--disallowedTools=EnterPlanMode,ExitPlanMode"]
    if context.confined or context.environment.get("IS_SANDBOX"):
        env["IS_SANDBOX"] = "1"  # Without it, root may not skip permissions.
    if relay := context.relay:
        env |= {"ANTHROPIC_BASE_URL": relay.url, relay.key_variable: relay.key}
    return LaunchRecipe(args, env)


def _read_event(trace: Trace, event: Json) -> None:
    match event["type"], event.get("subtype"):
        case "system", "init":
            trace.session, trace.model = text_of(event["session_id"]), text_of(event["model"])
            servers = event["mcp_servers"]
            trace.failed_servers = [one["name"] for one in servers if one["status"] == "failed"]
        case "system", "hook_response" if not text_of(event.get("stderr")).startswith(SIGNATURE):
            trace.hooks.append(_hook_run(event))
        case "assistant", _:
            _read_reply(trace, event)
        case "user", _:
            said = text_of(event["message"]["content"])
            if not event.get("parent_tool_use_id") and _CONTINUE_PROMPT not in said:
                trace.start_over()
            for block in event["message"]["content"]:
                if block["type"] == "tool_result":
                    ok = not block.get("is_error")
                    code = 1 if _is_a_harmless_failure(event) else None
                    trace.settle(
                        block["tool_use_id"], block.get("content"), succeeded=ok, exit_code=code
                    )
        case "result", _:
            _read_result(trace, event)


def _is_a_harmless_failure(event: Json) -> bool:
    """Whether a command such as `grep` or `diff` exited with 1, which counts as a success here."""
    details = event.get("tool_use_result")
    return isinstance(details, dict) and bool(details.get("returnCodeInterpretation"))


def _exit_code_in(call: Call) -> int | None:
    if call.succeeded:
        return 0
    found = re.match(r"Exit code (\d{1,3})\b", call.result)
    return int(found[1]) if found else None


def _read_reply(trace: Trace, event: Json) -> None:
    parent = event.get("parent_tool_use_id")
    starter = trace.calls.get(parent or "")
    agent = starter.arguments.get("subagent_type", "general-purpose") if starter else parent
    for block in event["message"]["content"]:
        if block["type"] == "tool_use":
            trace.begin(block["id"], block["name"], block["input"], str(agent or ""))
        elif block["type"] == "text" and not parent:
            trace.say(text_of(block))
    trace.replies.add(event["message"]["id"])


def _read_result(trace: Trace, event: Json) -> None:
    """Read the last event. A failed run can still have the subtype "success" in it."""
    text = text_of(event.get("result"))
    failed = event.get("is_error") or event.get("subtype") != "success"
    trace.finished = True
    # The result holds only the last block of the last reply.
    whole = trace.output if trace.output.strip().endswith(text.strip()) else text
    trace.output = "" if failed else whole
    trace.stop_reason = text_of(event.get("stop_reason"))
    trace.error = (text or text_of(event.get("errors")) or event["subtype"]) if failed else ""
    if event.get("api_error_status") in (401, 403):
        trace.refused_with = event["api_error_status"]
    trace.usage = {f"anthropic:{name}": _usage(used) for name, used in event["modelUsage"].items()}
    trace.tokens = sum(usage.input_tokens + usage.output_tokens for usage in trace.usage.values())
    trace.cost_usd = float(event["total_cost_usd"])


def _usage(used: Json) -> Usage:
    read, written = used.get("cacheReadInputTokens", 0), used.get("cacheCreationInputTokens", 0)
    for_an_hour = used.get("cacheCreationEphemeral1hInputTokens", 0)
    whole_input = used.get("inputTokens", 0) + read + written
    return Usage(whole_input, used.get("outputTokens", 0), read, written, for_an_hour)


def _hook_run(event: Json) -> HookRun:
    return HookRun(
        name=text_of(event["hook_name"]),
        event=text_of(event.get("hook_event")),
        outcome=text_of(event.get("outcome")),
        exit_code=event.get("exit_code"),
        stdout=text_of(event.get("stdout")),
        stderr=text_of(event.get("stderr")),
    )


def _parse_hook(payload: Json) -> HookEvent | None:
    result = payload.get("tool_response", payload.get("error"))
    return parse_claude_payload(payload, STAGES, _result_text(result))


def _result_text(result: object) -> str:
    """Return text for a tool's result, since a hook gets data and not what the model is shown."""
    match result:
        case {"stdout": stdout, "stderr": stderr}:
            return text_of([stdout, stderr])
        case {"file": {"content": content}}:
            return text_of(content)
        case {"filePath": path}:
            return f"wrote {path}"
        case dict():
            return text_of(result) or json.dumps(result, ensure_ascii=False)
    return text_of(result)


def _questions(payload: Json) -> list[Question]:
    questions = []
    for asked in payload["tool_input"]["questions"]:
        options = (f"- {one['label']}: {one['description']}" for one in asked["options"])
        questions.append(Question(asked["question"], "\n".join([asked["header"], *options])))
    return questions


def _answers(payload: Json, answers: Sequence[str]) -> Json:
    texts = (question.text for question in _questions(payload))
    answered = payload["tool_input"] | {"answers": dict(zip(texts, answers, strict=True))}
    decision = {"permissionDecision": "allow", "updatedInput": answered}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}


HOOKS = HookProtocol(
    parse=_parse_hook,
    subagent_tools=("Agent", "Task", "Skill"),
    is_malformed=lambda call: not call.succeeded and call.result.startswith("<tool_use_error>"),
    disabling_flags=("--settings", "--bare"),
)

PRODUCT = Product(
    name="claude-code",
    command=(
        "claude",
        "-p",
        "--output-format",
        "stream-json",
        "--verbose",
        "--dangerously-skip-permissions",
    ),
    install="npm install -g @anthropic-ai/claude-code",
    launch=_recipe,
    reasoning_efforts=("low", "medium", "high", "xhigh", "max"),
    takes_a_skills_effort=True,
    parse=from_events(_read_event),
    memory_mb=400,
    api=_api,
    login=Login((_LOGIN,), ("api.anthropic.com", "claude.ai", "platform.claude.com")),
    how_to_log_in=f"run `claude setup-token` and set {_LOGIN} to the token that it prints",
    own_hosts=("api.anthropic.com", "claude.ai", "platform.claude.com"),
    totals_are_cumulative=True,
    web_tools=_WEB_TOOLS,
    image_mention="@{path}",
    plugin_tool_name="mcp__plugin_{plugin}_{server}__{tool}",
    judge_flags=("--tools",),
    skills_dir=".claude/skills",
    force="/{name} {task}",
    fills_in_arguments=True,
    installs_plugins=True,
    manual_setting=IN_THE_FRONTMATTER,
    summons=r"^/(?:[\w.-]+:)?(\S+)",
    load_tool=("Skill", "skill"),
    subagent=lambda headers, body: headers.get("x-claude-code-agent-id", ""),
    mcp_name="mcp__{server}__{tool}",
    kind_of=kinds_by_name(
        read=("Read", "Glob", "Grep"),
        write=("Write", "Edit", "MultiEdit", "NotebookEdit"),
        shell=("Bash", "PowerShell", "Monitor"),
    ),
    exit_code_in=_exit_code_in,
    home_paths=(
        ".claude",
        ".claude.json",
        ".cache/claude-cli-nodejs",
        "Library/Caches/claude-cli-nodejs",
    ),
    asking_tool=AskingTool(_questions, _answers),
    hooks=HOOKS,
)
runner, judge = partial(ProductRunner, PRODUCT), partial(ProductJudge, PRODUCT)
