"""The git address from which another machine can install this agentkit."""

import shutil
import subprocess
from pathlib import Path

from agentkit.installation.requirements import Requirement, git_location


def git_url(host: Requirement) -> str | None:
    """The URL that the host was installed from, or its clone's origin. None if there is neither."""
    if host.is_git:
        return host.url
    repository = Path(host.location, ".git")
    if not (host.is_folder and repository.exists() and shutil.which("git")):
        return None
    command = ["git", "--git-dir", str(repository), "config", "--local", "remote.origin.url"]
    origin = subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()
    if not origin.startswith(("https://", "file://")):  # ssh would need a key there.
        return None
    return git_location(origin, None)
