"""The `agentkit jobs` commands."""

import sys
import time
from typing import Annotated

from typer import Argument, Option, Typer

from agentkit import StaleQuestionError, inbox
from agentkit.extending import find_project
from agentkit_jobs import cli_schedule, cli_trigger, display, health, jobs, pruning
from agentkit_jobs.database import Database
from agentkit_jobs.location import NAME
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

JobRef = Annotated[str, Argument(help="An id, a unique prefix, or `last`.")]

app = Typer(no_args_is_help=True, rich_markup_mode=None)
app.add_typer(cli_schedule.app, name="schedule", help="Start jobs by the clock.")
app.add_typer(cli_trigger.app, name="trigger", help="Start jobs by a file or a webhook.")


@app.command()
def submit(
    agent: AgentName,
    prompt: Prompt,
    project: Project = None,
    assignments: Assignments = None,
    mode: Mode = None,
    model: Model = None,
    max_budget: MaxBudget = None,
    output: Output = "text",
) -> None:
    """Queue a run, and print the job's id."""
    root = find_project(project)
    settings = settings_from(assignments or (), mode=mode, model=model, max_budget_usd=max_budget)
    task = check_task(root, agent, prompt, settings)
    with Database.open(root) as database:
        job = jobs.submit(database, task)
    display.emit(output, jobs.describe(job), lambda _: job.id)


@app.command("list")
def list_jobs(
    status: Annotated[str | None, Option(metavar="NAME", help="Only those that have it.")] = None,
    limit: Annotated[int | None, Option(min=1, metavar="N", help="Only the newest.")] = None,
    project: Project = None,
    output: Output = "text",
) -> None:
    """List the jobs, newest first."""
    with Database.open(find_project(project)) as database:
        found = jobs.newest(database, status, limit)
        display.warn(health.missing_worker(database))
    display.emit(output, [jobs.describe(job) for job in found], display.job_table)


@app.command()
def show(job: JobRef, project: Project = None, output: Output = "text") -> None:
    """Show a job, with its result or its question."""
    with Database.open(find_project(project)) as database:
        found = jobs.find(database, job)
        display.emit(output, jobs.describe(found), display.job_page)


@app.command()
def cancel(job: JobRef, project: Project = None) -> None:
    """End a job that is queued, running or parked."""
    with Database.open(find_project(project)) as database:
        found = jobs.find(database, job)
        jobs.cancel(database, found.id)
    print(f"Cancelled {found.id}.")


@app.command()
def retry(job: JobRef, project: Project = None, output: Output = "text") -> None:
    """Start a job that has ended afresh, and print the new job's id."""
    with Database.open(find_project(project)) as database:
        again = jobs.retry(database, jobs.find(database, job))
    display.emit(output, jobs.describe(again), lambda _: again.id)


@app.command()
def answer(
    job: JobRef,
    answer: Annotated[list[str], Argument(help="yes, no, always, option numbers, or words.")],
    question: Annotated[
        str | None, Option(metavar="ID", help="Answer only if this is the one open.")
    ] = None,
    project: Project = None,
) -> None:
    """Answer a parked job, which then goes back in the queue. It is in `agentkit inbox` too."""
    root = find_project(project)
    text = " ".join(answer)
    check_text(text, "The answer")
    if job == "last" or job.startswith("j"):  # Anything else is taken as a run's id.
        with Database.open(root) as database:
            found = jobs.find(database, job)
        if found.run is None:
            raise StaleQuestionError(f"The job {found.id} has no open question: it has not begun.")
        job = found.id
    run = inbox.answer(job, text, to=question, project=root)
    if run.owner == NAME:
        print(f"Queued {job} with your answer.")
    elif inbox.needs_resuming(run):
        print(f"{run.id} has your answer. It is not a job, so carry it on with `agentkit resume`.")
    else:
        print(f"{run.id} has your answer.")


@app.command()
def prune(
    older_than: Annotated[float, Option(metavar="DAYS", min=0, help="Since it ended.")] = 30,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would go.")] = False,
    project: Project = None,
) -> None:
    """Delete old jobs, with their stored runs. What they spent still counts."""
    ended_before = max(0, time.time() - older_than * 86400)
    with Database.open(find_project(project)) as database:
        ids = pruning.prunable(database, ended_before)
        if not dry_run:
            pruning.prune(database, ids, ended_before)
    for id in ids:
        print(id)
    print(f"{'Would delete' if dry_run else 'Deleted'}: {len(ids)}.", file=sys.stderr)


@app.command()
def worker(
    concurrency: Annotated[int, Option(min=1, metavar="N", help="Jobs at a time.")] = 2,
    lease: Annotated[
        int, Option(min=2, metavar="SECONDS", help="Silence after which its jobs move on.")
    ] = 30,
    retry_delay: Annotated[
        int, Option(min=1, metavar="SECONDS", help="The first wait in a provider's outage.")
    ] = 15,
    listen: Annotated[
        str | None, Option(metavar="[HOST:]PORT", help="Take webhooks there.")
    ] = None,
    project: Project = None,
) -> None:
    """Run jobs and keep the schedules and triggers, until stopped."""
    from agentkit_jobs.worker import Worker

    root = find_project(project)
    with Database.open(root) as database:
        Worker(root, database, concurrency, lease, retry_delay).serve(listen)
