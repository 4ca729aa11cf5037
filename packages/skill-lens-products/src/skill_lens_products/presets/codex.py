"""The preset for Codex."""

import json
import posixpath
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from skill_lens_core.plugin import ToolKind
from skill_lens_core.provisional import FOR_CODEX, PATCHED_PATH, RUNNER_MARK
from skill_lens_products.hooks.protocol import (
    HookConfig,
    HookEvent,
    HookProtocol,
    Stage,
    parse_claude_payload,
)
from skill_lens_products.judge import ProductJudge
from skill_lens_products.model_apis import OPENAI
from skill_lens_products.presets.codex_login import read_login
from skill_lens_products.product import EVERY_EFFORT, LaunchContext, LaunchRecipe, Login, Product
from skill_lens_products.runner import ProductRunner
from skill_lens_products.tool_kinds import only_reads
from skill_lens_products.trace import Call, Json, Trace, arguments_of, from_events, text_of

_API = replace(OPENAI, key_variables=("CODEX_API_KEY", *OPENAI.key_variables))
_CONFIG: Json = {
    "check_for_update_on_startup": False,
    "analytics.enabled": False,
    "skills.bundled.enabled": False,
    "features.plugins": False,
    "features.apps": False,
    "features.unbounded_connection_retries": False,
    # Its shell is the account's, which may be one that sets no SHLVL.
    f"shell_environment_policy.set.{RUNNER_MARK}": "",
}
_WITHOUT_TOOLS: Json = {
    f"features.{name}": False for name in ("shell_tool", "view_image", "multi_agent", "goals")
}
_STAGES: dict[str, Stage] = {
    "PreToolUse": "pre_tool",
    "PostToolUse": "post_tool",
    "SubagentStart": "start",
    "SubagentStop": "stop",
    "Stop": "stop",
}
_MALFORMED = ("unsupported call", "failed to parse function arguments", "apply_patch verification")


def _recipe(context: LaunchContext) -> LaunchRecipe:
    config = dict(_CONFIG)
    env = {}
    if not context.web_search:
        config["web_search"] = "disabled"
    if context.judging:
        config |= _WITHOUT_TOOLS
    if context.model:
        config["model"] = context.model
    if context.reasoning_effort:
        config["model_reasoning_effort"] = context.reasoning_effort
    for name, command in context.mcp_servers.items():
        server: Json = {"command": command[0], "args": command[1:], "required": True}
        # Or the model is told only that the server exists, and has to search for its tools.
        server["omit_tools_from"] = ["deferred"]
        config |= {f"mcp_servers.{name}.{key}": value for key, value in server.items()}
    if relay := context.relay:
        provider = {"name": "relay", "base_url": relay.url, "env_key": "RELAY_KEY"}
        config |= {f"model_providers.relay.{key}": value for key, value in provider.items()}
        config["model_provider"], env["RELAY_KEY"] = "relay", relay.key
    # Every value here is spelt the same in JSON and in TOML.
    args = [f"--config={key}={json.dumps(v, ensure_ascii=False)}" for key, v in config.items()]
    if context.hidden_skills:
        entries = (
            f"{{name={json.dumps(name, ensure_ascii=False)},enabled=false}}"
            for name in context.hidden_skills
        )
        args.append(f"--config=skills.config=[{','.join(entries)}]")
    if context.hook:
        args += _hook_flags(context.hook)
    return LaunchRecipe(
        args, env, last_args=["resume", context.resume, "-"] if context.resume else []
    )


def _hook_flags(hook: HookConfig) -> list[str]:
    """Return the flags that install the hooks.

    Flags outrank any file that the agent can write. Untrusted hooks are skipped in silence.
    """
    command = json.dumps(hook.command, ensure_ascii=False)
    entry = f'[{{hooks=[{{type="command",command={command},timeout={hook.seconds}}}]}}]'
    flags = ["--dangerously-bypass-hook-trust", "--config=features.hooks=true"]
    return [*flags, *(f"--config=hooks.{event}={entry}" for event in _STAGES)]


def _parse_hook(payload: Json) -> HookEvent | None:
    event = parse_claude_payload(payload, _STAGES, text_of(payload.get("tool_response")))
    if event is None:
        return None
    call = event.call
    if call and call.name == "Bash":
        call.name, call.arguments = "exec_command", {"cmd": call.arguments.get("command")}
    elif call and call.name == "apply_patch":
        call.arguments = {
            "command": _with_absolute_paths(text_of(call.arguments.get("command")), payload)
        }
    elif call:
        call.name = re.sub("^wait_agent$", "wait", call.name.removeprefix("multi_agent_v1"))
    # A patch that is typed into the shell is asked about twice, as a command and as a patch.
    wrapper_id = text_of(payload.get("parent_tool_use_id"))
    return replace(event, agent_type="", wrapper_id=wrapper_id)


def _with_absolute_paths(patch: str, payload: Json) -> str:
    """Make a patch's paths absolute after a `cd`, as they no longer start from the workspace."""
    cwd = payload.get("cwd", "")
    if payload.get("workspace_cwd", cwd) == cwd:
        return patch

    def absolute(line: re.Match[str]) -> str:
        header = patch[line.start() : line.start(1)]
        return header + posixpath.join(cwd, line[1])

    return PATCHED_PATH.sub(absolute, patch)


