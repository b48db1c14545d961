"""Finding Chromium and the Playwright MCP server."""

import os
import shutil
import subprocess
from pathlib import Path

from agentkit import UsageError

VERSION = "0.0.86"
PACKAGE = f"@playwright/mcp@{VERSION}"

_CHROMIUMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")


def find_chromium(setting: Path | None, project: Path) -> str:
    if setting:
        return _configured_program("chromium", setting, project)
    for name in _CHROMIUMS:
        if found := shutil.which(name):
            return found
    raise UsageError("Chromium is not on PATH. Install it, or set the agent's `chromium`.")


def find_server(setting: Path | None, project: Path) -> list[str]:
    """The command that starts the MCP server."""
    if setting:
        return [_configured_program("server", setting, project)]
    installed = shutil.which("playwright-mcp")
    if installed and _is_the_pinned_version(installed):
        return [installed]
    if npx := shutil.which("npx"):
        return [npx, "-y", "--prefer-offline", PACKAGE]
    raise UsageError(f"The browser needs {PACKAGE}. Install Node.js 20 or later, with npx.")


def _configured_program(key: str, setting: Path, project: Path) -> str:
    """The program that the setting `key` names, which must be outside the project."""
    path = project / os.path.expanduser(setting)  # noqa: PTH111 (Path.expanduser can raise)
    # An agent's fields take effect without `agentkit trust`, and the project may be a stranger's.
    if path.resolve().is_relative_to(project.resolve()):
        raise UsageError(f"`{key}` must name a program outside the project, not {path}.")
    if not shutil.which(path):
        raise UsageError(f"`{key}` names {path}, which is not a program.")
    return str(path)


def _is_the_pinned_version(program: str) -> bool:
    try:
        output = subprocess.check_output(
            [program, "--version"], stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=20
        )
    except (OSError, subprocess.SubprocessError):
        return False
    return VERSION.encode() in output.split()
