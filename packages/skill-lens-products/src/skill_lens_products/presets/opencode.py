"""The preset for OpenCode."""

import json
from collections.abc import Mapping
from functools import partial
from importlib.resources import files
from pathlib import Path

from skill_lens_core.provisional import cut_by
from skill_lens_products.hooks.protocol import HookEvent, HookProtocol
from skill_lens_products.judge import ProductJudge
from skill_lens_products.model_apis import (
    ANTHROPIC,
    GOOGLE,
    OPENAI,
    Api,
    ModelNeeded,
    needs_responses,
)
from skill_lens_products.product import (
    EVERY_EFFORT,
    LaunchContext,
    LaunchRecipe,
    Product,
    RelayEndpoint,
)
from skill_lens_products.runner import ProductRunner
from skill_lens_products.tool_kinds import kinds_by_name
from skill_lens_products.trace import Call, Json, Trace, arguments_of, from_events, text_of

_APIS = {api.provider: api for api in (ANTHROPIC, GOOGLE, OPENAI)}
_VERSION_PATHS = {"anthropic": "/v1", "google": "/v1beta", "openai": ""}
_ENVIRONMENT = {
    "OPENCODE_DISABLE_MODELS_FETCH": "1",
    "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
}
_PLUGIN = "opencode.js"
# Seeing these, it does not try to download its plugin kit into every fresh home.
_FILES = {
    ".config/opencode/node_modules/.keep": "",
    ".config/opencode/package-lock.json": json.dumps(
        {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
    ),
}


def _api(model: str, environment: Mapping[str, str]) -> Api:
    provider, _, name = model.partition("/")
    if provider not in _APIS or not name:
        raise ModelNeeded(f"a model must be named as PROVIDER/NAME, with one of {', '.join(_APIS)}")
    return _APIS[provider]


def _recipe(context: LaunchContext) -> LaunchRecipe:
    skills = dict.fromkeys(["customize-opencode", *context.hidden_skills], "deny")
    permission = {"*": "deny"} if context.judging else {"skill": skills}
    config: Json = {"autoupdate": False, "share": "disabled", "permission": permission}
    if context.model:
        config["model"] = context.model
    for name, command in context.mcp_servers.items():
        config.setdefault("mcp", {})[name] = {"type": "local", "command": command}
    if context.relay:
        config |= _relay_config(context.relay, context.model)
    args = ["--title=eval"]  # Or it spends a model request on one.
    if context.reasoning_effort:
        args.append(f"--variant={context.reasoning_effort}")
    if context.resume:
        args.append(f"--session={context.resume}")
    env, sealed = dict(_ENVIRONMENT), {}
    if hook := context.hook:
        sealed[_PLUGIN] = (files("skill_lens_products.hooks") / _PLUGIN).read_text("utf-8")
        config["plugin"] = [Path(hook.directory, _PLUGIN).as_uri()]
        env["SKILL_LENS_HOOK"] = hook.command
    env["OPENCODE_CONFIG_CONTENT"] = json.dumps(config)
    return LaunchRecipe(args, env, _FILES, sealed=sealed)


def _parse_hook(payload: Json) -> HookEvent:
    result = text_of(payload.get("output") or payload.get("error"))
    call = Call(
        str(payload["tool"]),
        arguments_of(payload.get("args")),
        result,
        succeeded="output" in payload,
    )
    return HookEvent(
        payload["stage"],
        call,
        call_id=payload["callID"],
        agent_id=payload.get("agent", ""),
        parent_id=payload.get("parent"),
    )


def _relay_config(relay: RelayEndpoint, model: str) -> Json:
    """Return the config that sends the model's requests to the relay."""
    provider, _, name = model.partition("/")
    options = {"baseURL": relay.url + _VERSION_PATHS[provider], "apiKey": relay.key}
    entry: Json = {"options": options, "models": {name: {}}}
    if provider == "openai" and relay.own_server and not needs_responses(name):
        # Other servers speak Chat Completions, and OpenCode's `openai` only Responses.
        provider, entry["npm"] = "compatible", "@ai-sdk/openai-compatible"
    return {"model": f"{provider}/{name}", "provider": {provider: entry}}


def _read_event(trace: Trace, event: Json) -> None:
    trace.session, part = event["sessionID"], event.get("part", {})
    match event["type"]:
        case "step_start":
            trace.finished = False
            if not cut_by(trace.stop_reason):
                trace.start_over()
            trace.replies.add(part["id"])
        case "text":
            item = part.get("metadata", {}).get("openai", {})
            trace.say(text_of(part["text"]), item.get("itemId", ""), item.get("phase"))
        case "tool_use":
            state = part["state"]
            trace.begin(part["callID"], part["tool"], state.get("input"))
            result = state.get("output") or state.get("error")
            succeeded = state["status"] == "completed"
            code = (state.get("metadata") or {}).get("exit")
            trace.settle(part["callID"], result, succeeded=succeeded, exit_code=code)
        case "step_finish":
            trace.finished = part["reason"] not in ("tool-calls", "unknown", "error")
            trace.stop_reason = part["reason"].replace("-", "_")
            used = part["tokens"]
            counts = (used["input"], used["output"], used["reasoning"], *used["cache"].values())
            trace.tokens = (trace.tokens or 0) + sum(counts)
        case "error":
            data = event["error"].get("data", {})
            trace.error = text_of(data) or text_of(event["error"].get("name")) or "the run failed"
            if data.get("statusCode") in (401, 403):
                trace.refused_with = data["statusCode"]


def _subagent(headers: Mapping[str, str], body: Json) -> str:
    return "subagent" if "x-parent-session-id" in headers else ""


PRODUCT = Product(
    name="opencode",
    command=("opencode", "run", "--format", "json", "--auto"),
    install="npm install -g opencode-ai",
    launch=_recipe,
    reasoning_efforts=EVERY_EFFORT,
    parse=from_events(_read_event),
    memory_mb=900,
    api=_api,
    model_names_provider=True,
    how_to_log_in='set `product_sandbox = "off"`, which gives the agent your real home',
    image_flag="--file={path}",
    needs=("rg",),
    load_tool=("skill", "name"),
    mcp_name="{server}_{tool}",
    kind_of=kinds_by_name(
        read=("read", "glob", "grep", "list"),
        write=("write", "edit", "multiedit", "apply_patch"),
        shell=("bash",),
    ),
    delegates=("task",),
    subagent=_subagent,
    home_paths=(
        ".config/opencode",
        ".local/share/opencode",
        ".local/state/opencode",
        ".cache/opencode",
    ),
    hooks=HookProtocol(
        parse=_parse_hook,
        denial_response=lambda stage, reason: {"reason": reason},
        events=("pre_tool", "post_tool"),
        disabling_flags=("--pure",),
    ),
)
runner, judge = partial(ProductRunner, PRODUCT), partial(ProductJudge, PRODUCT)
