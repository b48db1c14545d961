"""agentkit runs"""

import json
import sys
import time
from contextlib import redirect_stdout
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from agentkit.batch.log import prune_batch_logs
from agentkit.cli.options import Assignments, Listing, ProjectDir, RunRef, SessionOptions
from agentkit.errors import describe
from agentkit.i18n import _
from agentkit.inbox.questions import Inbox
from agentkit.project.files.workspace import Workspace
from agentkit.runs import Run, find_run, list_runs
from agentkit.runs.answers import describe_unused
from agentkit.runs.folder import matching_ids, run_ids
from agentkit.runs.journal import as_line
from agentkit.runs.pruning import prunable
from agentkit.runs.pruning import prune as prune_runs
from agentkit.runs.reading import describe_run
from agentkit.supervision.opening import reopen
from agentkit.terminal.screen import Screen
from agentkit.terminal.theme import Look
from agentkit.terminal.wording import money

app = Typer(no_args_is_help=True)

_SHOWN = 20
_ROLES_BY_ENTRY_TYPE = {"prompt": "person", "reply": None}


@app.command("list")
def list_(
    project: ProjectDir = None,
    output: Listing = "text",
    show_all: Annotated[bool, Option("--all", help=f"Not only the latest {_SHOWN}.")] = False,
) -> None:
    """List runs, newest first. Those that wait for an answer are always shown."""
    if output == "json":
        print(json.dumps([describe_run(run) for run in list_runs(project)]))
        return
    workspace = Workspace.find(project)
    out = Screen(sys.stdout, SessionOptions(project=project).look())
    err = Screen(sys.stderr, out.look)
    newest = islice(list_runs(project), None if show_all else _SHOWN)
    runs = {run.id: run for run in newest}
    with redirect_stdout(sys.stderr):
        inbox = Inbox(workspace)
        waiting = inbox.waiting(lambda failure: err.say(describe(failure), "warning"))
    for run in [*reversed(waiting), *inbox.answered_but_stopped()]:
        runs[run.id] = run
    hidden = len(set(run_ids(workspace)) - runs.keys())
    if not (runs or hidden):
        err.say(_("{project} has no runs yet.", project=workspace.root))
        return
    headings = [_("RUN"), _("AGENT"), _("STATUS"), _("COST"), _("TITLE")]
    out.table([*headings], [_row(run) for run in runs.values()])
    if hidden:
        rest = f"{hidden} damaged, and left out." if show_all else f"{hidden} more: add --all."
        err.say(rest, "muted")


def _row(run: Run) -> list[str]:
    title = run.title
    if run.answer:
        title = _("Answered: {title}", title=run.title)
    elif run.question:
        title = f"? {run.question.title} {run.question.detail}"[:200]
    return [run.id, run.agent, run.status, money(run.usage.cost_usd), title]


@app.command()
def show(run: RunRef, project: ProjectDir = None, output: Listing = "text") -> None:
    """Show what was said and called in a run."""
    with redirect_stdout(sys.stderr):
        found = _find(run, project)
    screen = Screen(sys.stdout)
    if output == "json":
        conversation = [asdict(message) for message in found.conversation()]
        extra = {"conversation": conversation, "transcript": list(found.transcript())}
        print(json.dumps(describe_run(found) | extra))
        return
    screen.say(
        f"{found.id} · {found.agent} · {found.status} · {money(found.usage.cost_usd)}", "accent"
    )
    for entry in found.transcript():
        if line := as_line(entry):
            screen.say(line, _ROLES_BY_ENTRY_TYPE.get(entry["type"], "muted"))
    if found.question and found.answer:
        answered = describe_unused(found.question, found.answer)
        screen.say(_("Answered: {title}", title=answered), "person")
    elif found.question:
        for number, option in enumerate(found.question.options, 1):
            screen.say(f"  {number}  {option}")
    if found.error:
        screen.say(found.error, "error")


def _find(ref: str, project: Path | None) -> Run:
    """A run in the project's folders, or failing that, one that a plugin keeps, such as a job."""
    workspace = Workspace.find(project)
    if matching_ids(workspace, ref):
        return find_run(ref, project)
    return Inbox(workspace).find(ref)


@app.command()
def undo(run: RunRef = "last", project: ProjectDir = None, assignments: Assignments = None) -> None:
    """Restore the files that a run's latest changing turn wrote or edited."""
    flags = SessionOptions(project=project, assignments=assignments).settings()
    with reopen(Workspace.find(project), run, None, flags, fork=False) as state:
        restored = state.undo_changes()
    screen = Screen(sys.stdout, Look.of(state.setup.settings))
    for path in restored:
        screen.say(_("Restored {path}", path=path))
    if not restored:
        screen.say(_("There is nothing to undo."))


@app.command()
def prune(
    older_than: Annotated[float, Option(metavar="DAYS", min=0, help="Since last used.")] = 30,
    keep: Annotated[int, Option(metavar="N", min=0, help="Spare this many of the newest.")] = 0,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would go.")] = False,
    project: ProjectDir = None,
) -> None:
    """Delete old runs. One that is live, waits for an answer or has files set aside is kept."""
    workspace = Workspace.find(project)
    unused_since = time.time() - older_than * 86400
    old_runs = prunable if dry_run else prune_runs
    count = 0
    for run in old_runs(workspace, unused_since, keep):
        print(run.id)
        count += 1
    if dry_run:
        Screen(sys.stderr).say(f"Would delete: {count}.")
    else:
        prune_batch_logs(workspace, unused_since)
        Screen(sys.stderr).say(f"Deleted: {count}.")
