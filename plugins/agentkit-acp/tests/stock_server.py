"""An MCP server with one tool, in plain JSON-RPC so that it starts at once.

It notes each start in the file `started`, in its working directory.
"""

import json
import os
import sys
from pathlib import Path

TOOL = {"name": "count", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}


def answer(request):
    match request["method"]:
        case "initialize":
            version = request["params"]["protocolVersion"]
            about = {"name": "stock", "version": "1"}
            result = {
                "protocolVersion": version,
                "capabilities": {"tools": {}},
                "serverInfo": about,
            }
        case "tools/list":
            result = {"tools": [TOOL]}
        case "tools/call":
            text = f"Seven, by {os.environ['STOCK_TOKEN']}."
            result = {"content": [{"type": "text", "text": text}]}
        case _:
            return {"error": {"code": -32601, "message": "No such method."}}
    return {"result": result}


if __name__ == "__main__":
    Path("started").write_text(os.environ["STOCK_ROOM"])
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request:
            print(
                json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer(request)}), flush=True
            )
