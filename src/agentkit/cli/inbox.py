"""agentkit inbox"""

import json
import os
import shlex
import sys
from contextlib import redirect_stdout

import typer

from agentkit.asking import answer_command
from agentkit.cli.options import Listing, ProjectDir, SessionOptions
from agentkit.errors import AgentkitError, describe
from agentkit.i18n import _
from agentkit.inbox.questions import Inbox
from agentkit.project.files.workspace import Workspace
from agentkit.runs import Run
from agentkit.runs.reading import describe_run
from agentkit.terminal.screen import Screen
from agentkit.terminal.wording import age, option_lines


def inbox(project: ProjectDir = None, output: Listing = "text") -> None:
    """List every open question, of runs and jobs alike, oldest first."""
    look = SessionOptions(project=project).look()
    out = Screen(sys.stdout, look)
    err = Screen(sys.stderr, look)
    where = f" --project {shlex.quote(str(project))}" if project else ""
    failures: list[AgentkitError] = []
    with redirect_stdout(sys.stderr):
        questions = Inbox(Workspace.find(project))
        runs = questions.waiting(failures.append)

    if output == "json":
        print(json.dumps([describe_run(run) for run in runs]))
    else:
        for run in runs:
            _show(run, out, where)
        if not (runs or failures):
            err.say(_("Nothing is waiting for you."), "muted")
    if os.environ.get("AGENTKIT_SERVER"):
        err.say(_("This is the inbox of this folder's project, not of AGENTKIT_SERVER."), "warning")
    for run in questions.answered_but_stopped():
        command = f"agentkit resume {run.id}{where}"
        err.say(_("Answered, and waiting to be resumed: {command}", command=command), "warning")
    for failure in failures:
        err.say(_("Some questions may be missing. {why}", why=describe(failure)), "error")
    raise typer.Exit(1 if failures else 0)


def _show(run: Run, screen: Screen, where: str) -> None:
    """Print the whole question, since a yes covers what was shown."""
    question = run.question
    assert question
    facts = [run.id, run.agent, run.owner, question.subagent, age(question.asked or run.updated)]
    if question.expires:
        expires = question.expires.astimezone()
        facts.append(_("expires {time}", time=f"{expires:%Y-%m-%d %H:%M %Z}"))
    screen.say(" · ".join(screen.look.words(fact) for fact in facts if fact), "accent")
    screen.say(run.title, "muted")
    screen.say(question.title, "person")
    for line in question.detail.splitlines(keepends=True):
        screen.say(f"  │ {line}".removesuffix("\n"))
    for line in option_lines(question, screen.look):
        screen.say(line)
    screen.say(answer_command(run.id, question) + where, "muted")
    screen.say()
