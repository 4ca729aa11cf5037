"""The preset for Gemini CLI."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from skill_lens_products.hooks.protocol import HookEvent, HookProtocol, Stage, parse_claude_payload
from skill_lens_products.judge import ProductJudge
from skill_lens_products.model_apis import GOOGLE
from skill_lens_products.product import LaunchContext, LaunchRecipe, Login, Product
from skill_lens_products.runner import ProductRunner
from skill_lens_products.tool_kinds import kinds_by_name
from skill_lens_products.trace import Call, Json, Trace, from_events, text_of

_SETTINGS: Json = {
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False},
}
_BUNDLED_SKILLS = ("skill-creator", "antigravity-support")
# Its fetch tool first has the provider read the page.
_WEB_TOOLS = ("google_web_search", "web_fetch")
# A Standard or Enterprise licence belongs to a project.
_PROJECT = ("GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT_ID")
_STAGES: dict[str, Stage] = {
    "BeforeTool": "pre_tool",
    "AfterTool": "post_tool",
    "AfterAgent": "stop",
}
_COMMAND_ENDING = re.compile(
    r"(\nExit Code: (?P<code>\d{1,3}))?(?P<signal>\nSignal: \w+)?(\nBackground PIDs: [\d, ]+)?"
    r"\nProcess Group PGID: \d+(\n</untrusted_context>)?\Z"
)


def _recipe(context: LaunchContext) -> LaunchRecipe:
    args = []
    if context.model:
        args.append(f"--model={context.model}")
    if context.resume:
        args.append(f"--resume={context.resume}")
    env = {"GEMINI_CLI_NO_RELAUNCH": "true", "GEMINI_CLI_HOME": context.home}
    if context.confined:
        # With --skip-trust alone, it leaves the workspace's settings and servers out.
        env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
    settings: Json = _SETTINGS | {
        "skills": {"disabled": [*_BUNDLED_SKILLS, *context.hidden_skills]}
    }
    if context.judging:
        settings["tools"] = {"core": []}
    elif not context.web_search:
        settings["tools"] = {"exclude": _WEB_TOOLS}
    for name, command in context.mcp_servers.items():
        settings.setdefault("mcpServers", {})[name] = {"command": command[0], "args": command[1:]}
    if relay := context.relay:
        env |= {"GEMINI_API_KEY": relay.key, "GOOGLE_GEMINI_BASE_URL": relay.url}
        settings["security"] = {"auth": {"selectedType": "gemini-api-key"}}
    elif context.logged_in:
        env["GOOGLE_GENAI_USE_GCA"] = "true"
        env |= {name: context.environment[name] for name in _PROJECT if name in context.environment}
    sealed = {}
    if hook := context.hook:
        # The system's settings outrank those that the agent can write.
        env["GEMINI_CLI_SYSTEM_SETTINGS_PATH"] = f"{hook.directory}/settings.json"
        system = {"hooksConfig": {"enabled": True}, "hooks": hook.table(_STAGES, 1000)}
        sealed["settings.json"] = json.dumps(system)
    return LaunchRecipe(args, env, {".gemini/settings.json": json.dumps(settings)}, sealed=sealed)


def _parse_hook(payload: Json) -> HookEvent | None:
    response = payload.get("tool_response") or {}
    text = text_of(response.get("llmContent"))
    text = text.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
    event = parse_claude_payload(payload, _STAGES, text)
    if event is None:
        return None
    if event.call and response.get("error"):
        event.call.succeeded = False
    return replace(event, reply=None, reply_context=text_of(payload.get("prompt_response")))


def _read_event(trace: Trace, event: Json) -> None:
    match event["type"]:
        case "init":
            trace.session, trace.model = text_of(event["session_id"]), text_of(event["model"])
        case "message" if event["role"] == "assistant":
            trace.say(text_of(event["content"]))
        case "tool_use":
            trace.begin(event["tool_id"], event["tool_name"], event.get("parameters"))
            trace.replies.add(event["tool_id"])  # It does not say which calls came in one reply.
        case "tool_result":
            result = event.get("output") or event.get("error")
            trace.settle(event["tool_id"], result, succeeded=event["status"] == "success")
        case "error" if event.get("severity") == "error":
            trace.error = text_of(event["message"])
        case "error" if event["message"].startswith("Agent execution blocked"):
            trace.start_over()  # A hook sent it back, so what follows is a new reply.
        case "result":
            trace.finished = True
            if event["status"] != "success":
                trace.error = text_of(event.get("error")) or trace.error or "the run failed"
            trace.tokens = int(event["stats"]["total_tokens"])


def _exit_code_in(call: Call) -> int | None:
    """Read the lines that end a command's result. The trace has only its output."""
    found = _COMMAND_ENDING.search(call.result)
    if found is None or found["signal"]:
        return None
    return int(found["code"] or 0)


def _subagent(headers: Mapping[str, str], body: Json) -> str:
    """Recognise a subagent by the tool with which it hands its work back."""
    for tool in body.get("tools") or ():
        for function in tool.get("functionDeclarations", ()):
            if function["name"] == "complete_task":
                return "subagent"
    return ""


PRODUCT = Product(
    name="gemini",
    command=("gemini", "--output-format", "stream-json", "--yolo", "--skip-trust"),
    install="npm install -g @google/gemini-cli",
    launch=_recipe,
    parse=from_events(_read_event),
    memory_mb=500,
    api=lambda model, environment: GOOGLE,
    login=Login(
        ("GOOGLE_CLOUD_ACCESS_TOKEN",),
        ("cloudcode-pa.googleapis.com", "oauth2.googleapis.com"),
        unneeded_hosts=("www.googleapis.com",),
    ),
    how_to_log_in=(
        "send `gemini` a prompt, then set GOOGLE_CLOUD_ACCESS_TOKEN to the `access_token` in "
        "~/.gemini/oauth_creds.json, which lasts an hour"
    ),
    own_hosts=("cloudcode-pa.googleapis.com", "generativelanguage.googleapis.com"),
    needs_credential=True,
    unusable_fetch_tool="web_fetch",
    web_tools=_WEB_TOOLS,
    load_tool=("activate_skill", "name"),
    silent_reader="read_file",
    mcp_name="mcp_{server}_{tool}",
    kind_of=kinds_by_name(
        read=("read_file", "read_many_files", "list_directory", "glob", "grep_search"),
        write=("write_file", "replace"),
        shell=("run_shell_command",),
    ),
    exit_code_in=_exit_code_in,
    delegates=("invoke_agent",),
    subagent=_subagent,
    home_paths=(".gemini",),
    hooks=HookProtocol(
        parse=_parse_hook,
        denial_response=lambda stage, reason: {"decision": "deny", "reason": reason},
        names_subagents=False,
        is_malformed=lambda call: not call.succeeded and bool(call.result),
    ),
)
runner, judge = partial(ProductRunner, PRODUCT), partial(ProductJudge, PRODUCT)
