"""agentkit runs"""

import json
import sys
import time
from contextlib import redirect_stdout
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

from agentkit.batch.log import prune_batch_logs
from agentkit.cli.options import Assignments, Listing, ProjectDir, RunRef, SessionOptions
from agentkit.cli.replay import export, replay
from agentkit.errors import describe
from agentkit.i18n import _
from agentkit.inbox.questions import Inbox
from agentkit.notify.outbox import prune_outboxes
from agentkit.project.files.workspace import Workspace
from agentkit.runs import Run, find_run
from agentkit.runs.answers import describe_unused
from agentkit.runs.folder import matching_ids, run_ids
from agentkit.runs.pruning import prunable
from agentkit.runs.pruning import prune as prune_runs
from agentkit.runs.reading import describe_run
from agentkit.runs.results import latest_result
from agentkit.runs.selection import RunFilter
from agentkit.runs.tracebacks import ERRORS
from agentkit.supervision.opening import reopen
from agentkit.terminal.screen import Screen
from agentkit.terminal.theme import Look
from agentkit.terminal.timeline import show_timeline
from agentkit.terminal.wording import money

app = Typer(no_args_is_help=True)

_SHOWN = 20


@app.command("list")
def list_(
    project: ProjectDir = None,
    output: Listing = "text",
    show_all: Annotated[bool, Option("--all", help=f"Not only the latest {_SHOWN}.")] = False,
    agent: Annotated[str | None, Option(metavar="NAME", help="Only that agent's.")] = None,
    status: Annotated[str | None, Option(metavar="NAME", help="Such as failed or parked.")] = None,
    since: Annotated[
        str | None, Option(metavar="WHEN", help="Such as 12h, 7d or 2026-03-01.")
    ] = None,
    search: Annotated[
        str | None, Option(metavar="TEXT", help="In what was said, whatever its case.")
    ] = None,
) -> None:
    """List runs, newest first. Those that wait for an answer are always shown."""
    workspace = Workspace.find(project)
    wanted = RunFilter.parse(agent, status, since, search)
    matches = wanted.select(workspace)
    if output == "json":
        print(json.dumps([describe_run(run) for run in matches]))
        return
    out = Screen(sys.stdout, SessionOptions(project=project).look())
    err = Screen(sys.stderr, out.look)
    runs = {run.id: run for run in islice(matches, None if show_all else _SHOWN)}
    for run in filter(wanted.matches, _needing_a_person(workspace, err)):
        runs[run.id] = run
    if runs:
        headings = [_("RUN"), _("AGENT"), _("STATUS"), _("COST"), _("TITLE")]
        out.table([*headings], [_row(run) for run in runs.values()])
    if wanted.is_empty:
        _say_how_many_more(workspace, set(runs), err, show_all=show_all)
    elif not runs:
        err.say(_("No run matches."))
    elif any(run.id not in runs for run in matches):
        err.say(_("More match: add --all."), "muted")


def _needing_a_person(workspace: Workspace, err: Screen) -> list[Run]:
    """The runs that wait for an answer, newest first, and then those that wait to be resumed."""
    with redirect_stdout(sys.stderr):
        inbox = Inbox(workspace)
        waiting = inbox.waiting(lambda failure: err.say(describe(failure), "warning"))
    return [*reversed(waiting), *inbox.answered_but_stopped()]


def _say_how_many_more(
    workspace: Workspace, shown: set[str], err: Screen, *, show_all: bool
) -> None:
    hidden = len(set(run_ids(workspace)) - shown)
    if hidden and show_all:
        err.say(f"{hidden} damaged, and left out.", "muted")
    elif hidden:
        err.say(f"{hidden} more: add --all.", "muted")
    elif not shown:
        err.say(_("{project} has no runs yet.", project=workspace.root))


def _row(run: Run) -> list[str]:
    title = run.title
    if run.answer:
        title = _("Answered: {title}", title=run.title)
    elif run.question:
        title = f"? {run.question.title} {run.question.detail}"[:200]
    return [run.id, run.agent, run.status, money(run.usage.cost_usd), title]


@app.command()
def show(run: RunRef, project: ProjectDir = None, output: Listing = "text") -> None:
    """Show what was said and called in a run, when, with what result, and who answered."""
    with redirect_stdout(sys.stderr):
        found = _find(run, project)
    screen = Screen(sys.stdout)
    if output == "json":
        conversation = [asdict(message) for message in found.conversation()]
        latest = latest_result(found)
        extra: dict[str, Any] = {
            "conversation": conversation,
            "transcript": list(found.transcript()),
        }
        extra |= {"text": latest.text, "data": latest.data}
        print(json.dumps(describe_run(found) | extra))
        return
    screen.say(
        f"{found.id} · {found.agent} · {found.status} · {money(found.usage.cost_usd)}", "accent"
    )
    show_timeline(found.transcript(), screen)
    if found.question and found.answer:
        answered = describe_unused(found.question, found.answer)
        screen.say(_("Answered: {title}", title=answered), "person")
    elif found.question:
        for number, option in enumerate(found.question.options, 1):
            screen.say(f"  {number}  {option}")
    if found.error:
        screen.say(found.error, "error")
    if (found.folder / ERRORS).exists():
        screen.say(_("Tracebacks: {file}", file=found.folder / ERRORS), "muted")


def _find(ref: str, project: Path | None) -> Run:
    """A run in the project's folders, or failing that, one that a plugin keeps, such as a job."""
    workspace = Workspace.find(project)
    if matching_ids(workspace, ref):
        return find_run(ref, project)
    return Inbox(workspace).find(ref)


@app.command()
def diff(
    run: RunRef = "last",
    turn: Annotated[
        int | None,
        Option(metavar="N", help="One of the turns that changed files. -1 is the latest."),
    ] = None,
    project: ProjectDir = None,
) -> None:
    """Show what a run changed in its writable folders, as a patch."""
    patch = find_run(run, project).diff(turn)
    look = SessionOptions(project=project).look()
    if not patch:
        Screen(sys.stderr, look).say(_("No file has been changed."))
    elif sys.stdout.isatty():
        from agentkit.terminal.drawing import coloured_diff

        Screen(sys.stdout, look).console.print(coloured_diff(patch))
    else:  # Byte for byte, for `git apply`.
        sys.stdout.buffer.write(patch.encode(errors="surrogateescape"))


@app.command()
def undo(run: RunRef = "last", project: ProjectDir = None, assignments: Assignments = None) -> None:
    """Restore the files of a run's latest changing turn. Again goes one more turn back."""
    flags = SessionOptions(project=project, assignments=assignments).settings()
    with reopen(Workspace.find(project), run, None, flags, fork=False) as state:
        restored, warnings = state.undo_changes()
    screen = Screen(sys.stdout, Look.of(state.setup.settings))
    for path in restored:
        screen.say(_("Restored {path}", path=path))
    if not restored:
        screen.say(_("There is nothing to undo."))
    for warning in warnings:
        Screen(sys.stderr, screen.look).say(warning, "warning")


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
        prune_outboxes(workspace, unused_since)
        Screen(sys.stderr).say(f"Deleted: {count}.")


app.command()(replay)
app.command()(export)
