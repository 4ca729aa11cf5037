"""Take out of a model request the tools with which the provider could reach the web."""

import re

from skill_lens_products.trace import Json

# These run in the sandbox, or reach nothing. A type that is not known here is taken out.
_HARMLESS_TYPE = re.compile(
    r"function|custom|namespace|local_shell|apply_patch|image_generation"
    r"|(bash|text_editor|computer|memory|advisor|tool_search)(_\w+)?"
)
_WEB_FIELDS = ("web_search_options", "mcp_servers")
_GEMINI_FUNCTIONS = ("functionDeclarations", "function_declarations")


def without_web_tools(body: Json) -> Json:
    """Return the request without them, in any of the four APIs."""
    kept = _with_harmless_tools({key: body[key] for key in body if key not in _WEB_FIELDS})
    # On Responses, an input item can declare tools too.
    if isinstance(items := body.get("input"), list):
        kept["input"] = [_with_harmless_tools(i) if isinstance(i, dict) else i for i in items]
    return kept


def _with_harmless_tools(holder: Json) -> Json:
    if not (declared := holder.get("tools")):
        return holder
    tools = declared if isinstance(declared, list) else [declared]
    if harmless := list(filter(None, map(_harmless_part, tools))):
        return holder | {"tools": harmless}
    return {key: value for key, value in holder.items() if key != "tools"}


def _harmless_part(tool: object) -> Json:
    if not isinstance(tool, dict):
        return {}
    if kind := tool.get("type"):
        return tool if _HARMLESS_TYPE.fullmatch(str(kind)) else {}
    # Anthropic's own tools all have a type, and Gemini's are keys beside the functions.
    if "input_schema" in tool:
        return tool
    return {key: tool[key] for key in _GEMINI_FUNCTIONS if key in tool}
