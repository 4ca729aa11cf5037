"""The preset for GitHub Copilot CLI."""

import json
import shlex
from collections.abc import Mapping, Sequence
from functools import partial

from skill_lens_core.provisional import IN_THE_FRONTMATTER, RUNNER_MARK
from skill_lens_products.hooks.protocol import HookConfig, HookEvent, HookProtocol, Stage
from skill_lens_products.judge import ProductJudge
from skill_lens_products.model_apis import Api, ModelNeeded, needs_responses
from skill_lens_products.product import EVERY_EFFORT, LaunchContext, LaunchRecipe, Login, Product
from skill_lens_products.runner import ProductRunner
from skill_lens_products.tool_kinds import kinds_by_name
from skill_lens_products.trace import Call, Json, Trace, arguments_of, from_events, text_of

_USAGE_FILE = "usage.json"
_SHELL_START = "variables.sh"
_BASE_URL = "COPILOT_PROVIDER_BASE_URL"
_KEYS = ("COPILOT_PROVIDER_BEARER_TOKEN", "COPILOT_PROVIDER_API_KEY")
_MODEL_VARIABLES = (
    "COPILOT_MODEL",
    *(f"COPILOT_PROVIDER_{name}" for name in ("TYPE", "WIRE_API", "AZURE_API_VERSION", "MODEL_ID")),
)
_BUNDLED_SKILLS = ("customize-cloud-agent", "github-pr-media")
_WEB_TOOLS = ("web_search",)
_HOOK_EVENTS = (
    "preToolUse",
    "postToolUse",
    "postToolUseFailure",
    "agentStop",
    "subagentStart",
    "subagentStop",
)


def _api(model: str, environment: Mapping[str, str]) -> Api:
    if environment.get(_BASE_URL) and not (model or environment.get("COPILOT_MODEL")):
        raise ModelNeeded(f"{_BASE_URL} is set, so a model must be named")
    return Api(environment.get("COPILOT_PROVIDER_TYPE") or "openai", _KEYS, _BASE_URL)


def _recipe(context: LaunchContext) -> LaunchRecipe:
    # With --trust-folder, the workspace's settings could turn the guards' hooks off.
    args = ["--no-auto-update", "--disable-builtin-mcps", "--no-ask-user"]
    args.append(f"--usage-output-file={context.home}/{_USAGE_FILE}")
    if context.judging or not context.confined:
        args.append("--no-custom-instructions")  # Or it would read those in the user's own home.
    args += [f"--plugin-dir={directory}" for directory in context.plugins]
    withheld = [*context.hidden_tools, *(() if context.web_search else _WEB_TOOLS)]
    args += [f"--excluded-tools={tool}" for tool in withheld]
    if context.reasoning_effort:
        args.append(f"--reasoning-effort={context.reasoning_effort}")
    if context.resume:
        args.append(f"--session-id={context.resume}")
    if context.judging:
        args.append("--available-tools=none")
    if context.mcp_servers:
        servers = {name: _server(command) for name, command in context.mcp_servers.items()}
        args.append(f"--additional-mcp-config={json.dumps({'mcpServers': servers})}")
    env = {
        name: context.environment[name] for name in _MODEL_VARIABLES if name in context.environment
    }
    if context.model:
        env["COPILOT_MODEL"] = context.model
    if relay := context.relay:
        env |= {"COPILOT_OFFLINE": "true", _BASE_URL: relay.url, relay.key_variable: relay.key}
        if needs_responses(env.get("COPILOT_PROVIDER_MODEL_ID") or env.get("COPILOT_MODEL", "")):
            env.setdefault("COPILOT_PROVIDER_WIRE_API", "responses")
    sealed = {}
    if hook := context.hook:
        args.append(f"--plugin-dir={hook.directory}")
        sealed = _plugin(hook)
    settings: Json = {"disabledSkills": [*_BUNDLED_SKILLS, *context.hidden_skills]}
    if variables := _shell_variables(context):
        settings["bashEnv"] = True
        env["BASH_ENV"] = f"{context.sealed_directory}/{_SHELL_START}"
        sealed[_SHELL_START] = _restoring_script(variables)
    files = {".copilot/settings.json": json.dumps(settings)}
    return LaunchRecipe(args, env, files, sealed=sealed)


def _shell_variables(context: LaunchContext) -> dict[str, str]:
    """Return the variables to give back to its shell, since it drops some, such as NODE_ENV."""
    variables = {}
    # Any other passed value may be a secret, which must not be written to a file.
    if "NODE_ENV" in context.pass_env and "NODE_ENV" in context.environment:
        variables["NODE_ENV"] = context.environment["NODE_ENV"]
    for name, value in context.case_variables.items():
        if name.isascii() and name.isidentifier() and name not in ("PATH", RUNNER_MARK):
            variables[name] = value
    return variables


def _restoring_script(variables: Mapping[str, str]) -> str:
    """Return a script that sets those that are missing, and leaves inner shells as they are."""
    lines = ["unset BASH_ENV"]
    for name, value in variables.items():
        lines.append(f'[ -n "${{{name}+set}}" ] || export {name}={shlex.quote(value)}')
    lines.append('if [ -r "${BASH_ENV-}" ]; then . "$BASH_ENV"; fi')
    return "\n".join(lines) + "\n"


def _server(command: Sequence[str]) -> Json:
    server = {"type": "local", "command": command[0], "args": command[1:], "tools": ["*"]}
    # Or, given many tools, it hides them behind a search tool.
    return server | {"deferTools": "never"}


