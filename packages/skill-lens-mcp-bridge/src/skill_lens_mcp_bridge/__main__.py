"""The `skill-lens-mcp-bridge` command."""

import json
import sys

from skill_lens_mcp_bridge import SERVER_NAME
from skill_lens_mcp_bridge.replies import reply


def main() -> int:
    with open(sys.argv[-1], encoding="utf-8-sig") as file:
        spec = json.load(file)
    if "--check" in sys.argv:
        print("ok")
        return 0
    tools = {tool["name"]: tool for tool in spec["tools"]}
    calls = dict.fromkeys(tools, 0)
    for line in sys.stdin.buffer:
        request = json.loads(line)
        if "id" not in request:
            continue
        method, params = request["method"], request.get("params", {})
        event: object = None
        answer: dict[str, object] = {"error": {"code": -32601, "message": "unknown method"}}
        if method == "initialize":
            server = {"name": SERVER_NAME, "version": spec["version"]}
            agreed = {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}}
            answer = {"result": {**agreed, "serverInfo": server}}
        elif method == "tools/list":
            event = {"event": "list"}
            listed = [
                {"name": name, "description": t["description"], "inputSchema": t["input_schema"]}
                for name, t in tools.items()
            ]
            answer = {"result": {"tools": listed}}
        elif method == "tools/call":
            name, arguments = params["name"], params.get("arguments") or {}
            event = {"event": "call", "name": name, "arguments": arguments}
            text = reply(tools[name], arguments, calls[name], spec["no_match"])
            calls[name] += 1
            answer = {"result": {"content": [{"type": "text", "text": text}]}}
        if event and spec["record"]:
            with open(spec["record"], "a", encoding="utf-8") as record:
                print(json.dumps(event), file=record)
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
