"""The `agentkit jobs trigger` commands."""

import glob
import os
from dataclasses import asdict, replace
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from agentkit import UsageError
from agentkit.extending import find_project
from agentkit_jobs import display, health
from agentkit_jobs.database import Database
from agentkit_jobs.options import (
    AgentName,
    Assignments,
    MaxBudget,
    Mode,
    Model,
    Output,
    Project,
    Prompt,
)
from agentkit_jobs.task import check_task, check_text, settings_from
from agentkit_jobs.triggers import files, store, webhooks
from agentkit_jobs.triggers.signatures import new_secret

Name = Annotated[str, Argument(help="The trigger's name.")]

app = Typer(no_args_is_help=True, rich_markup_mode=None)


@app.command()
def add(
    name: Name,
    agent: AgentName,
    prompt: Prompt,
    watch: Annotated[
        str | None, Option(metavar="GLOB", help="From the project, in quotes: 'inbox/*.pdf'.")
    ] = None,
    webhook: Annotated[bool, Option("--webhook", help="A job for each signed POST.")] = False,
    settle: Annotated[
        int, Option(metavar="SECONDS", min=1, max=86400, help="How long a file must be unchanged.")
    ] = 3,
    secret_env: Annotated[
        str | None, Option(metavar="NAME", help="The variable with the sender's own secret.")
    ] = None,
    project: Project = None,
    assignments: Assignments = None,
    mode: Mode = None,
    model: Model = None,
    max_budget: MaxBudget = None,
    output: Output = "text",
) -> None:
    """Start a job for each file that arrives or changes, or for each webhook."""
    if (watch is not None) == webhook:
        raise UsageError("Give either --watch GLOB or --webhook.")
    if secret_env and not webhook:
        raise UsageError("--secret-env goes with --webhook.")
    root = find_project(project)
    settings = settings_from(assignments or (), mode=mode, model=model, max_budget_usd=max_budget)
    trigger = store.Trigger(name=name, **asdict(check_task(root, agent, prompt, settings)))
    with Database.open(root) as database:
        if watch is None:
            added = _add_webhook(database, replace(trigger, secret_env=secret_env))
        else:
            trigger = replace(trigger, watch=_checked_glob(watch, root), settle=settle)
            existing = files.add(database, root, trigger)
            display.warn(_folder_warnings(str(trigger.watch), root))
            added = store.describe(trigger) | {"existing_files": existing}
    display.emit(output, added, display.new_trigger)


@app.command("list")
def list_triggers(project: Project = None, output: Output = "text") -> None:
    """List the triggers, each with its latest job or what holds it up."""
    with Database.open(find_project(project)) as database:
        found = store.every(database)
        display.warn(health.missing_worker(database))
    display.emit(output, [store.describe(trigger) for trigger in found], display.trigger_table)


@app.command()
def remove(name: Name, project: Project = None) -> None:
    """Remove a trigger. Its jobs stay, and its secret no longer works."""
    with Database.open(find_project(project)) as database:
        store.remove(database, name)
    print(f"Removed {name}.")


def _add_webhook(database: Database, trigger: store.Trigger) -> dict[str, Any]:
    if trigger.secret_env:
        webhooks.secret_of(trigger)  # Raises if it is unset, or too short.
    else:
        trigger = replace(trigger, secret=new_secret())
    with database.begin() as connection:
        store.insert(connection, trigger)
    return store.describe(trigger) | {"secret": trigger.secret}


def _checked_glob(pattern: str, project: Path) -> str:
    """The glob from the project, so that it holds in each checkout. A folder means its files."""
    check_text(pattern, "The glob")
    pattern = os.path.normpath(os.path.expanduser(pattern))  # noqa: PTH111
    pattern = pattern.removeprefix(f"{project}/")
    if any("**" in part and part != "**" for part in pattern.split("/")):
        raise UsageError("In a glob, ** stands alone between slashes, as in 'scans/**/*.pdf'.")
    if pattern.endswith("**"):
        return f"{pattern}/*"
    if (project / pattern).is_dir():
        return os.path.normpath(f"{glob.escape(pattern)}/*")
    return pattern


def _folder_warnings(pattern: str, project: Path) -> list[str]:
    """A folder may be made later, but one that is missing is more often a typo."""
    plain = takewhile(lambda part: glob.escape(part) == part, Path(pattern).parent.parts)
    folder = project.joinpath(*plain)
    return [] if folder.is_dir() else [f"There is no folder {folder} yet."]