def _is_unhooked(call: Call) -> bool:
    """Whether Codex runs no hook for the call, as for a search that the provider runs."""
    is_other = _kind_of(call.name, call.arguments) is None and not call.name.startswith("mcp__")
    return is_other or _types_into_a_command(call)


def _types_into_a_command(call: Call) -> bool:
    if call.name == "exec":
        return "write_stdin" in str(call.arguments)
    return call.name == "write_stdin" and bool(call.arguments.get("chars"))


def _read_event(trace: Trace, event: Json) -> None:
    match event["type"]:
        case "thread.started":
            trace.session = event["thread_id"]
        case "item.started" | "item.completed":
            _read_item(trace, event["item"])
        case "turn.completed":
            trace.finished = True
            trace.tokens = event["usage"]["input_tokens"] + event["usage"]["output_tokens"]
        case "turn.failed":
            trace.finished, trace.error = True, text_of(event.get("error")) or "the turn failed"
            if status := re.search("status (40[13])", trace.error):
                trace.refused_with = int(status[1])


def _read_item(trace: Trace, item: Json) -> None:
    arguments: Json
    match item["type"]:
        case "agent_message":
            trace.say(text_of(item["text"]), item["id"], item.get("phase"))
            return
        case "command_execution":
            name, arguments = "exec_command", {"cmd": _unwrapped(text_of(item["command"]))}
            result = item.get("aggregated_output")
        case "mcp_tool_call":
            name = f"mcp__{item['server'].replace('-', '_')}__{item['tool']}"
            arguments = arguments_of(item.get("arguments"))
            result = item.get("result") or item.get("error")
        case "file_change":
            name, arguments, result = "apply_patch", {"changes": item["changes"]}, None
        case "collab_tool_call":
            name, arguments, result = item["tool"], {"prompt": item.get("prompt")}, None
        case "web_search":
            name, arguments, result = "web_search", {"query": item.get("query")}, None
        case _:
            return
    trace.begin(item["id"], name, arguments)
    if (status := item.get("status")) != "in_progress":
        trace.settle(
            item["id"], result, succeeded=status == "completed", exit_code=item.get("exit_code")
        )
    trace.replies.add(item["id"])  # The trace does not say which calls came in one reply.


def _unwrapped(command: str) -> str:
    """Return the command as the model wrote it, without the shell that Codex puts around it."""
    with suppress(ValueError):
        _, flag, script = shlex.split(command)
        return script if flag in ("-lc", "-c") else command
    return command


def _kind_of(name: str, arguments: Json) -> ToolKind | None:
    """Return the kind of a call.

    Codex has no tool for reading, so a command that only prints a file counts as one.
    """
    if name in ("exec_command", "shell_command", "shell"):
        return "read" if only_reads(arguments) else "shell"
    if name == "write_stdin":
        return "shell" if arguments.get("chars") else None
    if name == "exec":  # A subagent's JavaScript, whose inner calls no trace shows.
        source = str(arguments)
        if "exec_command" in source:
            return "shell"
        return "write" if "apply_patch" in source else None
    if name == "apply_patch":
        return "write"
    return "read" if name == "view_image" else None


def _exit_code_in(call: Call) -> int | None:
    header = call.result.partition("\nOutput:\n")[0]
    found = re.search(r"^Process exited with code (\d{1,3})$", header, re.MULTILINE)
    return int(found[1]) if found else None


def _subagent(headers: Mapping[str, str], body: Json) -> str:
    return "subagent" if "x-codex-parent-thread-id" in headers else ""


PRODUCT = Product(
    name="codex",
    command=(
        "codex",
        "exec",
        "--json",
        "--skip-git-repo-check",
        "--dangerously-bypass-approvals-and-sandbox",
    ),
    install="npm install -g @openai/codex",
    launch=_recipe,
    reasoning_efforts=EVERY_EFFORT,
    parse=from_events(_read_event),
    memory_mb=400,
    api=lambda model, environment: _API,
    login=Login(("CODEX_ACCESS_TOKEN",), ("chatgpt.com", "auth.openai.com"), read_login),
    how_to_log_in=(
        "run `codex login` and set `copy_login = true` under [runners.codex], "
        "or on a business plan set CODEX_ACCESS_TOKEN"
    ),
    own_hosts=("api.openai.com", "auth.openai.com", "chatgpt.com", "*.chatgpt.com"),
    reads_preferences=True,
    web_tools=("web_search",),
    totals_are_cumulative=True,
    image_flag="--image={path}",
    judge_request={"tool_choice": "none"},
    force="${name} {task}",
    manual_setting=FOR_CODEX,
    summons=r"\$([\w-]+)",
    mcp_name="mcp__{server}__{tool}",
    kind_of=_kind_of,
    exit_code_in=_exit_code_in,
    delegates=("spawn_agent",),
    subagent=_subagent,
    home_paths=(".codex",),
    hooks=HookProtocol(
        parse=_parse_hook,
        subagent_tools=("spawn_agent",),
        is_malformed=lambda call: bool(call.agent) and call.result.startswith(_MALFORMED),
        is_unhooked=_is_unhooked,
        is_untraced=_types_into_a_command,
        wrapper_tools=("exec",),
    ),
)
runner, judge = partial(ProductRunner, PRODUCT), partial(ProductJudge, PRODUCT)
