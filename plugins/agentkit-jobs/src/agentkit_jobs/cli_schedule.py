"""The `agentkit jobs schedule` commands."""

from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option, Typer

from agentkit.extending import find_project
from agentkit_jobs import display, health, schedules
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
from agentkit_jobs.task import check_task, settings_from

Name = Annotated[str, Argument(help="The schedule's name.")]

app = Typer(no_args_is_help=True, rich_markup_mode=None)


@app.command()
def add(
    name: Name,
    agent: AgentName,
    prompt: Prompt,
    cron: Annotated[str, Option(metavar="FIELDS", help="Five, such as '30 2 * * mon-fri'.")],
    timezone: Annotated[str, Option(metavar="ZONE", help="Such as Europe/Madrid.")] = "UTC",
    continues: Annotated[
        bool, Option("--continue", help="Send each prompt to the same run: a heartbeat.")
    ] = False,
    daily_budget: Annotated[
        float | None, Option(metavar="USD", help="For all its jobs, from midnight.")
    ] = None,
    project: Project = None,
    assignments: Assignments = None,
    mode: Mode = None,
    model: Model = None,
    max_budget: MaxBudget = None,
    output: Output = "text",
) -> None:
    """Check a schedule, add it, and show its next times."""
    root = find_project(project)
    settings = settings_from(assignments or (), mode=mode, model=model, max_budget_usd=max_budget)
    task = check_task(root, agent, prompt, settings)
    schedule = schedules.Schedule(
        name=name,
        cron=cron,
        timezone=timezone,
        continues=continues,
        daily_budget_usd=daily_budget,
        **asdict(task),
    )
    with Database.open(root) as database:
        added = schedules.add(database, schedule)
    display.emit(output, schedules.describe(added), display.next_times)


@app.command("list")
def list_schedules(project: Project = None, output: Output = "text") -> None:
    """List the schedules, with their next times."""
    with Database.open(find_project(project)) as database:
        found = schedules.every(database)
        display.warn(health.missing_worker(database))
    described = [schedules.describe(schedule) for schedule in found]
    display.emit(output, described, display.schedule_table)


@app.command()
def pause(name: Name, project: Project = None) -> None:
    """Start no more jobs until it is resumed."""
    with Database.open(find_project(project)) as database:
        schedules.set_paused(database, name, paused=True)
    print(f"Paused {name}.")


@app.command()
def resume(name: Name, project: Project = None) -> None:
    """Go on from the next slot."""
    with Database.open(find_project(project)) as database:
        schedule = schedules.set_paused(database, name, paused=False)
    display.emit("text", schedules.describe(schedule), display.next_times)


@app.command()
def remove(name: Name, project: Project = None) -> None:
    """Remove a schedule. Its jobs stay."""
    with Database.open(find_project(project)) as database:
        schedules.remove(database, name)
    print(f"Removed {name}.")
