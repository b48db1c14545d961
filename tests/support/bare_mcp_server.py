"""A stdio MCP server with no library, which sends what a library would refuse to.

It speaks the protocol of 2025, and takes one request at a time. Its argument is a JSON file of
what it offers, which it reads for each request. A call gives back its own name and arguments, and
first acts on these: `sleep` for seconds, `offer` in place of the file's, `ask` a form, or `exit`.
"""

import json
import os
import sys
import time
from pathlib import Path


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def call(params, file):
    arguments = params.get("arguments", {})
    time.sleep(arguments.get("sleep", 0))
    if "offer" in arguments:
        file.write_text(json.dumps(arguments["offer"]))
        send(method="notifications/tools/list_changed")
    if "exit" in arguments:
        sys.exit()
    said = {"name": params["name"], "arguments": arguments, "pid": os.getpid()}
    if "ask" in arguments:
        form = {"message": "Fill this in.", "requestedSchema": arguments["ask"]}
        send(id="form", method="elicitation/create", params=form)
        said["answer"] = json.loads(sys.stdin.readline())
    return {"content": [{"type": "text", "text": json.dumps(said)}]}


def answer(method, params, file):
    offer = json.loads(file.read_text())
    if method == "initialize":
        return {
            "protocolVersion": "2025-11-25",
            "serverInfo": {"name": "bare", "version": "1"},
            "capabilities": {
                kind: {} for kind in ("tools", "prompts", "resources") if kind in offer
            },
            "instructions": offer.get("instructions", ""),
        }
    if method == "tools/call":
        return call(params, file)
    kind, _slash, action = method.partition("/")
    if action != "list":
        return None
    page = {kind: offer[kind]}
    if offer.get("is_endless"):
        page["nextCursor"] = f"{params.get('cursor', '')}x"
    return page


if __name__ == "__main__":
    for line in sys.stdin:
        request = json.loads(line)
        if "id" not in request:
            continue
        result = answer(request["method"], request.get("params", {}), Path(sys.argv[1]))
        if result is None:
            send(id=request["id"], error={"code": -32601, "message": "No such method."})
        else:
            send(id=request["id"], result=result)
