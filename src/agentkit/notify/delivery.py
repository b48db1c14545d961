"""One attempt to hand a notification to Apprise, or to the user's command."""

import json
import os
import re
import shutil
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress

from agentkit.errors import describe
from agentkit.notify.message import Notification
from agentkit.project.destinations import Destination
from agentkit.project.files.workspace import Workspace

_SECONDS = 30
_MAX_REASON_LENGTH = 200
_APPRISE_TYPES = {
    "failed": "failure",
    "provider_error": "failure",
    "parked": "warning",
    "limit": "warning",
    "refused": "warning",
    "done": "success",
}


def deliver(
    notification: Notification, destination: Destination, workspace: Workspace
) -> str | None:
    """Send it. Returns why that failed, in words that hold no part of the address."""
    try:
        if problem := problem_with(destination, workspace):
            return problem
        if destination.url:
            return _by_apprise(notification, destination.url)
        return _by_command(notification, destination.command, workspace)
    except Exception as error:  # Its message could quote the address.
        return f"Sending raised {type(error).__name__}."


def problem_with(destination: Destination, workspace: Workspace) -> str | None:
    """Why nothing could be sent there, as far as can be told without trying."""
    if destination.problem:
        return destination.problem
    if destination.url:
        import apprise  # It takes a second or two to load its services.

        if not apprise.Apprise().add(destination.url):
            return (
                "Apprise cannot use that address. Write it as its docs do, such as ntfys://TOPIC."
            )
        return None
    program = destination.command[0]
    path = workspace.root / program if "/" in program else program
    if not shutil.which(path, path=workspace.env.get("PATH")):
        return f'There is no program {program} to run. Write a list, as ["./page-me", "--urgent"].'
    return None


def _by_apprise(notification: Notification, url: str) -> str | None:
    import apprise

    with apprise.Apprise(url).notify(
        title=notification.title,
        body=notification.body,
        notify_type=_APPRISE_TYPES.get(notification.event, "info"),
        body_format="text",
        timeout=_SECONDS,
    ) as result:
        if result:
            return None
        reasons = [entry.message for entry in result.logs()]
    reason = reasons[0] if reasons else "The service did not answer."
    return _without_parts_of(url, reason)[:_MAX_REASON_LENGTH]


def _without_parts_of(url: str, text: str) -> str:
    """Apprise's messages can quote a host, a topic or a token, and any of them may be the key."""
    parts = re.findall(r"[\w.-]{4,}", url.partition("://")[2])
    for part in sorted(parts, key=len, reverse=True):
        text = text.replace(part, "…")
    return text


def _by_command(
    notification: Notification, command: Sequence[str], workspace: Workspace
) -> str | None:
    """Run the command in the project's folder. What it prints may hold a secret, and is dropped."""
    try:
        process = subprocess.Popen(
            command,
            cwd=workspace.root,
            env=workspace.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        return f"The command did not start. {describe(error)}"
    with process:
        try:
            process.communicate(f"{json.dumps(notification.as_json())}\n".encode(), _SECONDS)
        except subprocess.TimeoutExpired:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            return f"The command took more than {_SECONDS} s."
    if process.returncode:
        return f"The command exited with {process.returncode}."
    return None
