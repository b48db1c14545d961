"""A script that runs the server in a private folder, and shows the host only the listed tools.

The server has no allow-list of its own. The host refuses a call to a tool that it was not shown.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any


def _narrowed(line: bytes, tools: Mapping[str, Sequence[str]]) -> bytes:
    try:
        message = json.loads(line)
        listed = message["result"]["tools"]
    except (ValueError, KeyError, TypeError):
        return line
    message["result"]["tools"] = [
        _trimmed(t, tools[t["name"]]) for t in listed if t["name"] in tools
    ]
    return json.dumps(message).encode() + b"\n"


def _trimmed(tool: dict[str, Any], kept: Sequence[str]) -> dict[str, Any]:
    schema = tool["inputSchema"]
    schema["properties"] = {k: v for k, v in schema["properties"].items() if k in kept}
    schema["required"] = [name for name in schema.get("required", ()) if name in kept]
    return tool


def main(plan: Mapping[str, Any]) -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # So that the folder is removed.
    with tempfile.TemporaryDirectory(prefix="browser-", ignore_cleanup_errors=True) as folder:
        options = Path(folder, "options.json")
        options.write_text(json.dumps(plan["options"]), encoding="utf-8")
        # Started in the project, npx would obey its .npmrc and prefer its node_modules.
        with subprocess.Popen(
            [*plan["command"], "--config", str(options)],
            stdout=subprocess.PIPE,
            cwd=folder,
            env={**os.environ, "TMPDIR": folder},
        ) as server:
            for line in server.stdout or ():
                sys.stdout.buffer.write(_narrowed(line, plan["tools"]))
                sys.stdout.buffer.flush()
        return server.returncode


if __name__ == "__main__":
    sys.exit(main(json.loads(sys.argv[1])))
