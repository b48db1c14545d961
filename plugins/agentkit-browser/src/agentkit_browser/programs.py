"""Finding Chromium and the Playwright MCP server."""

import shutil
import subprocess
from pathlib import Path

from agentkit import UsageError

VERSION = "0.0.86"
PACKAGE = f"@playwright/mcp@{VERSION}"

_CHROMIUMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")


def find_chromium(setting: Path | None, project: Path) -> str:
    if setting:
        return _named("chromium", setting, project)
    if found := next(filter(None, map(shutil.which, _CHROMIUMS)), None):
        return found
    raise UsageError("Chromium is not on PATH. Install it, or set the agent's `chromium`.")


def find_server(setting: Path | None, project: Path) -> list[str]:
    """The command that starts it."""
    if setting:
        return [_named("server", setting, project)]
    if (installed := shutil.which("playwright-mcp")) and _is_the_pinned_version(installed):
        return [installed]
    if npx := shutil.which("npx"):
        return [npx, "-y", "--prefer-offline", PACKAGE]
    raise UsageError(f"The browser needs {PACKAGE}. Install Node.js 20 or later, with npx.")


def _named(key: str, setting: Path, project: Path) -> str:
    path = project / setting.expanduser()
    # An agent's fields take effect without `agentkit trust`, and the project may be a stranger's.
    if path.resolve().is_relative_to(project.resolve()):
        raise UsageError(f"`{key}` must name a program outside the project, not {path}.")
    if not shutil.which(path):
        raise UsageError(f"`{key}` names {path}, which is not a program.")
    return str(path)


def _is_the_pinned_version(program: str) -> bool:
    try:
        said = subprocess.check_output(
            [program, "--version"], stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=20
        )
    except (OSError, subprocess.SubprocessError):
        return False
    return VERSION.encode() in said.split()
