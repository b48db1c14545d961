"""agentkit report"""

import json
import sys
from contextlib import redirect_stdout
from typing import Annotated

import typer

from agentkit.cli.options import Listing, ProjectDir, SessionOptions
from agentkit.errors import UsageError
from agentkit.i18n import _
from agentkit.notify.notifier import Notifier, retry_everything
from agentkit.project.files.workspace import Workspace
from agentkit.report.drawing import draw
from agentkit.report.facts import Report, gather
from agentkit.report.wording import as_notification
from agentkit.runs.selection import parse_since
from agentkit.terminal.screen import Screen


def report(
    since: Annotated[
        str, typer.Option(metavar="WHEN", help="Such as 12h, 7d or 2026-03-01.")
    ] = "24h",
    send: Annotated[bool, typer.Option("--send", help="Also send it, as a notification.")] = False,
    project: ProjectDir = None,
    output: Listing = "text",
) -> None:
    """Show what waits for you, what went wrong, what changed and what it cost."""
    workspace = Workspace.find(project)
    look = SessionOptions(project=project).look()
    err = Screen(sys.stderr, look)
    notifier = _notifier(workspace) if send else None
    with redirect_stdout(sys.stderr):
        facts = gather(workspace, parse_since(since))
    if output == "json":
        print(json.dumps(vars(facts)))
    else:
        draw(facts, Screen(sys.stdout, look))
    for reason in facts.missing:
        err.say(_("Part of this report is missing. {why}", why=reason), "error")
    is_sent = notifier is None or _send(facts, notifier, err)
    if facts.undelivered:
        retry_everything(workspace)
    raise typer.Exit(0 if is_sent and not facts.missing else 1)


def _notifier(workspace: Workspace) -> Notifier:
    notifier = Notifier.of_project(workspace)
    if not notifier.destinations:
        raise UsageError(_("There is nowhere to send it. Set urls or command under [notify]."))
    return notifier


def _send(facts: Report, notifier: Notifier, err: Screen) -> bool:
    """Send the report now. Where that fails it is queued, to be tried again."""
    notification = as_notification(facts, notifier.wording)
    is_sent = True
    for destination, error in notifier.send_now(notification):
        if error:
            is_sent = False
            notifier.post(notification, destination)
            err.say(_("Not sent to {name}. {why}", name=destination.name, why=error), "error")
        else:
            err.say(_("Sent to {name}.", name=destination.name), "muted")
    return is_sent
