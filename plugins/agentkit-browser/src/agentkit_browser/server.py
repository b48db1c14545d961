"""How the Playwright MCP server is started."""

import json
import os
import sys
from pathlib import Path
from typing import Any

from agentkit import McpServer
from agentkit_browser.config import BrowserConfig
from agentkit_browser.policy import TOOLS
from agentkit_browser.programs import find_chromium, find_server

_HERE = Path(__file__).parent
_DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY")
_INHERITED_VARIABLES = (
    *_DISPLAY_VARIABLES,
    "XAUTHORITY",
    "XDG_RUNTIME_DIR",
    "TMPDIR",
    "NODE_EXTRA_CA_CERTS",
)


def has_window(config: BrowserConfig) -> bool:
    """Whether the browser is shown: as configured, or else if there is a display."""
    if config.headless is not None:
        return not config.headless
    return sys.platform == "darwin" or any(map(os.environ.get, _DISPLAY_VARIABLES))


def playwright_server(config: BrowserConfig, project: Path, downloads: Path) -> McpServer:
    """The MCP server, run behind `relay.py`."""
    plan = {
        "command": find_server(config.server, project),
        "options": _server_options(config, find_chromium(config.chromium, project), downloads),
        "tools": dict(TOOLS),
    }
    return McpServer(
        command=sys.executable,
        args=("-I", str(_HERE / "relay.py"), json.dumps(plan)),
        env=_environment(),
        start_timeout=120,  # npx may have to fetch the package.
    )


def _environment() -> dict[str, str]:
    environment = {}
    for name, value in os.environ.items():
        if name in _INHERITED_VARIABLES or name.lower().startswith("npm_config_"):
            environment[name] = value
    return environment


def _server_options(config: BrowserConfig, chromium: str, downloads: Path) -> dict[str, Any]:
    # `allowedOrigins` misses redirects and WebSockets. Chromium's resolver sees every connection.
    endpoints = [f"{origin.host}:{origin.port}" for origin in config.origins]
    rules = [f"MAP {endpoint} {endpoint}" for endpoint in endpoints]
    return {
        "browser": {
            "browserName": "chromium",
            "isolated": True,  # Cookies, history and form data stay in memory.
            "initPage": [str(_HERE / "no_console_log.cjs")],
            "launchOptions": {
                "executablePath": chromium,
                "headless": not has_window(config),
                "chromiumSandbox": os.geteuid() != 0,  # As root it would not start.
                "args": [
                    f"--host-resolver-rules={', '.join(rules)}, MAP * ~NOTFOUND",
                    "--no-proxy-server",
                ],
            },
            "contextOptions": {"serviceWorkers": "block"},
        },
        "network": {"allowedOrigins": [str(origin) for origin in config.origins]},
        "outputDir": str(downloads),
        "filePaths": "absolute",
        "ignoreRoots": True,
        # Automatic snapshots go to files, with the values of fields. Requested ones do not.
        "snapshot": {"mode": "none"},
        "codegen": "none",
        "webmcp": False,
        "timeouts": {"idle": 0},  # A person may take hours to answer.
    }
