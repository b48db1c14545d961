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


def _filter_tool_list(line: bytes, allowed: Mapping[str, Sequence[str]]) -> bytes:
    """Cut a list of tools down to those allowed. Any other message passes unchanged."""
    try:
        message = json.loads(line)
        listed = message["result"]["tools"]
    except (ValueError, KeyError, TypeError):
        return line
    kept = []
    for tool in listed:
        if tool["name"] in allowed:
            _drop_other_arguments(tool["inputSchema"], allowed[tool["name"]])
            kept.append(tool)
    message["result"]["tools"] = kept
    return json.dumps(message).encode() + b"\n"


def _drop_other_arguments(schema: dict[str, Any], allowed: Sequence[str]) -> None:
    properties = schema["properties"]
    schema["properties"] = {name: properties[name] for name in properties if name in allowed}
    schema["required"] = [name for name in schema.get("required", ()) if name in allowed]


def main(plan: Mapping[str, Any]) -> int:
    """Run the plan's `command` with its `options`, offering its `tools`. Returns the exit code."""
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
                sys.stdout.buffer.write(_filter_tool_list(line, plan["tools"]))
                sys.stdout.buffer.flush()
        return server.returncode


if __name__ == "__main__":
    sys.exit(main(json.loads(sys.argv[1])))