def _plugin(hook: HookConfig) -> dict[str, str]:
    """Return the files of a plugin with the hooks, since the agent could delete any in its home."""
    entry = {"type": "command", "bash": hook.command, "timeoutSec": hook.seconds}
    return {
        "plugin.json": json.dumps({"name": "skill-lens", "hooks": "hooks.json"}),
        "hooks.json": json.dumps(
            {"version": 1, "hooks": {event: [entry] for event in _HOOK_EVENTS}}
        ),
    }


def _parse_hook(payload: Json) -> HookEvent | None:
    """Parse a hook's payload, telling the event by its fields since none names it.

    A subagent's `agentStop` is skipped, as it comes again as `subagentStop`.
    """
    stage: Stage
    call, agent = None, text_of(payload.get("agentId"))
    if "toolName" in payload:
        outcome = payload.get("toolResult") or {}
        result = text_of(outcome.get("textResultForLlm") or payload.get("error"))
        succeeded = outcome.get("resultType") == "success"
        call = Call(
            str(payload["toolName"]),
            arguments_of(payload.get("toolArgs")),
            result,
            succeeded=succeeded,
        )
        stage = "post_tool" if payload.keys() & {"toolResult", "error"} else "pre_tool"
    elif agent and "agentName" not in payload:
        return None
    else:
        stage = "stop" if "stopReason" in payload else "start"
    return HookEvent(
        stage,
        call,
        agent_id=agent,
        agent_type=text_of(payload.get("agentType")),
        parent_id=text_of(payload.get("parentAgentId")),
        reply=text_of(payload.get("response")) if agent else None,
    )


def _denial_response(stage: Stage, reason: str) -> Json:
    if stage == "stop":
        return {"decision": "block", "reason": reason}
    return {"permissionDecision": "deny", "permissionDecisionReason": reason}


def _read_event(trace: Trace, event: Json) -> None:
    data = event.get("data", {})
    is_own = not event.get("agentId") and not data.get("parentToolCallId")
    match event.get("type"):
        case "user.message" if is_own:
            trace.start_over()
        case "assistant.message_delta" if is_own:
            # A reply that hit the token limit shows only in these.
            trace.say(text_of(data["deltaContent"]), data["messageId"])
            trace.messages[data["messageId"]].is_cut = True
        case "assistant.message":
            trace.replies.add(data["messageId"])
            if is_own:
                trace.messages.pop(data["messageId"], None)
                trace.say(text_of(data["content"]), data["messageId"], data.get("phase"))
                trace.model, trace.error = text_of(data.get("model")), ""
        case "tool.execution_start":
            agent = _agent(trace, event)
            trace.begin(data["toolCallId"], data["toolName"], data.get("arguments"), agent)
        case "tool.execution_complete":
            result = data.get("result") or data.get("error")
            code = (data.get("shellExecution") or {}).get("exitCode")
            trace.settle(
                data["toolCallId"], result, succeeded=bool(data["success"]), exit_code=code
            )
        case "session.error" if not event.get("agentId"):
            trace.error = text_of(data["message"])
            if data.get("errorType") == "authentication":
                trace.refused_with = 403 if data.get("statusCode") == 403 else 401
        case "result":
            trace.finished, trace.session = True, event["sessionId"]
            # It can merge commentary and answer into one message, which it calls commentary.
            trace.output = trace.output or trace.pending_text
        case None:  # The usage file, which is added to the trace as its last line.
            usages = [model["usage"] for model in event["modelMetrics"].values()]
            trace.tokens = sum(usage["inputTokens"] + usage["outputTokens"] for usage in usages)


def _subagent(headers: Mapping[str, str], body: Json) -> str:
    return "subagent" if headers.get("x-interaction-type") == "conversation-subagent" else ""


def _agent(trace: Trace, event: Json) -> str:
    starter = trace.calls.get(event["data"].get("parentToolCallId"))
    return text_of((starter and starter.arguments.get("agent_type")) or event.get("agentId"))


PRODUCT = Product(
    name="copilot",
    command=("copilot", "--output-format", "json", "--allow-all"),
    install="npm install -g @github/copilot",
    launch=_recipe,
    reasoning_efforts=EVERY_EFFORT,
    parse=from_events(_read_event),
    memory_mb=600,
    api=_api,
    login=Login(
        ("COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"),
        ("api.github.com", "*.githubcopilot.com"),
    ),
    how_to_log_in=(
        "set COPILOT_GITHUB_TOKEN to a fine-grained token with the Copilot Requests permission, "
        "or to what `gh auth token` prints"
    ),
    own_hosts=("*.githubcopilot.com",),
    unpacks="COPILOT_PKG_CACHE_HOME",
    unusable_fetch_tool="web_fetch",
    web_tools=_WEB_TOOLS,
    usage_file=_USAGE_FILE,
    totals_are_cumulative=True,
    image_flag="--attachment={path}",
    plugin_tool_name="{server}-{tool}",
    judge_flags=("--available-tools",),
    hides_mocks=("--available-tools",),
    installs_plugins=True,
    manual_setting=IN_THE_FRONTMATTER,
    load_tool=("skill", "skill"),
    subagent=_subagent,
    mcp_name="{server}-{tool}",
    kind_of=kinds_by_name(
        read=("view", "grep", "rg", "glob"),
        write=("create", "edit", "apply_patch", "str_replace_editor"),
        shell=("bash", "powershell", "write_bash"),
    ),
    home_paths=(
        ".copilot",
        _USAGE_FILE,
        ".cache/copilot",
        "Library/Caches/copilot",
        ".cache/Microsoft/DeveloperTools",
    ),
    hooks=HookProtocol(parse=_parse_hook, denial_response=_denial_response),
)
runner, judge = partial(ProductRunner, PRODUCT), partial(ProductJudge, PRODUCT)
